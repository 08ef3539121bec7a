/* The region's body is replaced by one of ours, which notes the loan and then calls it. The lent frames cannot change
 * meanwhile, as their thread is inside the call that opens the region until all its workers are done. */
#include "openmp.h"

#include "facts.h"
#include "own_routines.h"

THREAD_LOCAL const Loan *own_loan;

static bool is_worth_lending(void)
{
    return has_library() && is_anyone_reading();
}

static Loan loan_to(void *body)
{
    PythonStack own = current_python_stack();
    return (Loan){own.frame ? own : current_loan()->python, body, is_inside_own_routine()}; /* regions nest */
}

/* GCC: GOMP_parallel(body, data, ...) */
typedef struct {
    Loan loan;
    void *data;
} GompRegion;

static void run_gomp_body(const GompRegion *region)
{
    const Loan *outer_loan = own_loan;
    own_loan = &region->loan;
    ((void (*)(void *))region->loan.body)(region->data);
    own_loan = outer_loan;
}

bool lend_to_gomp(Call *call, Hook *hook)
{
    if (!is_worth_lending())
        return false;
    GompRegion region = {loan_to(pointer(call, 0)), pointer(call, 1)};
    call->registers[0] = (uintptr_t)run_gomp_body;
    call->registers[1] = (uintptr_t)&region;
    forward(call, hook);
    return true;
}

/* LLVM and Intel: __kmpc_fork_call(location, count, body, arguments...), and body(thread, bound, arguments...) */
enum { KMP_COUNT = 1, KMP_BODY = 2, KMP_FIRST_ARGUMENT = 3, KMP_BODY_FIRST_ARGUMENT = 2, MAX_KMP_WORDS = 128 };

typedef struct {
    Loan loan;
    unsigned word_count;
    uint64_t words[MAX_KMP_WORDS]; /* of the body */
} KmpRegion;

static void run_kmp_body(void *thread, void *bound, KmpRegion *region)
{
    Call call = {.stack_words = region->words + REGISTER_WORDS};
    memcpy(call.registers, region->words, REGISTER_WORDS * sizeof(uint64_t));
    call.registers[0] = (uintptr_t)thread;
    call.registers[1] = (uintptr_t)bound;

    const Loan *outer_loan = own_loan;
    own_loan = &region->loan;
    size_t stack_word_count = region->word_count > REGISTER_WORDS ? region->word_count - REGISTER_WORDS : 0;
    call_through(&call, region->loan.body, stack_word_count);
    own_loan = outer_loan;
}

bool lend_to_kmp(Call *call, Hook *hook)
{
    unsigned count = (unsigned)word(call, KMP_COUNT);
    if (!is_worth_lending() || KMP_BODY_FIRST_ARGUMENT + count > MAX_KMP_WORDS)
        return false;
    KmpRegion region = {loan_to(pointer(call, KMP_BODY)), KMP_BODY_FIRST_ARGUMENT + count, {0}};
    for (unsigned i = 0; i < count; i++)
        region.words[KMP_BODY_FIRST_ARGUMENT + i] = word(call, KMP_FIRST_ARGUMENT + i);
    call->registers[KMP_COUNT] = 1;
    call->registers[KMP_BODY] = (uintptr_t)run_kmp_body;
    call->registers[KMP_FIRST_ARGUMENT] = (uintptr_t)&region;
    forward(call, hook);
    return true;
}
