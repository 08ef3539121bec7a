#include "blind_spots.h"

#include "facts.h"
#include "mkl_log.h"

#include <dlfcn.h>
#include <spawn.h>

enum { MAX_SEARCHED_SIZE = 128 << 20 }; /* to read a library for GPUs from disk would take seconds */

/* Each library reads its variable when it starts to work. Whoever asks for one holds a copy of that library. */
static const struct {
    const char *variable, *library;
} TELLING_VARIABLES[] = {{"OPENBLAS_BLOCK_FACTOR", "OpenBLAS"}, {"BLIS_JC_NT", "BLIS"}};

bool watch_getenv(Call *call, Hook *hook)
{
    if (equal(pointer(call, 0), "MKL_VERBOSE"))
        return answer_for_mkl_verbose(call, hook);
    for (size_t i = 0; i < COUNT_OF(TELLING_VARIABLES); i++) {
        if (!equal(pointer(call, 0), TELLING_VARIABLES[i].variable))
            continue;
        const Module *module = module_at((void *)*call->return_slot);
        if (module && !module->calls_itself_visibly)
            report_lasting_fact("static", module->path, TELLING_VARIABLES[i].library);
    }
    return false;
}

static void search_if_getenv(const Import *import, void *context)
{
    const Module *module = context;
    if (!equal(import->name, "getenv"))
        return;
    bool is_known = module->users_switch || module->has_shared_switch;
    if (!is_known && has_constant_string(&module->image, "MKL_VERBOSE") && holds_mkl(module))
        report_lasting_fact("static", module->path, "MKL");
    for (size_t i = 0; i < COUNT_OF(TELLING_VARIABLES); i++)
        if (has_constant_string(&module->image, TELLING_VARIABLES[i].variable))
            report_lasting_fact("static", module->path, TELLING_VARIABLES[i].library);
}

/* It may have read its variable already, so the name of that is all there is to find. */
void look_for_started_blas(Module *module)
{
    if (!module->calls_itself_visibly && module->image.end - module->image.start <= MAX_SEARCHED_SIZE)
        for_each_import(&module->image, search_if_getenv, module);
}

bool watch_dlmopen(Call *call, Hook *hook)
{
    (void)hook;
    if ((Lmid_t)word(call, 0) != LM_ID_BASE && pointer(call, 1))
        report_lasting_fact("dlmopen", pointer(call, 1), "");
    return false;
}

static bool has_variable(char *const *environment, const char *start, const char *part)
{
    for (; environment && *environment; environment++)
        if (starts_with(*environment, start) && strstr(*environment, part))
            return true;
    return false;
}

/* Whether such a child matters is for the reader to say, who can look into its file.
 * `other_stdout` is the kind of its stdout if that is not ours. */
static bool note_child(const char *program, char *const *environment, const char *other_stdout)
{
    bool will_fail = !program || (strchr(program, '/') && access(program, X_OK) != 0); /* one try of many along PATH */
    bool preloads = has_variable(environment, "LD_PRELOAD=", "_mkltrace_tracer");
    for (size_t i = 0; !will_fail && i < reader_count; i++) {
        bool is_traced = preloads && has_variable(environment, READERS_VARIABLE "=", readers[i].folder);
        const char *stdout_kind = other_stdout ? other_stdout : is_stdout_of(&readers[i]) ? "run" : kind_of_stdout();
        report_child(&readers[i], &(Child){program, environment, is_traced, stdout_kind});
    }
    return false;
}

bool watch_execv(Call *call, Hook *hook)
{
    (void)hook;
    return note_child(pointer(call, 0), environ, NULL);
}

bool watch_execve(Call *call, Hook *hook)
{
    (void)hook;
    return note_child(pointer(call, 0), pointer(call, 2), NULL);
}

bool watch_execle(Call *call, Hook *hook)
{
    (void)hook;
    unsigned position = 1;
    while (word(call, position)) /* the environment follows the null pointer that ends the arguments */
        position++;
    return note_child(pointer(call, 0), pointer(call, position + 1), NULL);
}

bool watch_fexecve(Call *call, Hook *hook)
{
    (void)hook;
    return note_child("a program", pointer(call, 2), NULL);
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
    (void)hook;
    return note_child(pointer(call, 1), pointer(call, 5), changes_stdout(pointer(call, 2)) ? "pipe" : NULL);
}

bool watch_system(Call *call, Hook *hook)
{
    return note_child(pointer(call, 0) ? "/bin/sh" : NULL, environ, equal(hook->spelling, "popen") ? "pipe" : NULL);
}
