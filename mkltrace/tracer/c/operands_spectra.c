/* The operands of LAPACK's eigenproblems and singular value decompositions, and of the reductions that lead to them. */
#include "operands_listing.h"

/* How many of the n values the range asks for. It is 0 for an interval, as only the call will tell. */
static int64_t count_in_range(Listing *call, int64_t n)
{
    char range = letter(call, RANGE, "AVI");
    if (range == 'V') {
        scalar(call, VL, SETTING);
        scalar(call, VU, SETTING);
        return 0;
    }
    if (range != 'I')
        return n;
    int64_t il = integer_between(call, IL, 1, n);
    return max(integer_between(call, IU, il, n) - il + 1, 0);
}

static void read_itype(Listing *call)
{
    if (has(call, ITYPE))
        integer_between(call, ITYPE, 1, 3);
}

static Parameter array_b(const Listing *call)
{
    return has(call, BP) ? BP : has(call, BB) ? BB : B;
}

/* Every symmetric or Hermitian eigenproblem. Without W the values replace D, and without Z the vectors replace A. */
void list_syev(Listing *call)
{
    int64_t n = size(call, N), count = count_in_range(call, n);
    char compz = letter(call, COMPZ, "NVI");
    char jobz = letter(call, JOBZ, call->form->variant == TWO_STAGES ? "N" : "NV");
    bool wants_vectors = jobz == 'V' || compz == 'V' || compz == 'I';
    read_itype(call);
    letter(call, ORDER, "BE");

    if (call->form->storage == TRIDIAGONAL) {
        vector(call, D, n, has(call, W) ? DESTROYED : UPDATED);
        vector(call, E, n - 1, DESTROYED);
    } else {
        symmetric(call, array_a(call), n, DESTROYED | IS_MATRIX);
    }
    if (has(call, array_b(call)))
        symmetric(call, array_b(call), n, DESTROYED | IS_MATRIX);
    if (has(call, KD) && n == 1) /* SBEVD then reads the first row of AB, wherever the diagonal is */
        require(call, integer(call, KD) == 0);
    if (has(call, KB))
        require(call, integer(call, KB) <= integer(call, KD));
    if (has(call, ABSTOL))
        scalar(call, ABSTOL, SETTING);
    if (has(call, NZC)) { /* of STEMR, where -1 is a query */
        require(call, integer(call, NZC) >= (!wants_vectors ? 0 : count ? count : n));
        scalar(call, TRYRAC, SETTING | IS_OVERWRITTEN);
    }

    if (has(call, W))
        vector(call, W, count, IS_RESULT);
    if (has(call, Q) && (wants_vectors || has(call, KB)))
        general(call, Q, wants_vectors ? n : 0, wants_vectors ? n : 0, UNLISTED);
    if (compz == 'V')
        general(call, Z, n, n, UPDATED);
    else if (has(call, Z))
        optional_result(call, Z, wants_vectors, n, count);
    else if (wants_vectors)
        general(call, A, n, n, IS_RESULT);
    set_work(call, n, column_length(call, n), call->form->storage == TRIDIAGONAL ? max(count, 1) : n / 2 + 1);
}

void list_sytrd(Listing *call)
{
    int64_t n = size(call, N);
    symmetric(call, array_a(call), n, UPDATED | IS_MATRIX);
    tridiagonal(call, n, IS_RESULT);
    vector(call, TAU, n - 1, IS_RESULT);
    set_work(call, n, n, n / 2 + 1);
}

void list_sygst(Listing *call)
{
    int64_t n = size(call, N);
    read_itype(call);
    symmetric(call, array_a(call), n, UPDATED);
    triangle(call, array_b(call), n, IS_INPUT);
    set_work(call, n, n, n / 2 + 1);
}

/* Every unsymmetric eigenproblem and Schur form. Not listed: one that sorts, by a function of the program. */
void list_geev(Listing *call)
{
    static const Parameter VALUES[] = {W, WR, WI, ALPHA, ALPHAR, ALPHAI, BETA};
    static const struct {
        Parameter job, array;
    } VECTORS[] = {{JOBVL, VL}, {JOBVR, VR}, {JOBVS, VS}, {JOBVSL, VSL}, {JOBVSR, VSR}};

    int64_t n = size(call, N);
    bool is_schur = letter(call, SORT, "N");
    letter(call, BALANC, "NPSB");
    bool has_both_sides = letter(call, JOBVL, "NV") == 'V' && letter(call, JOBVR, "NV") == 'V';
    letter(call, SENSE, is_schur ? "N" : has_both_sides || has(call, B) ? "NEVB" : "NV");
    general(call, A, n, n, (is_schur ? UPDATED : DESTROYED) | IS_MATRIX);
    if (has(call, B))
        general(call, B, n, n, (is_schur ? UPDATED : DESTROYED) | IS_MATRIX);
    for (size_t i = 0; i < COUNT_OF(VALUES); i++)
        if (has(call, VALUES[i]))
            vector(call, VALUES[i], n, IS_RESULT);
    for (size_t i = 0; i < COUNT_OF(VECTORS); i++)
        optional_result(call, VECTORS[i].array, letter(call, VECTORS[i].job, "NV") == 'V', n, n);
    set_work(call, n, n, 2 * n);
}

void list_gehrd(Listing *call)
{
    int64_t n = size(call, N), ilo = integer_between(call, ILO, 1, n), ihi = integer_between(call, IHI, ilo + 1, n);
    general(call, A, n, n, UPDATED | IS_MATRIX);
    vector(call, TAU, n - 1, IS_RESULT);
    set_work(call, n, max(ihi - ilo, 0), max(ihi - ilo, 0));
}

