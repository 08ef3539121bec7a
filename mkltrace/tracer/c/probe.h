/* What `run` reads from outside the process, to sample it. sampler/process.py is the other side. */
#ifndef MKLTRACE_PROBE_H
#define MKLTRACE_PROBE_H

#include "base.h"

typedef struct {
    int64_t pid;                      /* in the process's own namespace */
    const void *threads;              /* pointers to Thread, up to the first NULL */
    const void *_Atomic python_layout;
    const void *_Atomic python_state; /* of the main thread; those of the others are linked to it */
    const void *code_type, *false_object;
    _Atomic uint64_t dead_code_count; /* while it stays, so does the meaning of a code object's address */
} Probe;

EXPORTED extern Probe mkltrace_probe;

#endif
