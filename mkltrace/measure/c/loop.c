/* Time calls of a function whose arguments are all pointers or integers. timing.py has the same in Python. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <time.h>

typedef uintptr_t Word;

typedef struct {
    void *target;
    const void *source;
    size_t size;
} Restore;

/* A function ignores the arguments beyond its own, but each costs an instruction. So a call has 6, 18 or 42. */
#define SIX(x, from) x(from), x(from + 1), x(from + 2), x(from + 3), x(from + 4), x(from + 5)
#define EIGHTEEN(x, from) SIX(x, from), SIX(x, from + 6), SIX(x, from + 12)
#define FORTY_TWO(x) EIGHTEEN(x, 0), EIGHTEEN(x, 18), SIX(x, 36)
#define TYPE(index) Word
#define VALUE(index) words[index]

static inline void call(void *function, const Word *words, int word_count)
{
    if (word_count <= 6)
        ((void (*)(SIX(TYPE, 0)))function)(SIX(VALUE, 0));
    else if (word_count <= 18)
        ((void (*)(EIGHTEEN(TYPE, 0)))function)(EIGHTEEN(VALUE, 0));
    else
        ((void (*)(FORTY_TWO(TYPE)))function)(FORTY_TWO(VALUE));
}

static int64_t now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static int64_t time_together(void *function, const Word *words, int word_count, int64_t repeats)
{
    int64_t start_ns = now_ns();
    for (int64_t i = 0; i < repeats; i++)
        call(function, words, word_count);
    return now_ns() - start_ns;
}

static int64_t clock_cost_ns(void)
{
    int64_t least_ns = INT64_MAX;
    for (int round = 0; round < 3; round++) {
        enum { READINGS = 16 };
        int64_t start_ns = now_ns(), end_ns = start_ns;
        for (int i = 0; i < READINGS; i++)
            end_ns = now_ns();
        int64_t each_ns = (end_ns - start_ns) / READINGS;
        least_ns = each_ns < least_ns ? each_ns : least_ns;
    }
    return least_ns;
}

/* Returns the time of all the calls. `words` has room for 42. With operands to restore, each call is timed alone. */
__attribute__((visibility("default"))) int64_t mkltrace_time_calls(
    void *function, const Word *words, int word_count, const Restore *restores, int restore_count, int64_t repeats)
{
    if (!restore_count)
        return time_together(function, words, word_count, repeats);

    int64_t total_ns = 0, clock_ns = clock_cost_ns();
    for (int64_t i = 0; i < repeats; i++) {
        for (int r = 0; r < restore_count; r++)
            memcpy(restores[r].target, restores[r].source, restores[r].size);
        total_ns += time_together(function, words, word_count, 1) - clock_ns;
    }
    return total_ns;
}
