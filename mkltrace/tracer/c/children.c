/* The programs that this process starts. Each gets the tracer if it can take it, and is spared it if it cannot.
 * Whether one without the tracer matters is for the reader to say, who looks into its file. */
#include "environment.h"
#include "executables.h"
#include "facts.h"
#include "hooks.h"
#include "threads.h"

#include <fcntl.h>
#include <limits.h>
#include <spawn.h>

/* A program that is about to be started. `prepare` may replace its environment or its command. */
typedef struct {
    const char *program;
    char *const *environment;
    bool is_on_path;          /* a bare name is searched for */
    int folder;               /* the descriptor from which its path starts, if `has_folder` */
    bool has_folder;
    const char *command;      /* for the shell of system and popen, whose environment cannot be chosen */
    const char *other_stdout; /* the kind of its stdout if that is not ours */
    Text space;
} Start;

/* Returns false if the start is going to fail, as do many tries along PATH. */
static bool find_file(Text *path, const Start *start)
{
    if (start->is_on_path && !strchr(start->program, '/'))
        return find_on_path(path, start->program);
    if (start->has_folder && start->program[0] != '/') {
        add_raw(path, "/proc/self/fd/");
        add_digits(path, start->folder);
        add_raw(path, start->program[0] ? "/" : "");
    }
    add_raw(path, start->program);
    return access(as_string(path), X_OK) == 0;
}

/* Returns an errno, or 0. `access` goes by the real user without capabilities, as the new program will be. */
static int why_out_of_reach(const Reader *reader)
{
    if (getuid() != geteuid() || getgid() != getegid()) /* the loader then preloads nothing */
        return EACCES;
    char buffer[MAX_PATH];
    bool can_record = access(control_path(&TEXT_IN(buffer), reader->folder), R_OK | W_OK) == 0;
    return can_record && access(reader->control->library_path, R_OK) == 0 ? 0 : errno;
}

static bool inject_tracer(Start *start)
{
    const char *command = start->command ? command_with_tracer(start->command, &start->space) : NULL;
    char *const *environment = start->command ? NULL : with_tracer(start->environment, &start->space);
    start->command = command ? command : start->command;
    start->environment = environment ? environment : start->environment;
    return command || environment;
}

static void withhold_tracer(Start *start)
{
    char *const *environment = without_tracer(start->environment, &start->space);
    start->environment = environment ? environment : start->environment;
}

static void prepare_on_own_stack(void *context)
{
    Start *start = context;
    char buffer[PATH_MAX];
    Text path = TEXT_IN(buffer);
    if (!find_file(&path, start))
        return;

    size_t count = reader_count;
    Child children[MAX_READERS];
    Loader loader = loader_of(path.data);
    bool lacks_tracer = false, would_complain = loader == FOREIGN_LOADER;
    for (size_t i = 0; i < count; i++) {
        Reader *reader = &readers[i];
        const char *our_stdout = is_stdout_of(reader) ? "run" : kind_of_stdout();
        children[i] = (Child){
            .program = start->has_folder ? "a program" : path.data,
            .environment = start->environment,
            .has_tracer = leads_to(reader, start->environment),
            .stdout_kind = start->other_stdout ? start->other_stdout : our_stdout,
            .error = why_out_of_reach(reader),
        };
        lacks_tracer |= epoch_of(reader) && !children[i].has_tracer && !children[i].error;
        would_complain |= children[i].has_tracer && access(reader->control->library_path, R_OK) != 0;
    }

    bool takes_tracer = loader == OUR_LOADER && !declines_tracer(start->environment);
    bool is_injected = lacks_tracer && takes_tracer && inject_tracer(start);
    if (would_complain && !is_injected)
        withhold_tracer(start);
    for (size_t i = 0; i < count; i++) {
        children[i].has_tracer = (children[i].has_tracer || is_injected) && !children[i].error;
        report_child(&readers[i], &children[i]);
    }
}

