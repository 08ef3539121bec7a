/* Put stubs where the program's modules keep the addresses of the functions that the tracer catches. */
#ifndef MKLTRACE_PATCHING_H
#define MKLTRACE_PATCHING_H

#include "modules.h"

/* See scan_modules for `wait_for_loader`. */
void patch_new_modules(bool wait_for_loader);

/* Catch the printing of a static MKL, which shows itself only when it starts. */
void patch_static_mkl(Module *module);

/* What to call in place of a function that was looked up by that name: its stub, or the function itself. */
void *stub_or_function(const char *name, void *function);

#endif
