/* How long a thread may look at operands: a share of its own CPU time.
 *
 * Waiting earns nothing, so threads and processes that take turns cannot add up to more than that share of the run.
 */
#ifndef MKLTRACE_BUDGET_H
#define MKLTRACE_BUDGET_H

#include "base.h"

/* Each has an income of its own, so that a flood of one kind of look leaves the others theirs. */
typedef enum {
    ROUTINE,     /* for glances, for the borders of results, and for small operands */
    SPECULATION, /* for whole looks at what a glance has cleared: a later call may repeat it, or it may hide a NaN */
    PROOF,       /* for whole looks at what a glance has made suspect */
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
} Budget;

/* Income counts from `since_ns` on. A head start lets a run of a few milliseconds look at something. */
void open_budget(Budget *budget, int64_t since_ns, bool has_head_start);
void collect_income(Budget *budget, int64_t wall_ns);
int64_t cpu_time_ns(void);

static inline void collect_income_if_due(Budget *budget, int64_t wall_ns)
{
    enum { INTERVAL_NS = 1000000 }; /* as it takes a system call */
    if (wall_ns - budget->last_wall_ns > INTERVAL_NS)
        collect_income(budget, wall_ns);
}

/* A site may spend three times what it leaves in the purse. So one alone gets three quarters, several get equal parts,
 * and one that is seldom reached always finds something left. `coming_ns` is CPU time that is sure to follow. */
static inline bool can_afford(const Budget *budget, const Spending *site, Purse purse, int64_t cost_ns,
                              int64_t coming_ns)
{
    static const int64_t PER_1024[PURSES] = {[ROUTINE] = 13, [SPECULATION] = 11, [PROOF] = 20};
    int64_t earned_ns = budget->earned_ns > budget->least_earned_ns ? budget->earned_ns : budget->least_earned_ns;
    int64_t income_ns = ((earned_ns + coming_ns) >> 10) * PER_1024[purse];
    int64_t left_ns = income_ns - budget->all_sites.spent_ns[purse] - cost_ns;
    return site->spent_ns[purse] + cost_ns <= 3 * left_ns;
}

static inline void spend(Budget *budget, Spending *site, Purse purse, int64_t cost_ns)
{
    budget->all_sites.spent_ns[purse] += cost_ns;
    site->spent_ns[purse] += cost_ns;
}

#endif
