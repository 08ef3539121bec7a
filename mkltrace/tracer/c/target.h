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

const Module *target_blas(void); /* NULL until it is loaded. Of MKL it is the interface layer. */

/* Whether it is a LAPACK, a LAPACKE or a CBLAS that leaves its work to whichever BLAS the program has. */
bool is_a_layer(const Module *module);

/* Returns what such a layer is called once its own calls go to that part of the target. */
Library *put_on_target(Module *layer, Module *blas);

#endif
