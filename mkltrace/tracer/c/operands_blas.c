/* The operands of dense BLAS. A Lister serves the routine of its name, and those that differ from it only a little. */
#include "operands_listing.h"

/* The flags of C in C = alpha * product + beta * C. Without a product, C is only scaled, filled or left alone. */
ALWAYS_INLINE int flags_of_sum(Listing *call, Number alpha)
{
    Number beta = has(call, BETA) ? coefficient(call, BETA) : ONE;
    require(call, alpha != ZERO || (beta != ZERO && beta != ONE));
    return beta == ZERO ? IS_RESULT : ADDED_TO;
}

static inline int flags_of_factor(Number alpha, int flags)
{
    return alpha == ZERO ? UNLISTED : IS_INPUT | flags;
}

/* Level 1 */

ALWAYS_INLINE int64_t length_of_vectors(Listing *call)
{
    return call->operands->work = size(call, N);
}

/* Libraries differ on whether AXPBY reads x if alpha is 0. */
void list_axpy(Listing *call)
{
    int64_t n = length_of_vectors(call);
    Number alpha = coefficient(call, ALPHA);
    require(call, alpha != ZERO && (!has(call, BETA) || step_of(call, Y) != 0));
    vector(call, X, n, IS_INPUT);
    vector(call, Y, n, flags_of_sum(call, alpha));
}

void list_copy(Listing *call)
{
    int64_t n = length_of_vectors(call);
    vector(call, X, n, IS_INPUT);
    vector(call, Y, n, IS_RESULT);
    require(call, step_of(call, Y) != 0);
    call->operands->purpose = MOVES;
}

void list_swap(Listing *call)
{
    int64_t n = length_of_vectors(call);
    vector(call, X, n, UPDATED);
    vector(call, Y, n, UPDATED);
    call->operands->purpose = MOVES;
}

/* Libraries differ on whether a factor of 0 reads x, and on whether a negative increment does anything. */
void list_scal(Listing *call)
{
    Number alpha = coefficient(call, ALPHA);
    require(call, alpha != ZERO && alpha != ONE && step_of(call, X) > 0);
    vector(call, X, length_of_vectors(call), UPDATED);
}

static bool has_small_step(Listing *call, Parameter array)
{
    enum { SMALL_STEP = 4096 };
    int64_t step = step_of(call, array);
    return step && step >= -SMALL_STEP && step <= SMALL_STEP;
}

void list_dot(Listing *call)
{
    /* BLIS and OpenBLAS can be built to take a complex result as a first argument, and do not say so. Then what is read
     * as the increments are the bits of two numbers, which are zero or huge. */
    if (call->form->convention == FORTRAN && is_complex(call, X) && !call->hidden_words)
        require(call, has_small_step(call, X) && has_small_step(call, Y));
    int64_t n = length_of_vectors(call);
    vector(call, X, n, IS_INPUT);
    vector(call, Y, n, IS_INPUT);
    if (has(call, SB))
        scalar(call, SB, IS_INPUT);
    scalar(call, RETURNED, IS_RESULT);
}

/* NRM2, ASUM, IAMAX and their like. The last takes a single element to be the largest, and does not read it. */
void list_reduction(Listing *call)
{
    int64_t n = length_of_vectors(call);
    require(call, step_of(call, X) > 0 && (n > 1 || has(call, RETURNED)));
    vector(call, X, n, IS_INPUT);
    if (has(call, RETURNED))
        scalar(call, RETURNED, IS_RESULT);
}

void list_rot(Listing *call)
{
    int64_t n = length_of_vectors(call);
    vector(call, X, n, UPDATED);
    vector(call, Y, n, UPDATED);
    scalar(call, C, IS_INPUT);
    scalar(call, S, IS_INPUT);
}

/* The first of the five parameters says which of the others are implied: none, the diagonal, or the rest. */
void list_rotm(Listing *call)
{
    int64_t n = length_of_vectors(call);
    vector(call, X, n, UPDATED);
    vector(call, Y, n, UPDATED);
    Number flag = coefficient(call, PARAM);
    require(call, flag != OTHER_NUMBER);
    elements(call, PARAM, flag == ZERO ? 2 : 1, flag == MINUS_ONE ? 4 : 2, flag == ONE ? 3 : 1, IS_INPUT | IS_SCALAR);
}

void list_rotg(Listing *call)
{
    scalar(call, A, UPDATED);
    scalar(call, B, DESTROYED);
    scalar(call, C, IS_RESULT);
    scalar(call, S, IS_RESULT);
}

void list_rotmg(Listing *call)
{
    scalar(call, D1, UPDATED);
    scalar(call, D2, UPDATED);
    scalar(call, X1, UPDATED);
    scalar(call, Y1, IS_INPUT);
}

/* Level 2, where no increment may be zero */

ALWAYS_INLINE void spaced_vector(Listing *call, Parameter array, int64_t length, int flags)
{
    require(call, step_of(call, array) != 0);
    if (flags != UNLISTED)
        vector(call, array, length, flags);
}

