#include "calls.h"

#include "forwarders.h"
#include "mkl_log.h"
#include "own_routines.h"
#include "printing.h"
#include "stacks.h"

#include <strings.h>

enum { COST_SAMPLE_STEP = 61 }; /* a prime, so that the sample follows no rhythm of the program or of the segments */

static INLINE bool tells_sight(const Kind *kind, const Recorder *recorder)
{
    return !is_blank(&kind->sight) && wants(recorder->reader, WANTS_OPERANDS);
}

static INLINE uint64_t key_of(const Kind *kind, const Recorder *recorder)
{
    uint64_t key = chain(kind->values.key, kind->hook, (uint64_t)kind->threads);
    key = chain(key, kind->library, tells_sight(kind, recorder) ? key_of_sight(&kind->sight) : 0);
    return mix(key, kind->stack.key);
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
    add_details(&line, library);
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
    if (tells_sight(kind, recorder))
        add_sight(&line, &kind->sight);
    new_kind->number = write_numbered_line(recorder, &line, CALL_LINE, key_of(kind, recorder));
}

static INLINE uint64_t kind_number(const Kind *kind, Thread *thread, Recorder *recorder)
{
    uint64_t number;
    if (table_get(&recorder->numbers, key_of(kind, recorder), &number))
        return number;
    NewKind new_kind = {kind, thread, recorder, 0};
    call_on_own_stack(describe_kind, &new_kind);
    return new_kind.number;
}

static void settle_interface(void *library)
{
    interface_of(library);
}

/* False if the call is not to be traced after all. */
static INLINE bool read_call(Values *values, const Call *call, const Hook *hook, Library *library, Completion *complete)
{
    if (atomic_load_explicit(&library->interface, memory_order_relaxed) == UNSETTLED)
        call_on_own_stack(settle_interface, library);
    int interface = interface_of(library);
    if (RARELY(library->is_part_of_a_caller) && !are_arguments_readable(call, hook, interface))
        return false; /* it only shares the name */
    read_inputs(values, call, hook, interface);
    return USUALLY(!complete) || complete(values, library);
}

static INLINE void open_with_all(OpenCall *open, Thread *thread)
{
    size_t count = reader_count;
    memset(open->tickets, 0, sizeof open->tickets);
    for (size_t i = 0; i < count; i++) {
        Recorder *recorder = &thread->recorders[i];
        if (USUALLY(wants(&readers[i], WANTS_CALLS)) && get_ready(recorder, &readers[i], thread->number)) {
            open->kind_numbers[i] = kind_number(&open->kind, thread, recorder);
            open->tickets[i] = open_call(recorder, open->kind_numbers[i]);
        }
    }
    open->start_ns = read_clock(&thread->clock); /* last, so that the call's time has none of ours */
    atomic_store_explicit(&thread->in_call_since_ns, open->start_ns, memory_order_relaxed);
    for (size_t i = 0; i < count; i++)
        if (USUALLY(open->tickets[i]))
            note_start(&thread->recorders[i], open->start_ns);
}

static bool is_open_with(const Thread *thread, size_t reader)
{
    uint64_t ticket = thread->call.tickets[reader];
    return USUALLY(ticket) && USUALLY(ticket == thread->recorders[reader].ticket);
}

static INLINE void close_with_all(OpenCall *open, int64_t info, int64_t time_ns, Thread *thread)
{
    atomic_store_explicit(&thread->in_call_since_ns, 0, memory_order_relaxed);
    bool has_new_sight = RARELY(thread->look.site) && look_at_results(&thread->look, info, !open->may_be_rejected);
    open->may_be_rejected = false;
    if (RARELY(info))
        add_value(&open->kind.values, "info", info);
    for (size_t i = 0, count = reader_count; i < count; i++) {
        Recorder *recorder = &thread->recorders[i];
        if (!is_open_with(thread, i))
            continue;
        if (RARELY(has_new_sight || info))
            open->kind_numbers[i] = kind_number(&open->kind, thread, recorder);
        close_call(recorder, open->kind_numbers[i], time_ns);
    }
}

static INLINE void look_before_the_call(Thread *thread, const Call *call, Library *library)
{
    Kind *kind = &thread->call.kind;
    Site *site = site_to_look_at(&thread->look, &kind->sight, kind->hook, kind->stack.key, thread->call.start_ns);
    if (site) {
        Occasion occasion = {kind->stack.key, interface_of(library), kind->threads, thread->scratch};
        look_at_inputs(&thread->look, site, &kind->sight, call, kind->hook, &occasion);
    }
}

/* Returns the thread if the call has been opened. */
HOT APART static Thread *begin(const Call *call, Hook *hook, Library *library, Completion *complete)
{
    if (!library || !does_anyone_want(WANTS_CALLS) || is_part_of_a_logged_call(call) || RARELY(is_inside_own_routine()))
        return NULL;
    Library *backend = backend_of(hook, library);
    int threads = make_way_in_a_crowd() ? 0 : thread_limit_of(backend, hook->symbol->domain);
    copy_buffered_lines();
    Thread *thread = enter_tracer();
    if (!thread) {
        count_missed_call();
        return NULL;
    }

    OpenCall *open = &thread->call;
    Kind *kind = &open->kind;
    open->serial++;
    kind->hook = hook;
    kind->library = backend;
    kind->threads = threads;
    bool is_traced = open->may_be_rejected = read_call(&kind->values, call, hook, library, complete);
    if (is_traced) {
        find_stack(&kind->stack, thread, call->return_slot);
        note_importer(&kind->stack, hook->importer);
        look_before_the_call(thread, call, library);
        open_with_all(open, thread);
        thread->has_called = true;
    }
    leave_tracer();
    return is_traced ? thread : NULL;
}

