/* A thread's view of CLOCK_MONOTONIC, at about half the price.
 *
 * For some microseconds after it has asked the kernel, the processor's counter tells how much time has passed since.
 * So nothing drifts, and the end of any longer call is the kernel's own time.
 */
#ifndef MKLTRACE_CLOCK_H
#define MKLTRACE_CLOCK_H

#include "base.h"

enum { RATE_BITS = 32 };

typedef struct {
    uint64_t ticks;
    int64_t ns;
} Instant;

typedef struct {
    Instant anchor;       /* when the kernel was last asked */
    uint64_t valid_ticks; /* for so long after that, the counter serves */
    uint64_t rate;        /* nanoseconds for each tick, with RATE_BITS after the point; 0 until it is measured */
    int64_t latest_ns;    /* the last time that it returned */
    Instant rate_start;   /* of the span over which the next rate is measured */
} Clock;

void set_up_clocks(void);
int64_t ask_the_kernel(Clock *clock);

/* RDTSC may run before earlier instructions have finished. */
static inline uint64_t read_counter(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0; /* no clock is given a rate there */
#endif
}

static inline uint64_t read_counter_in_order(void)
{
#ifdef __x86_64__
    __builtin_ia32_lfence();
#endif
    return read_counter();
}

static inline int64_t time_at(Clock *clock, uint64_t ticks, uint64_t valid_ticks)
{
    uint64_t passed_ticks = ticks - clock->anchor.ticks;
    int64_t ns = clock->anchor.ns + (int64_t)(passed_ticks * clock->rate >> RATE_BITS);
    if (RARELY(passed_ticks >= valid_ticks))
        ns = ask_the_kernel(clock);
    clock->latest_ns = ns > clock->latest_ns ? ns : clock->latest_ns + 1;
    return clock->latest_ns;
}

/* It never runs backwards. Only between enter_tracer and leave_tracer, as a signal handler must not get at it.
 * It asks the kernel early, so that both ends of a short call count from the same anchor. */
static inline int64_t read_clock(Clock *clock)
{
    return time_at(clock, USUALLY(clock->valid_ticks) ? read_counter() : 0, clock->valid_ticks / 2);
}

/* Likewise, for the end of a call, whose last loads may still be waiting for memory. */
static inline int64_t read_clock_at_end(Clock *clock)
{
    return time_at(clock, USUALLY(clock->valid_ticks) ? read_counter_in_order() : 0, clock->valid_ticks);
}

#endif
