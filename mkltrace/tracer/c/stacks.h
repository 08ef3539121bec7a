/* Where a call was made: the thread's Python stack, or one lent to it, or else its native stack.
 *
 * Every call hashes its stack. Only a new hash is worth the text.
 */
#ifndef MKLTRACE_STACKS_H
#define MKLTRACE_STACKS_H

#include "open_call.h"
#include "threads.h"

/* `return_slot` holds the first return address that belongs to the stack. */
void find_stack(Stack *stack, Thread *thread, const uintptr_t *return_slot);

/* Tell a native stack which module the call must have come from. That may be NULL. */
void note_importer(Stack *stack, const Module *importer);

uint64_t stack_number(const Stack *stack, Thread *thread, Recorder *recorder);

#endif
