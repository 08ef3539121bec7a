#include "patching.h"

#include "binding.h"
#include "blind_spots.h"
#include "facts.h"
#include "fft_extensions.h"
#include "hooks.h"
#include "pools.h"
#include "printing.h"
#include "python.h"
#include "reference.h"
#include "rejections.h"
#include "switching.h"
#include "target.h"

#include <dlfcn.h>

static const Symbol *as_defined_by(const Module *library, const Symbol *symbol, const char *spelling)
{
    return library && !library->library.copy_mkl_version ? outside_mkl(symbol, spelling) : symbol;
}

static Hook *hook_around(const Symbol *symbol, const char *spelling, void *function)
{
    Module *module = module_at(function);
    if (!module || (symbol->routine && !is_routine_of(module, symbol, spelling)))
        return NULL;
    Hook *hook = hook_for(as_defined_by(module, symbol, spelling), spelling, function);
    if (hook) {
        if (hook->library != module) /* another has taken an unloaded one's place */
            forget_route(hook);
        hook->library = module;
        hook->function = function;
    }
    return hook;
}

typedef struct {
    Module *library; /* the first that defines the name */
    bool has_other;  /* a module that is no library defines it */
} Definers;

static Definers definers_of(const Symbol *symbol, const char *name)
{
    Definers definers = {NULL, false};
    for (Module *module = next_module(NULL); module; module = next_module(module)) {
        if (!find_definition(&module->image, name))
            continue;
        bool is_routine = is_routine_of(module, symbol, name);
        definers.has_other |= !is_routine;
        if (is_routine && (!definers.library || definers.library->came_with_target)) /* that is in no caller's scope */
            definers.library = module;
    }
    return definers;
}

/* Looking the function up ourselves could give another than the program would get. So the loader still does that,
 * on the first call, but it writes its answer into the hook: in the slot it would replace our stub. */
static Hook *hook_unbound(const Symbol *symbol, const Import *import)
{
    Definers definers = symbol->routine ? definers_of(symbol, import->name) : (Definers){NULL, false};
    if (definers.has_other && !definers.library)
        return NULL;
    Hook *hook = hook_for(as_defined_by(definers.library, symbol, import->name), import->name, import->slot);
    if (hook) {
        forget_route(hook);
        hook->library = definers.has_other ? NULL : definers.library; /* if in doubt, touch no argument */
        hook->function = hook->unbound = *import->slot;
    }
    return hook;
}

static bool is_caught_in(const Module *module, const Symbol *symbol)
{
    if (symbol->scope == IN_CALLERS)
        return module->is_caller;
    return symbol->scope & ((module->has_mkl ? IN_MKL : 0) | (module->may_print_markers ? IN_PRINTERS_OF_MARKERS : 0));
}

/* It must not share the hook that a caller has for the same function. */
static Hook *hook_inside_layer(const Import *import)
{
    Definers definers = definers_of(symbol_named(import->name), import->name);
    Module *library = import->is_unbound ? definers.library : module_at(*import->slot);
    bool is_plain = library && !library->is_caller && !(import->is_unbound && definers.has_other);
    Hook *hook = is_plain ? hook_for(&INNER_CALL, import->name, import->slot) : NULL;
    if (hook) {
        forget_route(hook);
        hook->library = library;
        hook->function = *import->slot;
        hook->unbound = import->is_unbound ? *import->slot : NULL;
    }
    return hook;
}

static Hook *hook_of(const Import *import, const Symbol *symbol)
{
    if (symbol == &INNER_CALL)
        return hook_inside_layer(import);
    return import->is_unbound ? hook_unbound(symbol, import) : hook_around(symbol, import->name, *import->slot);
}

static void put_stub(Module *module, const Import *import, const Symbol *symbol)
{
    Hook *hook = is_stub(*import->slot) ? NULL : hook_of(import, symbol);
    if (!hook)
        return;

    const Image *image = &module->image;
    bool is_ready = !import->is_unbound || bind_elsewhere(image, import, &hook->function);
    if (!is_ready || !overwrite(image, import->slot, (uintptr_t)stub_for(hook, module)))
        report_lasting_fact("unpatched", module->path, "");
    else if (symbol->routine && hook->library == module && defines_routines(image))
        module->calls_itself_visibly = true;
    else if (symbol->handler == choose_log_switch)
        module->has_shared_switch = true;
}

