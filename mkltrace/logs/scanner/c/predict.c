/* The hot loop with the vectors that every CPU of its kind has: SSE2, NEON, or plain C. */
#include "predict.h"

const char *take_predicted_lines(Scanner *scanner, const char *p, const char *stop)
{
    return take_lines_as_predicted(scanner, p, stop);
}
