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

bool is_known_python(const Module *module);
const Image *image_of_python(void); /* known or not; NULL if there is none */

PythonStack current_python_stack(void);

/* The file, line and function of each frame, the innermost first. */
void add_python_frames(Text *line, const void *frame);

#endif
