#include "modules.h"

#include "facts.h"
#include "mkl_log.h"
#include "own_routines.h"
#include "target.h"

#include <dlfcn.h>
#include <limits.h>
#include <sys/auxv.h>
#include <sys/stat.h>

enum { MAX_MODULES = 16384, PATH_SPACE = 256 * MAX_MODULES };

static Module *modules;
static _Atomic size_t module_count;
static _Atomic uint64_t unloads_scanned;
static uint64_t loads_scanned;
static size_t images_scanned;

/* The starts of a file name that make it the system's own. The sanitizers run before the C library is ready. */
static const char *const SYSTEM_NAMES[] = {"ld-linux", "linux-vdso", "libc.so", "libasan", "libtsan", "libclang_rt"};
/* These parts of MKL call the BLAS as a program does, and MKL logs those calls. */
static const char *const MKL_CALLERS[] = {"libmkl_scalapack", "libmkl_cdft", "libmkl_blacs"};
/* Nothing but a part of its file name tells a BLAS from a library that has one linked in. */
static const char *const LIBRARY_NAMES[] = {"blas", "lapack", "blis", "flame", "atlas", "fftw", "goto",
                                            "aocl", "acml",   "armpl", "essl", "libsci", "nvpl"};
static const char *const PYTHON_EXTENSION_NAMES[] = {".cpython-", ".abi3."};

typedef enum {
    SYSTEM,       /* libc, or the tracer itself: left alone */
    CALLER,       /* a program, ARPACK, or an extension of NumPy's */
    LIBRARY,      /* libopenblas, liblapack, libfftw3, or a part of MKL */
    HOST_OF_MKL,  /* a caller that has MKL linked in and exports it, as PyTorch does */
    HOST_OF_BLAS, /* a caller that exports routines of its own, as GROMACS does */
} ModuleRole;

Module *module_at(const void *address)
{
    for (size_t i = module_count; i-- > 0;)
        if (modules[i].is_loaded && image_holds(&modules[i].image, address))
            return &modules[i];
    return NULL;
}

bool is_routine_of(const Module *module, const Symbol *symbol, const char *spelling)
{
    if (!module->library.is_part_of_a_caller)
        return module->is_library;
    return is_trusted_name(symbol, spelling) && find_definition(&module->image, spelling); /* not its PLT's entry */
}

uint64_t unload_count(void)
{
    return atomic_load_explicit(&unloads_scanned, memory_order_relaxed);
}

Module *next_module(const Module *module)
{
    for (size_t i = module ? (size_t)(module - modules) + 1 : 0; i < module_count; i++)
        if (modules[i].is_loaded)
            return &modules[i];
    return NULL;
}

static bool is_of_the_system(const char *file_name)
{
    for (size_t i = 0; i < COUNT_OF(SYSTEM_NAMES); i++)
        if (starts_with(file_name, SYSTEM_NAMES[i]))
            return true;
    return false;
}

static ModuleRole role_of(const Module *module, bool is_executable)
{
    const Image *image = &module->image;
    const char *name = module->file_name;
    if (image_holds(image, &modules) || (!is_executable && is_of_the_system(name)))
        return SYSTEM;
    if (starts_with(name, "libmkl_"))
        return has_any(name, MKL_CALLERS, COUNT_OF(MKL_CALLERS)) ? CALLER : LIBRARY;
    if (!defines_routines(image))
        return has_own_routines(image) ? HOST_OF_BLAS : CALLER;
    if (module->came_with_target)
        return LIBRARY;
    if (find_definition(image, "mkl_serv_verbose_mode"))
        return HOST_OF_MKL;
    if (is_executable || has_any(name, PYTHON_EXTENSION_NAMES, COUNT_OF(PYTHON_EXTENSION_NAMES)))
        return HOST_OF_BLAS;
    return has_any(name, LIBRARY_NAMES, COUNT_OF(LIBRARY_NAMES)) ? LIBRARY : HOST_OF_BLAS;
}

/* In an executable the compiler may also have inlined them. A static MKL has its log. */
static bool hides_calls_of_own_routines(const Module *module, bool is_executable)
{
    if (is_executable && defines_routines(&module->image))
        return true;
    return may_bypass_its_slots(&module->image) && (defines_routines(&module->image) || !holds_mkl(module));
}

static void classify(Module *module, bool is_executable)
{
    ModuleRole role = role_of(module, is_executable);
    bool is_host = role == HOST_OF_MKL || role == HOST_OF_BLAS;
    module->is_caller = role == CALLER || is_host;
    module->is_library = role == LIBRARY || is_host;
    module->has_shared_switch = starts_with(module->file_name, "libmkl_");
    module->has_mkl = module->has_shared_switch || role == HOST_OF_MKL;
    bool has_markers = is_executable && has_constant_text(&module->image, "MKLTRACE_");
    module->may_print_markers = module->is_caller && (has_markers || does_run_want(WANTS_EVERY_LINE));
    module->library.is_part_of_a_caller = role == HOST_OF_BLAS; /* MKL calls itself by inner names */
    if (role == HOST_OF_BLAS && hides_calls_of_own_routines(module, is_executable))
        report_lasting_fact("static", module->path, "BLAS");
}

