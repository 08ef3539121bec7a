/* onednn_verbose,v1,1700000000123.45,primitive,exec,cpu,sum,jit:uni,2x3,0.25
 * The version and the stamp are optional. Times are milliseconds. */
#include "../numbers.h"
#include "forms.h"

enum { MAX_REMAINDER = 48 }; /* bytes in a line that has only the last digits of a wrapped time */

/* Whether the line has one of oneDNN's names. Other tools copy the form under names of their own. */
static bool has_its_name(const Line *line)
{
    const char *start = line->start, *keyword = line->keyword;
    return ends_with(start, keyword, "onednn") || ends_with(start, keyword, "dnnl")
           || ends_with(start, keyword, "mkldnn");
}

/* Whether the time may go on in the next line, because that is short or is not in the chunk. */
static bool may_go_on(const Line *line)
{
    return line->readable_end - line->end <= MAX_REMAINDER || memchr(line->end + 1, '\n', MAX_REMAINDER);
}

bool read_onednn(const Line *line, Reading *reading)
{
    const char *fields = line->keyword, *end = line->end - (line->end[-1] == '\r');
    if (!skip(&fields, end, "_verbose,") || !has_its_name(line) || may_go_on(line))
        return false;
    if (end - fields >= 3 && fields[0] == 'v' && is_digit(fields[1]) && fields[2] == ',')
        fields += strlen("v1,");
    char *out = copy(reading->text, line->keyword, fields);

    Decimal number;
    int64_t time_ns, stamp_ns = NONE;
    const char *after_stamp = read_decimal(fields, '.', &number);
    if (after_stamp && *after_stamp == ',') {
        if (!to_ns(number, MILLION, &stamp_ns))
            return false;
        fields = after_stamp + 1;
    }

    const char *time = end;
    while (time > fields && time[-1] != ',')
        time--;
    if (!memchr(time, '.', (size_t)(end - time))) /* it may be the digits after a decimal comma */
        return false;
    if (time == fields || read_decimal(time, '.', &number) != end || !to_ns(number, MILLION, &time_ns))
        return false;

    complete(reading, ONE_CALL, line, copy(out, fields, time - 1));
    reading->time_ns = time_ns;
    reading->stamp_ns = stamp_ns;
    return true;
}
