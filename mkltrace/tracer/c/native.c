/* Unwinding costs microseconds, so it is done once for each stack, to learn where its return addresses lie.
 *
 * The place of one return address and its value tell the place of the next, as a function's frame has the same size
 * each time. So later calls only check that those places hold the same addresses, from the innermost on. Stacks that
 * begin alike form a tree: the first address that differs leads to the next stack to check. Where a frame does vary, as
 * with alloca, the check nearly always reads something that it has not learnt, and the stack is unwound again. Only
 * if all the addresses of an earlier stack still lie there, in memory that nothing has written since, is that one
 * taken. The first address, which is the call's own line, is always right.
 */
#include "native.h"

#include "modules.h"
#include "threads.h"

#include <dlfcn.h>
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
    const uintptr_t *frame_bottom; /* of the function that it returns to last; NULL until the unwinder is there */
} Unwinding;

static size_t size_with(size_t frame_count)
{
    return sizeof(KnownStack) + frame_count * sizeof(Frame);
}

static inline KnownStack *stack_at(const KnownStacks *known, size_t offset)
{
    return (KnownStack *)(known->memory + offset);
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

/* Copies its addresses from `depth` on, as far as they are there now, and returns the depth of the first that is not.
 * So it reads a slot only if all those before it are right. */
UNCHECKED static INLINE size_t follow(Stack *stack, const KnownStack *candidate, size_t depth)
{
    size_t count = stack->native_count = candidate->count;
    stack->key = candidate->key;
    for (; depth < count; depth++) {
        Frame frame = candidate->frames[depth];
        if (RARELY(*frame.slot != frame.address))
            break;
        stack->return_addresses[depth] = frame.address;
    }
    return depth;
}

/* A position in the tree. The addresses from 0 to `depth` have been copied to the stack. */
typedef struct {
    uint64_t key; /* of the stack to check next */
    const uintptr_t *slot;
    size_t depth;
} Branch;

static inline Branch root_at(const uintptr_t *first_slot, uintptr_t address)
{
    return (Branch){mix(chain(unload_count(), first_slot, 0), address), first_slot, 0};
}

/* Returns whether the unwound stack passes through this branch. It may not if a frame has changed its size, as the
 * search may then have read something that is no return address. */
static bool is_on_branch(const KnownStack *learnt, const Stack *stack, Branch branch)
{
    if (branch.depth >= learnt->count || learnt->frames[branch.depth].slot != branch.slot)
        return false;
    for (size_t depth = 0; depth <= branch.depth; depth++)
        if (learnt->frames[depth].address != stack->return_addresses[depth])
            return false;
    return true;
}

/* Stores `learnt`, which lies at the end of the memory. It replaces an equally deep stack with that key, so that a
 * frame which changes its size at every call cannot fill the memory. */
static void keep(KnownStacks *known, const KnownStack *learnt, uint64_t key)
{
    uint64_t offset;
    if (table_get(&known->offsets, key, &offset) && stack_at(known, offset)->count == learnt->count) {
        memcpy(stack_at(known, offset), learnt, size_with(learnt->count));
        return;
    }
    table_put(&known->offsets, key, known->size);
    known->size += size_with(learnt->count);
}

RARE UNCHECKED static void learn_stack(Stack *stack, KnownStacks *known, const uintptr_t *first_slot, Branch branch)
{
    Frame first = {first_slot, stack->return_addresses[0]};
    if (!make_room(known)) {
        stack->native_count = 1;
        stack->key = mix(key_of_no_frames(), first.address);
        return;
    }
    KnownStack *learnt = stack_at(known, known->size);
    *learnt = (KnownStack){key_of_no_frames(), 0};
    add_frame(learnt, first);
    call_on_own_stack(unwind, &(Unwinding){learnt, NULL});

    bool is_a_branch = is_on_branch(learnt, stack, branch);
    stack->native_count = follow(stack, learnt, 1);
    keep(known, learnt, is_a_branch ? branch.key : root_at(first.slot, first.address).key);
}

HOT UNCHECKED void find_native_stack(Stack *stack, KnownStacks *known, const uintptr_t *first_slot)
{
    stack->return_addresses[0] = *first_slot;
    Branch branch = root_at(first_slot, *first_slot);
    for (uint64_t offset; table_get(&known->offsets, branch.key, &offset);) {
        const KnownStack *candidate = stack_at(known, offset);
        size_t depth = follow(stack, candidate, branch.depth + 1);
        if (USUALLY(depth == candidate->count))
            return;
        const uintptr_t *slot = candidate->frames[depth].slot;
        uintptr_t address = stack->return_addresses[depth] = *slot;
        branch = (Branch){mix(chain(candidate->key, slot, depth), address), slot, depth};
    }
    learn_stack(stack, known, first_slot, branch);
}

#ifdef MKLTRACE_LLVM_UNWINDER
static _Unwind_Reason_Code stop(struct _Unwind_Context *context, void *state)
{
    (void)context, (void)state;
    return _URC_END_OF_STACK;
}

/* At its first use, LLVM's unwinder asks dlsym for _dl_find_object. That must not happen on the way of a call. */
__attribute__((constructor)) static void prepare_unwinder(void)
{
    int program_errno = errno;
    _Unwind_Backtrace(stop, NULL);
    dlerror(); /* before glibc 2.35 the answer is an error, which is not the program's */
    errno = program_errno;
}
#else
/* GCC's unwinder needs this function of glibc's. The linker's --wrap makes that a weak need, for musl's loader. */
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
#endif
