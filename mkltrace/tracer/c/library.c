#include "library.h"

#include "../../arrays/c/processor.h"

#include <sched.h>
#include <stdlib.h>

enum { MAX_VERSION = 256, MAX_YIELDS = 10000, MAX_THREAD_LIMIT = 1 << 20 };

/* A library that defines any of these is taken for what it seems. A program's own dswap is not. */
static const char *const TELLING_ROUTINES[] = {
    "dgemm_", "sgemm_", "dgetrf_", "cblas_dgemm", "LAPACKE_dgetrf", "fftw_execute", "fftwf_execute", "fftwl_execute",
    "fftwq_execute", "fftw_mpi_init", "fftwf_mpi_init",
};
static const char *const THREAD_LIMITS[] = {
    "MKL_Get_Max_Threads", "flexiblas_get_num_threads", "openblas_get_num_threads", "bli_thread_get_num_threads",
};
static const struct {
    const char *function, *variable;
} BLIS_WAYS[BLIS_LOOPS] = {
    {"bli_thread_get_jc_nt", "BLIS_JC_NT"}, {"bli_thread_get_pc_nt", "BLIS_PC_NT"},
    {"bli_thread_get_ic_nt", "BLIS_IC_NT"}, {"bli_thread_get_jr_nt", "BLIS_JR_NT"},
    {"bli_thread_get_ir_nt", "BLIS_IR_NT"},
};
static const char *const VERSIONS[] = {"openblas_get_config", "bli_info_get_version_str"};
/* A mere 64 in a file name proves nothing: there are libblas_lp64.so and libblas_x86_64.so. */
static const char *const WIDE_NAMES[] = {"ilp64", "blas64", "blis64", "lapack64", "lapacke64"};
/* These choose a library or its kernels, or how long its idle threads spin. */
static const char *const TELLING_VARIABLES[] = {
    "LD_LIBRARY_PATH", "LD_PRELOAD", "OPENBLAS_CORETYPE", "BLIS_ARCH_TYPE", "MKL_ENABLE_INSTRUCTIONS",
    "OPENBLAS_THREAD_TIMEOUT", "KMP_BLOCKTIME", "OMP_WAIT_POLICY",
};

static _Atomic int loaded_mkl_interface = RESULT_COMES_FIRST; /* that libmkl_rt passes its calls to */
static const char *_Atomic loaded_mkl_threading = "";

void *find_decorated(const Image *image, const char *name)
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

static bool has_threads(const Image *image)
{
    return imports(image, "pthread_create") || imports(image, "GOMP_parallel") || imports(image, "__kmpc_fork_call");
}

void find_query_functions(Library *library, const Image *image)
{
    if (library->thread_limit || library->trampoline_settings)
        return;
    library->trampoline_target = find_definition(image, "lbt_get_forward");
    library->trampoline_settings = library->trampoline_target ? find_definition(image, "lbt_get_config") : NULL;
    if (library->trampoline_settings) /* it exports every name of OpenBLAS, whether or not its backend has that */
        return;
    library->copy_backend_name = find_definition(image, "flexiblas_current_backend");
    library->thread_limit_of_domain = find_definition(image, "MKL_Domain_Get_Max_Threads");
    library->openblas_threading = find_decorated(image, "openblas_get_parallel");
    library->openblas_core = find_decorated(image, "openblas_get_corename");
    library->start_blis = find_definition(image, "bli_init");
    library->blis_architecture = find_definition(image, "bli_arch_query_id");
    library->blis_architecture_name = find_definition(image, "bli_arch_string");
    for (size_t i = 0; i < BLIS_LOOPS; i++)
        library->blis_ways[i] = find_definition(image, BLIS_WAYS[i].function);
    if (library->blis_ways[0] && !has_threads(image))
        library->blis_threads = 1;
    library->thread_limit = (int (*)(void))find_any(image, THREAD_LIMITS, COUNT_OF(THREAD_LIMITS));
    library->version = (const char *(*)(void))find_any(image, VERSIONS, COUNT_OF(VERSIONS));
    library->copy_mkl_version = (void (*)(char *, int))find_definition(image, "MKL_Get_Version_String");
    library->copy_mkl_details = (void (*)(void *))find_definition(image, "MKL_Get_Version");
    library->mkl_cnr_mode = (int (*)(int))find_definition(image, "MKL_CBWR_Get");
}

void find_openmp_functions(Library *library, const Image *runtime)
{
    if (library->is_in_openmp_region)
        return;
    library->openmp_limit = find_definition(runtime, "omp_get_max_threads");
    library->is_in_openmp_region = library->openmp_limit ? find_definition(runtime, "omp_in_parallel") : NULL;
}