void list_gemv(Listing *call)
{
    bool is_plain = letter(call, TRANS, "NTC") == 'N';
    int64_t m = size(call, M), n = size(call, N);
    Number alpha = number_in(call, ALPHA);
    if (call->form->storage == BAND) {
        int64_t kl = size_or_zero(call, KL), ku = size_or_zero(call, KU);
        band(call, A, m, n, kl, ku, 0, flags_of_factor(alpha, 0));
        /* Beyond these, x meets no element of the band. */
        int64_t length = is_plain ? n : m, used = min(length, is_plain ? m + ku : n + kl), step = step_of(call, X);
        require(call, step != 0 && times(length, max(step, -step)) < MAX_ELEMENTS);
        add_option(call, step < 0);
        if (call->is_valid && alpha != ZERO)
            elements(call, X, step < 0 ? (used - length) * step : 0, used, max(step, -step), IS_INPUT);
    } else {
        general(call, A, m, n, flags_of_factor(alpha, IS_MATRIX));
        spaced_vector(call, X, is_plain ? n : m, flags_of_factor(alpha, 0));
        call->operands->purpose = alpha == ZERO ? COMPUTES : APPLIES_A_MATRIX;
    }
    scalar(call, ALPHA, IS_INPUT);
    spaced_vector(call, Y, is_plain ? m : n, flags_of_sum(call, alpha));
    set_work(call, column_length(call, m), n, 1);
}

void list_symv(Listing *call)
{
    int64_t n = size(call, N);
    Number alpha = coefficient(call, ALPHA);
    symmetric(call, array_a(call), n, flags_of_factor(alpha, IS_MATRIX));
    spaced_vector(call, X, n, flags_of_factor(alpha, 0));
    spaced_vector(call, Y, n, flags_of_sum(call, alpha));
    set_work(call, column_length(call, n), n, 1);
}

/* And TRSV. */
void list_trmv(Listing *call)
{
    int64_t n = size(call, N);
    letter(call, TRANS, "NTC");
    triangle(call, array_a(call), n, IS_INPUT | IS_MATRIX);
    spaced_vector(call, X, n, UPDATED);
    set_work(call, column_length(call, n), (n + 1) / 2, 1);
}

void list_ger(Listing *call)
{
    int64_t m = size(call, M), n = size(call, N);
    require(call, coefficient(call, ALPHA) != ZERO);
    spaced_vector(call, X, m, IS_INPUT);
    spaced_vector(call, Y, n, IS_INPUT);
    general(call, A, m, n, ADDED_TO);
    set_work(call, m, n, 1);
}

void list_syr(Listing *call)
{
    int64_t n = size(call, N);
    require(call, coefficient(call, ALPHA) != ZERO);
    spaced_vector(call, X, n, IS_INPUT);
    if (has(call, Y))
        spaced_vector(call, Y, n, IS_INPUT);
    symmetric(call, array_a(call), n, ADDED_TO);
    set_work(call, n, (n + 1) / 2, 1);
}

/* Level 3 */

/* And GEMMT, which computes one triangle of a square. */
void list_gemm(Listing *call)
{
    bool is_a_plain = letter(call, TRANS, "NTC") == 'N', is_b_plain = letter(call, TRANSB, "NTC") == 'N';
    bool is_whole = has(call, M);
    int64_t n = size(call, N), k = size(call, K), m = is_whole ? size(call, M) : n;
    Number alpha = coefficient(call, ALPHA);
    int flags = flags_of_factor(alpha, is_whole ? IS_MATRIX : 0);
    general(call, A, is_a_plain ? m : k, is_a_plain ? k : m, flags);
    general(call, B, is_b_plain ? k : n, is_b_plain ? n : k, flags);
    if (is_whole)
        general(call, C, m, n, flags_of_sum(call, alpha));
    else
        triangle(call, C, n, flags_of_sum(call, alpha));
    set_work(call, is_whole ? m : (n + 1) / 2, n, k);
}

void list_symm(Listing *call)
{
    int64_t m = size(call, M), n = size(call, N), order = letter(call, SIDE, "LR") == 'L' ? m : n;
    Number alpha = coefficient(call, ALPHA);
    symmetric(call, A, order, flags_of_factor(alpha, IS_MATRIX));
    general(call, B, m, n, flags_of_factor(alpha, 0));
    general(call, C, m, n, flags_of_sum(call, alpha));
    set_work(call, m, n, order);
}

/* And SYR2K. */
void list_syrk(Listing *call)
{
    const char *allowed = !is_complex(call, A) ? "NTC" : call->form->structure == HERMITIAN ? "NC" : "NT";
    bool is_plain = letter(call, TRANS, allowed) == 'N';
    int64_t n = size(call, N), k = size(call, K);
    Number alpha = coefficient(call, ALPHA);
    general(call, A, is_plain ? n : k, is_plain ? k : n, flags_of_factor(alpha, has(call, B) ? 0 : IS_MATRIX));
    if (has(call, B))
        general(call, B, is_plain ? n : k, is_plain ? k : n, flags_of_factor(alpha, 0));
    symmetric(call, C, n, flags_of_sum(call, alpha));
    set_work(call, has(call, B) ? n : (n + 1) / 2, n, k);
}

static void list_triangle_and_b(Listing *call, int flags_of_b)
{
    int64_t m = size(call, M), n = size(call, N), order = letter(call, SIDE, "LR") == 'L' ? m : n;
    letter(call, TRANS, "NTC");
    require(call, coefficient(call, ALPHA) != ZERO);
    triangle(call, A, order, IS_INPUT | IS_MATRIX);
    general(call, B, m, n, flags_of_b);
    set_work(call, m, n, (order + 1) / 2);
}

void list_trmm(Listing *call)
{
    list_triangle_and_b(call, UPDATED);
}

void list_trsm(Listing *call)
{
    list_triangle_and_b(call, UPDATED | IS_RIGHT_SIDE);
}
