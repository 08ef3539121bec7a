/* The operands of LAPACK's auxiliary routines: norms, copies, scalings and rotations. */
#include "operands_listing.h"

/* An m by n matrix, or its trapezoid if uplo is U or L. */
static Part trapezoid(Listing *call, char uplo, bool has_unit_diagonal)
{
    int64_t m = size(call, M), n = size(call, N), inward = has_unit_diagonal ? -1 : 0;
    set_work(call, m, n, 1);
    return (Part){m, n, uplo == 'U' ? inward : m, uplo == 'L' ? inward : n};
}

static void norm(Listing *call)
{
    letter(call, NORM, "M1OIFE");
    scalar(call, RETURNED, IS_RESULT);
}

/* And LANTR. */
void list_lange(Listing *call)
{
    char uplo = letter(call, UPLO, "UL");
    part(call, A, trapezoid(call, uplo, letter(call, DIAG, "NU") == 'U'), IS_INPUT);
    norm(call);
}

void list_lansy(Listing *call)
{
    int64_t n = size(call, N);
    symmetric(call, A, n, IS_INPUT);
    norm(call);
    set_work(call, n, (n + 1) / 2, 1);
}

void list_lacpy(Listing *call)
{
    Part copied = trapezoid(call, any_letter(call, UPLO), false);
    part(call, A, copied, IS_INPUT);
    part(call, B, copied, IS_RESULT);
    call->operands->purpose = MOVES;
}

/* The types are general, lower, upper, Hessenberg, the halves of a symmetric band, and a band with room for its LU. */
void list_lascl(Listing *call)
{
    char type = letter(call, TYPE, "GLUHBQZ");
    Part scaled = trapezoid(call, type, false);
    require(call, coefficient(call, CFROM) != ZERO);
    scalar(call, CTO, IS_INPUT);
    if (type == 'H')
        scaled.below = 1;
    if (type != 'B' && type != 'Q' && type != 'Z') {
        part(call, A, scaled, ADDED_TO);
        return;
    }
    int64_t m = scaled.rows, n = scaled.columns;
    int64_t kl = integer_between(call, KL, 0, m - 1), ku = integer_between(call, KU, 0, n - 1);
    require(call, type == 'Z' || (m == n && kl == ku));
    band(call, A, m, n, type == 'Q' ? 0 : kl, type == 'B' ? 0 : ku, type == 'Z' ? kl : 0, UPDATED);
}

void list_lasr(Listing *call)
{
    Part whole = trapezoid(call, 'G', false);
    int64_t rotations = (letter(call, SIDE, "LR") == 'L' ? whole.rows : whole.columns) - 1;
    require(call, rotations > 0);
    letter(call, PIVOT, "VTB");
    letter(call, DIRECT, "FB");
    vector(call, C, rotations, IS_INPUT);
    vector(call, S, rotations, IS_INPUT);
    part(call, A, whole, UPDATED);
}

void list_lacgv(Listing *call)
{
    int64_t n = call->operands->work = size(call, N);
    vector(call, X, n, UPDATED);
    call->operands->purpose = MOVES;
}

void list_lartg(Listing *call)
{
    scalar(call, F, IS_INPUT);
    scalar(call, G, IS_INPUT);
    scalar(call, CS, IS_RESULT);
    scalar(call, SN, IS_RESULT);
    scalar(call, R, IS_RESULT);
}

void list_lapy(Listing *call)
{
    scalar(call, X, IS_INPUT);
    scalar(call, Y, IS_INPUT);
    if (has(call, Z))
        scalar(call, Z, IS_INPUT);
    scalar(call, RETURNED, IS_RESULT);
}

/* The matrix is [a b; b c], and Hermitian. */
void list_laev2(Listing *call)
{
    int diagonal = IS_INPUT | (is_complex(call, A) ? HAS_REAL_DIAGONAL : 0);
    scalar(call, A, diagonal);
    scalar(call, B, IS_INPUT);
    scalar(call, C, diagonal);
    scalar(call, RT1, IS_RESULT);
    scalar(call, RT2, IS_RESULT);
}
