#include "look.h"

#include "threads.h"

enum { CLOCK_NS = 30, LONG_STEP_NS = 20000 };

/* A process tells of its first Inf and of its first NaN. Each `_for` is the `since_ns` of the last run or capture for
 * which it happened, so that a new capture starts afresh. */
static struct {
    _Atomic int64_t told_for, told_in_a_copy_for;
    _Atomic uint64_t stack_of_the_copy;
} firsts[2]; /* by whether it is a NaN */
_Atomic int64_t call_unchecked_for;

void start_looking(Look *look, Control *control)
{
    int64_t since_ns = control->looking_since_ns;
    if (look->since_ns)
        memset(look->sites, 0, sizeof look->sites);
    bool is_resumed = since_ns < look->since_ns; /* then its income so far may be spent */
    open_budget(&look->budget, is_resumed ? now_ns() : since_ns, atomic_fetch_sub(&control->head_starts, 1) > 0);
    look->since_ns = since_ns;
}

/* What is far above the forecast was spent waiting for a core. */
void pay_since(Look *look, Purse purse, int64_t forecast_ns, int64_t start_ns)
{
    int64_t cost_ns = least_of(now_ns() - start_ns, 4 * forecast_ns + LONG_STEP_NS);
    spend(&look->budget, &look->site->spending, purse, cost_ns + CLOCK_NS);
}

void pay_for(Look *look, Purse purse, int64_t forecast_ns, void (*step)(void *look))
{
    if (forecast_ns < LONG_STEP_NS) {
        int64_t start_ns = now_ns();
        step(look);
        pay_since(look, purse, forecast_ns, start_ns);
        return;
    }
    int64_t start_ns = cpu_time_ns();
    call_on_own_stack(step, look); /* where signals wait, as a handler that jumped away would end the tracing */
    spend(&look->budget, &look->site->spending, purse, cpu_time_ns() - start_ns);
}

static bool is_told(const Look *look, bool is_nan)
{
    if (firsts[is_nan].told_for >= look->since_ns)
        return true;
    bool computes_with_the_copy = !look->site->only_moves && look->stack_key == firsts[is_nan].stack_of_the_copy;
    return firsts[is_nan].told_in_a_copy_for >= look->since_ns && !computes_with_the_copy;
}

bool has_told_a_nan(const Look *look)
{
    return is_told(look, true);
}

bool has_news(const Look *look, const Summary *summary)
{
    return summary->has_non_finite && !is_told(look, true) && !is_told(look, summary->has_nan);
}

bool has_told_an_inf(const Look *look)
{
    return is_told(look, false);
}

void note_non_finite(Look *look, Passage passage, const Operand *operand, const Summary *summary)
{
    if (!has_news(look, summary))
        return;
    bool is_nan = summary->has_nan, follows_an_inf = has_told_an_inf(look);
    _Atomic int64_t *told_for = look->site->only_moves ? &firsts[is_nan].told_in_a_copy_for : &firsts[is_nan].told_for;
    if (atomic_exchange(told_for, look->since_ns) == look->since_ns) /* another thread was quicker */
        return;
    firsts[is_nan].stack_of_the_copy = look->stack_key;
    look->sight->passage = passage;
    look->sight->non_finite_operand = operand->name;
    look->sight->is_nan = is_nan;
    look->sight->is_surely_first = call_unchecked_for < look->since_ns && !follows_an_inf;
}

unsigned raised_exceptions(void)
{
#ifdef __x86_64__
    enum { INVALID = 1, DIVISION_BY_ZERO = 4, OVERFLOW = 8 };
    unsigned status = __builtin_ia32_stmxcsr();
#else
    enum { INVALID = 1, DIVISION_BY_ZERO = 2, OVERFLOW = 4 };
    uint64_t status;
    __asm__ volatile("mrs %0, fpsr" : "=r"(status));
#endif
    return status & (INVALID | DIVISION_BY_ZERO | OVERFLOW);
}
