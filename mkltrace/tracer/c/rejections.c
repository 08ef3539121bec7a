/* The BLAS has no info. A routine that rejects an argument tells its number to XERBLA, and computes nothing.
 *
 * As a program may bring its own XERBLA, a library calls it through a slot, which the tracer can patch.
 */
#include "rejections.h"

#include "calls.h"

enum { FORTRAN_FORM, CBLAS_FORM, PRINTF, CHECKED_PRINTF, FORMS };

/* xerbla(name, &number, length) */
static bool watch_xerbla(Call *call, Hook *hook)
{
    (void)hook;
    if (is_readable(pointer(call, 0)) && is_readable(pointer(call, 1)))
        reject_open_call((Rejection){pointer(call, 0), (unsigned)word(call, 2), *(int *)pointer(call, 1), false});
    return false;
}

/* cblas_xerbla(number, name, format, ...), but in MKL cblas_xerbla(name, number) */
static bool watch_cblas_xerbla(Call *call, Hook *hook)
{
    (void)hook;
    unsigned name = is_readable(pointer(call, 0)) ? 0 : 1;
    if (is_readable(pointer(call, name)))
        reject_open_call((Rejection){pointer(call, name), MAX_SYMBOL, (int)word(call, 1 - name), true});
    return false;
}

/* The OpenBLAS of NumPy's and SciPy's wheels calls its XERBLA directly. That prints the name and the number. */
static bool watch_printf(Call *call, Hook *hook)
{
    unsigned first = hook->symbol->word_count; /* after the format */
    const char *format = pointer(call, first - 1);
    if (starts_with(format, " ** On entry to %6s parameter number %"))
        reject_open_call((Rejection){pointer(call, first), MAX_SYMBOL, (int)word(call, first + 1), false});
    if (starts_with(format, " ** On entry to %6.*s parameter number %")) { /* with the name's length, in NumPy 2.6 */
        unsigned length = (unsigned)word(call, first);
        reject_open_call((Rejection){pointer(call, first + 1), length, (int)word(call, first + 2), false});
    }
    return false;
}

static bool is_xerbla_of_openblas(const Definition *function, void *unused)
{
    (void)unused;
    return equal(function->name, "__xerbla") || strstr(function->name, "openblas_set_xerbla");
}

static const Symbol WATCHERS[FORMS] = {
    [FORTRAN_FORM] = {.name = "xerbla", watch_xerbla},
    [CBLAS_FORM] = {.name = "cblas_xerbla", watch_cblas_xerbla},
    [PRINTF] = {.name = "printf", watch_printf, .word_count = 1},
    [CHECKED_PRINTF] = {.name = "__printf_chk", watch_printf, .word_count = 2},
};

const Symbol *watcher_of_rejections(const Module *library, const char *spelling)
{
    if (strstr(spelling, "xerbla") || strstr(spelling, "XERBLA")) {
        if (is_spelling_of(spelling, "cblas_xerbla"))
            return &WATCHERS[CBLAS_FORM];
        return is_spelling_of(spelling, "xerbla") ? &WATCHERS[FORTRAN_FORM] : NULL;
    }
    for (size_t form = PRINTF; form <= CHECKED_PRINTF; form++)
        if (equal(spelling, WATCHERS[form].name) && any_function(&library->image, is_xerbla_of_openblas, NULL))
            return &WATCHERS[form];
    return NULL;
}
