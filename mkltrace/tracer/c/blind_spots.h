/* Notice the calls that the tracer will not see: those of a BLAS that is linked in, and those of a child without it. */
#ifndef MKLTRACE_BLIND_SPOTS_H
#define MKLTRACE_BLIND_SPOTS_H

#include "modules.h"

/* During a scan, for a caller that has been running without the tracer, as before a first `capture`. */
void look_for_started_blas(Module *module);

#endif
