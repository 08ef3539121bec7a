/* The hot loop. A program makes its calls in the same order again and again, so a line is compared with the two
 * patterns that last followed its predecessor. A match needs no search for the newline, no parsing and no hash.
 * Failing those, it is compared with the last two that had its outline. */
#ifndef MKLTRACE_PREDICT_H
#define MKLTRACE_PREDICT_H

#include "numbers.h"
#include "outline.h"
#include "scanner.h"

typedef enum { NO_WILDCARDS, DECIMAL_WILDCARDS, HEX_WILDCARDS } Wildcards;

/* A bit for each byte of a vector that is as the pattern has it. */
INLINE uint64_t matching_bytes(const char *line, const char *pattern, Wildcards wildcards)
{
    Vector found = load(line), expected = load(pattern);
    if (wildcards == NO_WILDCARDS)
        return bits_of(found == expected);
    Vector is_digit = decimal_digits(found);
    if (wildcards == HEX_WILDCARDS)
        is_digit |= in_range(found, 'a', 6);
    Vector is_wildcard = expected; /* by its sign, and only signs count from here on */
    Vector is_equal = (found == expected) & ~is_wildcard;
    return bits_of(is_equal | (is_digit & is_wildcard));
}

/* Whether a line matches a pattern. It compares 64 bytes at a step whatever the size, as a mispredicted number of
 * steps costs more than a step. */
INLINE bool matches(const char *line, const char *pattern, size_t size, Wildcards wildcards)
{
    for (size_t at = 0;; at += 64) {
        uint64_t matching = 0;
        for (int i = 0; i < 64; i += WIDTH)
            matching |= matching_bytes(line + at + i, pattern + at + i, wildcards) << i;
        if (~matching)
            return at + (size_t)__builtin_ctzll(~matching) >= size;
        if (at + 64 >= size)
            return true;
    }
}

/* Compare a call with a pattern, and read its time. Returns the start of the next line, or NULL if they differ. */
INLINE const char *match_call(const Pattern *call, const char *p, int64_t *time_ns)
{
    if (!call || !matches(p, call->bytes, call->head_size, HEX_WILDCARDS))
        return NULL;
    const char *tail = read_time(p + call->head_size, time_ns);
    if (!tail || !matches(tail, call->bytes + call->head_size, call->tail_size, NO_WILDCARDS))
        return NULL;
    return tail + call->tail_size;
}

typedef struct {
    Pattern *pattern; /* NULL if there was no match */
    int64_t time_ns;
    const char *next_line;
} Prediction;

INLINE bool try_pattern(Pattern *pattern, const char *p, Prediction *guess)
{
    guess->pattern = pattern;
    guess->next_line = match_call(pattern, p, &guess->time_ns);
    return guess->next_line;
}

INLINE bool try_recent(const Recent *recent, const char *p, Prediction *guess)
{
    for (int i = 0; i < 2; i++)
        if (try_pattern(recent->patterns[i], p, guess))
            return true;
    return false;
}

/* Where threads mix their lines there is no order to go by, and wrong guesses only cost time. So each call that was no
 * successor adds one to the surprise, each other halves it, and successors are tried only while it is low. */
enum { TOO_MUCH_SURPRISE = 6, MAX_SURPRISE = 64 };

/* Find the pattern of the call at `p`, and learn that it follows the previous one. */
INLINE bool predict_call(Pattern *previous, const char *p, Recent *by_outline, unsigned *surprise, Prediction *guess)
{
    Recent *successors = &previous->successors;
    bool expects_order = *surprise < TOO_MUCH_SURPRISE;
    if (__builtin_expect(expects_order && try_pattern(successors->patterns[0], p, guess), true)) {
        *surprise /= 2;
        return true;
    }
    bool is_found = expects_order && try_pattern(successors->patterns[1], p, guess);
    if (!is_found && !try_recent(recent_with_outline(by_outline, p), p, guess))
        return false;

    bool was_expected = (guess->pattern == successors->patterns[0]) | (guess->pattern == successors->patterns[1]);
    *surprise = was_expected ? *surprise / 2 : *surprise + (*surprise < MAX_SURPRISE);
    bool ends_a_run = successors->patterns[0] == previous && guess->pattern != previous;
    if (ends_a_run) /* the next time that it comes, it will most likely repeat itself again */
        successors->patterns[1] = guess->pattern;
    else
        note_recent(successors, guess->pattern);
    return true;
}

/* Returns the pattern of the prefix at `p`, or NULL. It tries the previous one, and then those that followed that
 * before, if their tags are numbered in this chunk.
 * An empty prefix matches any line; one that has a prefix then fails to match a call. */
INLINE Pattern *predict_prefix(Pattern *previous, const char *p, uint32_t chunk_number)
{
    if (!previous->head_size || matches(p, previous->bytes, previous->head_size, DECIMAL_WILDCARDS))
        return previous;
    for (int i = 0; i < 2; i++) {
        Pattern *guess = previous->successors.patterns[i];
        bool is_usable = guess && guess->chunk_number == chunk_number && guess->head_size;
        if (is_usable && matches(p, guess->bytes, guess->head_size, DECIMAL_WILDCARDS))
            return guess;
    }
    return NULL;
}

/* Take lines for as long as they are predicted. The scanner must have a prefix.
 * Its fields are copied to locals, as the compiler must assume that any store to a column changes them. */
INLINE const char *take_lines_as_predicted(Scanner *scanner, const char *p, const char *stop)
{
    const Rows calls = scanner->calls;
    const uint32_t chunk_number = scanner->chunk_number;
    const bool writes_tag_ids = has_tag_ids(scanner);
    Recent *const by_outline = scanner->patterns.by_outline;
    size_t row = calls.count;
    unsigned surprise = scanner->surprise;
    Pattern *last_prefix = scanner->prefix;

    while (p < stop) {
        Pattern *prefix = predict_prefix(last_prefix, p, chunk_number);
        Prediction call;
        if (!prefix || !predict_call(prefix->last_call, p + prefix->head_size, by_outline, &surprise, &call))
            break;
        prefix->last_call = call.pattern;
        last_prefix = prefix;

        calls.columns[TEXT_NUMBERS][row] = call.pattern->number;
        calls.columns[TIMES_NS][row] = call.time_ns;
        if (writes_tag_ids)
            calls.columns[TAG_IDS][row] = prefix->number;
        row++;
        p = call.next_line;
    }

    scanner->prefix = last_prefix;
    scanner->surprise = surprise;
    if (row > calls.count) {
        scanner->continuations = 0;
        scanner->calls.count = row;
        note_lines(&scanner->calls, calls.count, scanner->line_offset);
        scanner->line_offset += (int64_t)(row - calls.count);
    }
    return p;
}

#endif
