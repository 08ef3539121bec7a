/* Record a call of a routine, for every reader. */
#ifndef MKLTRACE_CALLS_H
#define MKLTRACE_CALLS_H

#include "arguments.h"

/* As trace_call. `complete` may change the values that were read. */
bool trace_with(Call *call, Hook *hook, void (*complete)(Values *values));

/* Name a library for the readers, although no call of it may be traced. */
void record_library(Library *library);

#endif