static THREAD_LOCAL int64_t left_out_ns;

void leave_out_of_call(int64_t wait_ns)
{
    left_out_ns += wait_ns;
}

/* What the program's stack keeps while a call runs. */
typedef struct {
    Thread *thread;
    uint64_t serial;
    Library *library;
    InfoReader *info_of;
    int64_t entry_ns; /* into the tracer, if the call is in the sample of costs; else 0 */
} Begun;

/* Not inlined: the compiler would reuse thread-local addresses, but the call may return on another thread. */
HOT APART static void finish(const Begun *begun, const Call *call, const Hook *hook)
{
    Thread *thread = enter_tracer(); /* another if the call has forked, or has switched to another's stack */
    if (RARELY(!thread))
        return;
    OpenCall *open = &thread->call;
    if (USUALLY(thread == begun->thread && open->serial == begun->serial)) {
        int64_t time_ns = read_clock_at_end(&thread->clock) - open->start_ns;
        int64_t info = 0;
        if (RARELY(begun->info_of))
            info = begun->info_of(call);
        else if (RARELY(has_output(hook->symbol)))
            info = read_output(call, hook, interface_of(begun->library));
        close_with_all(open, info, time_ns - left_out_ns, thread);
        for (size_t i = 0; RARELY(begun->entry_ns) && i < MAX_READERS; i++)
            if (open->tickets[i])
                add_cost(&thread->recorders[i], now_ns() - begun->entry_ns - time_ns);
    }
    leave_tracer();
}

HOT bool trace_with_info(Call *call, Hook *hook, Completion *complete, InfoReader *info_of)
{
    static THREAD_LOCAL unsigned calls_since_sample;
    int64_t entry_ns = 0;
    if (RARELY(++calls_since_sample == COST_SAMPLE_STEP)) {
        calls_since_sample = 0;
        entry_ns = now_ns();
    }

    Library *library = library_of(hook);
    Thread *thread = begin(call, hook, library, complete);
    if (RARELY(!thread))
        return false;
    Begun begun = {thread, thread->call.serial, library, info_of, entry_ns};
    left_out_ns = 0;

    EnteredCall outer_call = entered_call;
    entered_call = (EnteredCall){call->return_slot, *call->return_slot, true};
    if (RARELY(library->is_part_of_a_caller))
        forward_to_own_routine(call, hook);
    else
        forward(call, hook);
    entered_call = outer_call;
    finish(&begun, call, hook);
    return true;
}

bool trace_with(Call *call, Hook *hook, Completion *complete)
{
    return trace_with_info(call, hook, complete, NULL);
}

HOT bool trace_call(Call *call, Hook *hook)
{
    return trace_with(call, hook, NULL);
}

/* Newer releases of OpenBLAS take two transpositions after the layout. Older ones have the sizes and a matrix there. */
bool trace_geadd(Call *call, Hook *hook)
{
    enum { NO_TRANS = 111, TRANSPOSITIONS = 4 };
    bool may_be_newer = (unsigned)word(call, 1) - NO_TRANS < TRANSPOSITIONS
                        && (unsigned)word(call, 2) - NO_TRANS < TRANSPOSITIONS;
    if (!may_be_newer || is_readable(pointer(call, 3)) || !library_of(hook))
        return trace_call(call, hook);
    Hook *newer = hook_for(hook->symbol + 1, hook->spelling, hook); /* its row follows in the table */
    if (!newer)
        return false;
    newer->library = hook->library;
    newer->function = hook->function;
    return trace_call(call, newer);
}

/* Without its signature a call cannot be passed on and waited for. So it is opened, and never closed. */
bool count_unknown_call(Call *call, Hook *hook)
{
    Thread *thread = begin(call, hook, library_of(hook), NULL);
    if (thread) {
        entered_call = (EnteredCall){call->return_slot, *call->return_slot, false};
        thread->in_call_since_ns = 0; /* or all that follows would seem to be inside it */
    }
    return false;
}

static bool is_about(const Rejection *rejection, const char *routine)
{
    const char *name = rejection->routine;
    if (rejection->counts_as_in_c && starts_with(name, "cblas_"))
        name += strlen("cblas_");
    size_t length = strlen(routine);
    if (!length || length > rejection->length || strncasecmp(name, routine, length) != 0)
        return false;
    return length == rejection->length || strchr(" _", name[length]); /* the zero too; _64 may follow */
}

void reject_open_call(Rejection rejection)
{
    Thread *thread = enter_tracer();
    if (!thread)
        return;
    OpenCall *open = &thread->call;
    const Symbol *symbol = open->may_be_rejected ? open->kind.hook->symbol : NULL;
    bool is_its_own = symbol && is_about(&rejection, symbol->routine);
    if (is_its_own || (symbol && !has_output(symbol))) { /* after an inner call's error, the info has the last word */
        open->may_be_rejected = false;
        const char *name = rejection.counts_as_in_c ? "rejected_in_c" : "rejected";
        add_value(&open->kind.values, name, is_its_own ? rejection.number : 0);
        for (size_t i = 0; i < reader_count; i++) {
            Recorder *recorder = &thread->recorders[i];
            if (!is_open_with(thread, i))
                continue;
            open->kind_numbers[i] = kind_number(&open->kind, thread, recorder);
            cancel_open_call(recorder);
            open->tickets[i] = open_call(recorder, open->kind_numbers[i]);
            note_start(recorder, open->start_ns);
        }
    }
    leave_tracer();
}
