/* Finding and copying bytes.
 *
 * Invariant: whatever these functions read or write is followed by PADDING more bytes that may be touched.
 * So they work in whole vectors, and never need a loop for the last few bytes. */
#ifndef MKLTRACE_SEARCH_H
#define MKLTRACE_SEARCH_H

#include "../../../arrays/c/buffer.h"
#include "vectors.h"

enum { PADDING = 64, NONE = -1 };

typedef struct {
    const char *start, *end;
} Bytes;

static inline size_t size_of(Bytes bytes) { return (size_t)(bytes.end - bytes.start); }

static inline const char *earlier(const char *a, const char *b) { return a < b ? a : b; }

static inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

static inline bool is_word_letter(char c) { return is_digit(c) || c == '_' || ((c | 32) >= 'a' && (c | 32) <= 'z'); }

static inline bool starts_with(const char *p, const char *end, const char *text)
{
    return end - p >= (ptrdiff_t)strlen(text) && !memcmp(p, text, strlen(text));
}

static inline bool ends_with(const char *start, const char *end, const char *text)
{
    return end - start >= (ptrdiff_t)strlen(text) && !memcmp(end - strlen(text), text, strlen(text));
}

/* Move past the text if it stands there. */
static inline bool skip(const char **p, const char *end, const char *text)
{
    bool is_there = starts_with(*p, end, text);
    *p += is_there ? strlen(text) : 0;
    return is_there;
}

static inline const char *skip_digits(const char *p, const char *end)
{
    while (p < end && is_digit(*p))
        p++;
    return p;
}

/* The first byte that is one of the four, or `end`. */
INLINE const char *find_any(const char *p, const char *end, int8_t a, int8_t b, int8_t c, int8_t d)
{
    for (; p < end; p += WIDTH) {
        Vector bytes = load(p);
        uint32_t found = bits_of((bytes == a) | (bytes == b) | (bytes == c) | (bytes == d));
        if (found)
            return earlier(p + __builtin_ctz(found), end);
    }
    return end;
}

INLINE const char *find_either(const char *p, const char *end, int8_t a, int8_t b)
{
    return find_any(p, end, a, b, a, b);
}

/* The first byte that is no hexadecimal digit. Neither a newline nor the padding is one, so this stays in the line. */
INLINE const char *skip_hex(const char *p)
{
    for (;; p += WIDTH) {
        uint32_t others = bits_of(~hex_digits(load(p)));
        if (others)
            return p + __builtin_ctz(others);
    }
}

/* Copy the bytes from `p` to `stop`, and return the end of the copy. */
INLINE char *copy(char *out, const char *p, const char *stop)
{
    for (ptrdiff_t i = 0; i < stop - p; i += WIDTH)
        memcpy(out + i, p + i, WIDTH);
    return out + (stop - p);
}

static inline char *put(char *out, const char *text)
{
    memcpy(out, text, strlen(text));
    return out + strlen(text);
}

#endif
