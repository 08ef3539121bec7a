/* Record a call of a routine, for every reader. */
#ifndef MKLTRACE_CALLS_H
#define MKLTRACE_CALLS_H

#include "arguments.h"

/* Changes the values that were read. Returns false if the call is not to be traced after all. */
typedef bool Completion(Values *values, const Library *library);

/* As trace_call. */
bool trace_with(Call *call, Hook *hook, Completion *complete);

/* Name a library for the readers, although no call of it may be traced. */
void record_library(Library *library);

#endif
