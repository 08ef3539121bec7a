#include "library.h"

#include <sched.h>

enum { MAX_VERSION = 256, MAX_YIELDS = 10000 };

/* A library that defines any of these is taken for what it seems. A program's own dswap is not. */
static const char *const TELLING_ROUTINES[] = {
    "dgemm_", "sgemm_", "dgetrf_", "cblas_dgemm", "LAPACKE_dgetrf", "fftw_execute", "fftwf_execute", "fftwl_execute",
    "fftwq_execute", "fftw_mpi_init", "fftwf_mpi_init",
};
static const char *const THREAD_LIMITS[] = {
    "MKL_Get_Max_Threads", "openblas_get_num_threads", "bli_thread_get_num_threads",
};
static const char *const VERSIONS[] = {"openblas_get_config", "bli_info_get_version_str"};
/* A mere 64 in a file name proves nothing: there are libblas_lp64.so and libblas_x86_64.so. */
static const char *const WIDE_NAMES[] = {"ilp64", "blas64", "blis64", "lapack64", "lapacke64"};

static _Atomic int loaded_mkl_interface = RESULT_COMES_FIRST; /* that libmkl_rt passes its calls to */
static const char *_Atomic loaded_mkl_threading = "";

/* Under any of the prefixes and suffixes that builds add to keep several copies apart. */
static void *find_decorated(const Image *image, const char *name)
{
    static const char *const PREFIXES[] = {"", "scipy_"}, *const SUFFIXES[] = {"", "64_"};
    for (size_t prefix = 0; prefix < COUNT_OF(PREFIXES); prefix++)
        for (size_t suffix = 0; suffix < COUNT_OF(SUFFIXES); suffix++) {
            char buffer[64];
            Text spelling = TEXT_IN(buffer);
            add_raw(&spelling, PREFIXES[prefix]);
            add_raw(&spelling, name);
            add_raw(&spelling, SUFFIXES[suffix]);
            void *address = find_definition(image, as_string(&spelling));
            if (address)
                return address;
        }
    return NULL;
}

static void *find_any(const Image *image, const char *const *names, size_t count)
{
    void *address = NULL;
    for (size_t i = 0; !address && i < count; i++)
        address = find_decorated(image, names[i]);
    return address;
}

bool defines_routines(const Image *image)
{
    return find_any(image, TELLING_ROUTINES, COUNT_OF(TELLING_ROUTINES));
}

void find_query_functions(Library *library, const Image *image)
{
    if (library->thread_limit)
        return;
    library->thread_limit = (int (*)(void))find_any(image, THREAD_LIMITS, COUNT_OF(THREAD_LIMITS));
    library->version = (const char *(*)(void))find_any(image, VERSIONS, COUNT_OF(VERSIONS));
    library->copy_mkl_version = (void (*)(char *, int))find_definition(image, "MKL_Get_Version_String");
    library->copy_mkl_details = (void (*)(void *))find_definition(image, "MKL_Get_Version");
    library->mkl_cnr_mode = (int (*)(int))find_definition(image, "MKL_CBWR_Get");
}

/* From a name such as libmkl_gf_ilp64.so.2. */
static int mkl_interface_named(const char *file_name)
{
    return (strstr(file_name, "_ilp64") ? WIDE_INTEGERS : 0) | (strstr(file_name, "_gf_") ? 0 : RESULT_COMES_FIRST);
}

static bool is_mkl_interface(const char *file_name)
{
    bool is_for_a_compiler = starts_with(file_name, "libmkl_intel_") || starts_with(file_name, "libmkl_gf_");
    return is_for_a_compiler && strstr(file_name, "lp64");
}

void note_mkl_part(const char *file_name)
{
    if (is_mkl_interface(file_name))
        loaded_mkl_interface = mkl_interface_named(file_name);
    if (starts_with(file_name, "libmkl_") && (strstr(file_name, "_thread.") || strstr(file_name, "_sequential.")))
        loaded_mkl_threading = file_name;
}

int thread_limit_of(const Library *library)
{
    if (!library->thread_limit)
        return 0;
    int limit = library->thread_limit();
    return limit < 1 ? 1 : limit; /* BLIS says -1 until it is told a number */
}

void add_version(Text *text, const Library *library)
{
    static atomic_flag is_busy = ATOMIC_FLAG_INIT; /* OpenBLAS builds its answer in a static buffer */
    char mkl_version[MAX_VERSION] = "";
    if (library->copy_mkl_version)
        library->copy_mkl_version(mkl_version, MAX_VERSION - 1);

    for (int yields = 0; library->version && yields < MAX_YIELDS; yields++) {
        if (!atomic_flag_test_and_set(&is_busy)) {
            add_field(text, library->version());
            atomic_flag_clear(&is_busy);
            return;
        }
        sched_yield();
    }
    add_field(text, mkl_version);
}

void add_mkl_details(Text *text, const Library *library)
{
    enum { ALL_CNR_SETTINGS = ~0 };
    struct {
        int numbers[4];
        const char *status, *build, *processor, *platform;
    } details = {.processor = ""}; /* MKLVersion */
    if (!library->copy_mkl_details || !library->mkl_cnr_mode)
        return;
    library->copy_mkl_details(&details);
    add_field(text, details.processor);
    add_field(text, strstr(library->path, "libtorch") ? "" : loaded_mkl_threading);
    add_number(text, library->mkl_cnr_mode(ALL_CNR_SETTINGS));
}

/* Taking wide integers for narrow ones does no harm below 2^31, so they must be proven. */
static int find_interface(const Library *library)
{
    const char *file_name = strrchr(library->path, '/') ? strrchr(library->path, '/') + 1 : library->path;
    if (is_mkl_interface(file_name))
        return mkl_interface_named(file_name);
    if (library->copy_mkl_version) {
        bool is_linked_in = !starts_with(file_name, "lib") || starts_with(file_name, "libtorch");
        return is_linked_in ? RESULT_COMES_FIRST : loaded_mkl_interface;
    }

    char buffer[MAX_VERSION];
    Text version = TEXT_IN(buffer);
    add_version(&version, library);
    bool says_so = strstr(as_string(&version), "USE64BITINT");
    return says_so || has_any(file_name, WIDE_NAMES, COUNT_OF(WIDE_NAMES)) ? WIDE_INTEGERS : 0;
}

int interface_of(Library *library)
{
    int interface = atomic_load_explicit(&library->interface, memory_order_relaxed);
    if (interface == UNSETTLED)
        library->interface = interface = SETTLED | find_interface(library);
    return interface;
}