static void patch_import(const Import *import, void *context)
{
    const Symbol *symbol = symbol_named(import->name);
    if (!symbol)
        symbol = thread_setter_named(import->name);
    if (symbol && is_caught_in(context, symbol))
        put_stub(context, import, symbol);
}

static void patch_import_of_layer(const Import *import, void *context)
{
    Module *layer = context;
    const Symbol *symbol = symbol_named(import->name);
    if (symbol && symbol->handler == trace_call && !find_definition(&layer->image, import->name))
        put_stub(layer, import, &INNER_CALL);
}

static void patch_import_for_rejections(const Import *import, void *context)
{
    const Symbol *symbol = watcher_of_rejections(context, import->name);
    if (symbol)
        put_stub(context, import, symbol);
}

static void report_if_routine(const char *name, void *context)
{
    const Module *module = context;
    const Symbol *symbol = symbol_named(name);
    if (symbol && symbol->routine && definers_of(symbol, name).library)
        report_lasting_fact("unpatched", module->path, "");
}

/* MKL has tens of thousands of imports, which need not be looked up among the routines. */
static void patch_import_for_log(const Import *import, void *context)
{
    bool may_be_for_log = !starts_with(import->name, "mkl_") || starts_with(import->name, "mkl_serv_");
    const Symbol *symbol = may_be_for_log ? service_named(import->name) : NULL;
    if (symbol && symbol->scope & IN_MKL)
        patch_import(import, context);
}

static void learn_from(Library *library, const Image *image)
{
    find_query_functions(library, image);
    for (Module *other = next_module(NULL); other && library->openblas_threading; other = next_module(other))
        if (needs(image, other->file_name))
            find_openmp_functions(library, &other->image);
}

static void learn_from_it_and_its_needs(Library *library, const Image *image)
{
    learn_from(library, image);
    for (Module *other = next_module(NULL); other && !library->is_part_of_a_caller; other = next_module(other))
        if (other->is_library && needs(image, other->file_name))
            learn_from(library, &other->image);
}

static void register_library(Module *module)
{
    Library *library = &module->library;
    if (library->path)
        return;
    library->path = module->library_on_target.path = module->path;
    if (!module->came_with_target || !strstr(module->file_name, "lp64")) /* ours is no choice of libmkl_rt's */
        note_mkl_part(module->file_name);
    learn_from_it_and_its_needs(library, &module->image);
    Module *blas = library->is_part_of_a_caller ? NULL : blas_under(module);
    if (blas) {
        learn_from_it_and_its_needs(library, &blas->image);
        library->blas_path = (library->version ? module_at(library->version) : blas)->path;
        library->is_unoptimized = runs_on_the_reference(module);
    }
    look_for_hidden_blis(library, blas ? &blas->image : &module->image);
    report_library(module->path);
}

static void prepare_for_switch(Module *module)
{
    bool is_another_mkl = target_blas() && module->has_shared_switch && !is_the_target(module);
    for (Module *each = next_module(NULL); each && has_target(); each = next_module(each))
        if (each == module || (is_another_mkl && each->has_mkl))
            keep_apart(each);
    if (!module->is_library)
        return;
    look_for_one_thread(module);
    module->library.is_of_target |= has_target() && is_the_target(module);
    if (has_target() && is_a_layer(module) && !module->came_with_target)
        for_each_import(&module->image, patch_import_of_layer, module);
}

static void patch_module(Module *module)
{
    look_for_python(module);
    look_for_stdio(&module->image);
    for (Module *each = next_module(NULL); each; each = next_module(each)) /* before any call can reach them */
        if (each->is_library)
            register_library(each);
    if (is_switching)
        prepare_for_switch(module);
    if (module->is_caller) {
        for_each_import(&module->image, patch_import, module);
        for_each_fixed_import(&module->image, report_if_routine, module);
    } else if (module->has_mkl) {
        for_each_import(&module->image, patch_import_for_log, module);
    }
    if (module->is_library)
        for_each_import(&module->image, patch_import_for_rejections, module);
    if (module->has_mkl && module->library.copy_mkl_version)
        report_lasting_fact("shared", "", "MKL");
}

