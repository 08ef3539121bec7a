#include "clock.h"

#include <fcntl.h>

/* At 3 GHz, the counter serves for 22 us, and a reading that took over 170 ns counts as interrupted. */
enum { VALID_TICKS = 1 << 16, MAX_READING_TICKS = 1 << 9 };
/* The rate is that of the last millisecond or so, as NTP changes it. */
enum { LEAST_SPAN_TICKS = 1 << 21, MAX_SPAN_TICKS = 1 << 26, MAX_SPAN_NS = 1 << 26 };

static bool is_counter_trusted;

/* The kernel takes the counter for its own clock only if that runs evenly, and alike on all cores. */
void set_up_clocks(void)
{
    int file = open("/sys/devices/system/clocksource/clocksource0/current_clocksource", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return;
    char name[8] = "";
    is_counter_trusted = read(file, name, sizeof name - 1) > 0 && equal(name, "tsc\n");
    close(file);
}

static void measure_rate(Clock *clock)
{
    uint64_t ticks = clock->anchor.ticks - clock->rate_start.ticks;
    uint64_t ns = (uint64_t)(clock->anchor.ns - clock->rate_start.ns);
    if (ticks < LEAST_SPAN_TICKS)
        return;
    bool is_unbroken = ticks <= MAX_SPAN_TICKS && ns <= MAX_SPAN_NS; /* else the machine may have slept, or moved */
    clock->rate = is_unbroken ? (ns << RATE_BITS) / ticks : 0;
    clock->rate_start = clock->anchor;
}

int64_t ask_the_kernel(Clock *clock)
{
    if (!is_counter_trusted)
        return now_ns();
    uint64_t ticks_before = read_counter();
    int64_t ns = now_ns();
    uint64_t reading_ticks = read_counter_in_order() - ticks_before;

    clock->valid_ticks = 0;
    if (reading_ticks <= MAX_READING_TICKS) {
        clock->anchor = (Instant){ticks_before + reading_ticks / 2, ns};
        measure_rate(clock);
        clock->valid_ticks = clock->rate ? VALID_TICKS : 0;
    }
    return ns;
}
