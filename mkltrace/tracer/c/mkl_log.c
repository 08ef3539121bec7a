#include "mkl_log.h"

#include "calls.h"
#include "facts.h"
#include "patching.h"
#include "printing.h"

#include <stdarg.h>
#include <stdlib.h>

enum { MAX_CALL_DEPTH_BYTES = 1 << 20 };

static const int OFF = 0, ON = 1, ON_WITH_GPU_TIMES = 2;

THREAD_LOCAL EnteredCall entered_call;
THREAD_LOCAL Wisher log_paused_for;
static THREAD_LOCAL Wisher last_switched_on_for;
static const int *_Atomic shared_switch; /* another part of a shared MKL prints than the one that has it */
static THREAD_LOCAL bool has_taken_a_line;

/* A call that was left by an exception, or that is not in the table, is over once its return address is gone.
 * The latter stays noted after every return, so its slot may lie on the stack of a coroutine that has been freed. */
__attribute__((no_sanitize("address", "thread"))) bool is_still_in(const EnteredCall *call)
{
    const uintptr_t *slot = call->return_slot;
    uintptr_t depth = (uintptr_t)slot - (uintptr_t)__builtin_frame_address(0);
    if (depth >= MAX_CALL_DEPTH_BYTES)
        return false;
    bool can_read = call->is_in_table ? is_readable(slot) : is_readable_now(slot);
    return can_read && *slot == call->return_address;
}

static bool is_in_traced_call(void)
{
    return entered_call.is_in_table && is_still_in(&entered_call);
}

bool is_called_by_mkl(const Call *call)
{
    const Module *caller = module_at((void *)*call->return_slot);
    return caller && caller->has_mkl;
}

bool has_log(const Library *library)
{
    return library->copy_mkl_version && does_anyone_want(WANTS_MKL_LOG);
}

bool holds_mkl(const Module *module)
{
    return has_constant_text(&module->image, "FastMM:");
}

/* `run` sets MKL_VERBOSE for the processes that the tracer cannot enter. With a file of its own, the user has too. */
static bool is_variable_ours(void)
{
    return does_run_want(WANTS_MKL_LOG) && !getenv("MKL_VERBOSE_OUTPUT_FILE");
}

static const int *switch_for_readers(void)
{
    const char *value = getenv("MKL_VERBOSE");
    return value && equal(value, "2") ? &ON_WITH_GPU_TIMES : &ON;
}

static bool set_up_static_mkl(Call *call, Module *module)
{
    const char *value = getenv("MKL_VERBOSE");
    bool is_set = value && (equal(value, "1") || equal(value, "2"));
    bool will_log = is_set || does_anyone_want(WANTS_MKL_LOG);
    if (!module->calls_itself_visibly)
        report_lasting_fact(will_log ? "logging" : "static", module->path, "MKL");
    if (!will_log)
        return false;
    module->users_switch = is_set && !is_variable_ours() ? &ON : &OFF;
    patch_static_mkl(module);
    call->results[0] = (uintptr_t)(is_set ? value : "1");
    return true;
}

bool answer_for_mkl_verbose(Call *call, Hook *hook)
{
    (void)hook;
    Module *module = module_at((void *)*call->return_slot);
    if (!module)
        return false;
    if (module->has_shared_switch) {
        bool hides_own_calls = module->is_library && !module->calls_itself_visibly;
        if (hides_own_calls)
            report_lasting_fact(does_anyone_want(WANTS_MKL_LOG) ? "logging" : "static", module->path, "MKL");
        return false;
    }
    if (holds_mkl(module))
        return set_up_static_mkl(call, module);

    /* mkl-service would print lines of its own. A launcher, which has no BLAS, must pass the variable on. */
    call->results[0] = 0;
    return has_library() && is_variable_ours();
}

/* Returns the module that has the switch. From then on, that is on only if the user wants it so. */
static Module *take_over_switch(Hook *hook, int *real_switch)
{
    Module *core = module_at(hook->function);
    if (core && !core->users_switch) {
        if (is_variable_ours())
            *real_switch = OFF;
        shared_switch = core->users_switch = real_switch;
    }
    return core;
}

/* const int *mkl_serv_verbose_mode(void) */
bool choose_log_switch(Call *call, Hook *hook)
{
    forward(call, hook);
    int *real_switch = (int *)call->results[0];
    if (!hook->library || !hook->library->users_switch)
        hook->library = take_over_switch(hook, real_switch);

    bool is_wanted = is_in_traced_call() ? does_anyone_want_the_whole_log() : does_anyone_want(WANTS_MKL_LOG);
    last_switched_on_for = *real_switch ? USER : is_wanted && log_paused_for == NOBODY ? READERS : NOBODY;
    if (last_switched_on_for == READERS)
        call->results[0] = (uintptr_t)switch_for_readers();
    return true;
}

