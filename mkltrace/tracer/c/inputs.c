/* The look before a call. A glance comes first, and then a whole look if the budget has room for it.
 *
 * A trait that holds at a glance is suspected, and the whole look makes it proven or refuted. It stays suspected
 *  - without a whole look,
 *  - as REPEATED, if the earlier calls that were alike at a glance had none, so that there is nothing to compare with,
 *  - as STACKABLE, if this call's vector was not foreseen.
 * A call without a glance is suspected of all that its site's last glance found.
 */
#include "look.h"
#include "repeats.h"

enum { SMALL_LOOK_NS = 500, FIRST_LOOKS = 3 };

static bool is_input(const Operand *operand)
{
    return operand->flags & IS_INPUT;
}

static int64_t whole_look_ns(const Operands *operands)
{
    int64_t cost_ns = 0;
    for (size_t i = 0; i < operands->count; i++)
        if (is_input(&operands->items[i]))
            cost_ns += whole_cost_ns(&operands->items[i]);
    return cost_ns;
}

/* The CPU time that the call will take on a fast core. */
static int64_t coming_ns(const Look *look)
{
    static const uint8_t MULTIPLY_ADDS_PER_NS[] = {[REAL32] = 64, [REAL64] = 32, [COMPLEX64] = 16, [COMPLEX128] = 8};
    enum { UNKNOWN_THREADS = 16 };
    Element element = look->operands.items[0].element;
    int64_t threads = look->threads > 0 ? look->threads : UNKNOWN_THREADS;
    return element <= COMPLEX128 ? look->operands.work / MULTIPLY_ADDS_PER_NS[element] / threads : 0;
}

static uint64_t hash_of_operand(const Look *look, size_t index)
{
    const Operand *operand = &look->operands.items[index];
    uint64_t hash = mix(look->summaries[index].hash, (uint64_t)operand->rows);
    hash = mix(hash, (uint64_t)operand->columns);
    hash = mix(hash, (uint64_t)operand->below);
    return mix(hash, (uint64_t)operand->above);
}

/* Of the elements that the summaries hold now. */
static uint64_t hash_of_inputs(const Look *look)
{
    uint64_t hash = mix(mix((uint64_t)look->since_ns, (uintptr_t)look->routine), look->operands.options);
    for (size_t i = 0; i < look->operands.count; i++)
        if ((look->operands.items[i].flags & (IS_INPUT | IS_BESIDE_REPEATS)) == IS_INPUT)
            hash = mix(hash, hash_of_operand(look, i));
    return hash;
}

/* The index of the first input in which a NaN or an Inf was read that is still to be told, or -1. */
static int input_with_news(const Look *look)
{
    for (size_t i = 0; i < look->operands.count; i++)
        if (is_data(&look->operands.items[i]) && has_news(look, &look->summaries[i]))
            return (int)i;
    return -1;
}

static void judge_gemv(Look *look)
{
    Loop *loop = &look->site->loop;
    Sight *sight = look->sight;
    uint64_t earlier_matrix = loop->matrix_hash;
    loop->matrix_hash = hash_of_operand(look, 0) | 1;
    bool has_another_matrix = earlier_matrix && earlier_matrix != loop->matrix_hash;
    if (has_another_matrix || (is_foreseen(loop) && !is_as_foreseen(loop, &look->operands.items[1], look->scratch))) {
        sight->suspected &= ~STACKABLE;
    } else if (earlier_matrix && is_foreseen(loop)) {
        sight->proven |= sight->suspected & STACKABLE;
        sight->suspected &= ~STACKABLE;
    }
}

static void scan_inputs(void *context)
{
    Look *look = context;
    look->are_inputs_finite = true;
    for (size_t i = 0; i < look->operands.count; i++) {
        const Operand *operand = &look->operands.items[i];
        if (!is_input(operand))
            continue;
        scan_whole(&look->summaries[i], operand, &look->sums);
        look->are_inputs_finite &= !(is_data(operand) && look->summaries[i].has_non_finite);
    }
    int culprit = input_with_news(look);
    if (culprit >= 0)
        note_non_finite(look, RECEIVED, &look->operands.items[culprit], &look->summaries[culprit]);
}

static void look_at_every_element(void *context)
{
    Look *look = context;
    Sight *sight = look->sight;
    scan_inputs(look);
    look->site->whole_looks += look->site->whole_looks < FIRST_LOOKS;

    unsigned suspected = sight->suspected;
    sight->suspected &= STACKABLE;
    prove_traits(sight, &look->operands, look->summaries);
    Acquaintance acquaintance = recall_inputs(hash_of_inputs(look));
    sight->is_whole = acquaintance != MAYBE_FORGOTTEN;
    if (acquaintance == SEEN_WHOLE)
        sight->proven |= REPEATED;
    if (look->operands.purpose == APPLIES_A_MATRIX)
        judge_gemv(look);
    sight->refuted = suspected & ~(sight->proven | sight->suspected);
}

static void foresee_vectors(void *context)
{
    Look *look = context;
    for (unsigned steps = look->is_unlimited ? 1 : STEPS_AHEAD; steps <= STEPS_AHEAD; steps++)
        foresee(&look->site->loop, &look->operands.items[1], steps, look->scratch);
}

