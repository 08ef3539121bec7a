/* The regular forms of a call line, and the rank tag before it. Twin: regular.py.
 * A reader that returns false leaves the line to the Python grammar. */
#ifndef MKLTRACE_REGULAR_H
#define MKLTRACE_REGULAR_H

#include "search.h"

#define XML_TAG "<stdout rank=\""

enum { MAX_REGULAR = 4096, MAX_PATTERN = 256, NONE = -1, BILLION = 1000000000, MILLION = 1000000 };

typedef struct {
    char text[MAX_REGULAR + 2 * WIDTH]; /* the call without what changes from one call to the next */
    size_t size;
    int64_t time_ns, stamp_ns;
    const char *rest; /* the part of the line after the call */
    char varies[MAX_REGULAR]; /* for repeat.h: all bits set at the digits of pointers and time */
    size_t time_offset;     /* 0 if `varies` is not filled in */
} Call;

typedef struct {
    int64_t whole, billionths;
} Decimal;

/* Read 1 to `most` digits. Returns where they end, or NULL. */
static inline const char *read_digits(const char *p, const char *end, int most, int64_t *value)
{
    const char *start = p;
    for (*value = 0; p < end && is_digit(*p); p++) {
        if (p - start == most)
            return NULL;
        *value = *value * 10 + (*p - '0');
    }
    return p == start ? NULL : p;
}

static inline const char *read_decimal(const char *p, const char *end, char other_point, Decimal *number)
{
    static const int64_t scale[] = {0, 100000000, 10000000, MILLION, 100000, 10000, 1000, 100, 10, 1};
    number->billionths = 0;
    p = read_digits(p, end, 13, &number->whole);
    if (!p || p == end || (*p != '.' && *p != other_point))
        return p;
    const char *stop = read_digits(p + 1, end, 9, &number->billionths);
    if (stop)
        number->billionths *= scale[stop - (p + 1)];
    return stop;
}

static inline bool to_ns(Decimal number, int64_t unit_ns, int64_t *ns)
{
    int64_t fraction = (int64_t)((uint64_t)(number.billionths * unit_ns + BILLION / 2) / BILLION);
    return !__builtin_mul_overflow(number.whole, unit_ns, ns) && !__builtin_add_overflow(*ns, fraction, ns);
}

static inline bool starts_argument(char before) { return before == ',' || before == '(' || before == ' '; }

/* Windows prints a pointer as 16 digits with no 0x. Rewrites the text in place; returns its new end. */
static char *drop_windows_pointers(char *text, char *end)
{
    char *out = text + 1;
    for (const char *p = out; p < end;) {
        Bounds in = {end, end};
        if (*p == '0' && starts_argument(out[-1]) && skip_hex(p, in) == p + 16 && (p[16] == ',' || p[16] == ')')) {
            out = (char *)memcpy(out, "0x", 2) + 2;
            p += 16;
        } else
            *out++ = *p++;
    }
    return out;
}

/* Copy up to the first ") " with every pointer as a bare 0x. Returns the position of that space. */
static inline const char *copy_arguments(const char *p, Bounds in, char **out, char *varies)
{
    const char *start = p;
    char *text = *out;
    bool dropped = false;
    for (;;) {
        const char *stop = find_either(p, in, 'x', ')');
        if (in.end - stop < 2)
            return NULL;
        *out = copy(*out, p, stop + 1, in);
        p = stop + 1;
        if (*stop == ')' && *p == ' ')
            break;
        if (*stop == 'x' && stop[-1] == '0' && starts_argument(stop[-2])) {
            p = skip_hex(p, in);
            memset(varies + (stop + 1 - start), -1, (size_t)(p - stop - 1));
            dropped = true;
        }
    }
    if (!dropped)
        *out = drop_windows_pointers(text, *out);
    return p;
}

/* Copy an FFT descriptor without strides and options, which MKL 2026 fills with junk. */
static inline const char *copy_descriptor(const char *p, Bounds in, char **out)
{
    const char *options = find_either(p + sizeof "MKL_VERBOSE", in, ',', ')');
    const char *close = find_either(options, in, ' ', ')'), *address = close;
    if (!STARTS_WITH(close, in.end, ") "))
        return NULL;
    while (address > options && *address != ',')
        address--;
    if (!STARTS_WITH(address, close, ",desc:"))
        return NULL;
    for (bool in_stride = false; p < options; p++) {
        in_stride = *p == ':' || (in_stride && (is_digit(*p) || *p == '-'));
        if (!in_stride)
            *(*out)++ = *p;
    }
    *(*out)++ = ')';
    return close + 1;
}

