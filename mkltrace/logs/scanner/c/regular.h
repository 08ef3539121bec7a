/* The regular forms of a call line, and the tag before it. Twin: regular.py.
 * A reader that returns false leaves the line to the Python grammar. */
#ifndef MKLTRACE_REGULAR_H
#define MKLTRACE_REGULAR_H

#include "search.h"

enum { MAX_REGULAR = 4096, MAX_PATTERN = 256, MAX_PREFIX = 512, MAX_RANK_DIGITS = 7 };
enum { NONE = -1, BILLION = 1000000000, MILLION = 1000000 };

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
    /* In JSON the state ends at an escaped newline or a quote, and a time stamp may follow. */
    call->rest = find_any(p, in, '\\', '"', '\r', '\r');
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
    if (!memchr(time, '.', (size_t)(end - time))) /* it may be the digits after a decimal comma */
        return false;
    if (time == fields || read_decimal(time, end, '.', &number) != end || !to_ns(number, MILLION, &call->time_ns))
        return false;
    call->size = (size_t)(copy(out, fields, time - 1, in) - call->text);
    call->rest = in.end;
    return true;
}

/* Whether the digits from `start` to `stop` stand where a launcher puts a rank. */
static inline bool may_be_rank(const char *prefix, const char *start, const char *stop, const char *end)
{
    bool ends_a_time = start > prefix && (start[-1] == '.' || start[-1] == ':');
    bool ends_a_tag = STARTS_WITH(stop, end, "]") || STARTS_WITH(stop, end, ": ") || STARTS_WITH(stop, end, "\">");
    return ends_a_tag && !ends_a_time && stop - start <= MAX_RANK_DIGITS;
}

/* A quick test that spares a mere time stamp the copying. */
static inline bool has_end_of_tag(const char *prefix, Bounds in)
{
    for (const char *p = prefix; (p = find_any(p, in, ']', '>', ' ', ' ')) < in.end; p++)
        if (*p != ' ' || (p > prefix && p[-1] == ':'))
            return true;
    return false;
}

/* Copy the text before a call with zeros for the digits that cannot be a rank. Returns its size: 0 if none can. */
static inline size_t copy_tag(const char *prefix, const char *end, char *tag)
{
    bool has_rank = false;
    memcpy(tag, prefix, (size_t)(end - prefix));
    for (const char *p = prefix; p < end; p++) {
        const char *digits = p;
        while (p < end && is_digit(*p))
            tag[p++ - prefix] = '0';
        if (p > digits && may_be_rank(prefix, digits, p, end)) {
            memcpy(tag + (digits - prefix), digits, (size_t)(p - digits));
            has_rank = true;
        }
    }
    return has_rank ? (size_t)(end - prefix) : 0;
}

#endif
