/* Finding bytes, 16 at a time where the CPU can. Each function ends in a plain loop, which is
 * both the portable path and the way to finish a chunk without reading past it. */
#ifndef MKLTRACE_SEARCH_H
#define MKLTRACE_SEARCH_H

#include "../../../arrays/c/buffer.h"

#if defined(__SSE2__) && !defined(MKLTRACE_PORTABLE)
#include <emmintrin.h>
#define VECTORS 1
#define LOAD(p) _mm_loadu_si128((const __m128i *)(p))
#define EQUAL(bytes, c) _mm_cmpeq_epi8(bytes, _mm_set1_epi8(c))

/* Moves the range to the bottom of the signed bytes, where one comparison tests it. */
static inline __m128i in_range(__m128i bytes, char first, char count)
{
    return _mm_cmplt_epi8(_mm_add_epi8(bytes, _mm_set1_epi8((char)(128 - first))), _mm_set1_epi8(-128 + count));
}

static inline __m128i hex_digits(__m128i bytes)
{
    return in_range(bytes, '0', 10) | in_range(bytes | _mm_set1_epi8(32), 'a', 6);
}
#endif

enum { WIDTH = 16 };

typedef struct {
    const char *end;      /* of the line: no result lies beyond it */
    const char *readable; /* end of the chunk: loads may go this far */
} Bounds;

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

static inline bool is_hex(char c) { return is_digit(c) || ((c | 32) >= 'a' && (c | 32) <= 'f'); }

static inline const char *earlier(const char *a, const char *b) { return a < b ? a : b; }

#define STARTS_WITH(p, end, literal) \
    ((end) - (p) >= (ptrdiff_t)sizeof(literal) - 1 && !memcmp(p, literal, sizeof(literal) - 1))
#define ENDS_WITH(start, end, literal) \
    ((end) - (start) >= (ptrdiff_t)sizeof(literal) - 1 && STARTS_WITH((end) - (sizeof(literal) - 1), end, literal))

/* The first byte that is one of the four, or the end of the line. */
static inline const char *find_any(const char *p, Bounds in, char a, char b, char c, char d)
{
#ifdef VECTORS
    for (; p < in.end && in.readable - p >= WIDTH; p += WIDTH) {
        __m128i bytes = LOAD(p);
        int found = _mm_movemask_epi8(EQUAL(bytes, a) | EQUAL(bytes, b) | EQUAL(bytes, c) | EQUAL(bytes, d));
        if (found)
            return earlier(p + __builtin_ctz(found), in.end);
    }
#endif
    while (p < in.end && *p != a && *p != b && *p != c && *p != d)
        p++;
    return earlier(p, in.end);
}

static inline const char *find_either(const char *p, Bounds in, char a, char b)
{
    return find_any(p, in, a, b, a, b);
}

/* The first byte that is no hexadecimal digit. A newline is none, so this stays in the line. */
static inline const char *skip_hex(const char *p, Bounds in)
{
#ifdef VECTORS
    for (; in.readable - p >= WIDTH; p += WIDTH) {
        int other = _mm_movemask_epi8(hex_digits(LOAD(p))) ^ 0xFFFF;
        if (other)
            return p + __builtin_ctz(other);
    }
#endif
    while (p < in.end && is_hex(*p))
        p++;
    return p;
}

/* Copy [p, stop) and return the end of the copy. May write WIDTH bytes more than that. */
static inline char *copy(char *out, const char *p, const char *stop, Bounds in)
{
    size_t size = (size_t)(stop - p);
    if (in.readable - stop < WIDTH)
        memcpy(out, p, size);
    else
        for (size_t i = 0; i < size; i += WIDTH)
            memcpy(out + i, p + i, WIDTH);
    return out + size;
}

#endif
