/* The hot loop. A program makes its calls in the same order again and again, so a line is compared with the two
 * patterns that last followed its predecessor. A match needs no search for the newline, no parsing and no hash.
 * Failing those, it is compared with the last two that opened as it does. */
#ifndef MKLTRACE_PREDICT_H
#define MKLTRACE_PREDICT_H

#include "numbers.h"
#include "scanner.h"

typedef enum { NO_WILDCARDS, DECIMAL_WILDCARDS, HEX_WILDCARDS } Wildcards;

/* A bit for each byte of a block that is as the pattern has it. Only the signs of these bytes count. */
INLINE uint64_t matching_bytes(const char *line, const char *pattern, Wildcards wildcards)
{
    Block found = load(line), expected = load(pattern);
    if (wildcards == NO_WILDCARDS)
        return bits_of(found == expected);
    Block is_digit = decimal_digits(found);
    if (wildcards == HEX_WILDCARDS)
        is_digit |= in_range(found, 'a', 6);
    return bits_of(((found == expected) & ~expected) | (is_digit & expected));
}

/* Takes 64 bytes at a step whatever the size, as a wrong guess at the number of steps costs more than a step. */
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

/* The start of the next line, or NULL. */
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

INLINE Prediction match_either(const Recent *recent, const char *p)
{
    Prediction guess;
    for (int i = 0; i < 2; i++) {
        guess.pattern = recent->patterns[i];
        if ((guess.next_line = match_call(guess.pattern, p, &guess.time_ns)))
            return guess;
    }
    return (Prediction){0};
}

/* A call's opening is its name and the sizes before its first pointer, as far as they fit: DGEMM(N,N,64,64,8,0 */
INLINE Recent *recent_with_opening(Recent *by_opening, const char *call)
{
    enum { WORDS = 3, MAX_OPENING = 8 * WORDS };
    static const uint64_t ones_then_zeros[2 * WORDS] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    static const uint64_t factors[WORDS] = {0x9E3779B97F4A7C15u, 0xA0761D6478BD642Fu, 0xE7037ED1A0B428DBu};

    const char *opening = call + strlen("MKL_VERBOSE ");
    ptrdiff_t size = find_either(opening, opening + MAX_OPENING, 'x', ')') - opening;
    uint64_t words[WORDS], masks[WORDS], hash = 0;
    memcpy(words, opening, sizeof words);
    memcpy(masks, (const char *)ones_then_zeros + MAX_OPENING - size, sizeof masks);
    for (int i = 0; i < WORDS; i++)
        hash += (words[i] & masks[i]) * factors[i];
    return &by_opening[hash >> (64 - OPENING_BITS)];
}

INLINE Prediction predict_call(const Pattern *previous, Recent *by_opening, const char *p)
{
    Prediction guess = previous ? match_either(&previous->successors, p) : (Prediction){0};
    return guess.pattern ? guess : match_either(recent_with_opening(by_opening, p), p);
}

/* Mostly the same one again; else that of a rank which took its turn after this one before. */
INLINE Pattern *predict_prefix(Pattern *previous, const char *p, uint32_t chunk)
{
    if (!previous->head_size || matches(p, previous->bytes, previous->head_size, DECIMAL_WILDCARDS))
        return previous;
    for (int i = 0; i < 2; i++) {
        Pattern *guess = previous->successors.patterns[i];
        bool is_usable = guess && guess->chunk == chunk && guess->head_size;
        if (is_usable && matches(p, guess->bytes, guess->head_size, DECIMAL_WILDCARDS))
            return guess;
    }
    return NULL;
}

/* The scanner must have a prefix. Its fields are copied to locals, as any store to a column might change them. */
INLINE const char *take_lines_as_predicted(Scanner *scanner, const char *p, const char *stop)
{
    const Rows calls = scanner->calls;
    const uint32_t chunk = scanner->chunk;
    const int64_t lines_ahead_of_rows = scanner->line_offset - (int64_t)calls.count;
    Recent *const by_opening = scanner->patterns.by_opening;
    size_t row = calls.count;
    Pattern *last_prefix = scanner->prefix;

    while (p < stop) {
        Pattern *prefix = predict_prefix(last_prefix, p, chunk);
        if (!prefix)
            break;
        Prediction call = predict_call(prefix->last_call, by_opening, p + prefix->head_size);
        if (!call.pattern)
            break;
        if (prefix->last_call)
            note_recent(&prefix->last_call->successors, call.pattern);
        prefix->last_call = call.pattern;
        last_prefix = prefix;

        calls.columns[TEXT_NUMBERS][row] = call.pattern->number;
        calls.columns[TIMES_NS][row] = call.time_ns;
        calls.columns[LINE_OFFSETS][row] = (int64_t)row + lines_ahead_of_rows;
        calls.columns[TAG_IDS][row] = prefix->number;
        row++;
        p = call.next_line;
    }

    if (row > calls.count)
        scanner->continuations = 0;
    scanner->prefix = last_prefix;
    scanner->calls.count = row;
    scanner->line_offset = (int64_t)row + lines_ahead_of_rows;
    return p;
}

#endif
