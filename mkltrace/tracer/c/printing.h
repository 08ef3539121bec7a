/* Copy for the readers those lines of the program's output that belong among its calls: region markers, the lines of
 * --phase, and MKL's own log. Taken here, each has its exact time, and MKL's have a stack.
 * The output is not changed. */
#ifndef MKLTRACE_PRINTING_H
#define MKLTRACE_PRINTING_H

#include "image.h"

/* During a scan. */
void look_for_stdio(const Image *image);

/* As if the program had printed it. */
void record_marker(const char *line);

#endif
