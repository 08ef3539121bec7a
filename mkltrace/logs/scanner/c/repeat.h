/* Recognizes a line that repeats a recent one but for the digits of its pointers and time.
 * Most do. Parsing goes from delimiter to delimiter, each step waiting for the last; this
 * comparison has no such chain and takes a third of the time. It never changes a result. */
#ifndef MKLTRACE_REPEAT_H
#define MKLTRACE_REPEAT_H

#include "regular.h"

enum { PATTERN_BITS = 8, MIN_PATTERN = 32 };

typedef struct {
    char bytes[MAX_PATTERN], varies[MAX_PATTERN];
} Pattern;

typedef struct {
    struct {
        uint16_t size, time_offset; /* size is 0 where unused */
        uint32_t id;
    } calls[1 << PATTERN_BITS];
    Pattern *patterns;
} Recent;

/* Where a line's pattern is kept: by its length, routine, first arguments and thread. */
static inline size_t pattern_index(const char *p, size_t size)
{
    uint64_t words[3];
    memcpy(words, p + strlen("MKL_VERBOSE "), 2 * sizeof *words);
    memcpy(words + 2, p + size - strlen("D:0  NThr:16"), sizeof *words);
    uint64_t hash = (words[0] + size) * 0x9E3779B97F4A7C15u ^ words[1] * 0xA0761D6478BD642Fu;
    return (hash ^ words[2] * 0xE7037ED1A0B428DBu) >> (64 - PATTERN_BITS);
}

#ifdef VECTORS
static inline __m128i block_matches(const Pattern *pattern, const char *p, size_t i)
{
    __m128i bytes = LOAD(p + i);
    return _mm_cmpeq_epi8(bytes, LOAD(pattern->bytes + i)) | (hex_digits(bytes) & LOAD(pattern->varies + i));
}
#endif

static inline bool matches(const Pattern *pattern, const char *p, size_t size)
{
#ifdef VECTORS
    size_t last = size - WIDTH; /* the last block overlaps the one before it */
    __m128i all = block_matches(pattern, p, last);
    for (size_t i = 0; i < last; i += WIDTH)
        all &= block_matches(pattern, p, i);
    return _mm_movemask_epi8(all) == 0xFFFF;
#else
    bool all = true;
    for (size_t i = 0; i < size; i++)
        all &= (p[i] == pattern->bytes[i]) | (is_hex(p[i]) & (pattern->varies[i] != 0));
    return all;
#endif
}

/* The id of the line's text, with its time, or NONE. */
static inline int64_t recall(const Recent *recent, const char *p, const char *end, int64_t *time_ns)
{
    size_t size = (size_t)(end - p);
    if (size < MIN_PATTERN)
        return NONE;
    size_t i = pattern_index(p, size);
    if (recent->calls[i].size != size || !matches(&recent->patterns[i], p, size))
        return NONE;
    return read_time(p + recent->calls[i].time_offset, end, time_ns) ? (int64_t)recent->calls[i].id : NONE;
}

static inline void remember(Recent *recent, const char *p, const char *end, const Call *call, int64_t id)
{
    size_t size = (size_t)(end - p);
    if (size < MIN_PATTERN || size > MAX_PATTERN || !call->time_offset)
        return;
    size_t i = pattern_index(p, size);
    recent->calls[i].size = (uint16_t)size;
    recent->calls[i].time_offset = (uint16_t)call->time_offset;
    recent->calls[i].id = (uint32_t)id;
    memcpy(recent->patterns[i].bytes, p, size);
    memcpy(recent->patterns[i].varies, call->varies, MAX_PATTERN);
}

#endif
