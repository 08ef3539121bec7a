/* Which form a line may have, and what several forms share. */
#include "forms.h"

enum { ESCAPE = 27, MAX_RANK_DIGITS = 7 };

bool read_form(const Line *line, Reading *reading)
{
    if (starts_with(line->keyword, line->end, "MKL_VERBOSE "))
        return read_sparse(line, reading) || read_mkl(line, reading);
    return read_onednn(line, reading) || read_marker(line, reading) || read_cublas(line, reading);
}

/* Another thread's line may follow a state without a newline:  CNR:OFF Dyn:1 FastMM:1Intel MKL ERROR: ... */
static bool has_a_foreign_keyword(const Keywords *keywords, const char *state, const char *end)
{
    for (const char *p = state; (p = find_keyword(keywords, p, end)) < end; p++)
        if (!starts_with(p, end, "CNR:") && !starts_with(p, end, "MM:") && !starts_with(p, end, "BLAS:"))
            return true;
    return false;
}

/* Whether the text of a call holds a colour code or part of a second line, or is the END of a pair. */
bool needs_a_dialect(Bytes text, const Keywords *keywords)
{
    const char *end = text.end;
    int states = 0;
    for (const char *p = text.start + strlen("MKL_"); (p = find_any(p, end, '_', 'C', '[', ESCAPE)) < end; p++) {
        bool starts_a_state = starts_with(p, end, "CNR:");
        if (starts_a_state && has_a_foreign_keyword(keywords, p, end))
            return true;
        states += starts_a_state;
        bool ends_badly = states > 1 || (states && *p == '[');
        if (*p == ESCAPE || ends_badly || starts_with(p, end, "_VERBOSE") || starts_with(p, end, "_verbose"))
            return true;
    }
    if (starts_with(text.start, end, "_verbose,"))
        return find_any(text.start, end, '\\', '"', '\r', '\r') < end;
    return starts_with(text.start, end, "MKL_VERBOSE END ");
}

/* Whether there is nothing to unwrap: only printable ASCII, no sign of JSON or markup, and no i! of another line. */
bool is_plain(const char *p, const char *end)
{
    for (; p < end; p += WIDTH) {
        Vector bytes = load(p);
        Vector is_unprintable = (bytes < ' ') | (bytes == 127); /* the bytes are signed */
        Vector is_markup = (bytes == '&') | (bytes == '<') | (bytes == '>');
        uint32_t found = bits_of(is_unprintable | is_markup | (bytes == '\\') | (bytes == '"') | (bytes == '!'));
        if (found)
            return p + __builtin_ctz(found) >= end;
    }
    return true;
}

/* Move from one line of a record to the next, which must be whole and have the same prefix. It is left out. */
bool next_line_of_record(const Line *first, Bytes prefix, Bytes *line)
{
    const char *start = line->end + 1, *limit = earlier(first->start + MAX_REGULAR, first->readable_end);
    const char *end = start < limit ? memchr(start, '\n', (size_t)(limit - start)) : NULL;
    if (!end || (size_t)(end - start) < size_of(prefix) || memcmp(start, prefix.start, size_of(prefix)))
        return false;
    *line = (Bytes){start + size_of(prefix), end};
    return true;
}

/* Whether the digits stand where a launcher puts a rank:  [3]   3:   rank="3">  */
static bool may_be_rank(Bytes digits, Bytes prefix)
{
    const char *after = digits.end, *end = prefix.end;
    bool ends_a_time = digits.start > prefix.start && (digits.start[-1] == '.' || digits.start[-1] == ':');
    bool ends_a_tag = starts_with(after, end, "]") || starts_with(after, end, ": ") || starts_with(after, end, "\">");
    return ends_a_tag && !ends_a_time && size_of(digits) <= MAX_RANK_DIGITS;
}

/* Copy a prefix, with the filler for each digit that cannot be a rank's. Returns whether any can. */
bool copy_but_for_ranks(Bytes prefix, char *out, int8_t filler)
{
    bool has_rank = false;
    for (const char *p = prefix.start; p < prefix.end;) {
        Bytes digits = {p, skip_digits(p, prefix.end)};
        if (!size_of(digits)) {
            *out++ = *p++;
            continue;
        }
        bool is_kept = may_be_rank(digits, prefix);
        has_rank |= is_kept;
        for (; p < digits.end; p++)
            *out++ = is_kept ? *p : (char)filler;
    }
    return has_rank;
}
