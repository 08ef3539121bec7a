#include "reference.h"

enum { MAX_LAYERS = 3 }; /* LAPACKE, LAPACK and the BLAS */

/* With these, a library gets threads, buffers for blocks, or another library to do the work. */
static const char *const MEANS_OF_SPEED[] = {
    "pthread_create", "GOMP_parallel", "__kmpc_fork_call", "mmap", "mmap64", "posix_memalign", "aligned_alloc",
    "memalign", "dlopen", "dlsym",
};
/* Parts of the file names of the languages' own libraries. R's has the XERBLA of its BLAS. */
static const char *const RUNTIMES[] = {
    "ld-linux", "libc.",  "libm.",  "libmvec.", "libpthread.", "libgcc_s", "libgfortran", "libquadmath",
    "libgomp",  "libomp", "libR.",  "libflang", "libifcore",   "libimf",   "libintlc",    "libsvml",
};

static bool has_dgemm(const Module *module)
{
    return find_definition(&module->image, "dgemm_") || find_definition(&module->image, "dgemm_64_");
}

static Module *blas_within(Module *module, int layers)
{
    if (has_dgemm(module))
        return module;
    Module *blas = NULL;
    for (Module *other = next_module(NULL); other && !blas && layers > 1; other = next_module(other))
        if (other->is_library && needs(&module->image, other->file_name))
            blas = blas_within(other, layers - 1);
    return blas;
}

Module *blas_under(Module *module)
{
    return blas_within(module, MAX_LAYERS);
}

/* Such as dgemm_kernel or ATL_dgemm. A Fortran routine's name ends in an underscore. */
static bool is_an_inner_function(const Definition *function, void *unused)
{
    (void)unused;
    const char *name = function->name;
    return *name && *name != '_' && name[strlen(name) - 1] != '_' && !starts_with(name, "cblas_");
}

/* The reference is plain Fortran loops, which need nothing but LSAME, XERBLA and the language's own library. */
static bool is_the_reference(const Module *blas)
{
    const Image *image = &blas->image;
    if (!find_definition(image, "lsame_") && !imports(image, "lsame_") && !find_definition(image, "lsame_64_"))
        return false;
    for (size_t i = 0; i < COUNT_OF(MEANS_OF_SPEED); i++)
        if (imports(image, MEANS_OF_SPEED[i]))
            return false;
    for (const Module *other = next_module(NULL); other; other = next_module(other))
        if (needs(image, other->file_name) && !has_any(other->file_name, RUNTIMES, COUNT_OF(RUNTIMES)))
            return false;
    return !any_function(image, is_an_inner_function, NULL);
}

bool runs_on_the_reference(Module *module)
{
    Module *blas = blas_under(module);
    if (!blas || !is_the_reference(blas))
        return false;
    /* A BLAS that was loaded before it, as by LD_PRELOAD, may get the calls of the layers above instead. */
    for (Module *other = next_module(NULL); module != blas && other != blas; other = next_module(other))
        if (has_dgemm(other))
            return false;
    return true;
}
