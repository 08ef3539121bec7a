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
        if (has_news(look, look->summaries))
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
    bool may_have_received_one = has_overwritten_data(&look->operands) || has_told_an_inf(look);
    bool is_made_here = look->are_inputs_finite || !may_have_received_one;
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

static bool check_borders_if_affordable(Look *look)
{
    enum { PAID_WITH_THE_GLANCE_NS = 200 };
    int64_t cost_ns = total_ns(&look->operands, IS_RESULT, borders_cost_ns);
    if (cost_ns <= PAID_WITH_THE_GLANCE_NS) {
        pay_for(look, GLANCES, cost_ns, check_borders);
        return true;
    }
    /* Whatever the budget of glances has left must do for the next glance too. */
    bool leaves_enough = may_spend(look, GLANCES, 4 * cost_ns, 0);
    return try_to(look, check_borders, cost_ns, leaves_enough ? GLANCES : SPECULATION);
}

/* As in the C of a large GEMM that adds to it. */
static bool may_hide_inside(const Look *look)
{
    const Operands *operands = &look->operands;
    return !look->are_inputs_finite
           && total_ns(operands, IS_ELEMENTWISE, whole_cost_ns) > total_ns(operands, IS_ELEMENTWISE, borders_cost_ns);
}

/* Returns whether no NaN of this call can have been missed. */
static bool check_as_far_as_affordable(Look *look, bool has_raised_exception)
{
    const Operands *operands = &look->operands;
    if (look->has_failed && look->are_inputs_finite)
        return true;
    if (look->has_failed)
        return try_to(look, check_failed_call, total_ns(operands, IS_INPUT, whole_cost_ns), PROOF);

    /* An overflow may touch one element alone. The processor's flags tell of those in this thread. */
    bool wants_all = has_raised_exception || look->is_unlimited;
    int64_t whole_ns = total_ns(operands, IS_RESULT, whole_cost_ns);
    if (wants_all && try_to(look, check_every_element, whole_ns, PROOF))
        return true;
    if (!may_hide_inside(look))
        return check_borders_if_affordable(look);

    Purse purse = look->site->has_had_results_checked ? SPECULATION : OPENING;
    look->site->has_had_results_checked = true;
    if (try_to(look, check_every_element, whole_ns, purse))
        return true;
    check_borders_if_affordable(look);
    return false;
}

bool look_at_results(Look *look, int64_t info, bool is_rejected)
{
    if (look->site->only_moves || look->sight->passage || has_told_a_nan(look))
        return false;
    look->is_rejected = is_rejected || info < 0;
    look->has_failed = is_rejected || info;
    if (!check_as_far_as_affordable(look, raised_exceptions() & ~look->exceptions))
        note_unchecked_call(look);
    return look->sight->passage;
}
