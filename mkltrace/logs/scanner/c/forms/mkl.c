/* MKL_VERBOSE DDOT(500,0x7ffd12ab34c0,1,0x55d0c8e1f2a0,1) 5.06us CNR:OFF Dyn:1 FastMM:1
 * MKL_VERBOSE oneapi::mkl::blas::ddot(0x55d0,...) mode:standard host:9.00ms device:2.00ms GPU0 */
#include "../numbers.h"
#include "forms.h"

enum { WINDOWS_POINTER = 16 }; /* digits, with no 0x */

static bool is_windows_pointer(const char *p, char before)
{
    const char *end = p + WINDOWS_POINTER;
    return *p == '0' && starts_argument(before) && skip_hex(p) == end && (*end == ',' || *end == ')');
}

/* Replace each Windows pointer by 0x, in place, in a text that ends in ')'. Returns its new end. */
static char *drop_windows_pointers(char *text, char *end)
{
    char *out = text + 1;
    for (const char *p = out; p < end;) {
        if (is_windows_pointer(p, out[-1])) {
            out = put(out, "0x");
            p += WINDOWS_POINTER;
        } else
            *out++ = *p++;
    }
    return out;
}

/* Copy up to the ')' of the first ") ", with every pointer as a bare 0x. Returns what follows the space, or NULL. */
static const char *copy_arguments(const char *p, const char *end, char **out)
{
    char *text = *out;
    bool has_pointers = false;
    for (;;) {
        const char *stop = find_either(p, end, 'x', ')');
        if (stop == end)
            return NULL;
        *out = copy(*out, p, stop + 1);
        p = stop + 1;
        if (starts_with(stop, end, ") "))
            break;
        if (is_x_of_a_pointer(stop)) {
            p = skip_hex(p);
            has_pointers = true;
        }
    }
    if (!has_pointers)
        *out = drop_windows_pointers(text, *out);
    return p + 1;
}

/* Copy an FFT's descriptor, without strides and options, which MKL 2026 fills with junk:
 * FFT(dcfi64:1:1,tLim:1,desc:0x55d0c8e1f2a0) */
static const char *copy_descriptor(const char *p, const char *end, char **out)
{
    const char *options = find_either(p + strlen("MKL_VERBOSE "), end, ',', ')');
    const char *close = find_either(options, end, ' ', ')'), *last_option = close;
    if (!starts_with(close, end, ") "))
        return NULL;
    while (last_option > options && *last_option != ',')
        last_option--;
    if (!starts_with(last_option, close, ",desc:"))
        return NULL;

    while (p < options) {
        const char *stride = find_either(p, options, ':', ':');
        *out = copy(*out, p, stride);
        for (p = stride; p < options && (is_digit(*p) || *p == ':' || *p == '-');)
            p++;
    }
    *out = put(*out, ")");
    return close + strlen(") ");
}

/* 5.06us CNR:OFF Dyn:1 */
static bool read_cpu_ending(const Line *line, const char *p, char *out, Reading *reading)
{
    int64_t time_ns;
    const char *state = read_time(p, &time_ns);
    if (!state || !starts_with(state, line->end, " CNR:"))
        return false;
    /* In JSON the state ends at an escaped newline or a quote, and a time stamp may follow. */
    const char *rest = find_any(state, line->end, '\\', '"', '\r', '\r');
    if (has_keyword(line->keywords, rest, line->end))
        return false;
    complete(reading, ONE_CALL, line, copy(out, state, rest));
    reading->time_ns = time_ns;
    reading->rest = rest;
    return true;
}

/* The end of an argument such as -1.5e-03, or NULL. */
static const char *skip_real(const char *p, const char *end)
{
    const char *whole = p + (*p == '-'), *point = skip_digits(whole, end);
    if (point == whole || *point != '.' || (p = skip_digits(point + 1, end)) == point + 1)
        return NULL;
    if ((starts_with(p, end, "e-") || starts_with(p, end, "e+")) && is_digit(p[2]))
        p = skip_digits(p + 2, end);
    return *p == ',' || *p == ')' ? p : NULL;
}

/* Replace each real number by 0.0, in place, and return the text's new end.
 * A GPU's scalars are printed by value, and a solver's change with each call. */
static char *drop_reals(char *text, char *end)
{
    char *out = text + 1;
    for (const char *p = out; p < end;) {
        const char *after_real = out[-1] == ',' ? skip_real(p, end) : NULL;
        if (after_real) {
            out = put(out, "0.0");
            p = after_real;
        } else
            *out++ = *p++;
    }
    return out;
}

/* Read a time and the space after it. One that was not measured is 0. */
static bool read_gpu_time(const char **p, const char *end, int64_t *ns)
{
    *ns = 0;
    if (skip(p, end, "nan ") || skip(p, end, "N/A "))
        return true;
    return (*p = read_time(*p, ns)) && skip(p, end, " ");
}

/* mode:standard host:9.00ms device:2.00ms GPU0      0.00s GPU0 */
static bool read_gpu_ending(const Line *line, const char *p, char *out, Reading *reading)
{
    const char *end = line->end;
    if (skip(&p, end, "mode:")) {
        const char *modes = p;
        while (p < end && (is_word_letter(*p) || *p == '|'))
            p++;
        if (p == modes || !skip(&p, end, " "))
            return false;
    }
    int64_t host_ns, device_ns = 0, device_number;
    bool has_two_clocks = skip(&p, end, "host:");
    if (!read_gpu_time(&p, end, &host_ns))
        return false;
    if (has_two_clocks && !(skip(&p, end, "device:") && read_gpu_time(&p, end, &device_ns)))
        return false;
    if (!starts_with(p, end, "GPU") || read_digits(p + strlen("GPU"), 9, &device_number) != end)
        return false;

    complete(reading, ONE_CALL, line, copy(put(drop_reals(reading->text, out), " "), p, end));
    reading->time_ns = device_ns ? device_ns : host_ns ? host_ns : NONE;
    reading->rest = end;
    return true;
}

bool read_mkl(const Line *line, Reading *reading)
{
    char *out = reading->text;
    bool is_fft = starts_with(line->keyword, line->end, "MKL_VERBOSE FFT(");
    const char *ending = (is_fft ? copy_descriptor : copy_arguments)(line->keyword, line->end, &out);
    return ending && (read_cpu_ending(line, ending, out, reading) || read_gpu_ending(line, ending, out, reading));
}

/* A launcher may cut a line in its state, and go on with another rank's call. Both then have the first tag.
 * MKL_VERBOSE DNRM2(3,0x55d0,1) 4.70us CNR:OFF Dyn:1 FastMKL_VERBOSE DNRM2(3,0x55bc,1) 5.44us CNR:OFF Dyn:1 */
bool read_glued_calls(const Line *line, Reading readings[2])
{
    const char *joint = line->keyword;
    do
        joint = find_either(joint + 1, line->end, 'M', 'M');
    while (joint < line->end && !starts_with(joint, line->end, "MKL_VERBOSE "));
    bool may_follow_a_tag = joint[-1] == ' ';
    if (joint == line->end || may_follow_a_tag || !is_plain(line->keyword, line->end))
        return false;

    Line first = *line, second = *line;
    first.end = second.keyword = joint;
    return read_mkl(&first, &readings[0]) && !needs_a_dialect(text_of(&readings[0]), line->keywords)
           && read_mkl(&second, &readings[1]) && !needs_a_dialect(text_of(&readings[1]), line->keywords);
}
