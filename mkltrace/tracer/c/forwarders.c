#include "forwarders.h"

enum { MAX_BACKEND_NAME = 128 };

/* The starts of libblastrampoline's lbt_library_info_t and lbt_config_t. */
typedef struct {
    const char *name;
    const void *handle;
} TrampolineTarget;

typedef struct {
    const TrampolineTarget *const *targets;
} TrampolineSettings;

/* A number that changes with the choice of backends. It is never 0. */
static uint64_t current_choice(const Library *library)
{
    uint64_t choice = 0;
    if (library->trampoline_settings) {
        const TrampolineSettings *settings = library->trampoline_settings();
        for (size_t i = 0; settings->targets && settings->targets[i]; i++)
            choice = mix(choice, (uintptr_t)settings->targets[i]->handle);
    } else {
        char name[MAX_BACKEND_NAME];
        library->copy_backend_name(name, sizeof name);
        for (const char *letter = name; *letter; letter++)
            choice = mix(choice, (unsigned char)*letter);
    }
    return choice | 1;
}

static Module *behind_trampoline(const Hook *hook, const Library *library)
{
    enum { PAST_ANY_ADAPTER = 1 };
    char name[MAX_SYMBOL];
    char *suffix = strstr(strcpy(name, hook->spelling), "64_");
    if (suffix)
        *suffix = '\0';
    return module_at(library->trampoline_target(name, suffix ? 64 : 32, PAST_ANY_ADAPTER));
}

/* FlexiBLAS tells only a name: the backend's file, or a key such as BLIS-SERIAL for libflexiblas_blis-serial.so. */
static Module *backend_named(const char *name, const Library *forwarder)
{
    const char *file_name = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
    Module *similar = NULL;
    for (Module *module = next_module(NULL); module && *file_name; module = next_module(module)) {
        const char *match = &module->library == forwarder ? NULL : strcasestr(module->file_name, file_name);
        if (match && (match == module->file_name || match[-1] == '_') && strchr(".", match[strlen(file_name)]))
            return module;
        if (match && module->is_library && !similar)
            similar = module;
    }
    return similar;
}

/* A backend's file may only be linked to the library. What that lacks, FlexiBLAS computes itself. */
static Module *behind_flexiblas(const Hook *hook, const Library *library)
{
    char name[MAX_BACKEND_NAME];
    library->copy_backend_name(name, sizeof name);
    Module *backend = backend_named(name, library);
    if (!backend || find_definition(&backend->image, hook->spelling))
        return backend;
    for (Module *module = next_module(NULL); module; module = next_module(module))
        if (&module->library != library && needs(&backend->image, module->file_name))
            if (find_definition(&module->image, hook->spelling))
                return module;
    return NULL;
}

Library *backend_of_forwarder(Hook *hook, Library *library)
{
    uint64_t choice = current_choice(library);
    if (hook->backend_choice != choice) {
        Module *module = (library->trampoline_settings ? behind_trampoline : behind_flexiblas)(hook, library);
        hook->backend = module && module->library.path ? &module->library : library;
        hook->backend_choice = choice;
    }
    return hook->backend;
}