void patch_static_mkl(Module *module)
{
    module->has_mkl = true;
    for_each_import(&module->image, patch_import_for_log, module);
}

static void patch_running_module(Module *module)
{
    patch_module(module);
    if (module->is_caller)
        look_for_started_blas(module);
}

void patch_new_modules(bool wait_for_loader)
{
    scan_modules(wait_for_loader ? patch_running_module : patch_module, wait_for_loader);
}

static void report_if_unpatched(const Import *import, void *context)
{
    const Module *definer = import->is_unbound ? NULL : module_at(*import->slot);
    const Symbol *symbol = definer == context ? symbol_named(import->name) : NULL;
    bool is_a_namesake = symbol && !is_routine_of(definer, symbol, import->name); /* such as ScaLAPACK's DLAMCH */
    if (!is_stub(*import->slot) && !is_a_namesake)
        report_if_routine(import->name, context);
}

static void patch_unannounced_module(Module *module)
{
    if (module->is_caller && has_constructors(&module->image))
        for_each_import(&module->image, report_if_unpatched, module);
    patch_running_module(module);
}

/* A library that is linked without the start files does not call __gmon_start__, so its constructors run unseen. */
static void patch_unannounced_modules(void)
{
    scan_modules(patch_unannounced_module, true);
}

static _Atomic pid_t process_that_loads; /* after a fork, the loader's list may be locked for good */

/* Before the next library announces itself, and seems to have brought the last along. */
bool watch_dlopen(Call *call, Hook *hook)
{
    (void)call, (void)hook;
    patch_unannounced_modules();
    process_that_loads = getpid();
    return false;
}

__attribute__((destructor)) static void on_exit_of_process(void)
{
    if (process_that_loads == getpid())
        patch_unannounced_modules();
}

void *stub_or_function(const char *name, void *function)
{
    const Symbol *symbol = symbol_named(name);
    if (!symbol || !symbol->routine)
        symbol = thread_setter_named(name);
    Hook *hook = symbol ? hook_around(symbol, name, function) : NULL;
    return hook ? stub_for(hook, NULL) : function;
}

/* As the caller would with RTLD_DEFAULT. Its own libraries may come first (RTLD_DEEPBIND), or alone have the name. */
static bool would_find_the_same(const Module *caller, const char *name)
{
    void *handle = caller ? dlopen(caller->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *in_own_libraries = handle ? dlsym(handle, name) : NULL;
    if (handle)
        dlclose(handle);
    void *in_global_scope = dlsym(RTLD_DEFAULT, name);
    return in_global_scope && (!in_own_libraries || in_own_libraries == in_global_scope);
}

/* ctypes, cffi and plug-in loaders get their functions from dlsym, and so get stubs. */
bool wrap_dlsym(Call *call, Hook *hook)
{
    const struct link_map *handle = pointer(call, 0);
    const char *name = pointer(call, 1);
    const Symbol *symbol = symbol_named(name);
    bool is_routine = symbol && symbol->routine;

    /* These two search from the viewpoint of dlsym's caller, which we would become. */
    bool depends_on_caller = handle == RTLD_NEXT || handle == RTLD_DEFAULT;
    if (depends_on_caller && !is_routine && (handle == RTLD_NEXT || !thread_setter_named(name)))
        return false;
    const void *return_address = (void *)*call->return_slot;
    if (handle == RTLD_NEXT || (depends_on_caller && !would_find_the_same(module_at(return_address), name))) {
        if (is_routine && definers_of(symbol, name).library)
            report_lasting_fact("dlsym", name, handle == RTLD_NEXT ? "RTLD_NEXT" : "RTLD_DEFAULT");
        return false;
    }

    if (handle != RTLD_DEFAULT && !module_at(handle->l_ld))
        patch_unannounced_modules();
    forward(call, hook);
    void *function = stub_if_fft_extension(name, (void *)call->results[0]);
    call->results[0] = (uintptr_t)stub_or_function(name, function);
    return true;
}

/* So that a library is known to be new if it comes back. */
bool wrap_dlclose(Call *call, Hook *hook)
{
    patch_unannounced_modules();
    forward(call, hook);
    patch_new_modules(true);
    return true;
}
