#include "target.h"

#include "binding.h"
#include "conventions.h"
#include "facts.h"
#include "movable.h"
#include "patching.h"
#include "pools.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_PARTS = 2, MAX_WAIT_MS = 20000 };
enum { NOT_TRIED = 0, LOADED = -1, FAILED = -2 }; /* or else the id of the process that is loading it */

static _Atomic pid_t state;
static THREAD_LOCAL bool is_loading;
static Module *_Atomic parts[MAX_PARTS]; /* the BLAS, and a LAPACK if that has none */

bool has_target(void)
{
    return switches.target_paths[0][0];
}

bool is_loading_target(void)
{
    return is_loading;
}

const Module *target_blas(void)
{
    return parts[0];
}

/* Debian's OpenBLAS has a liblapack.so.3 too, whose factorizations run OpenBLAS's own kernels. */
bool is_a_layer(const Module *module)
{
    const Image *image = &module->image;
    return module->is_library && !module->is_caller && !module->has_mkl && !find_decorated(image, "dgemm_")
           && !imports(image, "blas_memory_alloc");
}

Library *put_on_target(Module *layer, Module *blas)
{
    Library *library = &layer->library_on_target;
    library->is_of_target = layer->library.is_of_target;
    library->interface = SETTLED | (has_wide_integers(layer) ? WIDE_INTEGERS : 0);
    library->target_below = &blas->library;
    return library;
}

