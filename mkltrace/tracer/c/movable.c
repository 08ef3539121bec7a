#include "movable.h"

#include <fnmatch.h>

/* The standard's BLAS, and the extensions that all libraries have copied from one another. */
static const char *const COMMON_BLAS[] = {
    "?axpy", "?axpby", "?copy", "?swap", "?scal", "csscal", "zdscal", "[sd]dot", "[cz]dot[cu]", "dsdot", "sdsdot",
    "[sd]nrm2", "scnrm2", "dznrm2", "[sd]asum", "scasum", "dzasum", "i?amax", "?rot", "csrot", "zdrot", "?rotg",
    "?rotm", "?rotmg", "?g[eb]mv", "?[sh][yebp]mv", "?t[rbp][ms]v", "?ger", "?ger[cu]", "?[sh][yep]r", "?[sh][yep]r2",
    "?gemm", "?gemm3m", "?gemmt", "?[sh][ye]mm", "?[sh][ye]rk", "?[sh][ye]r2k", "?tr[ms]m",
};
/* LAPACK's auxiliaries change their arguments between releases, and pass tuning to each other. These do not. */
static const char *const STABLE_AUXILIARIES[] = {
    "?lacpy", "?lan[ghst][bepsrty]", "?larf", "?larf[bgtx]", "?lascl", "?laset", "?laswp", "?lauum",
};
static const char *const PRIVATE_LAPACK[] = {
    "?la*", "i*", "[lx]*", "p*", "b*", "mkl_*", "*_batch*", /* auxiliaries, ScaLAPACK and one vendor's own */
    "?geqr", "?gemqr", "?gelq", "?gemlq", "?getsls", "*tsqr*", /* block sizes and factors in an opaque array */
    "*2stage", "*2s[bt]*", "?bdsdc",                           /* likewise */
    "?d[bt]t*", "?gedmd*", "?geqp3rk", "?gsvj?",               /* the releases disagree on their arguments */
};
/* To Intel's Fortran, true is -1. Code from gfortran negates that to another true. */
static const char *const WITH_LOGICALS[] = {
    "?g[eg]es*", "?t[rg]evc*", "?t[rg]sen", "?t[rg]sna", "?tgex*", "?hsein", "?stemr",
};
static const char *const WITH_FLOAT_RESULT[] = {"sdot", "sdsdot", "s*nrm2", "s*asum", "[sc]lan??"};

static bool matches(const char *name, const char *const *patterns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    return false;
}

#define IS_AMONG(name, patterns) matches(name, patterns, COUNT_OF(patterns))

bool is_for_c(const Symbol *symbol)
{
    return starts_with(symbol->name, "cblas_") || starts_with(symbol->name, "LAPACKE_");
}

/* zdotc for cblas_zdotc_sub, and dgeqr for LAPACKE_dgeqr_work. */
static const char *fortran_name(const Symbol *symbol, char name[MAX_SYMBOL])
{
    strcpy(name, is_for_c(symbol) ? strchr(symbol->name, '_') + 1 : symbol->name);
    char *ending = strrchr(name, '_');
    if (ending && (equal(ending, "_work") || equal(ending, "_sub")))
        *ending = '\0';
    return name;
}

bool is_movable(const Symbol *symbol, bool is_from_mkl)
{
    char buffer[MAX_SYMBOL];
    const char *name = fortran_name(symbol, buffer);
    if (symbol->handler != trace_call || fnmatch("cblas_?dot[cu]", symbol->name, 0) == 0) /* OpenBLAS's own */
        return false;
    if (symbol->domain == BLAS_DOMAIN)
        return strchr("sdczi", name[0]) && IS_AMONG(name, COMMON_BLAS);
    if (symbol->returns_complex || (is_from_mkl && IS_AMONG(name, WITH_LOGICALS)))
        return false;
    return IS_AMONG(name, STABLE_AUXILIARIES) || !IS_AMONG(name, PRIVATE_LAPACK);
}

bool returns_a_float(const Symbol *symbol)
{
    return IS_AMONG(symbol->name, WITH_FLOAT_RESULT);
}

bool takes_complex_transposition(const Symbol *symbol)
{
    static const char *const PATTERNS[] = {"[cz]g[eb]m*", "[cz]t[rbp][ms][mv]"};
    char buffer[MAX_SYMBOL];
    return symbol->domain == BLAS_DOMAIN && IS_AMONG(fortran_name(symbol, buffer), PATTERNS);
}

const Symbol *fortran_routine_in(const Symbol *symbol, char spelling[MAX_SYMBOL])
{
    if (!is_for_c(symbol))
        return NULL;
    fortran_name(symbol, spelling);
    return symbol_named(strcat(spelling, "_"));
}
