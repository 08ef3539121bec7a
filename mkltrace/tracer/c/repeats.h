/* The hashes of the inputs that the calls of this process have had. They never leave its memory.
 *
 * Both tables have a fixed size, and threads share them without a lock. What is overwritten loses a repeat, and never
 * invents one.
 */
#ifndef MKLTRACE_REPEATS_H
#define MKLTRACE_REPEATS_H

#include "base.h"

typedef enum { NEVER_SEEN, ONLY_GLANCED_AT, SEEN_WHOLE, MAYBE_FORGOTTEN } Acquaintance;

/* What became of earlier calls that looked the same at a glance. */
Acquaintance recall_glance(uint64_t hash);
void remember_glance(uint64_t hash, Acquaintance acquaintance);

/* It is remembered from now on. */
Acquaintance recall_inputs(uint64_t hash);

#endif
