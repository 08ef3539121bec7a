/* The return addresses of native frames, at a few nanoseconds each. */
#ifndef MKLTRACE_NATIVE_H
#define MKLTRACE_NATIVE_H

#include "stacks.h"

/* Returns how many it found, which is at least the one in `first_slot`. `next_slots` is the thread's own. */
size_t walk_native_stack(Table *next_slots, const uintptr_t *first_slot, uintptr_t addresses[MAX_NATIVE_FRAMES]);

#endif
