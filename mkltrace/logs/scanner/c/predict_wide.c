/* The hot loop with AVX2. lines.c asks the CPU before it comes here. */
#if defined __x86_64__ && !defined MKLTRACE_PORTABLE && !defined MKLTRACE_NO_AVX2
#define WIDE_BLOCKS
#include "predict.h"

VECTORIZED const char *take_predicted_lines_wide(Scanner *scanner, const char *p, const char *stop)
{
    return take_lines_as_predicted(scanner, p, stop);
}
#endif
