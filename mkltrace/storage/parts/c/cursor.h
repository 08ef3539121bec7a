/* Take pieces of JSON from the front of a text. Each function returns whether the piece was there.
 * None reads at or past `end`, and the text needs no terminator. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef unsigned __int128 uint128;

typedef struct {
    const char *at, *end;
} Cursor;

enum { COUNT_DIGITS = 19, WIDE_DIGITS = 38 }; /* the most that always fit 64 and 128 bits */

/* The cursor moves only if the literal is there. */
static inline bool take(Cursor *text, const char *literal)
{
    size_t size = strlen(literal);
    if ((size_t)(text->end - text->at) < size || memcmp(text->at, literal, size))
        return false;
    text->at += size;
    return true;
}

/* Up to the first such literal, and that too. `before` is what precedes it. */
static inline bool take_through(Cursor *text, const char *literal, Cursor *before)
{
    before->at = text->at;
    while ((text->at = memchr(text->at, *literal, (size_t)(text->end - text->at)))) {
        before->end = text->at;
        if (take(text, literal))
            return true;
        text->at++;
    }
    text->at = text->end;
    return false;
}

static inline bool take_digits(Cursor *text, int max_digits, uint128 *value)
{
    *value = 0;
    if (take(text, "0"))
        return true;
    int digits = 0;
    for (; digits < max_digits && text->at < text->end && *text->at >= '0' && *text->at <= '9'; digits++)
        *value = 10 * *value + (unsigned)(*text->at++ - '0');
    return digits > 0;
}

static inline bool take_count(Cursor *text, uint64_t *count)
{
    uint128 value;
    bool found = take_digits(text, COUNT_DIGITS, &value);
    *count = (uint64_t)value;
    return found;
}

static inline bool skip_number_or_null(Cursor *text)
{
    uint128 value;
    return take(text, "null") || take_digits(text, WIDE_DIGITS, &value);
}

/* A word is a string of printable ASCII with no escapes. */
static inline bool skip_word_or_null(Cursor *text)
{
    if (!take(text, "\""))
        return take(text, "null");
    while (text->at < text->end && *text->at >= ' ' && *text->at <= '~' && *text->at != '"' && *text->at != '\\')
        text->at++;
    return take(text, "\"");
}
