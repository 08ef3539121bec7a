/* Run a few lines of Python whose frames are known, and see whether a layout reads them right. */
#ifndef MKLTRACE_PYTHON_TRIAL_H
#define MKLTRACE_PYTHON_TRIAL_H

#include "python_frames.h"

typedef enum {
    MISFITS,
    FITS,
    INTERRUPTED, /* by an exception that is the program's to handle, as from a signal, and is still being raised */
} Verdict;

/* With the GIL. It fills in `kind_unit`, which no version publishes. A wrong offset does no harm here. */
Verdict try_layout(Layout *layout);

#endif
