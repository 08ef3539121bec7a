#include "fft_extensions.h"

#include "facts.h"
#include "hooks.h"
#include "pocketfft.h"

typedef struct {
    const char *folder, *name, *version_module;
} Package;

static const Package PACKAGES[] = {
    {"/numpy/fft/", "NumPy", "numpy.version"},
    {"/scipy/fft/", "SciPy", "scipy.version"},
};

/* Whatever lies in the package's folder or directly below it, so that a module with a new name is noticed. */
static const Package *package_of(const Module *module)
{
    for (const Package *package = PACKAGES; module && package < PACKAGES + COUNT_OF(PACKAGES); package++)
        for (const char *at = strstr(module->path, package->folder); at; at = strstr(at + 1, package->folder)) {
            const char *rest = at + strlen(package->folder);
            if (strchr(rest, '/') == strrchr(rest, '/'))
                return package;
        }
    return NULL;
}

/* As "pocketfft of NumPy 2.4.6". */
static void name_library(Module *module)
{
    Library *library = &module->library;
    if (library->release[0])
        return;
    const Package *package = package_of(module);
    Text release = TEXT_IN(library->release);
    add_raw(&release, strstr(module->file_name, "ducc") ? "ducc of " : "pocketfft of ");
    add_raw(&release, package->name);
    add_raw(&release, " ");
    add_raw(&release, find_python_api() ? text_of(global_of(package->version_module, "version")) : "");
    as_string(&release);
    library->path = module->path;
    library->thread_limit = workers_of_transform;
    report_library(module->path);
}

static void report_unknown(Module *module, const char *what)
{
    name_library(module);
    report_lasting_fact("fft", module->library.release, what);
}

/* Returns NULL if that has a stub already, or if there is none left. */
static Hook *hook_at(void **place, const Symbol *symbol, const char *name, Module *module)
{
    bool fits = strlen(name) < MAX_SYMBOL;
    Hook *hook = is_stub(*place) ? NULL : hook_for(symbol, fits ? name : "", place);
    if (hook) {
        hook->library = module;
        hook->function = *place;
    }
    return hook;
}

static void put_stub(void **place, Hook *hook)
{
    if (hook)
        atomic_store((void *_Atomic *)place, stub_for(hook, NULL));
}

static void patch_import_for_gil(const Import *import, void *module)
{
    if (equal(import->name, "PyEval_RestoreThread"))
        overwrite(&((Module *)module)->image, import->slot, (uintptr_t)take_the_gil_off_the_clock);
}

static bool trace_known_function(Call *call, Hook *hook)
{
    return trace_transform(call, hook, hook->fft_function);
}

static void patch_function(Module *module, const char *name, Object *callable)
{
    static const Symbol OF_A_TUPLE = {.name = "", trace_known_function, "FFT", .word_count = 3, .domain = FFT_DOMAIN};
    static const Symbol OF_A_VECTOR = {.name = "", trace_known_function, "FFT", .word_count = 4, .domain = FFT_DOMAIN};
    static const Symbol UNKNOWN = {.name = "", report_unknown_transform, .word_count = 5};
    Method *method = method_of(callable);
    if (method && !image_holds(&module->image, method->function))
        return; /* it was imported from elsewhere, or has its stub */
    void **place = method ? &method->function : vectorcall_of(callable);
    if (!place) {
        report_unknown(module, name);
        return;
    }
    const FftFunction *function = method ? fft_function_for(method) : fft_ufunc_named(name);
    const Symbol *symbol = !function ? &UNKNOWN : method && method->flags & TAKES_A_TUPLE ? &OF_A_TUPLE : &OF_A_VECTOR;
    Hook *hook = hook_at(place, symbol, name, module);
    Module *releaser_of_gil = hook ? module_at(hook->function) : NULL; /* for a ufunc, that is NumPy's core */
    if (function && releaser_of_gil)
        for_each_import(&releaser_of_gil->image, patch_import_for_gil, releaser_of_gil);
    if (hook)
        hook->fft_function = function;
    put_stub(place, hook);
}

static void patch_extension(Module *module, Object *python_module)
{
    name_library(module);
    bool has_functions = false;
    Object *key, *value;
    for (ssize_t position = 0; next_item(namespace_of(python_module), &position, &key, &value);) {
        const char *name = text_of(key);
        if (is_callable(value) && !starts_with(name, "__") && !only_chooses_a_length(name)) {
            patch_function(module, name, value);
            has_functions = true;
        }
    }
    if (!has_functions)
        report_unknown(module, module->file_name);
}

static bool patch_after_last_step(Call *call, Hook *hook)
{
    Object *python_module = pointer(call, 0);
    forward(call, hook);
    if ((int)call->results[0] == 0)
        patch_extension(hook->library, python_module);
    return true;
}

/* PyInit returns the whole module, or else a definition with the steps that will make it. */
static bool patch_after_start(Call *call, Hook *hook)
{
    static const Symbol LAST_STEP = {.name = "", patch_after_last_step, .word_count = 1};
    Module *module = hook->library;
    forward(call, hook);
    Object *result = (Object *)call->results[0];
    if (!result)
        return true;
    void **last_step = last_step_of(result);
    if (last_step)
        put_stub(last_step, hook_at(last_step, &LAST_STEP, "", module));
    else
        patch_extension(module, result);
    return true;
}

void *stub_if_fft_extension(const char *name, void *function)
{
    static const Symbol START = {.name = "", patch_after_start};
    bool is_start = starts_with(name, "PyInit_");
    Module *module = is_start || starts_with(name, "PyModExport_") ? module_at(function) : NULL;
    if (!package_of(module))
        return function;
    Hook *hook = is_start && find_python_api() ? hook_for(&START, "", function) : NULL;
    if (!hook) {
        report_unknown(module, module->file_name);
        return function;
    }
    hook->library = module;
    hook->function = function;
    return stub_for(hook, NULL);
}

void patch_imported_fft_extensions(void)
{
    Object *key, *value;
    for (ssize_t position = 0; find_python_api() && next_item(loaded_modules(), &position, &key, &value);) {
        const void *definition = definition_of(value);
        Module *module = definition ? module_at(definition) : NULL;
        if (package_of(module) && !module->library.release[0])
            patch_extension(module, value);
    }
    for (Module *module = next_module(NULL); module; module = next_module(module))
        if (!module->library.release[0] && package_of(module)) /* it was taken out of sys.modules */
            report_unknown(module, module->file_name);
}