/* Returns PURSES if none has enough. */
static Purse purse_for_whole_look(const Look *look, int64_t cost_ns, bool is_suspect)
{
    if (cost_ns <= SMALL_LOOK_NS && !is_suspect)
        return GLANCES;
    int64_t call_ns = coming_ns(look);
    Purse purse = SPECULATION;
    if (is_suspect)
        purse = look->site->whole_looks < FIRST_LOOKS ? FIRST_PROOF : PROOF;
    else if (!look->site->whole_looks && call_ns > cost_ns)
        purse = OPENING;
    return may_spend(look, purse, cost_ns, call_ns) ? purse : PURSES;
}

/* Returns whether the call has had a whole look. A loop of GEMV is settled only at a step whose vector was foreseen, so
 * it saves up for that. */
static bool look_as_far_as_affordable(Look *look)
{
    Loop *loop = &look->site->loop;
    const Operand *vector = &look->operands.items[1];
    unsigned suspected = look->sight->suspected;
    int64_t foresight_ns = suspected & STACKABLE ? foresight_cost_ns(vector) : 0;
    int64_t cost_ns = whole_look_ns(&look->operands) + foresight_ns;
    bool is_urgent = input_with_news(look) >= 0;
    /* A foresight that cost more than its forecast must not use up what was saved for the step itself. */
    int64_t needed_ns = suspected & STACKABLE && is_foreseen(loop) ? cost_ns / 2 : cost_ns;
    Purse purse = is_urgent ? FIRST_PROOF : purse_for_whole_look(look, needed_ns, suspected);
    if (purse == PURSES)
        return false;

    if (look->is_unlimited && look->operands.purpose == APPLIES_A_MATRIX) {
        pay_for(look, purse, foresight_cost_ns(vector), foresee_vectors);
    } else if (suspected & STACKABLE && !is_foreseen(loop) && !is_urgent) {
        if (!has_foreseen_any(loop))
            pay_for(look, purse, foresight_ns, foresee_vectors);
        return false;
    }
    pay_for(look, purse, cost_ns, look_at_every_element);
    return true;
}

static void glance_at_inputs(Look *look)
{
    const Operands *operands = &look->operands;
    for (size_t i = 0; i < operands->count; i++)
        if (is_input(&operands->items[i]))
            glance_at(&look->summaries[i], &operands->items[i]);
    look->sight->suspected = traits_at_a_glance(operands, look->summaries);
    if (operands->purpose == APPLIES_A_MATRIX) {
        uint64_t matrix = mix(hash_of_operand(look, 0), operands->options);
        skip_steps(&look->site->loop, look->site->skipped_calls);
        look->site->skipped_calls = 0;
        if (take_step(&look->site->loop, matrix, &operands->items[1]))
            look->sight->suspected |= STACKABLE;
    }
}

static bool are_operands_readable(const Operands *operands)
{
    for (size_t i = 0; i < operands->count; i++)
        if (!(operands->items[i].flags & IS_SCALAR) && !are_ends_readable(&operands->items[i]))
            return false;
    return true;
}

static void look_at_listed_inputs(Look *look, int64_t start_ns)
{
    Sight *sight = look->sight;
    glance_at_inputs(look);
    uint64_t at_a_glance = hash_of_inputs(look);
    Acquaintance twins = recall_glance(at_a_glance);
    if (twins != NEVER_SEEN) /* and where an iteration is run again, its vectors lie ready from the first time */
        sight->suspected = (sight->suspected | REPEATED) & ~STACKABLE;
    pay_since(look, GLANCES, GLANCE_NS, start_ns);

    bool was_scanned = look_as_far_as_affordable(look);
    if (was_scanned && twins == ONLY_GLANCED_AT && !(sight->proven & REPEATED)) { /* there was nothing to compare with */
        sight->suspected |= REPEATED;
        sight->refuted &= ~REPEATED;
    }
    remember_glance(at_a_glance, was_scanned || twins == SEEN_WHOLE ? SEEN_WHOLE : ONLY_GLANCED_AT);
    look->site->last_traits = sight->proven | sight->suspected;
    look->site->awaits_a_step = look->operands.purpose == APPLIES_A_MATRIX && has_foreseen_any(&look->site->loop);
}

/* No trait makes a copy or a swap wasteful, so only a NaN is looked for. */
static void look_at_what_is_moved(Look *look, int64_t start_ns)
{
    pay_since(look, GLANCES, GLANCE_NS, start_ns);
    int64_t cost_ns = whole_look_ns(&look->operands);
    if (!has_told_a_nan(look) && (cost_ns <= SMALL_LOOK_NS || may_spend(look, GLANCES, cost_ns, 0)))
        pay_for(look, GLANCES, cost_ns, scan_inputs);
    look->sight->is_whole = look->is_unlimited;
}

void look_at_inputs(Look *look, Site *site, Sight *sight, const Call *call, const Hook *hook, const Occasion *occasion)
{
    int64_t start_ns = now_ns();
    collect_income_if_due(&look->budget, start_ns);
    look->site = site;
    site->awaits_a_step = false;
    if (!list_operands(&look->operands, call, hook, occasion->interface) || !are_operands_readable(&look->operands)) {
        pay_since(look, GLANCES, GLANCE_NS, start_ns);
        look->site = NULL;
        return;
    }
    look->sight = sight;
    look->scratch = occasion->scratch;
    look->routine = hook->symbol->routine;
    look->threads = occasion->threads;
    look->stack_key = occasion->stack_key;
    look->are_inputs_finite = false;
    site->only_moves = look->operands.purpose == MOVES;
    if (site->only_moves)
        look_at_what_is_moved(look, start_ns);
    else
        look_at_listed_inputs(look, start_ns);
    look->exceptions = raised_exceptions();
}
