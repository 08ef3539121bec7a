/* The machine code that catches a call of any signature, and that passes it on.
 *
 *     the caller --its GOT slot--> stub N --> dispatch(&call) --> a handler --> forward(&call) --> the real function
 */
#ifndef MKLTRACE_TRAMPOLINE_H
#define MKLTRACE_TRAMPOLINE_H

#include "base.h"

#define STUB_COUNT 16384
#define STUB_SIZE 16
#define LEAST_PAGE_SIZE 4096
#ifdef __x86_64__
#define REGISTER_WORDS 6
#else
#define REGISTER_WORDS 8
#endif

/* A call on its way. The assembly knows these offsets. */
typedef struct {
    uint64_t vectors[16];       /*   0: the eight registers of floating-point arguments */
    uint64_t result_vectors[4]; /* 128 */
    uint64_t registers[8];      /* 160: the first integer and pointer arguments */
    uint64_t results[2];        /* 224 */
    uint64_t specials[2];       /* 240: rax for a variadic function, and r11 for mold's lazy binding; x8 and x16 */
    uint64_t stub_number;       /* 256 */
    uint64_t *stack_words;      /* 264: the other integer and pointer arguments */
    uintptr_t *return_slot;     /* 272: where the return address lies */
    int program_errno;          /* 280 */
} Call;

_Static_assert(sizeof(Call) == 288, "the size of the frame in trampoline.c");

extern char stubs[STUB_COUNT][STUB_SIZE];

/* Each of these goes straight to the function with its number. */
extern char jumps[STUB_COUNT][STUB_SIZE];
extern void *_Atomic jump_targets[STUB_COUNT];

/* Returns a function to jump to with the call's arguments, or NULL to return the call's results. In hooks.c. */
void *dispatch(Call *call);

/* Without a fault, by a system call. */
bool is_readable_now(const void *address);

/* The same, but it remembers the pages that were, so it is no proof for memory that the program unmaps. */
bool is_readable(const void *address);

void call_with_words(Call *call, void *function, size_t stack_word_count);

/* Call `function` with the call's registers and its first `stack_word_count` stack words. The caller may have passed
 * fewer, and a coroutine's stack may end right after those. */
static inline void call_through(Call *call, void *function, size_t stack_word_count)
{
    size_t words_in_page = -(uintptr_t)call->stack_words % LEAST_PAGE_SIZE / sizeof(uint64_t);
    if (RARELY(stack_word_count > words_in_page) && !is_readable(call->stack_words + words_in_page))
        stack_word_count = words_in_page;
    call_with_words(call, function, stack_word_count);
}

/* Call `function(argument)` on the stack that ends at `top`, unless the thread is on that already. Signals wait. */
void call_on_stack(void (*function)(void *), void *argument, void *top);

/* An argument that is an integer or a pointer, by its position among those. */
static inline const uint64_t *place_of_word(const Call *call, unsigned position)
{
    return position < REGISTER_WORDS ? &call->registers[position] : &call->stack_words[position - REGISTER_WORDS];
}

static inline uint64_t word(const Call *call, unsigned position)
{
    return *place_of_word(call, position);
}

static inline void *pointer(const Call *call, unsigned position)
{
    return (void *)word(call, position);
}

#endif
