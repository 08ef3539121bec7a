/* The hot loop with AVX2. lines.c asks the CPU before it comes here. */
#define WIDE_VECTORS
#include "predict.h"

#ifdef HAS_WIDE_VECTORS
VECTORIZED const char *take_predicted_lines_wide(Scanner *scanner, const char *p, const char *stop)
{
    return take_lines_as_predicted(scanner, p, stop);
}
#endif
