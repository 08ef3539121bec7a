/* A thread's latest call. It takes kilobytes, which the program's stack may not have to spare. */
#ifndef MKLTRACE_OPEN_CALL_H
#define MKLTRACE_OPEN_CALL_H

#include "arguments.h"
#include "readers.h"
#include "sight.h"

enum { MAX_NATIVE_FRAMES = 96 };

typedef struct {
    uint64_t key;
    const void *python_frame;  /* the innermost; NULL for a native stack */
    const Module *tail_caller; /* that has jumped to the routine, and so has no frame for it; NULL if none is known */
    size_t native_count;
    uintptr_t return_addresses[MAX_NATIVE_FRAMES]; /* the innermost first */
} Stack;

/* All that tells one kind of call from another. */
typedef struct {
    Hook *hook;
    Library *library;
    int threads;
    Sight sight;
    Values values;
    Stack stack;
} Kind;

typedef struct {
    uint64_t serial; /* counts the calls, as one from a callback takes the place of the call around it */
    bool may_be_rejected;
    int64_t start_ns;
    uint64_t kind_numbers[MAX_READERS], tickets[MAX_READERS]; /* with each reader. A ticket of 0 is none. */
    Kind kind;
} OpenCall;

#endif
