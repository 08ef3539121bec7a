/* What the file of a program tells before it is started: whether its loader can preload the tracer.
 *
 * This decides whether to change a child's environment, and so trusts no loader but ours. programs.py judges afterwards
 * whether calls were missed. It also trusts the loader of another glibc, for a child that has the variables anyway.
 */
#ifndef MKLTRACE_EXECUTABLES_H
#define MKLTRACE_EXECUTABLES_H

#include "text.h"

typedef enum {
    OUR_LOADER,     /* the very file that loaded this process, so the tracer is sure to work there */
    FOREIGN_LOADER, /* of 32 bits, or for another processor: it would complain of the tracer on stderr */
    UNKNOWN_LOADER, /* none, another C library's, or that of a program that runs with other rights */
} Loader;

/* At the start, as the process may change its root later. */
void note_our_loader(void);

/* These need kilobytes of stack. */
Loader loader_of(const char *path);
bool find_on_path(Text *path, const char *name); /* as execvp does */

#endif
