/* What the tracer keeps for each thread. When a thread ends, the next new one takes it over, with its number. */
#ifndef MKLTRACE_THREADS_H
#define MKLTRACE_THREADS_H

#include "clock.h"
#include "look.h"
#include "native.h"
#include "open_call.h"
#include "recorder.h"

enum { MAX_PRINTED_LINE = 2048, MAX_LINE = 1 << 19, OWN_STACK_SIZE = 1 << 17 };

/* A line that the program has begun. */
typedef struct {
    size_t size;
    bool is_behind_a_log; /* a log's line waits in the same buffer */
    char text[MAX_PRINTED_LINE];
} LineBuffer;

typedef struct {
    int64_t id;                       /* the kernel's. The sampler reads this field and the next. */
    _Atomic int64_t in_call_since_ns; /* 0 outside calls */
    unsigned number;
    Clock clock; /* for all the stamps that it records */
    Recorder recorders[MAX_READERS];
    OpenCall call; /* see calls.c */
    KnownStacks known_stacks;
    bool has_called; /* since it last wrote to stdout */
    LineBuffer written_line, python_line;
    Look look;
    _Alignas(16) char scratch[MAX_LINE]; /* for the line to be recorded, or a child's environment */
    _Alignas(16) char stack[OWN_STACK_SIZE];
} Thread;

void set_up_threads(void);
void call_in_forked_children(void (*function)(void));

/* For the functions below, which every call runs. */
extern THREAD_LOCAL Thread *own_thread;
extern THREAD_LOCAL volatile bool is_in_tracer;
RARE Thread *take_a_thread(void);
RARE void wait_for_first_call(void);

/* NULL if there is no room, or in a signal handler that has interrupted the tracer. Else call leave_tracer. */
static inline Thread *enter_tracer(void)
{
    if (RARELY(is_in_tracer))
        return NULL;
    is_in_tracer = true;
    atomic_signal_fence(memory_order_seq_cst); /* or the compiler could move the tracer's work outside */
    if (!own_thread && !(own_thread = take_a_thread()))
        is_in_tracer = false;
    return own_thread;
}

static inline void leave_tracer(void)
{
    atomic_signal_fence(memory_order_seq_cst);
    is_in_tracer = false;
}

/* Before a call. Returns whether hundreds of threads came before this one. Its library must then not be asked for the
 * thread limit, which enrols the thread with Intel's OpenMP, at a cost that grows with the square of their number. */
static inline bool make_way_in_a_crowd(void)
{
    enum { MANY_THREADS = 256 };
    if (RARELY(!own_thread) && enter_tracer())
        leave_tracer();
    bool is_in_a_crowd = !own_thread || own_thread->number >= MANY_THREADS;
    if (is_in_a_crowd)
        wait_for_first_call();
    return is_in_a_crowd;
}

/* Between enter_tracer and leave_tracer, for the rare steps that need kilobytes: a thread's stack may be small. */
RARE void call_on_own_stack(void (*function)(void *), void *argument);

#endif
