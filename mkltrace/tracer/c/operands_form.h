/* A form says where a routine's parameters lie in one interface, and which function lists its operands.
 * tools/tracer_table writes the forms into routines.inc, and reads the names of the parameters from here. */
#ifndef MKLTRACE_OPERANDS_FORM_H
#define MKLTRACE_OPERANDS_FORM_H

#include "operands.h"

/* As Fortran names them. A leading dimension or an increment belongs to its array, and has no name here. */
typedef enum {
    LAYOUT, TRANS, TRANSB, UPLO, DIAG, SIDE, NORM, FACT, EQUED, VECT, RANGE, ORDER, TYPE, PIVOT, DIRECT, SORT, SENSE,
    BALANC, COMPQ, COMPZ, JOB, JOBA, JOBP, JOBQ, JOBR, JOBT, JOBU, JOBV, JOBVL, JOBVR, JOBVS, JOBVSL, JOBVSR, JOBVT,
    JOBZ, M, N, K, P, NRHS, KL, KU, KD, KB, NB, MV, NCVT, NRU, NCC, NZC, IL, IU, ILO, IHI, ITYPE, TRYRAC,
    LWORK, LIWORK, LRWORK,
    A, AB, AP, AF, AFB, B, BB, BP, C, D, DL, DU, DU2, E, Q, S, T, U, V, VT, VL, VR, VS, VSL, VSR, W, WR, WI, X, Y, Z,
    ALPHA, ALPHAR, ALPHAI, BETA, TAU, IPIV, JPVT, SVA, SCALE, PARAM, VU, ABSTOL, TOL, ANORM, RCOND, CFROM, CTO,
    SB, D1, D2, X1, Y1, F, G, R, CS, SN, RT1, RT2, RETURNED,
    PARAMETER_COUNT
} Parameter;

typedef enum { ABSENT, POINTED_TO, IN_A_WORD, IN_A_VECTOR, IN_THE_RESULT } Location;

typedef struct {
    uint8_t location : 4;
    uint8_t element : 4;   /* in single precision, or with narrow integers */
    uint8_t position;      /* among the words, or among the vector registers */
    uint8_t step_position; /* of its leading dimension or increment; 0 if it has none */
} Place;

typedef enum { FORTRAN, CBLAS, LAPACKE } Convention;

/* What the two letters after the precision say of the matrix. */
typedef enum { GENERAL, SYMMETRIC, HERMITIAN, DEFINITE, TRIANGULAR } Structure;
typedef enum { FULL, BAND, PACKED, TRIDIAGONAL } Storage;

/* What else the name says: mostly, which factorization made the reflectors. */
typedef enum { PLAIN, TWO_STAGES, OF_QR, OF_LQ, OF_QL, OF_RQ, OF_TRD, OF_HRD, OF_BRD } Variant;

typedef struct Listing Listing;
typedef void Lister(Listing *call);

typedef struct {
    Lister *list;
    uint8_t convention, structure, storage, variant;
    Place places[PARAMETER_COUNT];
} Form;

extern const Form FORMS[]; /* by the `form` of a Symbol */
extern const char PARAMETER_NAMES[PARAMETER_COUNT][8];

/* operands_blas.c */
Lister list_axpy, list_copy, list_swap, list_scal, list_dot, list_reduction, list_rot, list_rotm, list_rotg, list_rotmg;
Lister list_gemv, list_symv, list_trmv, list_ger, list_syr, list_gemm, list_symm, list_syrk, list_trmm, list_trsm;
/* operands_systems.c */
Lister list_trf, list_trs, list_tri, list_con, list_sv, list_svx, list_gels, list_gglse, list_ggglm;
/* operands_reflectors.c */
Lister list_geqrf, list_geqrt, list_ggqrf, list_ggrqf, list_orgqr, list_ormqr, list_gemqrt, list_larf, list_larfg;
/* operands_spectra.c */
Lister list_syev, list_sytrd, list_sygst, list_geev, list_gehrd, list_gebal;
Lister list_gesvd, list_gesdd, list_gesvdx, list_gesvj, list_gejsv, list_ggsvd, list_gebrd, list_bdsqr, list_bdsdc;
/* operands_auxiliary.c */
Lister list_lange, list_lansy, list_lacpy, list_lascl, list_lasr, list_lacgv;
Lister list_lartg, list_lapy, list_laev2;

#endif
