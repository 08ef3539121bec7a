/* Which BLAS does a library's arithmetic, and whether that is the unoptimized reference. Any may be libblas.so.3. */
#ifndef MKLTRACE_REFERENCE_H
#define MKLTRACE_REFERENCE_H

#include "modules.h"

/* Both during a scan. */
Module *blas_under(Module *module); /* itself, or the one that a LAPACK, LAPACKE or CBLAS is linked to; else NULL */
bool runs_on_the_reference(Module *module);

#endif
