/* The words that mark a line as one which may matter. */
#ifndef MKLTRACE_KEYWORDS_H
#define MKLTRACE_KEYWORDS_H

#include "search.h"

enum { MAX_KEYWORDS = 32, MAX_KEYWORD = 32 };

/* Starts as all zeros. */
typedef struct {
    char texts[MAX_KEYWORDS][MAX_KEYWORD];
    size_t sizes[MAX_KEYWORDS], count;
    uint32_t by_first_byte[256], by_second_byte[256]; /* a bit for each keyword that has it there */
} Keywords;

/* Add a keyword, or return false if it is not allowed.
 * A line that matches patterns is not searched for keywords, so it must not be able to gain one. Hence a keyword has
 * no digit, and does not end like the start of MKL_VERBOSE, which may follow any known prefix. */
static inline bool add_keyword(Keywords *keywords, Bytes text)
{
    size_t size = size_of(text), index = keywords->count;
    if (size < 2 || size > MAX_KEYWORD || index == MAX_KEYWORDS)
        return false;
    for (const char *p = text.start; p < text.end; p++)
        if (is_digit(*p))
            return false;
    for (const char *p = text.start + 1; p < text.end; p++)
        if (!strncmp(p, "MKL_VERBOSE ", (size_t)(text.end - p)))
            return false;
    memcpy(keywords->texts[index], text.start, size);
    keywords->sizes[index] = size;
    keywords->by_first_byte[(uint8_t)text.start[0]] |= 1u << index;
    keywords->by_second_byte[(uint8_t)text.start[1]] |= 1u << index;
    keywords->count++;
    return true;
}

/* The start of the first keyword, or `end`. */
static inline const char *find_keyword(const Keywords *keywords, const char *p, const char *end)
{
    for (; end - p >= 2; p++) {
        uint32_t candidates = keywords->by_first_byte[(uint8_t)p[0]] & keywords->by_second_byte[(uint8_t)p[1]];
        for (; candidates; candidates &= candidates - 1) {
            int k = __builtin_ctz(candidates);
            if ((size_t)(end - p) >= keywords->sizes[k] && !memcmp(p, keywords->texts[k], keywords->sizes[k]))
                return p;
        }
    }
    return end;
}

static inline bool has_keyword(const Keywords *keywords, const char *p, const char *end)
{
    return find_keyword(keywords, p, end) < end;
}

#endif
