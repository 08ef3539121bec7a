/* One thread's looks at operands: before a call at its inputs (inputs.c), and after it at its results (results.c).
 *
 * Both run between enter_tracer and leave_tracer, and outside the call's time. look.c has what they share.
 */
#ifndef MKLTRACE_LOOK_H
#define MKLTRACE_LOOK_H

#include "budget.h"
#include "gemv_loops.h"
#include "readers.h"
#include "sight.h"

enum { MAX_SITES = 1024, GLANCE_NS = 250 };

/* A routine and the stack that calls it. A call that gets no glance touches only its first cache line. */
typedef struct {
    _Alignas(64) uint64_t key;
    Spending spending;
    uint64_t skipped_calls; /* since the last glance */
    uint8_t last_traits; /* proven or suspected */
    uint8_t whole_looks; /* it stops at a few */
    bool only_moves, has_had_results_checked;
    bool awaits_a_step; /* of its loop, whose vector it has foreseen. To skip that one would waste the foresight. */
    Loop loop;
} Site;

typedef struct {
    int64_t since_ns; /* when the reader began to look. It sets the calls of one capture apart from another's. */
    bool is_unlimited;
    Budget budget;

    /* The present call. */
    Site *site; /* NULL if its operands are not listed */
    Sight *sight;
    char *scratch;
    const char *routine;
    uint64_t stack_key;
    int threads;
    bool are_inputs_finite; /* by a whole look */
    bool has_failed, is_rejected;
    unsigned exceptions; /* the floating-point flags before it */
    Operands operands;
    Summary summaries[MAX_OPERANDS];
    Sums sums;

    Site sites[MAX_SITES];
} Look;

/* What the looks need to know of a call, besides its arguments. */
typedef struct {
    uint64_t stack_key;
    int interface, threads;
    char *scratch; /* the thread's */
} Occasion;

/* For a call that `site_to_look_at` has chosen. Fills in `sight`, and keeps it for `look_at_results`. */
void look_at_inputs(Look *look, Site *site, Sight *sight, const Call *call, const Hook *hook, const Occasion *occasion);

/* Call this only if `look->site` is set. Returns whether the sight has changed. */
bool look_at_results(Look *look, int64_t info, bool is_rejected);

/* For inputs.c, results.c and `site_to_look_at`. */

RARE void start_looking(Look *look, Control *control);

static INLINE bool is_anyone_looking(Look *look)
{
    Control *latest = NULL; /* a capture may lie within a run */
    bool is_unlimited = false;
    for (size_t i = 0, count = reader_count; i < count; i++) {
        Control *control = readers[i].control;
        if (RARELY(!wants(&readers[i], WANTS_OPERANDS)))
            continue;
        is_unlimited |= (control->wants & WANTS_ALL_OPERANDS) != 0;
        if (USUALLY(!latest) || control->looking_since_ns > latest->looking_since_ns)
            latest = control;
    }
    look->is_unlimited = is_unlimited;
    if (latest && latest->looking_since_ns != look->since_ns)
        start_looking(look, latest);
    return USUALLY(latest);
}

static INLINE Site *site_for(Look *look, uint64_t key)
{
    enum { NEIGHBOURS = 4 };
    Site *site = NULL;
    for (size_t i = 0; i < NEIGHBOURS; i++) {
        site = &look->sites[(key + i) % MAX_SITES];
        if (USUALLY(site->key == key))
            return site;
        if (!site->key)
            break;
    }
    *site = (Site){.key = key};
    return site;
}

static inline bool may_spend(const Look *look, Purse purse, int64_t cost_ns, int64_t coming_ns)
{
    return look->is_unlimited || can_afford(&look->budget, &look->site->spending, purse, cost_ns, coming_ns);
}

/* Take the step, and pay what it has really cost. */
void pay_for(Look *look, Purse purse, int64_t forecast_ns, void (*step)(void *look));
void pay_since(Look *look, Purse purse, int64_t forecast_ns, int64_t start_ns);

/* Only the first NaN of a process is told, and after it no result needs a look. So is an Inf before it, which may be
 * a harmless bound. NumPy copies a matrix for LAPACK: after a copy, the first call that computes with the value is
 * told too, if it has the same stack. */
bool has_told_a_nan(const Look *look);
bool has_told_an_inf(const Look *look);
bool has_news(const Look *look, const Summary *summary); /* a NaN or an Inf that is still to be told */
void note_non_finite(Look *look, Passage passage, const Operand *operand, const Summary *summary);

extern _Atomic int64_t call_unchecked_for; /* see `firsts` in look.c */

/* Notes that a call which computes was not checked for a NaN. */
static inline void note_unchecked_call(const Look *look)
{
    if (RARELY(atomic_load_explicit(&call_unchecked_for, memory_order_relaxed) < look->since_ns))
        call_unchecked_for = look->since_ns;
}

unsigned raised_exceptions(void); /* of those that make a NaN or an Inf */

/* Before every call. Returns NULL if it gets no glance, and `sight` then has all that is known. `recent_ns` is any time
 * lately, which spares a look at the clock. */
static INLINE Site *site_to_look_at(Look *look, Sight *sight, const Hook *hook, uint64_t stack_key, int64_t recent_ns)
{
    *sight = (Sight){0};
    look->site = NULL;
    if (RARELY(!hook->symbol->form) || !is_anyone_looking(look))
        return NULL;
    Site *site = site_for(look, chain(0, hook, stack_key));
    collect_income_if_due(&look->budget, recent_ns);
    bool must_glance = look->is_unlimited || site->awaits_a_step;
    if (RARELY(must_glance) || RARELY(can_afford(&look->budget, &site->spending, GLANCES, GLANCE_NS, 0)))
        return site;
    sight->word = (Sight){.suspected = site->last_traits}.word; /* to read a word after writing a byte stalls */
    site->skipped_calls++;
    if (!site->only_moves)
        note_unchecked_call(look);
    return NULL;
}

#endif
