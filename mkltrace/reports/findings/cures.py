"""What to call instead, in each language."""

from typing import NamedTuple


class Cure(NamedTuple):
    """The same thing to call in each language. `?GETRF` stands for that routine in the call's precision."""

    lapack: str
    python: str
    r: str
    julia: str


# By the type of matrix, as in a routine's name: how to factor it once, and to solve with the factors.
LU = Cure(
    "?GETRF and ?GETRS", "scipy.linalg.lu_factor and lu_solve", "f <- qr(a) and qr.coef(f, b)", "f = lu(a) and f \\ b"
)
FACTORS = {
    "po": Cure(
        "?POTRF and ?POTRS", "scipy.linalg.cho_factor and cho_solve", "chol and backsolve", "f = cholesky(a) and f \\ b"
    ),
    "ge": LU,
    "sy": LU._replace(lapack="?SYTRF and ?SYTRS"),
    "he": LU._replace(lapack="?HETRF and ?HETRS"),
    "gb": LU._replace(lapack="?GBTRF and ?GBTRS", python="scipy.linalg.lapack.?gbtrf and ?gbtrs"),
    "gt": LU._replace(lapack="?GTTRF and ?GTTRS", python="scipy.linalg.lapack.?gttrf and ?gttrs"),
    "pt": LU._replace(lapack="?PTTRF and ?PTTRS", python="scipy.linalg.lapack.?pttrf and ?pttrs"),
    "pp": LU._replace(lapack="?PPTRF and ?PPTRS", python="scipy.linalg.lapack.?pptrf and ?pptrs"),
    "sp": LU._replace(lapack="?SPTRF and ?SPTRS"),
    "hp": LU._replace(lapack="?HPTRF and ?HPTRS"),
    "pb": LU._replace(lapack="?PBTRF and ?PBTRS", python="scipy.linalg.cholesky_banded and cho_solve_banded"),
}
LEAST_SQUARES = Cure(
    "?GEQRF, then ?ORMQR and ?TRTRS", "p = numpy.linalg.pinv(a) and p @ b", LU.r, "f = qr(a) and f \\ b"
)

SOLVE = Cure(
    "?GETRS",
    "numpy.linalg.solve(a, b) for inv(a) @ b, or scipy.linalg.lu_factor and lu_solve if one a serves many b",
    "solve(a, b), or qr and qr.coef if one a serves many b",
    "a \\ b, or f = lu(a) and f \\ b if one a serves many b",
)
CHOLESKY_SOLVE = Cure("?POTRS", "scipy.linalg.cho_solve", "backsolve with the factor", "f \\ b with the factor")
REPEATS_IN_PACKAGES = {
    "sklearn": "fit once and keep the estimator. To try many parameters, take its CV form, such as RidgeCV, or give a "
    "Pipeline a memory"
}

_BANDS = "Matrix::bandSparse", "SparseArrays.spdiagm"
_JULIA_TRIANGLES = "LowerTriangular or UpperTriangular"
_TRIANGULAR_SOLVE = Cure("?TRTRS", "scipy.linalg.solve_triangular", "backsolve or forwardsolve", _JULIA_TRIANGLES)
_SPARSE = Cure("a sparse format such as CSR", "scipy.sparse.csr_array", "Matrix::sparseMatrix", "SparseArrays.sparse")
STRUCTURES = {  # by problem and form; for a factorization alone, by the type of matrix and the form
    ("product", "diagonal"): Cure("a loop that scales", "d[:, None] * b or b * d", "d * b", "Diagonal(d)"),
    ("product", "banded"): Cure("?GBMV, or a sparse format", "scipy.sparse.diags_array", *_BANDS),
    ("product", "triangular"): Cure(
        "?TRMM or ?TRMV", "scipy.linalg.blas.?trmm or ?trmv", "Matrix::tril", _JULIA_TRIANGLES
    ),
    ("product", "sparse"): _SPARSE,
    ("system", "diagonal"): Cure(
        "a loop that divides by the diagonal", "b / d, or b / d[:, None]", "b / d", "Diagonal(d)"
    ),
    ("system", "tridiagonal"): Cure("?GTSV", "scipy.linalg.solve_banded", "Matrix::bandSparse", "Tridiagonal"),
    ("system", "banded"): Cure("?GBSV, or ?PBSV if it is positive definite", "scipy.linalg.solve_banded", *_BANDS),
    ("system", "triangular"): _TRIANGULAR_SOLVE,
    ("system", "sparse"): _SPARSE._replace(lapack="a sparse solver such as SuperLU", python="scipy.sparse.linalg.splu"),
    ("po", "banded"): Cure("?PBTRF", "scipy.linalg.cholesky_banded", *_BANDS),
    ("ge", "banded"): Cure("?GBTRF", "scipy.linalg.solve_banded, or lapack.?gbtrf for the factors", *_BANDS),
    ("ge", "triangular"): Cure(
        *(f"it as its own factor: {solver} to solve, or its diagonal for a determinant" for solver in _TRIANGULAR_SOLVE)
    ),
    ("eigenproblem", "tridiagonal"): Cure(
        "?STEVD", "scipy.linalg.eigh_tridiagonal", "LAPACK's ?STEVD", "SymTridiagonal"
    ),
    ("eigenproblem", "banded"): Cure("?SBEVD", "scipy.linalg.eigvals_banded", "LAPACK's ?SBEVD", "BandedMatrices"),
}
REAL_PART = Cure("", "a.real, or dtype=float", "Re(a)", "real(a)")
STACKED = Cure(
    "one ?GEMM", "one product, as in vectors @ a.T", "one product, a %*% vectors", "one product, a * vectors"
)
FLUSH = Cure(
    "flush-to-zero mode, as linking with -ffast-math sets",
    "a[abs(a) < 1e-30] = 0",
    "a[abs(a) < 1e-30] <- 0",
    "set_zero_subnormals(true)",
)
IS_FINITE = Cure("ieee_is_finite", "numpy.isfinite", "is.finite", "isfinite")
