/* How long a thread may look at operands: a share of its own CPU time.
 *
 * Waiting earns nothing, so threads and processes that take turns cannot add up to more than that share of the run.
 */
#ifndef MKLTRACE_BUDGET_H
#define MKLTRACE_BUDGET_H

#include "base.h"

/* What a look is for. */
typedef enum {
    GLANCES,     /* glances, the borders of results, and small operands */
    SPECULATION, /* whole looks at what a glance has cleared: a later call may repeat it, or it may hide a NaN */
    OPENING,     /* the first costly call of a site, without which no second one could be shown to repeat it */
    FIRST_PROOF, /* the first few whole looks at a site's suspects, which decide whether there is a finding at all */
    PROOF,       /* further ones, which make its count more exact */
    PURSES,
} Purse;

typedef struct {
    int64_t spent_ns[PURSES];
} Spending;

typedef struct {
    int64_t earned_ns; /* the CPU time that the incomes are shares of */
    int64_t least_earned_ns;
    int64_t last_cpu_ns, last_wall_ns;
    Spending all_sites;
    int64_t total_ns;
} Budget;

/* Income counts from `since_ns` on. A head start lets a run of a few milliseconds look at something. */
void open_budget(Budget *budget, int64_t since_ns, bool has_head_start);
void collect_income(Budget *budget, int64_t wall_ns);
int64_t cpu_time_ns(void);

static inline void collect_income_if_due(Budget *budget, int64_t wall_ns)
{
    enum { INTERVAL_NS = 1000000 }; /* as it takes a system call */
    if (RARELY(wall_ns - budget->last_wall_ns > INTERVAL_NS))
        collect_income(budget, wall_ns);
}

/* `coming_ns` is CPU time that is sure to follow. */
static inline bool can_afford(const Budget *budget, const Spending *site, Purse purse, int64_t cost_ns,
                              int64_t coming_ns)
{
    /* Per 1,024 of the CPU time. A purse closes when it has spent its own share, or all together the other figure. So
     * a flood of one kind of look leaves room for those that matter more. */
    static const struct {
        int64_t own, together;
        bool is_shared_out;
    } LIMITS[PURSES] = {
        [GLANCES] = {10, 43, true},      [SPECULATION] = {4, 15, true}, [OPENING] = {25, 25, false},
        [FIRST_PROOF] = {40, 40, false}, [PROOF] = {13, 18, true},
    };
    int64_t earned_ns = budget->earned_ns > budget->least_earned_ns ? budget->earned_ns : budget->least_earned_ns;
    int64_t unit_ns = (earned_ns + coming_ns) >> 10;
    if (budget->total_ns + cost_ns > unit_ns * LIMITS[purse].together)
        return false;
    /* A site may spend three times what it leaves in the purse. So one alone gets three quarters, several get equal
     * parts, and one that is seldom reached always finds something left. */
    int64_t left_ns = unit_ns * LIMITS[purse].own - budget->all_sites.spent_ns[purse] - cost_ns;
    return LIMITS[purse].is_shared_out ? site->spent_ns[purse] + cost_ns <= 3 * left_ns : left_ns >= 0;
}

static inline void spend(Budget *budget, Spending *site, Purse purse, int64_t cost_ns)
{
    budget->all_sites.spent_ns[purse] += cost_ns;
    budget->total_ns += cost_ns;
    site->spent_ns[purse] += cost_ns;
}

#endif