/* Read "1.23us" before " CNR:". Returns the position of that space, or NULL. */
static inline const char *read_time(const char *p, const char *end, int64_t *ns)
{
    Decimal time;
    if (end - p > 4 && STARTS_WITH(p + 4, end, "us CNR:") && p[1] == '.'
        && is_digit(p[0]) && is_digit(p[2]) && is_digit(p[3])) {
        *ns = 1000 * (p[0] - '0') + 100 * (p[2] - '0') + 10 * (p[3] - '0'); /* most of any huge log */
        return p + strlen("1.23us");
    }
    if (!(p = read_decimal(p, end, ',', &time)) || p == end)
        return NULL;
    int64_t unit_ns = *p == 'u' ? 1000 : *p == 'm' ? MILLION : *p == 'n' ? 1 : BILLION;
    p += unit_ns != BILLION;
    return STARTS_WITH(p, end, "s CNR:") && to_ns(time, unit_ns, ns) ? p + 1 : NULL;
}

/* MKL_VERBOSE NAME(arguments) 1.23us CNR:... */
static inline bool read_mkl(const char *start, Bounds in, Call *call)
{
    char *out = call->text;
    memset(call->varies, 0, MAX_PATTERN);
    const char *p = STARTS_WITH(start, in.end, "MKL_VERBOSE FFT(") ? copy_descriptor(start, in, &out)
                                                                   : copy_arguments(start, in, &out, call->varies);
    if (!p)
        return false;
    const char *time = p + 1;
    if (!(p = read_time(time, in.end, &call->time_ns)))
        return false;
    call->time_offset = (size_t)(time - start);
    for (; time < p; time++)
        call->varies[time - start] = -is_digit(*time);
    /* In JSON the state ends at an escaped newline, and a time stamp may follow. */
    call->rest = find_either(p, in, '\\', '\r');
    call->size = (size_t)(copy(out, p, call->rest, in) - call->text);
    return true;
}

/* _verbose,[v1,][stamp,]fields,milliseconds */
static inline bool read_onednn(const char *p, Bounds in, Call *call)
{
    const char *fields = p + strlen("_verbose,"), *end = in.end - (in.end[-1] == '\r'), *stop;
    Decimal number;
    if (end - fields >= 3 && fields[0] == 'v' && is_digit(fields[1]) && fields[2] == ',')
        fields += 3;
    char *out = copy(call->text, p, fields, in);
    call->time_offset = 0;
    if ((stop = read_decimal(fields, end, '.', &number)) && stop < end && *stop == ',') {
        if (!to_ns(number, MILLION, &call->stamp_ns))
            return false;
        fields = stop + 1;
    }
    const char *time = end;
    while (time > fields && time[-1] != ',')
        time--;
    if (time == fields || read_decimal(time, end, '.', &number) != end || !to_ns(number, MILLION, &call->time_ns))
        return false;
    call->size = (size_t)(copy(out, fields, time - 1, in) - call->text);
    call->rest = in.end;
    return true;
}

/* After a "[": Intel MPI's `3] `, or Open MPI's `1,3]<stdout>` and `1,3][host:pid]<stdout>`. */
static inline int64_t read_bracketed_rank(const char *p, const char *end)
{
    int64_t rank;
    if ((p = read_digits(p, end, 7, &rank)) && p < end && *p == ',')
        p = read_digits(p + 1, end, 7, &rank);
    return p && end - p >= 2 && p[0] == ']' && (p[1] == ' ' || p[1] == '<' || p[1] == '[') ? rank : NONE;
}

/* The rank in the prefix of a call, or NONE. The last tag counts: another rank's unfinished line may precede it. */
static inline int64_t read_rank(const char *start, Bounds in)
{
    const char *p = start;
    int64_t rank, last = NONE;
    while (p < in.end && *p == ' ')
        p++;
    if ((p = read_digits(p, in.end, 7, &rank)) && STARTS_WITH(p, in.end, ": "))
        return rank;
    for (p = start; (p = find_either(p, in, '[', '<')) < in.end; p++) {
        if (*p == '[' ? (rank = read_bracketed_rank(p + 1, in.end)) != NONE
                      : STARTS_WITH(p, in.end, XML_TAG) && read_digits(p + strlen(XML_TAG), in.end, 7, &rank))
            last = rank;
    }
    return last;
}

#endif
