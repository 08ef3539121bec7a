/* Keep the target and the program's own libraries from binding to each other.
 *
 * The loader prefers the names that became global first. So the target's DSYEVD would call the program's DSYTRD, and a
 * library that comes later would get the inner functions of our MKL, and its OpenMP, in place of its own.
 * RTLD_DEEPBIND would cure the first, but it also hides the program's malloc and XERBLA, and sanitizers refuse it.
 */
#ifndef MKLTRACE_BINDING_H
#define MKLTRACE_BINDING_H

#include "modules.h"

/* The module itself, or else the nearest of the libraries that it is linked to. NULL if none defines the name. */
Module *definer_among_needs(const Module *module, const char *name);

Module *first_definer_of(const char *name); /* among all, in the order of their loading */

/* For a module that is new, or that has new neighbours. It runs before the module's constructors if it can. */
void keep_apart(Module *module);

#endif
