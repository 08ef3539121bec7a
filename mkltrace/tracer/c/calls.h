/* Record a call of a routine, for every reader. */
#ifndef MKLTRACE_CALLS_H
#define MKLTRACE_CALLS_H

#include "arguments.h"

/* Changes the values that were read. Returns false if the call is not to be traced after all. */
typedef bool Completion(Values *values, const Library *library);

/* As trace_call. */
bool trace_with(Call *call, Hook *hook, Completion *complete);

/* Makes an `info` from the results of a function that has none among its arguments. */
typedef int64_t InfoReader(const Call *call);

/* As trace_with, for such a function. */
bool trace_with_info(Call *call, Hook *hook, Completion *complete, InfoReader *info_of);

/* Take a wait out of the time of the call that this thread is in. */
void leave_out_of_call(int64_t wait_ns);

/* What a library tells its XERBLA. */
typedef struct {
    const char *routine; /* ends at a space or a zero, or after `length` letters */
    size_t length;
    int number; /* of the parameter, from 1 */
    bool counts_as_in_c;
} Rejection;

/* Mark the call that this thread is in. That is done at once, as XERBLA may end the program or raise an exception. */
void reject_open_call(Rejection rejection);

/* Name a library for the readers, although no call of it may be traced. */
void record_library(Library *library);

#endif
