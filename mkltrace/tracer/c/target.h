/* The library of `run --library`. A process loads it at its first call that can move, so a shell never does. */
#ifndef MKLTRACE_TARGET_H
#define MKLTRACE_TARGET_H

#include "modules.h"

bool has_target(void);
bool is_loading_target(void); /* this thread */

/* Returns whether it can be called. If not, a fact has said why. */
bool load_target(void);

/* Whether the module is the target's file, or a part of it, or only a front for it. It need not be loaded by us. */
bool is_the_target(const Module *module);

/* The target's function for integers of that width, and its spelling there. NULL if it has none. */
void *find_in_target(const Symbol *symbol, bool is_wide, char spelling[MAX_SYMBOL]);

const Module *mkl_interface_layer(void); /* NULL unless the target is MKL, and loaded */

#endif
