/* Where a call was made: the thread's Python stack, or one lent to it, or else its native stack.
 *
 * Every call hashes its stack. Only a new hash is worth the text.
 */
#ifndef MKLTRACE_STACKS_H
#define MKLTRACE_STACKS_H

#include "openmp.h"
#include "threads.h"

void restore_frame_of_region(Stack *stack, const void *body);

/* `return_slot` holds the first return address that belongs to the stack. */
static inline void find_stack(Stack *stack, Thread *thread, const uintptr_t *return_slot)
{
    PythonStack python = current_python_stack();
    if (!python.frame)
        python = current_loan()->python;
    stack->python_frame = python.frame;
    stack->key = python.key;
    if (python.frame)
        return;

    find_native_stack(stack, &thread->known_stacks, return_slot);
    stack->tail_caller = NULL;
    if (RARELY(current_loan()->body))
        restore_frame_of_region(stack, current_loan()->body);
}

/* Tell a native stack which module the call must have come from. That may be NULL. */
static inline void note_importer(Stack *stack, const Module *importer)
{
    if (stack->python_frame || !importer || USUALLY(image_holds(&importer->image, (void *)stack->return_addresses[0])))
        return;
    stack->tail_caller = importer;
    stack->key = mix(stack->key, (uintptr_t)importer);
}

uint64_t stack_number(const Stack *stack, Thread *thread, Recorder *recorder);

#endif
