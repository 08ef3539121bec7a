/* What the tracer keeps for each thread. When a thread ends, the next new one takes it over, with its number. */
#ifndef MKLTRACE_THREADS_H
#define MKLTRACE_THREADS_H

#include "recorder.h"

enum { MAX_PRINTED_LINE = 2048, MAX_LINE = 1 << 19, OWN_STACK_SIZE = 1 << 17 };

/* A line that the program has begun. */
typedef struct {
    size_t size;
    bool is_behind_a_log; /* a log's line waits in the same buffer */
    char text[MAX_PRINTED_LINE];
} LineBuffer;

typedef struct {
    unsigned number;
    Recorder recorders[MAX_READERS];
    Table return_slots; /* see native.c */
    bool has_called;    /* since it last wrote to stdout */
    LineBuffer written_line, python_line;
    _Alignas(16) char scratch[MAX_LINE]; /* for the line to be recorded, or a child's environment */
    _Alignas(16) char stack[OWN_STACK_SIZE];
} Thread;

void set_up_threads(void);

/* NULL if there is no room, or in a signal handler that has interrupted the tracer. Else call leave_tracer. */
Thread *enter_tracer(void);
void leave_tracer(void);

/* Between those two, for the rare steps that need kilobytes: a program's thread may have little stack to spare. */
void call_on_own_stack(void (*function)(void *), void *argument);

#endif