static const char *file_name_in(const char *path)
{
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static bool is_mkl_the_target(void)
{
    return starts_with(file_name_in(switches.target_paths[0]), "libmkl_rt.");
}

/* The file of that name in the target's folder. */
static const char *beside_target(Text *path, const char *file_name)
{
    const char *target = switches.target_paths[0];
    add_bytes(path, target, (size_t)(file_name_in(target) - target));
    add_raw(path, file_name);
    return as_string(path);
}

static bool is_target_file(const char *path)
{
    return is_same_file(path, switches.target_paths[0]) || is_same_file(path, switches.target_paths[1]);
}

bool is_the_target(const Module *module)
{
    char buffer[PATH_MAX];
    if (module->came_with_target || is_target_file(module->path))
        return true;
    if (is_mkl_the_target() && module->has_shared_switch)
        return is_same_file(module->path, beside_target(&TEXT_IN(buffer), module->file_name));
    const Module *kernels = module->library.version ? module_at(module->library.version) : NULL;
    return kernels && is_target_file(kernels->path) && !is_a_layer(module);
}

static void give_up(const char *reason)
{
    report_switch("failed", reason, "");
}

static Module *open_module(const char *path, int scope)
{
    const struct link_map *handle = dlopen(path, RTLD_LAZY | scope);
    if (!handle)
        return NULL;
    patch_new_modules(true);
    Module *module = module_at(handle->l_ld);
    if (module && scope == RTLD_GLOBAL && module->came_with_target)
        module->is_made_global = true;
    return module;
}

static Module *open_or_give_up(const char *path, int scope)
{
    Module *module = open_module(path, scope);
    const char *error = module ? NULL : dlerror();
    if (!module)
        give_up(error ? error : "the process has too many libraries");
    return module;
}

/* libmkl_core.so.3 for "core", if the target is libmkl_rt.so.3. */
static Module *open_mkl_layer(const char *name, int scope)
{
    char buffer[PATH_MAX];
    Text path = TEXT_IN(buffer);
    beside_target(&path, "libmkl_");
    add_raw(&path, name);
    add_raw(&path, file_name_in(switches.target_paths[0]) + strlen("libmkl_rt"));
    return open_or_give_up(as_string(&path), scope);
}

typedef enum { INTEL_THREADS, NO_THREADS, GNU_THREADS = 3 } Threading; /* as MKL numbers them */

/* MKL must share the OpenMP that the program has made global, or each would count the other's threads as none. */
static Threading load_openmp_for_mkl(void)
{
    char buffer[PATH_MAX];
    const char *wish = getenv("MKL_THREADING_LAYER");
    if (wish && strcasecmp(wish, "sequential") == 0)
        return NO_THREADS;
    const Module *global = module_at(dlsym(RTLD_DEFAULT, "omp_get_num_threads"));
    if (global && find_definition(&global->image, "__kmpc_fork_call"))
        return INTEL_THREADS;
    if (global)
        return dlsym(RTLD_DEFAULT, "GOMP_parallel") ? GNU_THREADS : NO_THREADS;

    Module *loaded = first_definer_of("__kmpc_fork_call"); /* a second of its kind would abort */
    Module *runtime = open_module(loaded ? loaded->path : beside_target(&TEXT_IN(buffer), "libiomp5.so"), RTLD_GLOBAL);
    if (!runtime)
        runtime = open_module("libiomp5.so", RTLD_GLOBAL);
    if (runtime)
        runtime->is_made_global = true;
    else
        report_switch("sequential", "", "");
    return runtime ? INTEL_THREADS : NO_THREADS;
}

/* The dlopen of our libmkl_rt, which threadpoolctl wakes. That must not make dgemm_ and fftw_execute global. */
static void *open_interface_privately(const char *path, int flags)
{
    return dlopen(path, path && strstr(file_name_in(path), "lp64") ? flags & ~RTLD_GLOBAL : flags);
}

static void *replace_dlopen(const char *name, const void *bound_to, void *unused)
{
    (void)bound_to, (void)unused;
    return equal(name, "dlopen") ? open_interface_privately : NULL;
}

static bool has_another_mkl(void)
{
    const Module *global = module_at(dlsym(RTLD_DEFAULT, "mkl_serv_verbose_mode"));
    for (const Module *module = next_module(NULL); module; module = next_module(module)) {
        bool is_shared_mkl = module->library.copy_mkl_version && !module->is_caller;
        if ((is_shared_mkl || module == global) && !is_the_target(module))
            return true;
    }
    return false;
}

/* The threading layer of the target that the program has loaded itself. NULL if there is none. */
static const Module *programs_threading_layer(void)
{
    for (const Module *module = next_module(NULL); module; module = next_module(module))
        if (module->has_shared_switch && find_definition(&module->image, "mkl_serv_get_max_threads"))
            return module;
    return NULL;
}

/* By its layers, as libmkl_rt would obey MKL_INTERFACE_LAYER. Only this interface has both widths of every routine. */
static Module *load_mkl(void)
{
    static const char *const LAYERS[] = {"intel_thread", "sequential", [GNU_THREADS] = "gnu_thread"};
    if (has_another_mkl()) {
        give_up("the program has another MKL, and two cannot share a process");
        return NULL;
    }
    const Module *loaded = programs_threading_layer();
    Threading threading = loaded ? NO_THREADS : load_openmp_for_mkl();
    Module *front = open_or_give_up(switches.target_paths[0], RTLD_LOCAL);
    if (!front || !open_mkl_layer("core", RTLD_GLOBAL))
        return NULL;
    if (!(loaded ? open_or_give_up(loaded->path, RTLD_GLOBAL) : open_mkl_layer(LAYERS[threading], RTLD_GLOBAL)))
        return NULL;
    Module *interface = open_mkl_layer("intel_lp64", RTLD_LOCAL);
    if (!interface)
        return NULL;

    int (*set_threading)(int) = find_definition(&front->image, "MKL_Set_Threading_Layer");
    if (front->came_with_target)
        rebind(&front->image, replace_dlopen, NULL);
    if (!loaded && set_threading)
        set_threading(threading);
    interface->library.blas_path = front->path;
    interface->keeps_one_thread |= front->keeps_one_thread;
    return interface;
}

/* Built so, it gives wrong numbers when two of the program's threads call it at once. */
static bool lacks_locks(const Module *blas)
{
    const Library *library = &blas->library;
    const Module *kernels = library->openblas_threading ? module_at(library->openblas_threading) : NULL;
    return kernels && !library->openblas_threading() && !imports(&kernels->image, "pthread_mutex_lock");
}

static bool load_parts(void)
{
    parts[0] = is_mkl_the_target() ? load_mkl() : open_or_give_up(switches.target_paths[0], RTLD_LOCAL);
    if (!parts[0])
        return false;
    if (lacks_locks(parts[0])) {
        give_up("it is built without threads and without USE_LOCKING, so it is not safe to call from two threads");
        return false;
    }
    if (switches.target_paths[1][0] && !(parts[1] = open_or_give_up(switches.target_paths[1], RTLD_LOCAL)))
        return false;
    for (Module *module = next_module(NULL); module; module = next_module(module)) {
        if (module == parts[0] || module == parts[1])
            module->came_with_target = true;
        keep_apart(module);
    }
    if (parts[1] && is_a_layer(parts[1]))
        put_on_target(parts[1], parts[0]);
    adopt_pool_of_target(parts[0]);
    return true;
}

/* The constructor of a library that was built with -ffast-math switches subnormals off for the whole thread. */
#ifdef __x86_64__
#define FLOAT_MODES __builtin_ia32_stmxcsr
#define SET_FLOAT_MODES __builtin_ia32_ldmxcsr
#else
#define FLOAT_MODES() ({ uint64_t modes; __asm__ volatile("mrs %0, fpcr" : "=r"(modes)); modes; })
#define SET_FLOAT_MODES(modes) __asm__ volatile("msr fpcr, %0" : : "r"(modes))
#endif

static void load(void)
{
    int cancellation = hold_cancellation();
    uint64_t modes = FLOAT_MODES();
    patch_new_modules(true); /* so that all that are new from here on are the target's */
    is_loading = true;
    bool is_loaded = load_parts();
    is_loading = false;
    dlerror();
    SET_FLOAT_MODES(modes);
    state = is_loaded ? LOADED : FAILED;
    restore_cancellation(cancellation);
}

/* The wait has an end, as this thread may be in a constructor, and so hold the lock that the loading one needs. */
bool load_target(void)
{
    pid_t found = NOT_TRIED;
    if (atomic_compare_exchange_strong(&state, &found, getpid()))
        load();
    for (int waited_ms = 0; state == getpid() && waited_ms < MAX_WAIT_MS; waited_ms++)
        usleep(1000);
    return state == LOADED;
}

static void *find_spelling(const char *spelling, bool is_wide)
{
    for (size_t i = 0; i < MAX_PARTS && parts[i]; i++) {
        Module *definer = i ? parts[i] : definer_among_needs(parts[i], spelling); /* a LAPACK needs any BLAS */
        void *function = definer && definer->is_library ? find_plain_definition(&definer->image, spelling) : NULL;
        if (function && (has_wide_name(spelling) || has_wide_integers(definer)) == is_wide) {
            definer->library.is_of_target = true;
            return function;
        }
    }
    return NULL;
}

void *find_in_target(const Symbol *symbol, bool is_wide, char spelling[MAX_SYMBOL])
{
    static const char *const PREFIXES[] = {"", "scipy_"};
    static const char *const FORTRAN_SUFFIXES[] = {"_", "_64_"}, *const C_SUFFIXES[] = {"", "64_", "_64"};
    const char *const *suffixes = is_for_c(symbol) ? C_SUFFIXES : FORTRAN_SUFFIXES;
    size_t suffix_count = is_for_c(symbol) ? COUNT_OF(C_SUFFIXES) : COUNT_OF(FORTRAN_SUFFIXES);
    for (size_t prefix = 0; prefix < COUNT_OF(PREFIXES); prefix++)
        for (size_t suffix = 0; suffix < suffix_count; suffix++) {
            Text text = {spelling, 0, MAX_SYMBOL};
            add_raw(&text, PREFIXES[prefix]);
            add_raw(&text, symbol->name);
            add_raw(&text, suffixes[suffix]);
            void *function = find_spelling(as_string(&text), is_wide);
            if (function)
                return function;
        }
    return NULL;
}
