/* The operands of LAPACK's linear systems and least squares. A Lister serves every kind of matrix: GE, GB, PO, SP... */
#include "operands_listing.h"

static int64_t order_of_factorization(Listing *call)
{
    int64_t n = size(call, N), m = has(call, M) ? size(call, M) : n, length = column_length(call, min(m, n));
    set_work(call, max(m, n), length, length / (call->form->structure == GENERAL ? 3 : 6) + 1);
    return n;
}

/* A band LU has kl more diagonals than its matrix. */
static void band_factors(Listing *call, Parameter array, int64_t m, int64_t n, int flags)
{
    int64_t kl = size_or_zero(call, KL);
    band(call, array, m, n, kl, kl + size_or_zero(call, KU), 0, flags);
}

/* The matrix of a system. If it is a result too, its factors take its place. */
static void matrix(Listing *call, int64_t m, int64_t n, int flags)
{
    const Form *form = call->form;
    if (form->storage == TRIDIAGONAL) {
        tridiagonal(call, n, flags);
    } else if (form->structure != GENERAL) {
        symmetric(call, array_a(call), n, flags | IS_MATRIX);
    } else if (form->storage == FULL) {
        general(call, A, m, n, flags | IS_MATRIX);
    } else {
        int64_t kl = size_or_zero(call, KL), ku = size_or_zero(call, KU);
        band(call, AB, m, n, kl, ku, flags & IS_RESULT ? kl : 0, flags & ~IS_RESULT);
        if (flags & IS_RESULT)
            band_factors(call, AB, m, n, IS_RESULT);
    }
}

/* What a factorization has left, or a triangular matrix, which needs none. */
static void factors(Listing *call, int64_t n, int flags)
{
    const Form *form = call->form;
    if (form->storage == TRIDIAGONAL) {
        letter(call, UPLO, "UL");
        tridiagonal(call, n, flags);
        vector(call, DU2, has(call, DU2) ? n - 2 : 0, flags);
    } else if (form->structure != GENERAL) {
        triangle(call, array_a(call), n, flags);
        if (has(call, E)) /* the superdiagonal of D has no first element, and its subdiagonal no last */
            elements(call, E, letter(call, UPLO, "UL") == 'U', n - 1, 1, IS_INPUT);
    } else if (form->storage == FULL) {
        general(call, A, n, n, flags);
    } else {
        band_factors(call, AB, n, n, flags);
    }
    if (has(call, IPIV))
        vector(call, IPIV, n, SETTING);
}

void list_trf(Listing *call)
{
    int64_t n = order_of_factorization(call);
    matrix(call, has(call, M) ? size(call, M) : n, n, UPDATED);
    if (has(call, TOL))
        scalar(call, TOL, SETTING);
}

void list_trs(Listing *call)
{
    int64_t n = size(call, N), nrhs = size(call, NRHS);
    bool is_a_plain_triangle = call->form->storage == FULL && !has(call, IPIV);
    letter(call, TRANS, "NTC");
    factors(call, n, IS_INPUT | (is_a_plain_triangle ? IS_MATRIX : 0));
    general(call, B, n, nrhs, UPDATED | IS_RIGHT_SIDE);
    set_work(call, column_length(call, n), call->form->structure == TRIANGULAR ? (n + 1) / 2 : n, nrhs);
}

/* And LAUUM. */
void list_tri(Listing *call)
{
    factors(call, order_of_factorization(call), UPDATED);
}

void list_con(Listing *call)
{
    int64_t n = size(call, N);
    letter(call, NORM, "1OI");
    if (has(call, ANORM))
        require(call, number_in(call, ANORM) != ZERO);
    factors(call, n, IS_INPUT);
    if (has(call, ANORM))
        scalar(call, ANORM, SETTING);
    scalar(call, RCOND, IS_RESULT);
    set_work(call, column_length(call, n), n, 2);
}

void list_sv(Listing *call)
{
    int64_t n = order_of_factorization(call);
    matrix(call, n, n, UPDATED);
    general(call, B, n, size(call, NRHS), UPDATED | IS_RIGHT_SIDE | IS_BESIDE_REPEATS);
}

/* With fact = F it is given factors and scalings, and factors nothing. Those calls are not listed. */
void list_svx(Listing *call)
{
    int64_t n = order_of_factorization(call), nrhs = size(call, NRHS);
    int flags = letter(call, FACT, has(call, EQUED) ? "NE" : "N") == 'E' ? DESTROYED : IS_INPUT;
    letter(call, TRANS, "NTC");
    matrix(call, n, n, flags);
    if (has(call, AF))
        general(call, AF, n, n, UNLISTED);
    else if (has(call, AFB) && has(call, KL))
        band_factors(call, AFB, n, n, UNLISTED);
    else if (has(call, AFB))
        triangle(call, AFB, n, UNLISTED);
    general(call, B, n, nrhs, flags | IS_RIGHT_SIDE | IS_BESIDE_REPEATS);
    general(call, X, n, nrhs, IS_RESULT);
    scalar(call, RCOND, IS_RESULT);
}

/* B has room for the right-hand sides and for the solutions, whichever are longer. */
void list_gels(Listing *call)
{
    int64_t m = size(call, M), n = size(call, N), nrhs = size(call, NRHS);
    bool is_plain = is_untransposed(call, A);
    general(call, A, m, n, DESTROYED | IS_MATRIX);
    general(call, B, is_plain ? m : n, nrhs, (m == n ? UPDATED : DESTROYED) | IS_RIGHT_SIDE | IS_BESIDE_REPEATS);
    if (m != n)
        general(call, B, is_plain ? n : m, nrhs, IS_RESULT);
    if (has(call, RCOND))
        scalar(call, RCOND, SETTING);
    if (has(call, JPVT))
        vector(call, JPVT, n, SETTING | IS_OVERWRITTEN);
    if (has(call, S))
        vector(call, S, min(m, n), IS_RESULT);
    set_work(call, m, n, min(m, n) / 2 + 1);
}

void list_gglse(Listing *call)
{
    int64_t m = size(call, M), n = size(call, N), p = integer_between(call, P, max(n - m, 0), n);
    general(call, A, m, n, DESTROYED | IS_MATRIX);
    general(call, B, p, n, DESTROYED);
    vector(call, C, m, DESTROYED | IS_BESIDE_REPEATS);
    vector(call, D, p, DESTROYED | IS_BESIDE_REPEATS);
    vector(call, X, n, IS_RESULT);
    set_work(call, m + p, n, n / 2 + 1);
}

void list_ggglm(Listing *call)
{
    int64_t n = size(call, N), m = integer_between(call, M, 1, n), p = integer_between(call, P, n - m, MAX_ELEMENTS);
    general(call, A, n, m, DESTROYED | IS_MATRIX);
    general(call, B, n, p, DESTROYED);
    vector(call, D, n, DESTROYED | IS_BESIDE_REPEATS);
    vector(call, X, m, IS_RESULT);
    vector(call, Y, p, IS_RESULT);
    set_work(call, m + p, n, m / 2 + 1);
}
