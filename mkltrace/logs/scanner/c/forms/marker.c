/* MKLTRACE_BEGIN fock build
 * MKLTRACE_END@4242 fock build monotonic_ns=1440210356218
 *
 * The text is the line, with a 0 for the stamp. */
#include "../numbers.h"
#include "forms.h"

/* Whether the prefix may be a launcher's. After other words a marker may be only mentioned: `echo MKLTRACE_BEGIN`. */
static bool may_precede_a_marker(const char *start, const char *end)
{
    if (start == end || ends_with(start, end, "] ") || ends_with(start, end, ": "))
        return true;
    const char *stamp_end = ends_with(start, end, "Z ") ? end - 2 : ends_with(start, end, " ") ? end - 1 : start;
    return stamp_end > start && is_digit(stamp_end[-1]);
}

/* Whether the name mentions a time stamp. Such a line goes to Python, which knows more spellings. */
static bool speaks_of_a_stamp(const char *name, const char *end)
{
    for (const char *p = name; (p = find_either(p, end, '=', '=')) < end; p++)
        if (ends_with(name, p, "monotonic_ns"))
            return true;
    return false;
}

bool read_marker(const Line *line, Reading *reading)
{
    const char *p = line->keyword, *end = line->end;
    if (!skip(&p, end, "MKLTRACE_BEGIN") && !skip(&p, end, "MKLTRACE_END"))
        return false;
    int64_t process, stamp_ns = NONE;
    if (skip(&p, end, "@") && !(p = read_digits(p, 10, &process)))
        return false;
    if ((p < end && *p != ' ') || !is_plain(p, end) || has_keyword(line->keywords, p, end))
        return false;
    if (!may_precede_a_marker(line->start, line->keyword))
        return false;

    const char *digits = end;
    while (digits > p && is_digit(digits[-1]))
        digits--;
    bool has_stamp = ends_with(p, digits, "monotonic_ns=") && read_digits(digits, 18, &stamp_ns);
    if (!has_stamp && speaks_of_a_stamp(p, end))
        return false;
    char *out = copy(reading->text, line->keyword, has_stamp ? digits : end);
    complete(reading, MARKER, line, put(out, has_stamp ? "0" : ""));
    reading->stamp_ns = has_stamp ? stamp_ns : NONE;
    return true;
}