void list_gebal(Listing *call)
{
    int64_t n = size(call, N);
    letter(call, JOB, "PSB"); /* N reads nothing */
    general(call, A, n, n, UPDATED);
    vector(call, SCALE, n, IS_RESULT);
    set_work(call, n, n, 1);
}

/* Each job is All, Some, Overwrite A or None. */
static void list_svd(Listing *call, int64_t m, int64_t n, char job_of_u, char job_of_vt)
{
    int64_t count = min(m, n);
    general(call, A, m, n, DESTROYED | IS_MATRIX);
    vector(call, S, count, IS_RESULT);
    optional_result(call, U, job_of_u == 'A' || job_of_u == 'S', m, job_of_u == 'A' ? m : count);
    optional_result(call, VT, job_of_vt == 'A' || job_of_vt == 'S', job_of_vt == 'A' ? n : count, n);
    if (job_of_u == 'O' || job_of_vt == 'O')
        general(call, A, job_of_u == 'O' ? m : count, job_of_u == 'O' ? count : n, IS_RESULT);
    set_work(call, m, n, count);
}

void list_gesvd(Listing *call)
{
    char jobu = letter(call, JOBU, "ASON"), jobvt = letter(call, JOBVT, jobu == 'O' ? "ASN" : "ASON");
    int64_t m = size(call, M), n = size(call, N);
    list_svd(call, m, n, jobu, jobvt);
}

void list_gesdd(Listing *call)
{
    char jobz = letter(call, JOBZ, "ASON");
    int64_t m = size(call, M), n = size(call, N);
    list_svd(call, m, n, jobz == 'O' && m < n ? 'A' : jobz, jobz == 'O' && m >= n ? 'A' : jobz);
}

void list_gesvdx(Listing *call)
{
    int64_t m = size(call, M), n = size(call, N), count = count_in_range(call, min(m, n));
    general(call, A, m, n, DESTROYED | IS_MATRIX);
    vector(call, S, count, IS_RESULT);
    if (letter(call, JOBU, "VN") == 'V')
        general(call, U, m, count, IS_RESULT);
    if (letter(call, JOBVT, "VN") == 'V')
        general(call, VT, count ? count : min(m, n), n, count ? IS_RESULT : UNLISTED);
    set_work(call, m, n, min(m, n));
}

/* The Jacobi methods define only the vectors of those singular values that do not underflow. */
static void list_jacobi(Listing *call, bool wants_u, bool wants_v)
{
    int64_t m = size(call, M), n = integer_between(call, N, 1, m);
    general(call, A, m, n, DESTROYED | IS_MATRIX);
    vector(call, SVA, n, IS_RESULT);
    if (wants_u)
        general(call, U, m, n, UNLISTED);
    general(call, V, wants_v ? n : 0, wants_v ? n : 0, UNLISTED);
    set_work(call, m, n, n);
}

/* Not listed: a triangular A, a tolerance in the workspace, and rotations of a given V. */
void list_gesvj(Listing *call)
{
    letter(call, JOBA, "G");
    letter(call, JOBU, "UN");
    size_or_zero(call, MV);
    list_jacobi(call, false, letter(call, JOBV, "VN") == 'V');
}

/* Not listed: U or V as a workspace. */
void list_gejsv(Listing *call)
{
    letter(call, JOBA, "CEFGAR");
    letter(call, JOBR, "NR");
    letter(call, JOBT, "NT");
    letter(call, JOBP, "NP");
    bool wants_u = letter(call, JOBU, "UFN") != 'N';
    list_jacobi(call, wants_u, letter(call, JOBV, wants_u ? "VJN" : "VN") != 'N');
}

void list_ggsvd(Listing *call)
{
    int64_t m = size(call, M), n = size(call, N), p = size(call, P);
    general(call, A, m, n, DESTROYED);
    general(call, B, p, n, DESTROYED);
    vector(call, ALPHA, n, IS_RESULT);
    vector(call, BETA, n, IS_RESULT);
    optional_result(call, U, letter(call, JOBU, "UN") == 'U', m, m);
    optional_result(call, V, letter(call, JOBV, "VN") == 'V', p, p);
    optional_result(call, Q, letter(call, JOBQ, "QN") == 'Q', n, n);
    set_work(call, m + p, n, min(m + p, n));
}

void list_gebrd(Listing *call)
{
    int64_t m = size(call, M), n = size(call, N);
    general(call, A, m, n, UPDATED | IS_MATRIX);
    tridiagonal(call, min(m, n), IS_RESULT);
    set_work(call, m, n, min(m, n));
}

static int64_t bidiagonal(Listing *call)
{
    int64_t n = size(call, N);
    letter(call, UPLO, "UL");
    vector(call, D, n, UPDATED);
    vector(call, E, n - 1, DESTROYED);
    set_work(call, n, n, 1);
    return n;
}

void list_bdsqr(Listing *call)
{
    int64_t n = bidiagonal(call), ncvt = size_or_zero(call, NCVT), nru = size_or_zero(call, NRU);
    int64_t ncc = size_or_zero(call, NCC);
    general(call, VT, ncvt ? n : 0, ncvt, UPDATED);
    general(call, U, nru, nru ? n : 0, UPDATED);
    general(call, C, ncc ? n : 0, ncc, UPDATED);
    set_work(call, n, n, 1 + ncvt + nru + ncc);
}

void list_bdsdc(Listing *call)
{
    int64_t n = bidiagonal(call);
    bool wants_vectors = letter(call, COMPQ, "NPI") == 'I';
    optional_result(call, U, wants_vectors, n, n);
    optional_result(call, VT, wants_vectors, n, n);
}
