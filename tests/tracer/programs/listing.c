/* The tracer's table of operands by itself, for operand_calls.py. A call of `listed_call`, with the arguments of the
 * chosen routine, lists its operands and then makes it. This XERBLA replaces the library's, which would exit. */
#include "library.h"
#include "operands_form.h"

#include "routines.inc"

#define UNUSED_HANDLER(name) \
    bool name(Call *call, Hook *hook) { return call && hook; }
UNUSED_HANDLER(trace_call)
UNUSED_HANDLER(trace_geadd)
UNUSED_HANDLER(make_plan)
UNUSED_HANDLER(set_plan_option)
UNUSED_HANDLER(copy_plan)
UNUSED_HANDLER(drop_plan)
UNUSED_HANDLER(run_plan)

static Hook hook;
static Call last_call; /* values in registers are listed here, and outlast the call */
static int interface;

EXPORTED void *const listed_call = stubs;
EXPORTED void *real_function; /* NULL for only the listing */
EXPORTED Operands operands;
EXPORTED bool was_rejected;

/* Returns the number of its form. */
EXPORTED int choose(const char *name, bool is_wide, bool result_comes_first)
{
    size_t low = 0, high = COUNT_OF(ROUTINES);
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(strcmp(name, ROUTINES[middle].name) < 0 ? &high : &low) = middle;
    }
    hook.symbol = &ROUTINES[low];
    interface = SETTLED | (is_wide ? WIDE_INTEGERS : 0) | (result_comes_first ? RESULT_COMES_FIRST : 0);
    return equal(name, hook.symbol->name) ? hook.symbol->form : 0;
}

void *dispatch(Call *call)
{
    last_call = *call;
    if (!list_operands(&operands, &last_call, &hook, interface))
        operands.count = 0;
    was_rejected = false;
    size_t words = hook.symbol->word_count;
    if (real_function)
        call_through(&last_call, real_function, words > REGISTER_WORDS ? words - REGISTER_WORDS : 0);
    *call = last_call;
    return NULL;
}

static void reject(void)
{
    was_rejected = true;
}

#define ALIAS_OF_REJECT(name) EXPORTED void name(void) __attribute__((alias("reject")));
ALIAS_OF_REJECT(xerbla_)
ALIAS_OF_REJECT(xerbla)
ALIAS_OF_REJECT(cblas_xerbla)
ALIAS_OF_REJECT(LAPACKE_xerbla)
