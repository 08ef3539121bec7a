/* A hash that is the same for all the lines of a pattern, and needs no parsing. It takes these parts of a call:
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

/* Without a branch, as no predictor could learn it. */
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

/* The word at `p`, with only those bytes that the mask has at its own place. */
INLINE uint64_t masked_word(const char *p, const char *mask)
{
    uint64_t word, kept;
    memcpy(&word, p, WORD);
    memcpy(&kept, mask, WORD);
    return word & kept;
}

INLINE Recent *recent_with_outline(Recent *by_outline, const char *call)
{
    static const uint64_t ones_zeros_ones[] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, 0, 0, 0, UINT64_MAX};
    static const uint64_t factors[] = {0x9E3779B97F4A7C15u, 0xA0761D6478BD642Fu, 0xE7037ED1A0B428DBu};
    const char *end_of_ones = (const char *)ones_zeros_ones + MAX_OPENING, *end_of_zeros = end_of_ones + MAX_OPENING;

    const char *name = call + strlen("MKL_VERBOSE ");
    size_t close = place_of_close(name);
    uint64_t hash = close * 0x8EBC6AF09C88C6E3u;

    size_t opening_size = (size_t)__builtin_ctzll(places_of(name, 'x') | 1 << MAX_OPENING);
    opening_size = opening_size < close ? opening_size : close;
    for (int i = 0; i < OPENING_WORDS; i++)
        hash += masked_word(name + i * WORD, end_of_ones - opening_size + i * WORD) * factors[i];

    const char *last_word = name + close - WORD;
    uint32_t commas = bits_of(load(last_word) == ',') & ((1 << WORD) - 1);
    int skipped = commas ? __builtin_ctz(commas) : WORD;
    hash += masked_word(last_word, end_of_zeros - skipped) * 0x589965CC75374CC3u;

    return &by_outline[(hash ^ hash >> 32) * factors[0] >> (64 - OUTLINE_BITS)];
}

#endif