void look_for_hidden_blis(Library *library, const Image *image)
{
    bool is_unknown = !library->thread_limit && !library->trampoline_settings && find_definition(image, "dgemm_");
    library->is_hidden_blis = is_unknown && has_constant_text(image, "libblis: ");
    if (library->is_hidden_blis && !has_threads(image))
        library->blis_threads = 1;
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

int threads_in(const char *variable)
{
    const char *value = getenv(variable);
    int number = 0;
    for (; value && *value >= '0' && *value <= '9' && number < MAX_THREAD_LIMIT; value++)
        number = 10 * number + (*value - '0');
    return number;
}

/* The threads of each of its loops multiply, and outrank the total. 0 if no loop has been given any. */
static int product_of_blis_ways(const Library *library)
{
    int64_t product = 0;
    for (size_t i = 0; i < BLIS_LOOPS; i++) {
        int ways = library->blis_ways[i] ? library->blis_ways[i]() : threads_in(BLIS_WAYS[i].variable);
        if (ways > 0 && product < MAX_THREAD_LIMIT)
            product = product ? product * ways : ways;
    }
    return product < MAX_THREAD_LIMIT ? (int)product : MAX_THREAD_LIMIT;
}

APART static int thread_limit_of_blis(Library *library)
{
    if (library->blis_threads)
        return library->blis_threads;
    int ways = product_of_blis_ways(library);
    if (!library->is_hidden_blis) /* later releases give each loop 1 where only the total is set */
        return ways > 1 ? ways : library->thread_limit();
    int total = ways ? ways : threads_in(getenv("BLIS_NUM_THREADS") ? "BLIS_NUM_THREADS" : "OMP_NUM_THREADS");
    library->blis_threads = total ? total : 1;
    return library->blis_threads;
}

/* Built with OpenMP, OpenBLAS asks that at each call, and its own number is only that of the last threaded one. */
static bool follows_openmp(const Library *library)
{
    enum { OPENMP = 2 };
    return library->is_in_openmp_region && library->openblas_threading && library->openblas_threading() == OPENMP;
}

HOT int thread_limit_outside_mkl(Library *library)
{
    int limit;
    if (RARELY(library->is_hidden_blis || (library->blis_ways[0] && library->thread_limit)))
        limit = thread_limit_of_blis(library);
    else if (follows_openmp(library))
        limit = library->is_in_openmp_region() ? 1 : library->openmp_limit();
    else if (library->thread_limit)
        limit = library->thread_limit();
    else
        return library->target_below ? thread_limit_of(library->target_below, BLAS_DOMAIN) : 0;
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
    add_field(text, library->release[0] ? library->release : mkl_version);
}

static void add_detail(Text *text, const char *name, const char *value)
{
    if (!value)
        return;
    add_field(text, name);
    add_field(text, value);
}

static void add_count(Text *text, const char *name, int count)
{
    add_field(text, name);
    add_number(text, count);
}

static void add_mkl_details(Text *text, const Library *library)
{
    enum { ALL_CNR_SETTINGS = ~0 };
    struct {
        int numbers[4];
        const char *status, *build, *processor, *platform;
    } details = {.processor = ""}; /* MKLVersion */
    if (!library->copy_mkl_details || !library->mkl_cnr_mode)
        return;
    library->copy_mkl_details(&details);
    add_detail(text, "mkl_code_path", details.processor);
    add_detail(text, "mkl_threading", strstr(library->path, "libtorch") ? "" : loaded_mkl_threading);
    add_count(text, "mkl_cnr", library->mkl_cnr_mode(ALL_CNR_SETTINGS));
}

static const char *blis_kernels(const Library *library)
{
    if (!library->start_blis || !library->blis_architecture || !library->blis_architecture_name)
        return library->is_hidden_blis ? "" : NULL;
    library->start_blis(); /* as the call is about to. Asked before that, BLIS aborts under BLIS_ARCH_TYPE. */
    return library->blis_architecture_name(library->blis_architecture());
}

/* The widest instruction set that both the processor and the system allow. */
static const char *best_instruction_set(void)
{
#ifdef __x86_64__
    static const char *const NAMES[] = {[HAS_SSE] = "SSE", "AVX", "AVX2", "AVX-512"};
    return NAMES[vector_level()];
#else
    return "NEON";
#endif
}

void add_details(Text *text, const Library *library)
{
    add_mkl_details(text, library);
    if (library->openblas_core && library->openblas_threading) {
        add_detail(text, "openblas_kernels", library->openblas_core());
        add_count(text, "openblas_threading", library->openblas_threading());
    }
    add_detail(text, "blis_kernels", blis_kernels(library));
    add_detail(text, "target", library->is_of_target ? "" : NULL);
    const Library *below = library->target_below;
    if (below) {
        add_detail(text, "file_below", below->path);
        add_field(text, "version_below");
        add_version(text, below);
    }
    add_detail(text, "unoptimized", (below ? below : library)->is_unoptimized ? "" : NULL);
    add_detail(text, "file", library->blas_path ? library->blas_path : library->path);
    add_detail(text, "processor", best_instruction_set());
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) == 0)
        add_count(text, "cores", CPU_COUNT(&cores));
    for (size_t i = 0; i < COUNT_OF(TELLING_VARIABLES); i++)
        add_detail(text, TELLING_VARIABLES[i], getenv(TELLING_VARIABLES[i]));
}

/* Taking wide integers for narrow ones does no harm below 2^31, so they must be proven. */
int find_interface(const Library *library)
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
