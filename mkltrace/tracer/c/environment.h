/* The variables that bring the tracer into a program.
 *
 * Where a child is given an environment without them, they are *injected*. Its own tracer takes them out again before
 * its main function runs, so it sees just the environment that it was given, and injects them for its children in turn.
 */
#ifndef MKLTRACE_ENVIRONMENT_H
#define MKLTRACE_ENVIRONMENT_H

#include "readers.h"

bool leads_to(const Reader *reader, char *const *environment);
bool declines_tracer(char *const *environment); /* by an empty list of readers, as replay's workers do */

/* These build in `space`, and return NULL if that is too small. */
char *const *with_tracer(char *const *environment, Text *space);
char *const *without_tracer(char *const *environment, Text *space);
const char *command_with_tracer(const char *command, Text *space); /* for system and popen, which pass on `environ` */

/* Join the readers that this process was told of, and hide the injected variables. */
void join_inherited_readers(void);

#endif