/* int mkl_serv_verbose(int mode). Sparse BLAS and ScaLAPACK hide their inner calls by switching the log off and on
 * again. On the real switch that would lose the lines of other threads, and leave the log on for every routine. */
bool pause_log_of_thread(Call *call, Hook *hook)
{
    bool switches_off = (int)word(call, 0) == OFF;
    Wisher wisher = switches_off ? last_switched_on_for : log_paused_for;
    if (wisher == NOBODY || !is_called_by_mkl(call)) { /* it is the program's mkl_verbose */
        forward(call, hook);
        Module *core = module_at(hook->function);
        const int *(*find_switch)(void) = core ? find_definition(&core->image, "mkl_serv_verbose_mode") : NULL;
        if (find_switch)
            shared_switch = core->users_switch = find_switch();
        return true;
    }
    log_paused_for = switches_off ? wisher : NOBODY;
    last_switched_on_for = NOBODY;
    call->results[0] = (uint64_t)switches_off; /* the mode before */
    return wisher == READERS;
}

/* double mkl_serv_dsecnd(void), with which MKL times a line. Its own takes up to a second to measure the processor's
 * clock when it is first used. The program's dsecnd jumps here too, and gets that. */
bool tell_time(Call *call, Hook *hook)
{
    (void)hook;
    if (!is_called_by_mkl(call))
        return false;
    double seconds = 1e-9 * (double)now_ns();
    memcpy(call->result_vectors, &seconds, sizeof seconds);
    return true;
}

/* void mkl_serv_print_verbose_header(void). It would measure that clock too, so the tracer names MKL. */
bool skip_banner(Call *call, Hook *hook)
{
    (void)call, (void)hook;
    if (last_switched_on_for == USER || !does_anyone_want(WANTS_MKL_LOG) || does_anyone_want_the_whole_log())
        return false;
    static THREAD_LOCAL Library *library;
    for (Module *module = next_module(NULL); module && !library; module = next_module(module))
        if (module->library.copy_mkl_version)
            library = &module->library;
    if (library)
        record_library(library);
    return library != NULL;
}

/* Returns whether the line is not to be printed. */
static bool take_line(Call *call, const char *text, const FILE *file)
{
    const Module *module = text && starts_with(text, "MKL_VERBOSE ") ? module_at((void *)*call->return_slot) : NULL;
    if (!module)
        return false;
    const int *users_switch = module->users_switch || !module->has_shared_switch ? module->users_switch : shared_switch;
    if (!users_switch)
        return false;
    bool is_for_stdout = file == stdout;
    bool goes_to_run = is_for_stdout && does_run_want(WANTS_LOGS_IN_ORDER) && prints_to_run();
    bool replaces_call = !entered_call.is_in_table && is_still_in(&entered_call);
    record_log_line(text, call->return_slot, (LogLine){is_in_traced_call(), replaces_call, goes_to_run});

    bool is_only_ours = !*users_switch || (is_for_stdout && does_run_want(WANTS_MKL_LOG));
    has_taken_a_line = is_only_ours && !goes_to_run;
    call->results[0] = strlen(text);
    return has_taken_a_line;
}

/* MKL makes up the whole line first, and prints it with "%s". */
static bool take_formatted_line(Call *call, unsigned format_position)
{
    if (!equal(pointer(call, format_position), "%s"))
        return false;
    va_list arguments;
    va_copy(arguments, *(va_list *)pointer(call, format_position + 1));
    const char *text = va_arg(arguments, const char *);
    va_end(arguments);
    return take_line(call, text, pointer(call, 0));
}

bool take_vfprintf(Call *call, Hook *hook)
{
    (void)hook;
    return take_formatted_line(call, 1);
}

bool take_vfprintf_chk(Call *call, Hook *hook)
{
    (void)hook;
    return take_formatted_line(call, 2);
}

bool take_fputs(Call *call, Hook *hook)
{
    return take_line(call, pointer(call, 0), pointer(call, 1)) || look_after_printing(call, hook);
}

bool skip_flush(Call *call, Hook *hook)
{
    (void)hook;
    bool follows_our_line = has_taken_a_line && !pointer(call, 0);
    has_taken_a_line = false;
    call->results[0] = 0;
    return follows_our_line;
}
