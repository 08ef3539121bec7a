/* Notice that a library has rejected the arguments of a call. */
#ifndef MKLTRACE_REJECTIONS_H
#define MKLTRACE_REJECTIONS_H

#include "hooks.h"

/* For a function that the library imports: what to do there, or NULL if it tells of no rejection. */
const Symbol *watcher_of_rejections(const Module *library, const char *spelling);

#endif
