#include "binding.h"

#include "hooks.h"
#include "target.h"

enum { MAX_NEEDS = 256 };

/* Modules in the order in which the loader searches a library's own. */
typedef struct {
    const Module *modules[MAX_NEEDS];
    size_t count;
} Needs;

static bool is_among(const Needs *found, const Module *module)
{
    for (size_t i = 0; i < found->count; i++)
        if (found->modules[i] == module)
            return true;
    return false;
}

static void add_need(Needs *found, const Module *module)
{
    if (found->count < MAX_NEEDS && !is_among(found, module))
        found->modules[found->count++] = module;
}

/* conda's libblas.so.3 is a link to a library with another name, which may have been loaded by either. */
static bool is_needed_by(const Module *module, const Module *other)
{
    const char *own_name = own_name_of(&other->image);
    return needs(&module->image, other->file_name) || (own_name && needs(&module->image, own_name));
}

static void add_needs_of_all(Needs *found)
{
    for (size_t i = 0; i < found->count; i++)
        for (const Module *other = next_module(NULL); other; other = next_module(other))
            if (is_needed_by(found->modules[i], other))
                add_need(found, other);
}

static const Module *first_definer(const Needs *found, const char *name)
{
    for (size_t i = 0; i < found->count; i++)
        if (find_definition(&found->modules[i]->image, name))
            return found->modules[i];
    return NULL;
}

Module *definer_among_needs(const Module *module, const char *name)
{
    Needs found = {{module}, 1};
    add_needs_of_all(&found);
    return (Module *)first_definer(&found, name);
}

Module *first_definer_of(const char *name)
{
    Module *module = next_module(NULL);
    while (module && !find_definition(&module->image, name))
        module = next_module(module);
    return module;
}

/* XERBLA is left to the loader, so that a bad argument has the effect that it had before. */
static void *within_target(const char *name, const void *bound_to, void *own)
{
    bool is_between_layers_of_mkl = starts_with(name, "mkl_") && !starts_with(name, "mkl_dft_");
    if (is_between_layers_of_mkl || is_stub(bound_to) || is_spelling_of(name, "xerbla"))
        return NULL;
    const Module *definer = first_definer(own, name);
    return definer && definer->is_library ? find_plain_definition(&definer->image, name) : NULL;
}

typedef struct {
    const Module *importer;
    Needs exposed; /* the modules whose names only the switch has made global */
    Needs own;     /* found when they are first needed */
} Neighbours;

static bool would_bind_to_exposed(const Neighbours *neighbours, const char *name, const void *bound_to)
{
    for (size_t i = 0; bound_to && i < neighbours->exposed.count; i++)
        if (image_holds(&neighbours->exposed.modules[i]->image, bound_to))
            return true;
    return !bound_to && first_definer(&neighbours->exposed, name);
}

/* The parts of an MKL do not name each other as needs. */
static const Module *definer_in_other_mkl(const Module *importer, const char *name)
{
    for (const Module *other = next_module(NULL); other && importer->has_mkl; other = next_module(other))
        if (other->has_mkl && !is_the_target(other) && find_definition(&other->image, name))
            return other;
    return NULL;
}

static void *away_from_target(const char *name, const void *bound_to, void *context)
{
    Neighbours *neighbours = context;
    if (!would_bind_to_exposed(neighbours, name, bound_to))
        return NULL;
    if (!neighbours->own.count) {
        add_need(&neighbours->own, neighbours->importer);
        add_needs_of_all(&neighbours->own);
    }
    const Module *definer = first_definer(&neighbours->own, name);
    if (!definer || is_among(&neighbours->exposed, definer))
        definer = definer_in_other_mkl(neighbours->importer, name);
    if (!definer || find_definition(&definer->image, "__kmpc_fork_call")) /* a second of those would abort */
        return NULL;
    return find_plain_definition(&definer->image, name);
}

/* The target's LAPACK is linked to any BLAS, and MKL's layers expect its interface to be global. */
static void bind_within_target(const Module *part)
{
    Needs own = {{part}, 1};
    if (target_blas())
        add_need(&own, target_blas());
    add_needs_of_all(&own);
    rebind(&part->image, within_target, &own);
}

void keep_apart(Module *module)
{
    Neighbours neighbours = {module};
    bool have_loaded_mkl = false;
    for (const Module *other = next_module(NULL); other; other = next_module(other))
        if (other->is_made_global) {
            add_need(&neighbours.exposed, other);
            have_loaded_mkl |= other->has_mkl;
        }
    bool is_ours = module->came_with_target || (have_loaded_mkl && module->has_mkl && is_the_target(module));
    if (is_ours && module->is_library)
        bind_within_target(module);
    else if (!is_ours && neighbours.exposed.count && !module->came_with_program)
        rebind(&module->image, away_from_target, &neighbours);
}
