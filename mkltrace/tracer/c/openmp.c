/* The region's body is replaced by one of ours, which notes the loan and then calls it. The lent frames cannot change
 * meanwhile, as their thread is inside the call that opens the region until all its workers are done. */
#include "openmp.h"

#include "hooks.h"
#include "readers.h"

static THREAD_LOCAL const PythonStack *loan;

PythonStack lent_python_stack(void)
{
    return loan ? *loan : (PythonStack){0};
}

static PythonStack stack_to_lend(void)
{
    if (!is_anyone_reading())
        return (PythonStack){0};
    PythonStack own = current_python_stack();
    return own.frame ? own : lent_python_stack(); /* regions nest */
}

/* GCC: GOMP_parallel(body, data, ...) */
typedef struct {
    PythonStack stack;
    void (*body)(void *data);
    void *data;
} GompRegion;

static void run_gomp_body(const GompRegion *region)
{
    const PythonStack *outer_loan = loan;
    loan = &region->stack;
    region->body(region->data);
    loan = outer_loan;
}

bool lend_to_gomp(Call *call, Hook *hook)
{
    GompRegion region = {stack_to_lend(), (void (*)(void *))word(call, 0), pointer(call, 1)};
    if (!region.stack.frame)
        return false;
    call->registers[0] = (uintptr_t)run_gomp_body;
    call->registers[1] = (uintptr_t)&region;
    forward(call, hook);
    return true;
}

/* LLVM and Intel: __kmpc_fork_call(location, count, body, arguments...), and body(thread, bound, arguments...) */
enum { KMP_COUNT = 1, KMP_BODY = 2, KMP_FIRST_ARGUMENT = 3, KMP_BODY_FIRST_ARGUMENT = 2, MAX_KMP_WORDS = 128 };

typedef struct {
    PythonStack stack;
    void *body;
    unsigned word_count;
    uint64_t words[MAX_KMP_WORDS]; /* of the body */
} KmpRegion;

static void run_kmp_body(void *thread, void *bound, KmpRegion *region)
{
    Call call = {.stack_words = region->words + REGISTER_WORDS};
    memcpy(call.registers, region->words, REGISTER_WORDS * sizeof(uint64_t));
    call.registers[0] = (uintptr_t)thread;
    call.registers[1] = (uintptr_t)bound;

    const PythonStack *outer_loan = loan;
    loan = &region->stack;
    call_through(&call, region->body, region->word_count > REGISTER_WORDS ? region->word_count - REGISTER_WORDS : 0);
    loan = outer_loan;
}

bool lend_to_kmp(Call *call, Hook *hook)
{
    unsigned count = (unsigned)word(call, KMP_COUNT);
    KmpRegion region = {stack_to_lend(), pointer(call, KMP_BODY), KMP_BODY_FIRST_ARGUMENT + count, {0}};
    if (!region.stack.frame || region.word_count > MAX_KMP_WORDS)
        return false;
    for (unsigned i = 0; i < count; i++)
        region.words[KMP_BODY_FIRST_ARGUMENT + i] = word(call, KMP_FIRST_ARGUMENT + i);
    call->registers[KMP_COUNT] = 1;
    call->registers[KMP_BODY] = (uintptr_t)run_kmp_body;
    call->registers[KMP_FIRST_ARGUMENT] = (uintptr_t)&region;
    forward(call, hook);
    return true;
}
