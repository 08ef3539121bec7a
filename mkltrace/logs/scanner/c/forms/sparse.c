/* MKL_VERBOSE BEGIN mkl_sparse_d_mv(op:N,alpha:1,A:[fmt:csr,dims:40x40,mat_id:7],x:0x55d0c8e1f2a0)
 * MKL_VERBOSE END mkl_sparse_d_mv() 14.00us CNR:OFF Dyn:1 FastMM:1
 *
 * The text is the first line with a 0 for each value that changes, a newline, and the state. */
#include "../numbers.h"
#include "forms.h"

static bool ends_with_key(const char *start, const char *value, const char *key)
{
    if (!ends_with(start + 1, value, key))
        return false;
    char before = value[-(ptrdiff_t)strlen(key) - 1];
    return before == '(' || before == ',' || before == '[';
}

static const char *skip_scalar(const char *p)
{
    while (is_digit(*p) || *p == '.' || *p == '-' || *p == '+' || *p == 'e')
        p++;
    return p;
}

/* The digits at `value` that are no part of a shape. Empty if there are none. */
static Bytes changing_part(const char *start, const char *value, const char *end)
{
    if (starts_with(value, end, "0x") && !ends_with(start, value, "dims:"))
        return (Bytes){value + 2, skip_hex(value + 2)};
    if (ends_with_key(start, value, "mat_id:"))
        return (Bytes){value, skip_digits(value, end)};
    if (ends_with_key(start, value, "alpha:") || ends_with_key(start, value, "beta:"))
        return (Bytes){value, skip_scalar(value)};
    return (Bytes){value, value};
}

static char *copy_with_zeros(char *out, const char *start, const char *end)
{
    const char *p = start;
    for (const char *colon; (colon = find_either(p, end, ':', ':')) < end;) {
        Bytes changing = changing_part(start, colon + 1, end);
        out = put(copy(out, p, changing.start), size_of(changing) ? "0" : "");
        p = changing.end;
    }
    return copy(out, p, end);
}

/* Read the END line of a call. Returns where its state starts, or NULL. */
static const char *read_end(Bytes line, Bytes name, int64_t *time_ns)
{
    const char *p = line.start;
    if (!skip(&p, line.end, "MKL_VERBOSE END ") || (size_t)(line.end - p) < size_of(name))
        return NULL;
    if (memcmp(p, name.start, size_of(name)))
        return NULL;
    p += size_of(name);
    const char *state = skip(&p, line.end, "() ") ? read_time(p, time_ns) : NULL;
    return state && starts_with(state, line.end, " CNR:") && is_plain(state, line.end) ? state : NULL;
}

bool read_sparse(const Line *line, Reading *reading)
{
    Bytes name = {line->keyword, NULL};
    if (!skip(&name.start, line->end, "MKL_VERBOSE BEGIN "))
        return false;
    for (name.end = name.start; is_word_letter(*name.end);)
        name.end++;
    if (!size_of(name) || *name.end != '(' || line->end[-1] != ')')
        return false;
    if (!is_plain(name.start, line->end) || has_keyword(line->keywords, name.start, line->end))
        return false;

    Bytes second = {line->keyword, line->end};
    int64_t time_ns;
    bool has_second = next_line_of_record(line, (Bytes){line->start, line->keyword}, &second);
    const char *state = has_second ? read_end(second, name, &time_ns) : NULL;
    if (!state)
        return false;

    char *out = put(copy_with_zeros(reading->text, line->keyword, line->end), "\n");
    complete(reading, SPARSE_RECORD, line, copy(out, state, second.end));
    reading->time_ns = time_ns;
    reading->end = second.end;
    reading->more_lines = 1;
    return true;
}
