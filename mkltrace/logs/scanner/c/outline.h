/* A line's outline is a hash that is the same for all the lines of a pattern, and needs no parsing. It covers:
 *
 *     MKL_VERBOSE DGEMM(N,N,64,64,8,0x7ffd12ab34c0,...,0x55d0c8e1f2a0,64) 5.06us CNR:OFF
 *                 '-----------------'                                 ''^
 *                 up to the first pointer         a short last argument, and where the head closes
 *
 * It is only a hint: what it leads to is compared in full. */
#ifndef MKLTRACE_OUTLINE_H
#define MKLTRACE_OUTLINE_H

#include "patterns.h"

enum { WORD = sizeof(uint64_t), OPENING_WORDS = 3, MAX_OPENING = OPENING_WORDS * WORD, MAX_OUTLINED = 192 };

/* A bit for each of the 64 bytes that is `c`. */
INLINE uint64_t places_of(const char *p, int8_t c)
{
    uint64_t places = 0;
    for (int i = 0; i < 64; i += WIDTH)
        places |= (uint64_t)bits_of(load(p + i) == c) << i;
    return places;
}

/* Returns the index of the first ')', or MAX_OUTLINED. It has no branch, as no predictor could learn one. */
INLINE size_t place_of_close(const char *p)
{
    size_t place = MAX_OUTLINED;
    for (int at = MAX_OUTLINED - 64; at >= 0; at -= 64) {
        uint64_t places = places_of(p + at, ')');
        size_t first = (size_t)at + (size_t)__builtin_ctzll(places | 1ull << 63);
        place = places ? first : place;
    }
    return place;
}

/* Masks are cut from here, which is quicker than to compute them. */
static const uint64_t ONES_ZEROS_ONES[] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, 0, 0, 0, UINT64_MAX};

/* Any large odd numbers would do. */
static const uint64_t OPENING_FACTORS[OPENING_WORDS] = {0x9E3779B97F4A7C15u, 0xA0761D6478BD642Fu, 0xE7037ED1A0B428DBu};
static const uint64_t CLOSE_FACTOR = 0x8EBC6AF09C88C6E3u, ENDING_FACTOR = 0x589965CC75374CC3u;

INLINE uint64_t word_at(const char *p)
{
    uint64_t word;
    memcpy(&word, p, WORD);
    return word;
}

/* Keeps the first `count` of MAX_OPENING bytes. */
INLINE const char *mask_of_the_first(size_t count) { return (const char *)ONES_ZEROS_ONES + MAX_OPENING - count; }

/* Keeps all but the first `count` bytes of a word. */
INLINE const char *mask_after(size_t count) { return (const char *)ONES_ZEROS_ONES + 2 * MAX_OPENING - count; }

INLINE uint64_t hash_of_opening(const char *name, size_t close)
{
    size_t first_x = (size_t)__builtin_ctzll(places_of(name, 'x') | 1 << MAX_OPENING);
    const char *mask = mask_of_the_first(first_x < close ? first_x : close);
    uint64_t hash = 0;
    for (int i = 0; i < OPENING_WORDS; i++)
        hash += (word_at(name + i * WORD) & word_at(mask + i * WORD)) * OPENING_FACTORS[i];
    return hash;
}

/* Hash the 8 bytes before the ')', from their first comma on. In a short call they reach back into MKL_VERBOSE. */
INLINE uint64_t hash_of_ending(const char *name, size_t close)
{
    const char *last_word = name + close - WORD;
    size_t first_comma = (size_t)__builtin_ctz(bits_of(load(last_word) == ',') | 1 << WORD);
    return (word_at(last_word) & word_at(mask_after(first_comma))) * ENDING_FACTOR;
}

INLINE Recent *recent_with_outline(Recent *by_outline, const char *call)
{
    const char *name = call + strlen("MKL_VERBOSE ");
    size_t close = place_of_close(name);
    uint64_t hash = close * CLOSE_FACTOR + hash_of_opening(name, close) + hash_of_ending(name, close);
    uint64_t mixed = (hash ^ hash >> 32) * OPENING_FACTORS[0];
    return &by_outline[mixed >> (64 - OUTLINE_BITS)];
}

#endif
