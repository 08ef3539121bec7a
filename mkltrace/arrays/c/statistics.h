/* Exact statistics of durations, added up in place. This needs no GIL. */
#ifndef MKLTRACE_STATISTICS_H
#define MKLTRACE_STATISTICS_H

#include "buffer.h"

enum { SUB_BITS = 5, BUCKET_BITS = 11, BUCKET_MASK = (1 << BUCKET_BITS) - 1 }; /* see model/histogram.py */

typedef struct {
    uint128 total, squares;
    uint64_t squares_carry, calls, untimed, min, max;
    /* The histogram: a small hash table of `count << BUCKET_BITS | bucket`, with 0 where free, never full.
     * The durations of one shape are close together, so its buckets rarely collide and share cache lines. */
    uint32_t used, capacity;
    uint64_t words[];
} Statistics;

/* Among a million shapes most have one call. So a slot is 0 without a call, `time_ns << 1 | 1` with one timed call,
 * and only otherwise the address of its statistics. */
typedef uint64_t Slot;

static inline bool has_one_call(Slot slot) { return slot & 1; }

static inline uint64_t only_time_ns(Slot slot) { return slot >> 1; }

static inline Statistics *statistics_in(Slot slot) { return has_one_call(slot) ? NULL : (Statistics *)(uintptr_t)slot; }

/* A bucket is a duration's power of two, followed by its next SUB_BITS bits. That is how a double starts too, and to
 * make one is quicker than to count leading zeros on AMD's processors. */
static inline uint64_t bucket_of(uint64_t ns)
{
    enum { FRACTION_BITS = 52, EXPONENT_BIAS = 1023 };
    if (ns < 1 << SUB_BITS)
        return ns;
    if (__builtin_expect(ns >> FRACTION_BITS != 0, false)) { /* a double would round it */
        int dropped_bits = 63 - SUB_BITS - __builtin_clzll(ns);
        return ((uint64_t)dropped_bits << SUB_BITS) + (ns >> dropped_bits);
    }
    double exact = (double)(int64_t)ns;
    uint64_t bits;
    memcpy(&bits, &exact, sizeof bits);
    return (bits >> (FRACTION_BITS - SUB_BITS)) - ((EXPONENT_BIAS + SUB_BITS - 1) << SUB_BITS);
}

static inline uint64_t *word_for(Statistics *statistics, uint64_t bucket)
{
    for (size_t i = bucket;; i++) {
        uint64_t *word = &statistics->words[i & (statistics->capacity - 1)];
        if ((*word & BUCKET_MASK) == bucket || !*word)
            return word;
    }
}

/* The histogram must have room. */
static inline void add_time(Statistics *statistics, int64_t time_ns)
{
    statistics->calls++;
    if (time_ns < 0) {
        statistics->untimed++;
        return;
    }
    uint64_t ns = (uint64_t)time_ns, bucket = bucket_of(ns);
    statistics->total += ns;
    if (__builtin_add_overflow(statistics->squares, (uint128)ns * ns, &statistics->squares))
        statistics->squares_carry++;
    if (ns < statistics->min)
        statistics->min = ns;
    if (ns > statistics->max)
        statistics->max = ns;
    uint64_t *word = word_for(statistics, bucket);
    if (!*word) {
        *word = bucket;
        statistics->used++;
    }
    *word += 1 << BUCKET_BITS;
}

static inline bool has_room(const Statistics *statistics)
{
    return statistics && 2 * statistics->used <= statistics->capacity;
}

/* Give the slot statistics, or a larger histogram. */
static __attribute__((noinline)) Statistics *make_room(Slot *slot)
{
    Statistics *old = statistics_in(*slot);
    uint32_t capacity = old ? 4 * old->capacity : 4;
    Statistics *grown = calloc(1, sizeof *grown + capacity * sizeof *grown->words);
    if (!grown)
        return NULL;
    *grown = old ? *old : (Statistics){.min = UINT64_MAX};
    grown->capacity = capacity;
    for (size_t i = 0; old && i < old->capacity; i++)
        if (old->words[i])
            *word_for(grown, old->words[i] & BUCKET_MASK) = old->words[i];
    if (has_one_call(*slot))
        add_time(grown, (int64_t)only_time_ns(*slot));
    free(old);
    *slot = (uintptr_t)grown;
    return grown;
}

/* False when memory runs out. A negative time is untimed. */
static inline bool add_call(Slot *slot, int64_t time_ns)
{
    Statistics *statistics = statistics_in(*slot);
    if (__builtin_expect(!has_room(statistics), false)) {
        if (!*slot && time_ns >= 0) {
            *slot = (uint64_t)time_ns << 1 | 1;
            return true;
        }
        if (!(statistics = make_room(slot)))
            return false;
    }
    add_time(statistics, time_ns);
    return true;
}

#endif
