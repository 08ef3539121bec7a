/* An FFT is called with a plan (FFTW) or a descriptor (MKL's DFTI), which does not tell its shape. So the arguments
 * that made it are kept, and take its place. That goes on while nobody reads, as a plan may outlast a capture. */
#include "calls.h"
#include "mkl_log.h"

enum { MAX_PLANS = 1 << 17, PROBES = 64, MAX_PLAN_VALUES = 32 };

typedef struct {
    size_t count;
    Value items[MAX_PLAN_VALUES];
} Plan;

/* Any thread may add and remove. A plan itself needs no lock: the program may not change one that is in use. */
typedef struct {
    _Atomic int64_t handles[MAX_PLANS]; /* 0 where free */
    Plan plans[MAX_PLANS];
} Plans;

static Plans *_Atomic all_plans;

static const struct {
    int64_t parameter;
    const char *name;
} DFTI_OPTIONS[] = {{7, "batch"}, {8, "storage"}, {11, "placement"}};

static size_t place_for(int64_t handle, size_t probe)
{
    return (mix(0, (uint64_t)handle) + probe) % MAX_PLANS;
}

static Plan *find_plan(int64_t handle)
{
    Plans *plans = all_plans;
    for (size_t probe = 0; plans && handle && probe < PROBES; probe++)
        if (plans->handles[place_for(handle, probe)] == handle)
            return &plans->plans[place_for(handle, probe)];
    return NULL;
}

/* NULL if there is no room. Its transforms then have no shape, which the reader reports. */
static Plan *new_plan(int64_t handle)
{
    Plans *none = NULL;
    if (!all_plans)
        atomic_compare_exchange_strong(&all_plans, &none, allocate(sizeof(Plans)));

    Plans *plans = all_plans;
    Plan *plan = find_plan(handle);
    for (size_t probe = 0; plans && handle && !plan && probe < PROBES; probe++) {
        int64_t free_place = 0;
        if (atomic_compare_exchange_strong(&plans->handles[place_for(handle, probe)], &free_place, handle))
            plan = &plans->plans[place_for(handle, probe)];
    }
    return plan;
}

/* Returns the interface, or UNSETTLED if the function is no library's. */
static int read_planning_call(Values *values, const Call *call, Hook *hook)
{
    Library *library = library_of(hook);
    if (!library)
        return UNSETTLED;
    thread_limit_of(library, FFT_DOMAIN);
    int interface = interface_of(library);
    read_inputs(values, call, hook, interface);
    return interface;
}

bool make_plan(Call *call, Hook *hook)
{
    Values values;
    int interface = read_planning_call(&values, call, hook);
    if (!interface)
        return false;
    forward(call, hook);
    Plan *plan = new_plan(read_output(call, hook, interface));
    if (plan) {
        plan->count = values.count < MAX_PLAN_VALUES ? values.count : MAX_PLAN_VALUES;
        memcpy(plan->items, values.items, plan->count * sizeof(Value));
    }
    return true;
}

/* In all that follow, the first value is the handle. */

static void set_value(Plan *plan, const char *name, int64_t number)
{
    size_t index = 0;
    while (index < plan->count && !equal(plan->items[index].name, name))
        index++;
    if (index == MAX_PLAN_VALUES)
        return;
    plan->items[index] = (Value){name, number};
    plan->count += index == plan->count;
}

bool set_plan_option(Call *call, Hook *hook)
{
    enum { HANDLE, PARAMETER, SETTING };
    Values values;
    Plan *plan = read_planning_call(&values, call, hook) ? find_plan(values.items[HANDLE].number) : NULL;
    for (size_t i = 0; plan && i < COUNT_OF(DFTI_OPTIONS); i++)
        if (values.items[PARAMETER].number == DFTI_OPTIONS[i].parameter)
            set_value(plan, DFTI_OPTIONS[i].name, values.items[SETTING].number);
    return false;
}

bool copy_plan(Call *call, Hook *hook)
{
    Values values;
    int interface = read_planning_call(&values, call, hook);
    if (!interface)
        return false;
    forward(call, hook);
    Plan *original = find_plan(values.items[0].number);
    Plan *copy = original ? new_plan(read_output(call, hook, interface)) : NULL;
    if (copy && copy != original)
        *copy = *original;
    return true;
}

/* Before the library frees it, as another thread may get the same handle at once. */
bool drop_plan(Call *call, Hook *hook)
{
    Values values;
    Plan *plan = read_planning_call(&values, call, hook) ? find_plan(values.items[0].number) : NULL;
    if (plan)
        all_plans->handles[plan - all_plans->plans] = 0;
    return false;
}

/* MKL computes such a transform as a real one, and logs that. */
static bool is_real_to_real(const Plan *plan)
{
    enum { REAL_TO_REAL = 100 }; /* as in shapes.py */
    for (size_t i = 0; i < plan->count; i++)
        if (plan->items[i].number == REAL_TO_REAL && equal(plan->items[i].name, "domain"))
            return true;
    return false;
}

static bool replace_handle_by_plan(Values *values, const Library *library)
{
    const Plan *plan = find_plan(values->items[0].number);
    if ((!plan || is_real_to_real(plan)) && has_log(library))
        return false;
    size_t count = values->count;
    values->key = values->count = 0;
    add_value(values, "has_plan", plan != NULL); /* in place of the handle */
    for (size_t i = 1; i < count; i++)
        add_value(values, values->items[i].name, values->items[i].number);
    for (size_t i = 0; plan && i < plan->count; i++)
        add_value(values, plan->items[i].name, plan->items[i].number);
    return true;
}

bool run_plan(Call *call, Hook *hook)
{
    return trace_with(call, hook, replace_handle_by_plan);
}
