"""The count and the operands of each operation.

The work of an iterative driver depends on the data, so nominal_counts.py has those.
"""

from collections.abc import Callable
from typing import NamedTuple

from mkltrace.model.sections import BLAS1, BLAS2, BLAS3, BLAS_EXTENSION, LAPACK
from mkltrace.model.shape import Operands
from mkltrace.routines import counts, operands
from mkltrace.routines.counts import Count, multiply_adds, triangle


class Formula(NamedTuple):
    """The work and the operands of an operation. Each function gets the arguments that its parameters name."""

    family: str
    count_of: Callable[..., Count]
    operands_of: Callable[..., Operands]
    # Any other size of 0 makes the call empty. But a band of width 0 still has its diagonal, and a
    # solver without right-hand sides still factors its matrix.
    may_be_zero: tuple[str, ...] = ()
    has_real_factors: bool = False  # even on complex data, as a rotation's sine and cosine may be


# The operations in one key share a formula.
_TABLE = {
    "axpy dot dotc dotu": Formula(BLAS1, lambda n: multiply_adds(n), operands.two_vectors),
    "axpby": Formula(BLAS1, lambda n: Count(2 * n, n), operands.two_vectors),
    "nrm2": Formula(BLAS1, lambda n: multiply_adds(n), operands.one_vector),
    "asum": Formula(BLAS1, lambda n: Count(0, n), operands.one_vector),
    "scal": Formula(BLAS1, lambda n: Count(n, 0), operands.one_vector),
    "rot": Formula(BLAS1, counts.rot, operands.two_vectors),
    "rotm": Formula(BLAS1, counts.rotm, operands.two_vectors),
    "axpyi doti dotci dotui": Formula(BLAS1, lambda nz: multiply_adds(nz), operands.sparse_vectors),
    "roti": Formula(BLAS1, lambda nz: counts.rot(nz), operands.sparse_vectors),
    "copy swap": Formula(BLAS1, lambda n: Count(0, 0), operands.two_vectors),
    "amax amin": Formula(BLAS1, lambda n: Count(0, 0), operands.one_vector),
    "gemv": Formula(BLAS2, lambda m, n: multiply_adds(m * n), operands.gemv),
    "gbmv": Formula(BLAS2, counts.gbmv, operands.gbmv, may_be_zero=("kl", "ku")),
    "symv hemv spmv hpmv": Formula(BLAS2, lambda n: multiply_adds(n * n), operands.triangle_and_vectors),
    "sbmv hbmv": Formula(BLAS2, counts.sbmv, operands.band_and_vectors, may_be_zero=("k",)),
    "trmv trsv tpmv tpsv": Formula(BLAS2, counts.trsv, operands.triangle_and_vector),
    "tbmv tbsv": Formula(BLAS2, counts.tbsv, operands.band_and_vector, may_be_zero=("k",)),
    "ger gerc geru": Formula(BLAS2, lambda m, n: multiply_adds(m * n), operands.ger),
    "syr her spr hpr": Formula(BLAS2, lambda n: multiply_adds(triangle(n)), operands.triangle_and_vector),
    "syr2 her2 spr2 hpr2": Formula(BLAS2, lambda n: multiply_adds(2 * triangle(n)), operands.triangle_and_vectors),
    "gemm": Formula(BLAS3, lambda m, n, k: multiply_adds(m * n * k), operands.gemm),
    "gemmt gemmtr": Formula(BLAS3, lambda n, k: multiply_adds(k * triangle(n)), operands.gemmt),
    "symm hemm": Formula(BLAS3, counts.symm, operands.symm),
    "syrk herk": Formula(BLAS3, lambda n, k: multiply_adds(k * triangle(n)), operands.syrk),
    "syr2k her2k": Formula(BLAS3, lambda n, k: multiply_adds(k * n * n), operands.syr2k),
    "trmm trsm": Formula(BLAS3, counts.trsm, operands.trsm),
    "omatcopy": Formula(BLAS_EXTENSION, lambda rows, cols: Count(0, 0), operands.omatcopy),
    "dgmm": Formula(BLAS_EXTENSION, lambda m, n: Count(m * n, 0), operands.dgmm),
    # Full matrices.
    "getrf getrf2 getf2 getrfnp": Formula(LAPACK, counts.getrf, operands.matrix),
    "getc2": Formula(LAPACK, lambda n: counts.getrf(n, n), operands.square),
    "getrs getrsnp": Formula(LAPACK, counts.getrs, operands.system),
    "gesv": Formula(LAPACK, counts.gesv, operands.system, may_be_zero=("nrhs",)),
    "getri getrinp": Formula(LAPACK, counts.getri, operands.square),
    "potrf potrf2 potf2 lauum lauu2": Formula(LAPACK, counts.potrf, operands.square),
    "pstrf pstf2": Formula(LAPACK, counts.potrf, operands.square),  # at full rank; any other call has an `info`
    "potrs sytrs hetrs sytrs2 hetrs2 sytrs_3 hetrs_3 sytrs_aa hetrs_aa": Formula(LAPACK, counts.potrs, operands.system),
    "posv": Formula(LAPACK, counts.posv, operands.system, may_be_zero=("nrhs",)),
    "potri": Formula(LAPACK, counts.potri, operands.square),
    "sytrf hetrf sytf2 hetf2 sytrf_aa hetrf_aa": Formula(LAPACK, counts.sytrf, operands.square),
    "sysv hesv sysv_aa hesv_aa": Formula(LAPACK, counts.sysv, operands.system, may_be_zero=("nrhs",)),
    "sytri hetri sytri2 hetri2 sytri2x hetri2x sytri_3 hetri_3": Formula(LAPACK, counts.sytri, operands.square),
    "trtri trti2": Formula(LAPACK, counts.trtri, operands.square),
    "trtrs": Formula(LAPACK, counts.trtrs, operands.system),
    "trsyl trsyl3": Formula(LAPACK, counts.trsyl, operands.trsyl),
    "lacpy": Formula(LAPACK, lambda m, n: Count(0, 0), operands.lacpy),
    "laset": Formula(LAPACK, lambda m, n: Count(0, 0), operands.laset),
    # Packed triangles, by columns or in a rectangle, take the same arithmetic.
    "pptrf pftrf": Formula(LAPACK, counts.potrf, operands.packed),
    "pptrs pftrs sptrs hptrs": Formula(LAPACK, counts.potrs, operands.packed_system),
    "ppsv": Formula(LAPACK, counts.posv, operands.packed_system, may_be_zero=("nrhs",)),
    "pptri pftri": Formula(LAPACK, counts.potri, operands.packed),
    "sptrf hptrf": Formula(LAPACK, counts.sytrf, operands.packed),
    "spsv hpsv": Formula(LAPACK, counts.sysv, operands.packed_system, may_be_zero=("nrhs",)),
    "sptri hptri": Formula(LAPACK, counts.sytri, operands.packed),
    "tptri tftri": Formula(LAPACK, counts.trtri, operands.packed),
    "tptrs": Formula(LAPACK, counts.trtrs, operands.packed_system),
    "tfsm": Formula(LAPACK, counts.trsm, operands.tfsm),
    "sfrk hfrk": Formula(LAPACK, lambda n, k: multiply_adds(k * triangle(n)), operands.sfrk),
    # Band and tridiagonal matrices.
    "gbtrf gbtf2": Formula(LAPACK, counts.gbtrf, operands.band_factors, may_be_zero=("kl", "ku")),
    "gbtrs": Formula(LAPACK, counts.gbtrs, operands.band_system, may_be_zero=("kl", "ku")),
    "gbsv": Formula(LAPACK, counts.gbsv, operands.band_system, may_be_zero=("kl", "ku", "nrhs")),
    "pbtrf pbtf2 pbstf": Formula(LAPACK, counts.pbtrf, operands.half_band, may_be_zero=("kd",)),
    "pbtrs": Formula(LAPACK, counts.pbtrs, operands.half_band_system, may_be_zero=("kd",)),
    "pbsv": Formula(LAPACK, counts.pbsv, operands.half_band_system, may_be_zero=("kd", "nrhs")),
    "tbtrs": Formula(LAPACK, counts.tbtrs, operands.half_band_system, may_be_zero=("kd",)),
    "gttrf": Formula(LAPACK, counts.gttrf, operands.tridiagonal),
    "gttrs": Formula(LAPACK, counts.gttrs, operands.tridiagonal_system),
    "gtsv": Formula(LAPACK, counts.gtsv, operands.tridiagonal_system, may_be_zero=("nrhs",)),
    "pttrf": Formula(LAPACK, counts.gttrf, lambda n: operands.half_band(n, kd=1)),
    "pttrs": Formula(LAPACK, counts.pttrs, lambda n, nrhs: operands.half_band_system(n, 1, nrhs)),
    "ptsv": Formula(LAPACK, counts.ptsv, lambda n, nrhs: operands.half_band_system(n, 1, nrhs), may_be_zero=("nrhs",)),
    # QR and its relatives.
    "geqrf geqr2 geqrfp geqr2p geqlf geql2": Formula(LAPACK, counts.geqrf, operands.matrix),
    "geqp3 geqpf geqr geqrt geqrt2 geqrt3": Formula(LAPACK, counts.geqrf, operands.matrix),
    "gelqf gelq2 gerqf gerq2 gelq gelqt gelqt3": Formula(LAPACK, counts.gelqf, operands.matrix),
    "orgqr ungqr org2r ung2r orgql ungql org2l ung2l": Formula(LAPACK, counts.orgqr, operands.matrix),
    "orglq unglq orgl2 ungl2 orgrq ungrq orgr2 ungr2": Formula(LAPACK, counts.orglq, operands.matrix),
    "ormqr unmqr orm2r unm2r ormql unmql orm2l unm2l": Formula(LAPACK, counts.ormqr, operands.ormqr),
    "ormlq unmlq orml2 unml2 ormrq unmrq ormr2 unmr2": Formula(LAPACK, counts.ormqr, operands.ormqr),
    "gemqr gemqrt gemlq gemlqt larfb": Formula(LAPACK, counts.ormqr, operands.ormqr),
    "gels gelst getsls": Formula(LAPACK, counts.gels, operands.gels),
    "ggqrf": Formula(LAPACK, counts.ggqrf, operands.ggqrf, may_be_zero=("m", "p")),
    "ggrqf": Formula(LAPACK, counts.ggrqf, operands.ggrqf, may_be_zero=("m", "p")),
    "ggglm": Formula(LAPACK, counts.ggglm, operands.ggqrf, may_be_zero=("m", "p")),
    "gglse": Formula(LAPACK, counts.gglse, operands.ggrqf, may_be_zero=("m", "p")),
    "tpqrt tpqrt2": Formula(LAPACK, counts.tpqrt, operands.tpqrt, may_be_zero=("l",)),
    "tplqt tplqt2": Formula(LAPACK, counts.tplqt, operands.tplqt, may_be_zero=("l",)),
    "tpmqrt tpmlqt": Formula(LAPACK, counts.tpmqrt, operands.tpmqrt, may_be_zero=("l",)),
    "tzrzf": Formula(LAPACK, counts.tzrzf, operands.matrix),
    "ormrz unmrz ormr3 unmr3": Formula(LAPACK, counts.ormrz, operands.ormqr),
    "lasr": Formula(LAPACK, counts.lasr, operands.matrix, has_real_factors=True),
    # The reductions with which eigenvalue problems and SVDs start.
    "sytrd hetrd sytd2 hetd2": Formula(LAPACK, counts.sytrd, operands.square),
    "sptrd hptrd": Formula(LAPACK, counts.sytrd, operands.packed),
    "gehrd gehd2": Formula(LAPACK, counts.gehrd, operands.square),
    "gebrd gebd2": Formula(LAPACK, counts.gebrd, operands.matrix),
    "sygst hegst sygs2 hegs2": Formula(LAPACK, counts.sygst, operands.square_pair),
    "spgst hpgst": Formula(LAPACK, counts.sygst, operands.packed_pair),
    "gghrd gghd3": Formula(LAPACK, counts.gghrd, operands.square_pair),
    "orgtr ungtr": Formula(LAPACK, counts.orgtr, operands.square),
    "opgtr upgtr": Formula(LAPACK, counts.orgtr, operands.opgtr),
    "orghr unghr": Formula(LAPACK, counts.orghr, operands.square),
    "orgbr ungbr": Formula(LAPACK, counts.orgbr, operands.matrix),
    "ormtr unmtr": Formula(LAPACK, counts.ormtr, operands.ormtr),
    "opmtr upmtr": Formula(LAPACK, counts.ormtr, operands.opmtr),
    "ormhr unmhr": Formula(LAPACK, counts.ormhr, operands.ormtr),
    "ormbr unmbr": Formula(LAPACK, counts.ormbr, operands.ormbr),
}
FORMULAS = {operation: formula for operations, formula in _TABLE.items() for operation in operations.split()}