/* Before glibc 2.36, the loader leaves its own name in AT_EXECFN. */
static const char *program_of_loader(void)
{
    const char *name = (const char *)getauxval(AT_EXECFN);
    return is_same_file(name, "/proc/self/exe") ? program_invocation_name : name;
}

/* A copy that outlives the module. A relative path would mean nothing to the reader. */
static const char *keep_path(const char *name)
{
    static Text space;
    static char buffer[PATH_MAX];
    if (!space.data)
        space = (Text){allocate(PATH_SPACE), 0, PATH_SPACE};
    if (!space.data || space.size + 2 * PATH_MAX > space.capacity)
        return NULL;

    const char *path = space.data + space.size;
    if (!*name && !getauxval(AT_BASE)) /* as in `ld-linux.so ./app`, where /proc names the loader */
        name = program_of_loader();
    if (!*name) {
        ssize_t size = readlink("/proc/self/exe", buffer, sizeof buffer - 1);
        buffer[size < 0 ? 0 : size] = '\0';
        name = buffer;
    } else if (name[0] != '/' && getcwd(buffer, sizeof buffer)) {
        add_raw(&space, buffer);
        add_raw(&space, "/");
    }
    add_raw(&space, name);
    space.size++; /* past a zero */
    return path;
}

static Module *find_again(const Image *image, const char *name)
{
    for (size_t i = 0; i < module_count; i++) {
        const Image *known = &modules[i].image;
        if (known->start == image->start && known->end == image->end && known->dynamic == image->dynamic)
            if (strstr(modules[i].path, name))
                return &modules[i];
    }
    return NULL;
}

static int64_t modification_time_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mtim.tv_sec * INT64_C(1000000000) + status.st_mtim.tv_nsec : 0;
}

static Module *add_module(const Image *image, const char *name)
{
    const char *path = modules && module_count < MAX_MODULES ? keep_path(name) : NULL;
    if (!path) {
        report_lasting_fact("full", "libraries", "");
        return NULL;
    }
    Module *module = &modules[module_count];
    module->image = *image;
    module->path = path;
    module->file_name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    module->modified_ns = modification_time_of(path);
    module->came_with_program = !images_scanned;
    module->came_with_target = is_loading_target();
    classify(module, !*name);
    module->is_loaded = true;
    module_count++;
    return module;
}

typedef struct {
    void (*on_new)(Module *module);
    uint64_t ended_loads; /* the scan is safe only while no further load has begun; 0 if it is safe anyway */
    size_t images_to_skip, images_seen;
} Scan;

static bool was_seen[MAX_MODULES]; /* in the scan at hand */

static int look_at_image(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    Scan *scan = context;
    if (scan->images_seen++ < scan->images_to_skip)
        return 0;
    Image image = image_of(info);
    Module *module = find_again(&image, info->dlpi_name);
    if (!module)
        module = add_module(&image, info->dlpi_name);
    if (module)
        was_seen[module - modules] = true;
    return 0;
}

/* The loader adds to the end of its list, so mostly only that end needs a look. */
static void scan_images(Scan *scan, bool has_loaded, bool has_unloaded)
{
    scan->images_to_skip = has_unloaded ? 0 : images_scanned;
    memset(was_seen, 0, module_count);
    dl_iterate_phdr(look_at_image, scan);
    images_scanned = scan->images_seen;

    for (size_t i = 0; i < module_count; i++)
        if (has_unloaded || was_seen[i])
            modules[i].is_loaded = was_seen[i];
    /* Only now, as a caller is listed before the BLAS that it needs. If the loader has both loaded and unloaded, any
     * library may be back in its old place, unpatched. */
    for (size_t i = 0; has_loaded && i < module_count; i++)
        if (was_seen[i])
            scan->on_new(&modules[i]);
}

/* Called back for the first image only, to run the whole scan under the loader's lock on its list. */
static int scan_under_lock(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    Scan *scan = context;
    bool has_loaded = info->dlpi_adds != loads_scanned, has_unloaded = info->dlpi_subs != unloads_scanned;
    bool is_safe = !scan->ended_loads || info->dlpi_adds == scan->ended_loads;
    if (is_safe && (has_loaded || has_unloaded)) {
        if (!modules)
            modules = allocate(MAX_MODULES * sizeof(Module));
        loads_scanned = info->dlpi_adds;
        unloads_scanned = info->dlpi_subs;
        scan_images(scan, has_loaded, has_unloaded);
    }
    return 1;
}

static int count_loads(struct dl_phdr_info *info, size_t size, void *loads)
{
    (void)size;
    *(uint64_t *)loads = info->dlpi_adds;
    return 1;
}

void scan_modules(void (*on_new)(Module *module), bool wait_for_loader)
{
    Scan scan = {.on_new = on_new};
    if (wait_for_loader) {
        Dl_info unused;
        dl_iterate_phdr(count_loads, &scan.ended_loads);
        dladdr(&modules, &unused); /* takes the lock that dlopen holds, so all those loads have ended */
    }
    dl_iterate_phdr(scan_under_lock, &scan);
}
