/* The return addresses of native frames, at about a nanosecond each. */
#ifndef MKLTRACE_NATIVE_H
#define MKLTRACE_NATIVE_H

#include "open_call.h"
#include "table.h"

/* The stacks that one thread has unwound. It is a cache: when it cannot grow, it forgets everything. */
typedef struct {
    Table offsets; /* in `memory` */
    char *memory;
    size_t size, capacity;
} KnownStacks;

/* Fills in the return addresses, from the one in `first_slot` on, and their key. */
void find_native_stack(Stack *stack, KnownStacks *known, const uintptr_t *first_slot);

#endif
