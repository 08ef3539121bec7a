/* Send the program's calls to another library, the *target* of `run --library`.
 *
 * A hook's route is chosen at its first call, and never changes. A call moves only if the routine means the same in
 * every library (movable.h) and the target can take its arguments as they are (conventions.h). Else it stays with the
 * library that it was bound to, its *source*, and a fact says why.
 */
#ifndef MKLTRACE_SWITCHING_H
#define MKLTRACE_SWITCHING_H

#include "hooks.h"

/* The symbol of the calls that a layer makes (target.h). They are routed, but not traced. */
extern const Symbol INNER_CALL;

/* Returns the hook that is to make the call, which may be the given one. */
Hook *route(const Call *call, Hook *hook);

#endif
