/* Copy for the readers those lines that belong among the calls: region markers, the lines of --phase, MKL's errors,
 * and MKL's own log. The program's output and its buffering are not changed.
 *
 * A line is copied as early as it can be seen, so that it has its true time: in Python's sys.stdout.write, in the
 * buffer of C's stdout, or else when it is written to descriptor 1.
 */
#ifndef MKLTRACE_PRINTING_H
#define MKLTRACE_PRINTING_H

#include "image.h"

#include <stdio.h>

typedef struct {
    bool repeats_call;  /* the tracer records that call itself */
    bool replaces_call; /* the tracer has opened that call, but does not know its arguments */
    bool goes_to_run;   /* `run` will read it from stdout */
} LogLine;

/* During a scan. */
void look_for_stdio(const Image *image);

/* Before a call is recorded: copy the lines that wait in the buffer of C's stdout. */
void copy_buffered_lines(void);

/* Text that Python has been given for its stdout, and will write later. */
void copy_python_text(const char *text, size_t size);

/* As if the program had printed it. */
void record_marker(const char *line);

/* `return_slot` starts its stack. */
void record_log_line(const char *text, const uintptr_t *return_slot, LogLine kind);

#endif
