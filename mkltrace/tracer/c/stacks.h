/* Where a call was made: the thread's Python stack, or one lent to it, or else its native stack.
 *
 * Every call hashes its stack. Only a new hash is worth the text.
 */
#ifndef MKLTRACE_STACKS_H
#define MKLTRACE_STACKS_H

#include "threads.h"

enum { MAX_NATIVE_FRAMES = 96 };

typedef struct {
    uint64_t key;
    const void *python_frame; /* the innermost; NULL for a native stack */
    size_t native_count;
    uintptr_t return_addresses[MAX_NATIVE_FRAMES]; /* the innermost first */
} Stack;

/* `return_slot` holds the first return address that belongs to the stack. */
void find_stack(Stack *stack, Thread *thread, const uintptr_t *return_slot);

uint64_t stack_number(const Stack *stack, Thread *thread, Recorder *recorder);

#endif
