#include "symbols.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "operands_form.h"
#include "routines.inc" /* ROUTINES, sorted by name, and their FORMS */

/* Functions of the C and OpenMP libraries and of MKL's log, by their exact names, sorted. */
static const Symbol SERVICES[] = {
    {.name = "GOMP_parallel", lend_to_gomp, .word_count = 4},
    {.name = "GOMP_parallel_loop_dynamic", lend_to_gomp, .word_count = 8},
    {.name = "GOMP_parallel_loop_guided", lend_to_gomp, .word_count = 8},
    {.name = "GOMP_parallel_loop_maybe_nonmonotonic_runtime", lend_to_gomp, .word_count = 7},
    {.name = "GOMP_parallel_loop_nonmonotonic_dynamic", lend_to_gomp, .word_count = 8},
    {.name = "GOMP_parallel_loop_nonmonotonic_guided", lend_to_gomp, .word_count = 8},
    {.name = "GOMP_parallel_loop_nonmonotonic_runtime", lend_to_gomp, .word_count = 7},
    {.name = "GOMP_parallel_loop_runtime", lend_to_gomp, .word_count = 7},
    {.name = "GOMP_parallel_loop_static", lend_to_gomp, .word_count = 8},
    {.name = "GOMP_parallel_sections", lend_to_gomp, .word_count = 5},
    {.name = "__fprintf_chk", look_after_formatting, .word_count = 3, .scope = IN_PRINTERS_OF_MARKERS},
    {.name = "__kmpc_fork_call", lend_to_kmp, .word_count = 4},
    {.name = "__printf_chk", look_after_formatting, .word_count = 2, .scope = IN_PRINTERS_OF_MARKERS},
    {.name = "__vfprintf_chk", take_vfprintf_chk, .word_count = 4, .scope = IN_MKL},
    {.name = "dlclose", wrap_dlclose, .word_count = 1},
    {.name = "dlmopen", watch_dlmopen},
    {.name = "dlopen", watch_dlopen},
    {.name = "dlsym", wrap_dlsym, .word_count = 2},
    {.name = "execl", watch_execv},
    {.name = "execle", watch_execle},
    {.name = "execlp", watch_execv},
    {.name = "execv", watch_execv},
    {.name = "execve", watch_execve},
    {.name = "execveat", watch_fexecve},
    {.name = "execvp", watch_execv},
    {.name = "execvpe", watch_execve},
    {.name = "fexecve", watch_fexecve},
    {.name = "fflush", skip_flush, .word_count = 1, .scope = IN_MKL},
    {.name = "fprintf", look_after_formatting, .word_count = 2, .scope = IN_PRINTERS_OF_MARKERS},
    {.name = "fputc", look_after_printing, .word_count = 2, .scope = IN_PRINTERS_OF_MARKERS},
    {.name = "fputs", take_fputs, .word_count = 2, .scope = IN_MKL | IN_PRINTERS_OF_MARKERS},
    {.name = "fwrite", look_after_printing, .word_count = 4, .scope = IN_PRINTERS_OF_MARKERS},
    {.name = "getenv", watch_getenv},
    {.name = "isatty", watch_isatty},
    {.name = "mkl_serv_dsecnd", tell_time, .scope = IN_MKL},
    {.name = "mkl_serv_print_verbose_header", skip_banner, .word_count = 0, .scope = IN_MKL},
    {.name = "mkl_serv_verbose", pause_log_of_thread, .word_count = 1, .scope = IN_MKL},
    {.name = "mkl_serv_verbose_mode", choose_log_switch, .word_count = 0, .scope = IN_MKL},
    {.name = "popen", watch_system},
    {.name = "posix_spawn", watch_posix_spawn},
    {.name = "posix_spawnp", watch_posix_spawn},
    {.name = "printf", look_after_formatting, .word_count = 1, .scope = IN_PRINTERS_OF_MARKERS},
    {.name = "putc", look_after_printing, .word_count = 2, .scope = IN_PRINTERS_OF_MARKERS},
    {.name = "putchar", look_after_printing, .word_count = 1, .scope = IN_PRINTERS_OF_MARKERS},
    {.name = "puts", look_after_printing, .word_count = 1, .scope = IN_PRINTERS_OF_MARKERS},
    {.name = "system", watch_system},
    {.name = "vfprintf", take_vfprintf, .word_count = 3, .scope = IN_MKL},
    {.name = "write", copy_write, .word_count = 3},
    {.name = "writev", copy_writev, .word_count = 3},
};

