/* The operands of LAPACK's orthogonal factorizations, and of the routines that form or apply their Q. */
#include "operands_listing.h"

/* Elementary reflectors, as a factorization leaves them in a block of its matrix, and their scalars in tau. */
typedef struct {
    Variant variant;
    int64_t length, count;
    int64_t first_row, first_column, first_tau;
} Reflectors;

/* The 1 of each reflector is implied, and so are the zeros beyond it. R or L lies there. */
static void add_reflectors(Listing *call, Parameter array, Reflectors reflectors, int flags)
{
    int64_t length = reflectors.length, count = reflectors.count;
    bool are_columns = reflectors.variant == OF_QR || reflectors.variant == OF_QL;
    bool start_with_one = reflectors.variant == OF_QR || reflectors.variant == OF_LQ;
    int64_t onward = start_with_one ? length : length - count - 1, backward = start_with_one ? -1 : count;
    Part block = are_columns ? (Part){length, count, onward, backward} : (Part){count, length, backward, onward};
    block.first_row = reflectors.first_row;
    block.first_column = reflectors.first_column;
    require(call, 0 < count && count <= length);
    part(call, array, block, flags);
    if (has(call, TAU))
        elements(call, TAU, reflectors.first_tau, count, 1, IS_INPUT);
}

/* Those whose product is a Q of this order. A reduction to condensed form leaves them one place off the diagonal. */
static Reflectors reflectors_of_q(Listing *call, int64_t order)
{
    Variant variant = call->form->variant;
    Reflectors below_subdiagonal = {OF_QR, order - 1, order - 1, .first_row = 1};
    if (variant == OF_TRD) {
        bool is_upper = letter(call, UPLO, "UL") == 'U';
        return is_upper ? (Reflectors){OF_QL, order - 1, order - 1, .first_column = 1} : below_subdiagonal;
    }
    if (variant == OF_HRD) {
        int64_t ilo = integer_between(call, ILO, 1, order), ihi = integer_between(call, IHI, ilo, order);
        return (Reflectors){OF_QR, ihi - ilo, ihi - ilo, ilo, ilo - 1, ilo - 1};
    }
    int64_t k = size(call, K);
    if (variant != OF_BRD)
        return (Reflectors){variant, order, k};
    if (letter(call, VECT, "QP") == 'Q')
        return order >= k ? (Reflectors){OF_QR, order, k} : below_subdiagonal;
    return order > k ? (Reflectors){OF_LQ, order, k} : (Reflectors){OF_LQ, order - 1, order - 1, .first_column = 1};
}

static void factored(Listing *call, Parameter array, int64_t m, int64_t n)
{
    general(call, array, m, n, UPDATED | IS_MATRIX);
    call->operands->work += times(times(m, n), min(m, n) / 2 + 1);
}

/* And LQ, QL, RQ and QP3. */
void list_geqrf(Listing *call)
{
    int64_t m = size(call, M), n = size(call, N);
    factored(call, A, m, n);
    vector(call, TAU, min(m, n), IS_RESULT);
    if (has(call, JPVT))
        vector(call, JPVT, n, SETTING | IS_OVERWRITTEN);
}

/* GEQRT2 and GEQRT3 make a single block, of a matrix that is not wide. */
void list_geqrt(Listing *call)
{
    int64_t m = size(call, M), n = size(call, N);
    require(call, has(call, NB) || m >= n);
    factored(call, A, m, n);
    general(call, T, has(call, NB) ? integer_between(call, NB, 1, min(m, n)) : n, min(m, n), UNLISTED);
}

void list_ggqrf(Listing *call)
{
    int64_t n = size(call, N);
    factored(call, A, n, size(call, M));
    factored(call, B, n, size(call, P));
}

void list_ggrqf(Listing *call)
{
    int64_t n = size(call, N);
    factored(call, A, size(call, M), n);
    factored(call, B, size(call, P), n);
}

/* It forms the first or last columns or rows of Q, in the place of the reflectors. */
void list_orgqr(Listing *call)
{
    int64_t n = size(call, N), m = has(call, M) ? size(call, M) : n;
    Variant variant = call->form->variant;
    bool forms_rows = variant == OF_LQ || variant == OF_RQ || letter(call, VECT, "QP") == 'P';
    int64_t order = forms_rows ? n : m, formed = forms_rows ? m : n;
    Reflectors reflectors = reflectors_of_q(call, order);
    require(call, reflectors.count + (variant == OF_BRD && reflectors.length < order) <= formed && formed <= order);
    if (variant == OF_QL)
        reflectors.first_column = n - reflectors.count;
    if (variant == OF_RQ)
        reflectors.first_row = m - reflectors.count;
    add_reflectors(call, A, reflectors, DESTROYED);
    general(call, A, m, n, IS_RESULT);
    set_work(call, m, n, reflectors.count / 2 + 1);
}

/* Adds C, and returns the order of the Q that is applied to it. */
static int64_t multiplied(Listing *call)
{
    int64_t m = size(call, M), n = size(call, N);
    general(call, C, m, n, UPDATED);
    call->operands->work = times(m, n);
    return letter(call, SIDE, "LR") == 'L' ? m : n;
}

void list_ormqr(Listing *call)
{
    int64_t order = multiplied(call);
    is_untransposed(call, A);
    Reflectors reflectors = reflectors_of_q(call, order);
    add_reflectors(call, A, reflectors, IS_INPUT);
    if (!has(call, K))
        general(call, A, order, order, UNLISTED);
    else if (call->form->variant == OF_BRD && reflectors.length < order)
        general(call, A, order, reflectors.variant == OF_LQ ? order : reflectors.count, UNLISTED);
    set_work(call, call->operands->work, max(reflectors.count, 0), 1);
}

/* T is a row of triangles, and each takes an operand. A call with too many of them is not listed. */
void list_gemqrt(Listing *call)
{
    int64_t order = multiplied(call), k = size(call, K), nb = integer_between(call, NB, 1, k);
    is_untransposed(call, V);
    require(call, !call->is_row_major); /* LAPACKE 3.11 takes V and T to have other sizes than it documents */
    add_reflectors(call, V, (Reflectors){OF_QR, order, k}, IS_INPUT);
    for (int64_t first = 0; first < k && call->is_valid; first += nb) {
        int64_t width = min(nb, k - first);
        part(call, T, (Part){width, width, 0, width, .first_column = first}, IS_INPUT);
    }
    set_work(call, call->operands->work, k, 1);
}

void list_larf(Listing *call)
{
    require(call, coefficient(call, TAU) != ZERO && step_of(call, V) != 0);
    vector(call, V, multiplied(call), IS_INPUT);
}

void list_larfg(Listing *call)
{
    int64_t n = call->operands->work = integer_between(call, N, 2, MAX_ELEMENTS);
    require(call, step_of(call, X) > 0);
    scalar(call, ALPHA, UPDATED);
    vector(call, X, n - 1, UPDATED);
    scalar(call, TAU, IS_RESULT);
}
