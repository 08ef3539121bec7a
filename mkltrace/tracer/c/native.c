/* Unwinding costs microseconds, so it is done once for each stack, to learn where its return addresses lie.
 *
 * The place of one return address and its value tell the place of the next, as a function's frame has the same size
 * each time. So later calls only check that those places hold the same addresses, from the innermost on. Stacks that
 * begin alike form a tree: the first address that differs leads to the next stack to check. Where a frame does vary, as
 * with alloca, the check reads something that it has not learnt, and the stack is unwound again. The first address,
 * which is the call's own line, is always right.
 */
#include "native.h"

#include "modules.h"
#include "threads.h"

#include <setjmp.h>
#include <unwind.h>

enum { MAX_SEARCHED_WORDS = 1 << 14, FIRST_CAPACITY = 1 << 12, MAX_CAPACITY = 1 << 25 };

/* These read other functions' frames. */
#define UNCHECKED __attribute__((no_sanitize("address", "thread")))

typedef struct {
    const uintptr_t *slot;
    uintptr_t address;
} Frame;

typedef struct {
    uint64_t key; /* of its addresses alone */
    size_t count;
    Frame frames[]; /* the innermost first */
} KnownStack;

typedef struct {
    KnownStack *stack;
    const uintptr_t *frame_bottom; /* of the function that its last frame returns to; NULL until the unwinder is there */
} Unwinding;

static size_t size_with(size_t frame_count)
{
    return sizeof(KnownStack) + frame_count * sizeof(Frame);
}

static uint64_t key_of_no_frames(void)
{
    return mix(0, unload_count() + 1);
}

static void add_frame(KnownStack *stack, Frame frame)
{
    stack->frames[stack->count++] = frame;
    stack->key = mix(stack->key, frame.address);
}

/* On x86-64 it is the frame's top word. On aarch64 the function saves it where it likes. */
UNCHECKED static const uintptr_t *slot_in_frame(const uintptr_t *bottom, const uintptr_t *top, uintptr_t address)
{
    if (top <= bottom)
        return NULL;
#ifdef __x86_64__
    return top[-1] == address ? top - 1 : NULL;
#else
    for (const uintptr_t *slot = bottom; slot < top && slot < bottom + MAX_SEARCHED_WORDS; slot++)
        if (*slot == address)
            return slot;
    return NULL;
#endif
}

UNCHECKED static _Unwind_Reason_Code learn_frame(struct _Unwind_Context *context, void *state)
{
    Unwinding *unwinding = state;
    uintptr_t address = _Unwind_GetIP(context);
    const uintptr_t *stack_pointer = (const uintptr_t *)_Unwind_GetCFA(context);
    if (!unwinding->frame_bottom) {
        const Frame *first = unwinding->stack->frames;
        if (stack_pointer > first->slot && address == first->address)
            unwinding->frame_bottom = stack_pointer;
        return _URC_NO_REASON;
    }

    const uintptr_t *slot = address ? slot_in_frame(unwinding->frame_bottom, stack_pointer, address) : NULL;
    if (!slot || unwinding->stack->count == MAX_NATIVE_FRAMES)
        return _URC_END_OF_STACK;
    add_frame(unwinding->stack, (Frame){slot, address});
    unwinding->frame_bottom = stack_pointer;
    return _URC_NO_REASON;
}

static THREAD_LOCAL jmp_buf *way_out; /* of the unwinder */

static void unwind(void *unwinding)
{
    jmp_buf here;
    way_out = &here;
    if (!_setjmp(here))
        _Unwind_Backtrace(learn_frame, unwinding);
    way_out = NULL;
}

/* Returns whether there is room for one more stack. */
static bool make_room(KnownStacks *known)
{
    if (known->size + size_with(MAX_NATIVE_FRAMES) <= known->capacity)
        return true;
    size_t capacity = known->memory ? 2 * known->capacity : FIRST_CAPACITY;
    char *memory = capacity <= MAX_CAPACITY ? allocate(capacity) : NULL;
    if (!memory) {
        table_clear(&known->offsets);
        known->size = 0;
        return known->memory;
    }
    if (known->memory) {
        memcpy(memory, known->memory, known->size);
        munmap(known->memory, known->capacity);
    }
    known->memory = memory;
    known->capacity = capacity;
    return true;
}

/* Returns how many of its frames are there now. It reads a slot only if all those before it are right. */
UNCHECKED static inline size_t copy_matching_frames(Stack *stack, const KnownStack *candidate)
{
    size_t depth = 0, count = candidate->count;
    for (; depth < count && *candidate->frames[depth].slot == candidate->frames[depth].address; depth++)
        stack->return_addresses[depth] = candidate->frames[depth].address;
    stack->native_count = depth;
    stack->key = candidate->key;
    return depth;
}

/* Where a search of the tree has ended. */
typedef struct {
    uint64_t key;          /* that leads to no stack */
    uint64_t last_key;     /* that has led to the last stack that was checked, */
    const uintptr_t *slot; /* whose frame in this slot */
    size_t depth;          /* and at this depth was not there */
} DeadEnd;

__attribute__((noinline)) static void learn_stack(Stack *stack, KnownStacks *known, Frame first, DeadEnd end)
{
    if (!make_room(known)) {
        stack->return_addresses[0] = first.address;
        stack->native_count = 1;
        stack->key = mix(key_of_no_frames(), first.address);
        return;
    }
    KnownStack *learnt = (KnownStack *)(known->memory + known->size);
    *learnt = (KnownStack){key_of_no_frames(), 0};
    add_frame(learnt, first);
    call_on_own_stack(unwind, &(Unwinding){learnt, NULL});
    copy_matching_frames(stack, learnt);

    /* If a frame has changed its size, what that slot held was no return address, and may never be there again. */
    bool is_a_branch = end.depth < learnt->count && learnt->frames[end.depth].slot == end.slot;
    table_put(&known->offsets, is_a_branch ? end.key : end.last_key, known->size);
    known->size += size_with(learnt->count);
}

UNCHECKED void find_native_stack(Stack *stack, KnownStacks *known, const uintptr_t *first_slot)
{
    uint64_t offset, root = mix(chain(unload_count(), first_slot, 0), *first_slot);
    DeadEnd end = {root, root, first_slot, 0};
    while (table_get(&known->offsets, end.key, &offset)) {
        const KnownStack *candidate = (const KnownStack *)(known->memory + offset);
        size_t depth = copy_matching_frames(stack, candidate);
        if (depth == candidate->count)
            return;
        const uintptr_t *slot = candidate->frames[depth].slot;
        end = (DeadEnd){mix(chain(end.key, slot, 0), *slot), end.key, slot, depth};
    }
    learn_stack(stack, known, (Frame){first_slot, *first_slot}, end);
}

/* The unwinder needs this function of glibc's. The linker's --wrap makes that a weak need, for musl's loader. */
__attribute__((weak)) int __real__dl_find_object(void *address, void *result);

/* At an address in no module, the unwinder would read the code to see if it returns from a signal. But the last return
 * address of a coroutine's stack can be anything. */
int __wrap__dl_find_object(void *address, void *result)
{
    int status = __real__dl_find_object(address, result);
    if (status != 0 && way_out && !is_readable(address))
        _longjmp(*way_out, 1);
    return status;
}