/* What computes, though the table lacks it. These count only where a BLAS or an FFT library defines them. */
static const char *const UNKNOWN_ROUTINES[] = {
    "cblas_[sdczhig]*",
    "LAPACKE_[sdcz]*",
    "mkl_[sdcz]*_compact",
    "mkl_*jit_create_*",
    "mkl_sparse_[sdcz]_m[mv]",
    "mkl_sparse_[sdcz]_trs[mv]",
    "mkl_sparse_*sp*m[md]",
    "mkl_sparse_*sy[rp][kr]*",
    "bli_*[emy][mr][kmv]", /* bli_dgemm, bli_symv, bli_zherk */
    "bli_*trs[mv]",
    "DftiCompute*DM",
};
static const Symbol UNKNOWN = {.name = "", count_unknown_call, .routine = "", .domain = BLAS_DOMAIN};

static int compare_names(const void *name, const void *symbol)
{
    return strcmp(name, ((const Symbol *)symbol)->name);
}

static bool remove_ending(char *name, const char *ending)
{
    size_t length = strlen(name), ending_length = strlen(ending);
    if (length <= ending_length || !equal(name + length - ending_length, ending))
        return false;
    name[length - ending_length] = '\0';
    return true;
}

/* dgemm for dgemm_, DGEMM, dgemm_64 and scipy_dgemm_64_. Returns whether it was spelled as only Fortran spells. */
static bool undecorate(const char *spelling, char name[MAX_SYMBOL])
{
    strcpy(name, starts_with(spelling, "scipy_") ? spelling + strlen("scipy_") : spelling);
    if (!remove_ending(name, "64_"))
        remove_ending(name, "_64");
    bool has_underscore = false;
    while (remove_ending(name, "_"))
        has_underscore = true;

    if (!strpbrk(name, "abcdefghijklmnopqrstuvwxyz"))
        for (char *letter = name; *letter; letter++)
            if (*letter >= 'A' && *letter <= 'Z')
                *letter += 'a' - 'A';
    return has_underscore;
}

bool has_wide_name(const char *spelling)
{
    return strstr(spelling, "64_") || strstr(spelling, "_64");
}

bool is_spelling_of(const char *spelling, const char *name)
{
    char undecorated[MAX_SYMBOL];
    if (strnlen(spelling, MAX_SYMBOL) == MAX_SYMBOL)
        return false;
    undecorate(spelling, undecorated);
    return equal(undecorated, name);
}

static bool looks_like_a_routine(const char *name, bool is_fortran)
{
    if (is_fortran && strchr("sdcz", name[0]) && !starts_with(name, "dfti") && !strstr(name, "fftw_"))
        return true;
    enum { PLAIN_START = 4 }; /* of every pattern. Comparing it first spares most imports the slow fnmatch. */
    for (size_t i = 0; i < COUNT_OF(UNKNOWN_ROUTINES); i++)
        if (strncmp(UNKNOWN_ROUTINES[i], name, PLAIN_START) == 0 && fnmatch(UNKNOWN_ROUTINES[i], name, 0) == 0)
            return true;
    return false;
}

const Symbol *service_named(const char *spelling)
{
    return bsearch(spelling, SERVICES, COUNT_OF(SERVICES), sizeof(Symbol), compare_names);
}

const Symbol *symbol_named(const char *spelling)
{
    if (starts_with(spelling, "_Z") || !*spelling || strnlen(spelling, MAX_SYMBOL) == MAX_SYMBOL)
        return NULL;
    const Symbol *symbol = service_named(spelling);
    if (symbol)
        return symbol;

    char name[MAX_SYMBOL];
    bool is_fortran = undecorate(spelling, name);
    symbol = bsearch(name, ROUTINES, COUNT_OF(ROUTINES), sizeof(Symbol), compare_names);
    if (symbol)
        return symbol->handler ? symbol : NULL; /* xerbla and its like compute nothing */
    return looks_like_a_routine(name, is_fortran) ? &UNKNOWN : NULL;
}

const Symbol *outside_mkl(const Symbol *symbol, const char *spelling)
{
    bool is_bare = symbol->handler == trace_call && equal(spelling, symbol->name) && !strchr(spelling, '_');
    return is_bare ? &UNKNOWN : symbol;
}
