/* The look after a call, for the first NaN or Inf. One in an input shows in the results, which are mostly far smaller.
 * So this also finds it in a call whose inputs were too costly to look at. */
#include "look.h"

typedef void Scan(Summary *summary, const Operand *operand, Sums *sums);

/* The first of those with the flag `wanted` and none of `unwanted`, or NULL. Its summary is left in the first place. */
static const Operand *first_non_finite(Look *look, unsigned wanted, unsigned unwanted, Scan *scan)
{
    for (size_t i = 0; i < look->operands.count; i++) {
        const Operand *operand = &look->operands.items[i];
        if (!(operand->flags & wanted) || operand->flags & (unwanted | IS_SETTING) || operand->element > COMPLEX128)
            continue;
        scan(look->summaries, operand, &look->sums);
        if (look->summaries->has_non_finite)
            return operand;
    }
    return NULL;
}

static bool has_overwritten_data(const Operands *operands)
{
    for (size_t i = 0; i < operands->count; i++)
        if (is_data(&operands->items[i]) && operands->items[i].flags & IS_OVERWRITTEN)
            return true;
    return false;
}

static bool blame_an_input(Look *look, unsigned unwanted)
{
    const Operand *input = look->are_inputs_finite ? NULL : first_non_finite(look, IS_INPUT, unwanted, scan_whole);
    if (input)
        note_non_finite(look, RECEIVED, input, look->summaries);
    return input;
}

/* To find where it came from is outside the budget, but happens once. */
static void check_results(Look *look, Scan *scan)
{
    const Operand *result = first_non_finite(look, IS_RESULT, 0, scan);
    if (!result || blame_an_input(look, IS_OVERWRITTEN))
        return;
    scan_whole(look->summaries, result, &look->sums);
    bool is_made_here = look->are_inputs_finite || !has_overwritten_data(&look->operands);
    note_non_finite(look, is_made_here ? MADE : RETURNED, result, look->summaries);
}

static void check_borders(void *look)
{
    check_results(look, scan_borders);
}

static void check_every_element(void *look)
{
    check_results(look, scan_whole);
}

/* Its results are undefined. But a NaN may be why it failed, and a call that was rejected has overwritten nothing. */
static void check_failed_call(void *context)
{
    Look *look = context;
    blame_an_input(look, look->is_rejected ? 0 : IS_OVERWRITTEN);
}

static int64_t total_ns(const Operands *operands, unsigned flag, int64_t (*cost_ns)(const Operand *))
{
    int64_t total_ns = 0;
    for (size_t i = 0; i < operands->count; i++)
        if (operands->items[i].flags & flag)
            total_ns += cost_ns(&operands->items[i]);
    return total_ns;
}

static bool try_to(Look *look, void (*check)(void *), int64_t cost_ns, Purse purse)
{
    bool is_affordable = may_spend(look, purse, cost_ns, 0);
    if (is_affordable)
        pay_for(look, purse, cost_ns, check);
    return is_affordable;
}

static bool check_as_far_as_affordable(Look *look, bool has_raised_exception)
{
    enum { PAID_WITH_THE_GLANCE_NS = 200 };
    const Operands *operands = &look->operands;
    if (look->has_failed && look->are_inputs_finite)
        return true;
    if (look->has_failed)
        return try_to(look, check_failed_call, total_ns(operands, IS_INPUT, whole_cost_ns), PROOF);

    /* An overflow may touch one element alone. The processor's flags tell of those in this thread. */
    bool wants_all = has_raised_exception || look->is_unlimited;
    if (wants_all && try_to(look, check_every_element, total_ns(operands, IS_RESULT, whole_cost_ns), PROOF))
        return true;
    int64_t cost_ns = total_ns(operands, IS_RESULT, borders_cost_ns);
    if (cost_ns <= PAID_WITH_THE_GLANCE_NS) {
        pay_for(look, ROUTINE, cost_ns, check_borders);
        return true;
    }
    /* Whatever the budget of glances has left must do for the next glance too. */
    bool leaves_enough = may_spend(look, ROUTINE, 4 * cost_ns, 0);
    return try_to(look, check_borders, cost_ns, leaves_enough ? ROUTINE : SPECULATION);
}

bool look_at_results(Look *look, int64_t info, bool is_rejected)
{
    if (!look->site || look->site->only_moves || has_seen_non_finite(look))
        return false;
    look->is_rejected = is_rejected || info < 0;
    look->has_failed = is_rejected || info;
    if (!check_as_far_as_affordable(look, raised_exceptions() & ~look->exceptions))
        note_unchecked_call(look);
    return look->sight->passage;
}
