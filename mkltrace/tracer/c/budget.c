#include "budget.h"

enum { HEAD_START_NS = 50000000 };

int64_t cpu_time_ns(void)
{
    struct timespec time = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

void open_budget(Budget *budget, int64_t since_ns, bool has_head_start)
{
    *budget = (Budget){.last_wall_ns = since_ns, .least_earned_ns = has_head_start ? HEAD_START_NS : 0};
    collect_income(budget, now_ns());
}

void collect_income(Budget *budget, int64_t wall_ns)
{
    int64_t cpu_ns = cpu_time_ns();
    bool is_a_new_thread = cpu_ns < budget->last_cpu_ns; /* it has taken over from one that has ended */
    int64_t worked_ns = is_a_new_thread ? cpu_ns : cpu_ns - budget->last_cpu_ns;
    int64_t passed_ns = wall_ns - budget->last_wall_ns; /* less, where the thread has worked before a capture */
    budget->earned_ns += worked_ns < passed_ns ? worked_ns : passed_ns;
    budget->last_cpu_ns = cpu_ns;
    budget->last_wall_ns = wall_ns;
}
