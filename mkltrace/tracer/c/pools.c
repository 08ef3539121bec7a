#include "pools.h"

#include "binding.h"
#include "facts.h"
#include "target.h"
#include "threads.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>

static const struct {
    const char *setter, *variable;
} KINDS[] = {
    {"MKL_Set_Num_Threads", "MKL_NUM_THREADS"},
    {"flexiblas_set_num_threads", "FLEXIBLAS_NUM_THREADS"},
    {"openblas_set_num_threads", "OPENBLAS_NUM_THREADS"},
    {"bli_thread_set_num_threads", "BLIS_NUM_THREADS"},
};

static Module *_Atomic target;
static _Atomic int most_for_target = INT_MAX;
static _Atomic int programs_wish; /* 0 until it has set a number */
static _Atomic bool has_had_threads;
static _Atomic bool is_held_to_one_thread;
static void (*set_gnu_threads)(int), (*set_gnu_levels)(int); /* of the target's OpenMP, if that is libgomp */

/* Debian's libblas.so.3 has its threads in the libopenblas.so.0 that it needs. */
static Module *pool_of(Module *library)
{
    Module *pool = library->library.thread_limit ? module_at(library->library.thread_limit) : NULL;
    return pool ? pool : library;
}

/* COUNT_OF(KINDS) if it cannot be told a number. */
static size_t kind_of(const Module *pool)
{
    size_t kind = 0;
    while (kind < COUNT_OF(KINDS) && !find_decorated(&pool->image, KINDS[kind].setter))
        kind++;
    return pool->library.is_in_openmp_region ? COUNT_OF(KINDS) : kind;
}

static void set_threads(Module *library, int count)
{
    const Module *pool = pool_of(library);
    size_t kind = kind_of(pool);
    if (kind < COUNT_OF(KINDS))
        ((void (*)(long))find_decorated(&pool->image, KINDS[kind].setter))(pool->keeps_one_thread ? 1 : count);
}

void limit_pool_of(Module *library)
{
    if (pool_of(library)->keeps_one_thread && thread_limit_of(&library->library, BLAS_DOMAIN) != 1)
        set_threads(library, 1);
}

static void pass_wish_to_target(int count)
{
    if (!target || count <= 0)
        return;
    count = count < most_for_target ? count : most_for_target;
    has_had_threads |= count > 1;
    set_threads(target, count);
}

/* In a child, libgomp waits for ever for the threads that the parent had. */
static void hold_to_one_thread(void)
{
    most_for_target = 1;
    set_threads(target, 1);
    set_gnu_threads(1);
    if (set_gnu_levels) /* for a region that names its own number of threads */
        set_gnu_levels(0);
}

/* The setters differ in their argument, so the library is asked what it has understood. */
static bool watch_thread_setter(Call *call, Hook *hook)
{
    forward(call, hook);
    if (is_held_to_one_thread)
        hold_to_one_thread();
    Module *library = module_at(hook->function);
    if (!library || !library->is_library || is_loading_target())
        return true;
    if (has_target() && !is_the_target(library)) {
        programs_wish = thread_limit_of(&library->library, BLAS_DOMAIN);
        pass_wish_to_target(programs_wish);
    }
    limit_pool_of(library);
    return true;
}

const Symbol *thread_setter_named(const char *spelling)
{
    static const Symbol SETTER = {.name = "", watch_thread_setter, .word_count = 1};
    if (!is_switching || !(strstr(spelling, "_num_threads") || strstr(spelling, "_Num_Threads")))
        return NULL;
    for (size_t kind = 0; kind < COUNT_OF(KINDS); kind++)
        if (is_spelling_of(spelling, KINDS[kind].setter))
            return &SETTER;
    bool is_other = is_spelling_of(spelling, "mkl_set_num_threads") || is_spelling_of(spelling, "omp_set_num_threads");
    return is_other ? &SETTER : NULL;
}

/* OpenBLAS starts its threads when it is loaded, and they spin for a while. This way it starts none. */
static char *getenv_for_one_thread(const char *name)
{
    return equal(name, "OPENBLAS_NUM_THREADS") ? "1" : getenv(name);
}

static void *replace_getenv(const char *name, const void *bound_to, void *unused)
{
    (void)bound_to, (void)unused;
    return equal(name, "getenv") ? getenv_for_one_thread : NULL;
}

static bool is_named_by(const Module *library, const char *file)
{
    static char real_path[PATH_MAX]; /* scans exclude each other */
    if (strchr(file, '/'))
        return is_same_file(library->path, file);
    return starts_with(library->file_name, file)
           || (realpath(library->path, real_path) && starts_with(strrchr(real_path, '/') + 1, file));
}

void look_for_one_thread(Module *library)
{
    for (const char *file = switches.one_thread_files; *file; file += strlen(file) + 1) {
        if (!is_named_by(library, file))
            continue;
        Module *pool = pool_of(library);
        bool can_be_told = kind_of(pool) < COUNT_OF(KINDS);
        report_switch(can_be_told ? "one-thread" : "threads-fixed", file, library->path);
        pool->keeps_one_thread = can_be_told;
        if (can_be_told && pool->library.openblas_threading)
            rebind(&pool->image, replace_getenv, NULL);
    }
}

static void keep_child_to_one_thread(void)
{
    is_held_to_one_thread = thread_limit_of(&target->library, BLAS_DOMAIN) != 1 || has_had_threads;
    if (is_held_to_one_thread)
        hold_to_one_thread();
}

static pid_t first_pid;

__attribute__((constructor)) static void note_first_pid(void)
{
    first_pid = getpid();
}

static void guard_forks(Module *blas)
{
    const Module *runtime = definer_among_needs(blas, "GOMP_parallel");
    const Module *global = runtime || blas->has_mkl ? module_at(dlsym(RTLD_DEFAULT, "GOMP_parallel")) : NULL;
    runtime = global && find_definition(&global->image, "GOMP_parallel") ? global : runtime;
    if (!runtime || find_definition(&runtime->image, "__kmpc_fork_call"))
        return;
    set_gnu_threads = find_definition(&runtime->image, "omp_set_num_threads");
    if (!set_gnu_threads)
        return;
    set_gnu_levels = find_definition(&runtime->image, "omp_set_max_active_levels");
    call_in_forked_children(keep_child_to_one_thread);
    bool is_forked = first_pid && first_pid != getpid();
    if (is_forked && !runtime->came_with_target) /* the parent may have run regions of its own */
        keep_child_to_one_thread();
}

/* A number in its own variable is its most. Without one it takes that of another library's. */
void adopt_pool_of_target(Module *blas)
{
    size_t own_kind = kind_of(pool_of(blas));
    int own = own_kind < COUNT_OF(KINDS) ? threads_in(KINDS[own_kind].variable) : 0, inherited = 0;
    for (size_t kind = 0; kind < COUNT_OF(KINDS) && !own && !inherited; kind++)
        inherited = threads_in(KINDS[kind].variable);
    most_for_target = own ? own : INT_MAX;
    target = blas;
    pass_wish_to_target(programs_wish ? programs_wish : inherited);
    limit_pool_of(blas);
    has_had_threads = thread_limit_of(&blas->library, BLAS_DOMAIN) != 1;
    guard_forks(blas);
}