/* What it builds lies in the thread's scratch space, as memory that was mapped after vfork could never be freed. */
static void prepare(Start *start)
{
    if (!start->program || !reader_count)
        return;
    Thread *thread = enter_tracer();
    if (!thread) {
        count_missed_call();
        return;
    }
    int cancellation = hold_cancellation();
    start->space = TEXT_IN(thread->scratch);
    call_on_own_stack(prepare_on_own_stack, start);
    restore_cancellation(cancellation);
    leave_tracer();
}

static void set_pointer(Call *call, unsigned position, const void *value)
{
    bool is_in_register = position < REGISTER_WORDS;
    *(is_in_register ? &call->registers[position] : &call->stack_words[position - REGISTER_WORDS]) = (uintptr_t)value;
}

/* For the functions that take an environment at that position. */
static bool go_on_with(Start *start, Call *call, unsigned position)
{
    start->environment = pointer(call, position);
    prepare(start);
    set_pointer(call, position, start->environment);
    return false;
}

/* Of the null pointer that ends the arguments of execl and its kin. */
static unsigned position_of_end(const Call *call)
{
    unsigned position = 1;
    while (word(call, position))
        position++;
    return position;
}

/* execv, execvp, execl and execlp. After vfork `environ` is the parent's, so it must stay as it is. */
bool watch_execv(Call *call, Hook *hook)
{
    Start start = {pointer(call, 0), environ, .is_on_path = strchr(hook->spelling, 'p')};
    prepare(&start);
    if (start.environment == environ)
        return false;

    unsigned listed_count = starts_with(hook->spelling, "execl") ? position_of_end(call) : 0;
    char *listed[listed_count + 1];
    for (unsigned i = 0; i < listed_count; i++)
        listed[i] = pointer(call, i + 1);
    char *const *arguments = listed_count ? listed : pointer(call, 1);
    call->results[0] = (uint64_t)(start.is_on_path ? execvpe : execve)(start.program, arguments, start.environment);
    call->program_errno = errno;
    return true;
}

bool watch_execve(Call *call, Hook *hook)
{
    return go_on_with(&(Start){pointer(call, 0), .is_on_path = equal(hook->spelling, "execvpe")}, call, 2);
}

bool watch_execle(Call *call, Hook *hook)
{
    (void)hook;
    return go_on_with(&(Start){.program = pointer(call, 0)}, call, position_of_end(call) + 1);
}

/* And execveat, which has a path after its descriptor. */
bool watch_fexecve(Call *call, Hook *hook)
{
    bool has_path = equal(hook->spelling, "execveat");
    int folder = (int)word(call, 0);
    Start start = {has_path ? pointer(call, 1) : "", .folder = folder, .has_folder = folder != AT_FDCWD};
    return go_on_with(&start, call, has_path ? 3 : 2);
}

/* glibc has kept its list of actions in this form since posix_spawn came. */
static bool changes_stdout(const posix_spawn_file_actions_t *actions)
{
    enum { CLOSE, DUPLICATE, OPEN };
    const struct {
        int kind;
        struct {
            int descriptor, copy;
            uint64_t rest[2];
        } of;
    } *action = actions ? (const void *)actions->__actions : NULL;
    for (int i = 0; action && i < actions->__used; i++) {
        int source = action[i].of.descriptor, target = action[i].kind == DUPLICATE ? action[i].of.copy : source;
        bool is_no_change = action[i].kind == DUPLICATE && source == target;
        if (action[i].kind <= OPEN && target == STDOUT_FILENO && !is_no_change)
            return true;
    }
    return false;
}

bool watch_posix_spawn(Call *call, Hook *hook)
{
    Start start = {pointer(call, 1), .is_on_path = equal(hook->spelling, "posix_spawnp")};
    start.other_stdout = changes_stdout(pointer(call, 2)) ? "pipe" : NULL;
    return go_on_with(&start, call, 5);
}

bool watch_system(Call *call, Hook *hook)
{
    Start start = {pointer(call, 0) ? "/bin/sh" : NULL, environ, .command = pointer(call, 0)};
    start.other_stdout = equal(hook->spelling, "popen") ? "pipe" : NULL;
    prepare(&start);
    set_pointer(call, 0, start.command);
    return false;
}
