/* Unwinding costs microseconds, so it is done once for each stack, to learn where its return addresses lie.
 *
 * The place of one return address and its value tell the place of the next, as a function's frame has the same size
 * each time. So later walks only read those places. Where a frame does vary, as with alloca, a walk reads something
 * that it has not learnt, and unwinds again. The first address, which is the call's own line, is always right.
 */
#include "native.h"

#include "modules.h"
#include "threads.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <unwind.h>

enum { NO_NEXT_SLOT = 0, MAX_SEARCHED_WORDS = 1 << 14 };

/* These read other functions' frames. */
#define UNCHECKED __attribute__((no_sanitize("address", "thread")))

typedef struct {
    Table *next_slots;
    uint64_t key; /* of the path up to and with `slot` */
    const uintptr_t *slot;
    const uintptr_t *frame_bottom; /* of the function that `slot` returns to; NULL until the unwinder is there */
    size_t count;
} Unwinding;

static uint64_t first_key(const uintptr_t *slot)
{
    return mix(mix(0, unload_count()), (uintptr_t)slot);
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
        if (stack_pointer > unwinding->slot && address == *unwinding->slot)
            unwinding->frame_bottom = stack_pointer;
        return _URC_NO_REASON;
    }

    const uintptr_t *slot = address ? slot_in_frame(unwinding->frame_bottom, stack_pointer, address) : NULL;
    if (!slot || unwinding->count == MAX_NATIVE_FRAMES)
        return _URC_END_OF_STACK;
    table_put(unwinding->next_slots, unwinding->key, (uintptr_t)slot);
    unwinding->key = mix(unwinding->key, address);
    unwinding->slot = slot;
    unwinding->frame_bottom = stack_pointer;
    unwinding->count++;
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

UNCHECKED static void learn_stack(Table *next_slots, const uintptr_t *first_slot)
{
    Unwinding unwinding = {next_slots, mix(first_key(first_slot), *first_slot), first_slot, NULL, 1};
    call_on_own_stack(unwind, &unwinding);
    table_put(next_slots, unwinding.key, NO_NEXT_SLOT);
}

/* Returns whether the whole stack was known. */
UNCHECKED static bool walk(const Table *next_slots, const uintptr_t *slot, uintptr_t *addresses, size_t *count)
{
    uint64_t key = first_key(slot);
    for (*count = 0; slot && *count < MAX_NATIVE_FRAMES;) {
        addresses[(*count)++] = *slot;
        key = mix(key, *slot);
        uint64_t next;
        if (!table_get(next_slots, key, &next))
            return false;
        slot = (const uintptr_t *)next;
    }
    return true;
}

size_t walk_native_stack(Table *next_slots, const uintptr_t *first_slot, uintptr_t addresses[MAX_NATIVE_FRAMES])
{
    size_t count;
    if (!walk(next_slots, first_slot, addresses, &count)) {
        learn_stack(next_slots, first_slot);
        walk(next_slots, first_slot, addresses, &count);
    }
    return count;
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
