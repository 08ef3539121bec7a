#include "calls.h"

#include "mkl_log.h"
#include "printing.h"
#include "stacks.h"

enum { COST_SAMPLE_STEP = 61 }; /* a prime, so that the sample follows no rhythm of the program or of the segments */

/* All that tells one kind of call from another. */
typedef struct {
    Hook *hook;
    Library *library;
    int threads;
    Values values;
    Stack stack;
} Kind;

/* What a call has open with each reader. A ticket of 0 is none. */
typedef struct {
    uint64_t kind_numbers[MAX_READERS], tickets[MAX_READERS];
} Receipts;

static uint64_t key_of(const Kind *kind)
{
    uint64_t key = mix(kind->stack.key, (uintptr_t)kind->hook);
    key = mix(key, (uintptr_t)kind->library);
    key = mix(key, (uint64_t)kind->threads);
    for (size_t i = 0; i < kind->values.count; i++)
        key = mix(key + (uintptr_t)kind->values.items[i].name, (uint64_t)kind->values.items[i].number);
    return key;
}

static uint64_t library_number(Library *library, Thread *thread, Recorder *recorder)
{
    uint64_t number, key = mix(LIBRARY_LINE, (uintptr_t)library);
    if (table_get(&recorder->numbers, key, &number))
        return number;
    Text line = TEXT_IN(thread->scratch);
    add_raw(&line, "library");
    add_field(&line, library->path);
    add_version(&line, library);
    add_number(&line, (interface_of(library) & WIDE_INTEGERS) != 0);
    add_mkl_details(&line, library);
    return write_numbered_line(recorder, &line, LIBRARY_LINE, key);
}

void record_library(Library *library)
{
    Thread *thread = enter_tracer();
    if (!thread)
        return;
    for (size_t i = 0; i < reader_count; i++)
        if (wants(&readers[i], WANTS_MKL_LOG) && get_ready(&thread->recorders[i], &readers[i], thread->number))
            library_number(library, thread, &thread->recorders[i]);
    leave_tracer();
}

typedef struct {
    const Kind *kind;
    Thread *thread;
    Recorder *recorder;
    uint64_t number;
} NewKind;

static void describe_kind(void *context)
{
    NewKind *new_kind = context;
    const Kind *kind = new_kind->kind;
    Thread *thread = new_kind->thread;
    Recorder *recorder = new_kind->recorder;
    uint64_t library = library_number(kind->library, thread, recorder);
    uint64_t stack = stack_number(&kind->stack, thread, recorder);

    Text line = TEXT_IN(thread->scratch);
    add_raw(&line, "call");
    add_field(&line, kind->hook->spelling);
    add_field(&line, kind->hook->symbol->routine);
    add_number(&line, (int64_t)library);
    add_number(&line, (int64_t)stack);
    add_number(&line, kind->threads);
    for (size_t i = 0; i < kind->values.count; i++) {
        add_field(&line, kind->values.items[i].name);
        add_number(&line, kind->values.items[i].number);
    }
    new_kind->number = write_numbered_line(recorder, &line, CALL_LINE, key_of(kind));
}

static uint64_t kind_number(const Kind *kind, Thread *thread, Recorder *recorder)
{
    uint64_t number;
    if (table_get(&recorder->numbers, key_of(kind), &number))
        return number;
    NewKind new_kind = {kind, thread, recorder, 0};
    call_on_own_stack(describe_kind, &new_kind);
    return new_kind.number;
}

/* False if the call is not to be traced. */
static bool identify(Kind *kind, const Call *call, Hook *hook, Completion *complete)
{
    kind->hook = hook;
    kind->library = library_of(hook);
    if (!kind->library || !does_anyone_want(WANTS_CALLS) || is_part_of_a_logged_call(call))
        return false;
    kind->threads = thread_limit_of(kind->library);
    read_inputs(&kind->values, call, hook, interface_of(kind->library));
    return !complete || complete(&kind->values, kind->library);
}

/* Returns the time at which the call may be said to start. */
static int64_t open_with_all(Receipts *receipts, Kind *kind, const Call *call, Thread *thread)
{
    find_stack(&kind->stack, thread, call->return_slot);
    size_t count = reader_count;
    bool is_reading[MAX_READERS];
    for (size_t i = 0; i < count; i++) {
        is_reading[i] = wants(&readers[i], WANTS_CALLS) && get_ready(&thread->recorders[i], &readers[i], thread->number);
        if (is_reading[i])
            receipts->kind_numbers[i] = kind_number(kind, thread, &thread->recorders[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (is_reading[i])
            receipts->tickets[i] = open_call(&thread->recorders[i], receipts->kind_numbers[i]);

    int64_t start_ns = now_ns(); /* last, so that the call's time has none of ours */
    for (size_t i = 0; i < count; i++)
        if (is_reading[i])
            note_start(&thread->recorders[i], start_ns);
    return start_ns;
}

static void close_with_all(const Receipts *receipts, Kind *kind, int64_t info, int64_t time_ns, Thread *thread)
{
    if (info)
        add_value(&kind->values, "info", info);
    for (size_t i = 0; i < MAX_READERS; i++) {
        Recorder *recorder = &thread->recorders[i];
        if (!receipts->tickets[i] || receipts->tickets[i] != recorder->ticket)
            continue;
        close_call(recorder, info ? kind_number(kind, thread, recorder) : receipts->kind_numbers[i], time_ns);
    }
}

/* Returns the thread if the call has been opened. */
static Thread *begin(Receipts *receipts, Kind *kind, const Call *call, int64_t *start_ns)
{
    copy_buffered_lines();
    Thread *thread = enter_tracer();
    if (!thread) {
        count_missed_call();
        return NULL;
    }
    *start_ns = open_with_all(receipts, kind, call, thread);
    thread->has_called = true;
    leave_tracer();
    return thread;
}

bool trace_with(Call *call, Hook *hook, Completion *complete)
{
    static THREAD_LOCAL unsigned calls_since_sample;
    bool is_sample = ++calls_since_sample == COST_SAMPLE_STEP;
    int64_t entry_ns = is_sample ? now_ns() : 0, start_ns;
    calls_since_sample %= COST_SAMPLE_STEP;

    Kind kind;
    Receipts receipts = {0};
    Thread *thread = identify(&kind, call, hook, complete) ? begin(&receipts, &kind, call, &start_ns) : NULL;
    if (!thread)
        return false;

    EnteredCall outer_call = entered_call;
    entered_call = (EnteredCall){call->return_slot, *call->return_slot, true};
    forward(call, hook);
    int64_t time_ns = now_ns() - start_ns;
    entered_call = outer_call;

    Thread *same_thread = enter_tracer(); /* another if the call has forked, or has switched to another's stack */
    if (same_thread == thread) {
        close_with_all(&receipts, &kind, read_output(call, hook, interface_of(kind.library)), time_ns, thread);
        for (size_t i = 0; is_sample && i < MAX_READERS; i++)
            if (receipts.tickets[i])
                add_cost(&thread->recorders[i], now_ns() - entry_ns - time_ns);
    }
    if (same_thread)
        leave_tracer();
    return true;
}

bool trace_call(Call *call, Hook *hook)
{
    return trace_with(call, hook, NULL);
}

/* Without its signature a call cannot be passed on and waited for. So it is opened, and never closed. */
bool count_unknown_call(Call *call, Hook *hook)
{
    Kind kind;
    Receipts receipts;
    int64_t start_ns;
    if (identify(&kind, call, hook, NULL) && begin(&receipts, &kind, call, &start_ns))
        entered_call = (EnteredCall){call->return_slot, *call->return_slot, false};
    return false;
}
