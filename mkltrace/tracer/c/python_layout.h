/* Find the offsets in the interpreter's structures: up to Python 3.12 in a table, and later in what it publishes. */
#ifndef MKLTRACE_PYTHON_LAYOUT_H
#define MKLTRACE_PYTHON_LAYOUT_H

#include "python_frames.h"

static inline bool publishes_offsets(int minor_version)
{
    return minor_version >= 13;
}

bool find_listed_layout(Layout *layout, int minor_version);

/* With the GIL. Nothing may rely on the result until it has passed its trial: see python_trial.h. */
bool find_published_layout(Layout *layout, int minor_version);

#endif
