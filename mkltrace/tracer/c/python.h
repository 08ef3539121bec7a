/* The Python stack of the calling thread, read without the GIL: its own frames stand still while it is in C. */
#ifndef MKLTRACE_PYTHON_H
#define MKLTRACE_PYTHON_H

#include "modules.h"
#include "text.h"

typedef struct {
    const void *frame; /* the innermost; NULL if the thread runs no Python */
    uint64_t key;
} PythonStack;

/* During a scan. */
void look_for_python(const Module *module);

/* With the GIL, try the offsets that the interpreter publishes, unless that is done. Returns -1 if an exception is
 * being raised, as a pending call does. Until then, calls get native stacks, and a warning unless it is expected. */
int try_python(void *unused);
void expect_python_trial(void);

void watch_python_stdout(void); /* python_stdout.c */

const Image *image_of_python(void); /* known or not; NULL if there is none */

PythonStack current_python_stack(void);

/* The file, line and function of each frame, the innermost first. */
void add_python_frames(Text *line, const void *frame);

#endif
