/* The threads of the libraries under `run --library` and `run --one-thread`.
 *
 * What the program asks of its own library's threads holds for the target too. An OpenBLAS that is built with OpenMP is
 * never told a number, as it would pass that on to the program's own regions.
 */
#ifndef MKLTRACE_POOLS_H
#define MKLTRACE_POOLS_H

#include "hooks.h"

/* NULL unless that function sets a library's number of threads, and there is a switch. */
const Symbol *thread_setter_named(const char *spelling);

void look_for_one_thread(Module *library); /* during a scan, before its constructors */
void limit_pool_of(Module *library);       /* before a call */
void adopt_pool_of_target(Module *blas);

#endif
