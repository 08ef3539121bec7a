/* I! cuBLAS (v12.1) function cublasStatus_t cublasDdot_v2(cublasHandle_t, int) called:
 * i!  handle: type=cublasHandle_t; val=POINTER (IN HEX:0x0x5a00)
 * i!  n: type=int; val=4096
 * i! Time: 2026-01-01T00:00:07 elapsed from start 0.116667 minutes or 7.000000 seconds
 * i!Process=9; Thread=1400; GPU=0; Handle=POINTER (IN HEX:0x0x5a00)
 *
 * The text is these lines from the word cuBLAS on, without the time, and each cut after the word POINTER. */
#include "forms.h"

/* Whether all that follows the i! is this library's own. */
static bool is_whole(Bytes line, const Keywords *keywords)
{
    const char *p = line.start + strlen("i!"), *end = line.end;
    if (!is_plain(p, end))
        return false;
    for (; (p = find_keyword(keywords, p, end)) < end; p++)
        if (!starts_with(p, end, "BLAS") && !starts_with(p, end, "; val=") && !starts_with(p, end, "; Thread="))
            return false;
    return true;
}

static char *copy_up_to_a_pointer(char *out, Bytes line)
{
    const char *p = line.start;
    while ((p = find_either(p, line.end, '=', '=')) < line.end && !skip(&p, line.end, "=POINTER"))
        p++;
    return copy(out, line.start, p);
}

bool read_cublas(const Line *line, Reading *reading)
{
    if (!ends_with(line->start, line->keyword, "I! cu") || !starts_with(line->keyword, line->end, "BLAS (v"))
        return false;
    Bytes prefix = {line->start, line->keyword - strlen("I! cu")}, current = {prefix.end, line->end};
    if (!ends_with(current.start, current.end, "called:") || !is_whole(current, line->keywords))
        return false;

    char *out = copy(reading->text, current.start + strlen("I! "), current.end);
    for (int more_lines = 1; next_line_of_record(line, prefix, &current); more_lines++) {
        bool is_argument = starts_with(current.start, current.end, "i!  ");
        bool is_time = starts_with(current.start, current.end, "i! Time: ");
        bool is_trailer = starts_with(current.start, current.end, "i!Process=");
        if (!(is_argument || is_time || is_trailer) || !is_whole(current, line->keywords))
            return false;
        if (is_time && has_keyword(line->keywords, current.start, current.end))
            return false;
        if (!is_time)
            out = copy_up_to_a_pointer(put(out, "\n"), current);
        if (is_trailer) {
            complete(reading, CUBLAS_RECORD, line, out);
            reading->prefix = prefix;
            reading->end = current.end;
            reading->more_lines = more_lines;
            return true;
        }
    }
    return false;
}
