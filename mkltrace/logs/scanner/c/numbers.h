/* Reading numbers and times. Each function returns where its number ends, or NULL if there is none. */
#ifndef MKLTRACE_NUMBERS_H
#define MKLTRACE_NUMBERS_H

#include "search.h"

enum { THOUSAND = 1000, MILLION = 1000000, BILLION = 1000000000 };
enum { MAX_TIME = 13 + 1 + 9 + 2 }; /* bytes: the whole part, the point, the fraction and the unit */

typedef struct {
    int64_t whole, billionths;
} Decimal;

/* Read from 1 to `most` digits. They stop at the newline or the padding at the latest. */
static inline const char *read_digits(const char *p, int most, int64_t *value)
{
    const char *start = p;
    for (*value = 0; is_digit(*p); p++) {
        if (p - start == most)
            return NULL;
        *value = *value * 10 + (*p - '0');
    }
    return p == start ? NULL : p;
}

static inline const char *read_decimal(const char *p, char other_point, Decimal *number)
{
    static const int64_t scale[] = {0, 100000000, 10000000, MILLION, 100000, 10000, THOUSAND, 100, 10, 1};
    number->billionths = 0;
    p = read_digits(p, 13, &number->whole);
    if (!p || (*p != '.' && *p != other_point))
        return p;
    const char *stop = read_digits(p + 1, 9, &number->billionths);
    if (stop)
        number->billionths *= scale[stop - (p + 1)];
    return stop;
}

static inline bool to_ns(Decimal number, int64_t unit_ns, int64_t *ns)
{
    int64_t fraction = (int64_t)((uint64_t)(number.billionths * unit_ns + BILLION / 2) / BILLION);
    return !__builtin_mul_overflow(number.whole, unit_ns, ns) && !__builtin_add_overflow(*ns, fraction, ns);
}

static const char *read_any_time(const char *p, int64_t *ns)
{
    Decimal time;
    if (!(p = read_decimal(p, ',', &time)))
        return NULL;
    int64_t unit_ns = *p == 'u' ? THOUSAND : *p == 'm' ? MILLION : *p == 'n' ? 1 : BILLION;
    p += unit_ns != BILLION;
    return *p == 's' && to_ns(time, unit_ns, ns) ? p + 1 : NULL;
}

/* Read a time: 5.06us, 1,05ms, 3s. A huge log can hold only short calls, so those have fast paths. */
static inline __attribute__((always_inline)) const char *read_time(const char *start, int64_t *ns)
{
    const char *p = start;
    bool is_shortest = is_digit(p[0]) && p[1] == '.' && is_digit(p[2]) && is_digit(p[3]) && !memcmp(p + 4, "us", 2);
    if (__builtin_expect(is_shortest, true)) {
        *ns = THOUSAND * (p[0] - '0') + 100 * (p[2] - '0') + 10 * (p[3] - '0');
        return p + strlen("5.06us");
    }
    int64_t whole = 0;
    while (p - start < 3 && is_digit(*p))
        whole = whole * 10 + (*p++ - '0');
    if (p > start && p[0] == '.' && is_digit(p[1]) && is_digit(p[2]) && !memcmp(p + 3, "us", 2)) {
        *ns = THOUSAND * whole + 100 * (p[1] - '0') + 10 * (p[2] - '0');
        return p + strlen(".06us");
    }
    if (p > start && !memcmp(p, "ns", 2)) {
        *ns = whole;
        return p + strlen("ns");
    }
    return read_any_time(start, ns);
}

#endif
