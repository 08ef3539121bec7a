"""Operation counts after LAPACK Working Note 41, and operand dimensions, by operation.

Each function takes the arguments of the routine that it names. Counts are (multiplications,
additions). Iterative drivers are absent on purpose: their work depends on the data.
"""

from collections.abc import Callable
from typing import NamedTuple

from mkltrace.model.shape import Operands

Count = tuple[int, int]
BLAS1, BLAS2, BLAS3, LAPACK = "BLAS 1", "BLAS 2", "BLAS 3", "LAPACK"
TRIVIAL_FLOPS = 2_000  # a fraction of a microsecond on any core, so no logged time can give it a rate


class Formula(NamedTuple):
    family: str
    counts: Callable[..., Count]
    operands: Callable[..., Operands]


def _both(count: int) -> Count:
    return count, count


def _plus(first: Count, second: Count) -> Count:
    return first[0] + second[0], first[1] + second[1]


def _sixths(multiplications: int, additions: int) -> Count:
    return multiplications // 6, additions // 6


def _triangle(n: int) -> int:
    return n * (n + 1) // 2


def _band(m: int, n: int, kl: int, ku: int) -> int:
    """The elements of an m-by-n matrix within kl diagonals below the main one and ku above."""

    def corner(rows: int, columns: int) -> int:
        return _triangle(max(rows, 0)) - _triangle(max(rows - columns, 0))

    return m * n - corner(m - kl - 1, n) - corner(n - ku - 1, m)


def _substitution(n: int, vectors: int = 1) -> Count:
    return vectors * _triangle(n), vectors * _triangle(n - 1)


def _getrf(m: int, n: int) -> Count:
    m, n = max(m, n), min(m, n)
    shared = 3 * m * n * n - n**3
    return _sixths(shared + 3 * m * n - 3 * n * n + 4 * n, shared - 3 * m * n + n)


def _getrs(n: int, nrhs: int) -> Count:
    return nrhs * n * n, nrhs * n * (n - 1)


def _potrf(n: int) -> Count:
    return _sixths(n**3 + 3 * n * n + 2 * n, n**3 - n)


def _potrs(n: int, nrhs: int) -> Count:
    return _substitution(n, 2 * nrhs)


def _sytrf(n: int) -> Count:
    return _plus(_potrf(n), (3 * n, 0))


def _geqrf(m: int, n: int) -> Count:
    if m > n:
        shared = 6 * m * n * n - 2 * n**3 + 3 * n * n
        return _sixths(shared + 6 * m * n + 23 * n, shared + 5 * n)
    shared = 6 * n * m * m - 2 * m**3 - 3 * m * m
    return _sixths(shared + 12 * n * m + 23 * m, shared + 6 * n * m + 5 * m)


def _gelqf(m: int, n: int) -> Count:
    short = min(m, n)
    return _plus(_geqrf(m, n), (short, n * (m - n) if m > n else m * (m - n)))


def _orgqr(m: int, n: int, k: int) -> Count:
    shared = 12 * m * n * k - 6 * (m + n) * k * k + 4 * k**3
    return _sixths(shared + 12 * n * k - 6 * k * k - 10 * k, shared + 6 * (n - m) * k + 2 * k)


def _orglq(m: int, n: int, k: int) -> Count:
    return _plus(_orgqr(m, n, k), ((m - n + 1) * k, 2 * (m - n) * k))


def _ormqr(side: str, m: int, n: int, k: int) -> Count:
    if side == "L":
        additions = n * k * (2 * m - k + 1)
        return additions + n * k, additions
    additions = m * k * (2 * n - k + 1)
    return additions + n * k - _triangle(k - 1), additions


def _op(trans: str, rows: int, columns: int) -> tuple[int, int]:
    """How a matrix is stored, given its dimensions after transposition."""
    return (columns, rows) if trans in "TC" else (rows, columns)


def _order(side: str, m: int, n: int) -> int:
    return m if side == "L" else n


def _x(n: int) -> Operands:
    return {"x": (n,)}


def _xy(n: int) -> Operands:
    return {"x": (n,), "y": (n,)}


def _gemv(trans: str, m: int, n: int) -> Operands:
    y, x = _op(trans, m, n)
    return {"a": (m, n), "x": (x,), "y": (y,)}


def _a(m: int, n: int) -> Operands:
    return {"a": (m, n)}


def _square(n: int) -> Operands:
    return {"a": (n, n)}


def _system(n: int, nrhs: int) -> Operands:
    return {"a": (n, n), "b": (n, nrhs)}


def _sided(side: str, m: int, n: int) -> Operands:
    return {"a": (_order(side, m, n),) * 2, "b": (m, n)}


# Names in one key share a formula. In level 2, a triangle or band counts the elements that it holds.
_TABLE = {
    "axpy": Formula(BLAS1, lambda n: (n, n), _xy),
    "axpby": Formula(BLAS1, lambda n: (2 * n, n), _xy),
    "dot dotc dotu": Formula(BLAS1, lambda n: (n, n), _xy),
    "nrm2": Formula(BLAS1, lambda n: (n, n), _x),
    "asum": Formula(BLAS1, lambda n: (0, n), _x),
    "scal": Formula(BLAS1, lambda n: (n, 0), _x),
    "rot": Formula(BLAS1, lambda n: (4 * n, 2 * n), _xy),
    "copy swap": Formula(BLAS1, lambda n: (0, 0), _xy),
    "amax amin": Formula(BLAS1, lambda n: (0, 0), _x),
    "gemv": Formula(BLAS2, lambda m, n: _both(m * n), _gemv),
    "gbmv": Formula(
        BLAS2,
        lambda m, n, kl, ku: _both(_band(m, n, kl, ku)),
        lambda trans, m, n, kl, ku: _gemv(trans, m, n) | {"a": (_band(m, n, kl, ku),)},
    ),
    "symv hemv spmv hpmv": Formula(BLAS2, lambda n: _both(n * n), lambda n: {"a": (_triangle(n),)} | _xy(n)),
    "sbmv hbmv": Formula(
        BLAS2, lambda n, k: _both(_band(n, n, k, k)), lambda n, k: {"a": (_band(n, n, k, 0),)} | _xy(n)
    ),
    "trmv trsv tpmv tpsv": Formula(BLAS2, lambda n: _substitution(n), lambda n: {"a": (_triangle(n),)} | _x(n)),
    "tbmv tbsv": Formula(
        BLAS2, lambda n, k: (_band(n, n, k, 0), _band(n, n, k, 0) - n), lambda n, k: {"a": (_band(n, n, k, 0),)} | _x(n)
    ),
    "ger gerc geru": Formula(BLAS2, lambda m, n: _both(m * n), lambda m, n: {"a": (m, n), "x": (m,), "y": (n,)}),
    "syr her spr hpr": Formula(BLAS2, lambda n: _both(_triangle(n)), lambda n: {"a": (_triangle(n),)} | _x(n)),
    "syr2 her2 spr2 hpr2": Formula(BLAS2, lambda n: _both(2 * _triangle(n)), lambda n: {"a": (_triangle(n),)} | _xy(n)),
    "gemm": Formula(
        BLAS3,
        lambda m, n, k: (m * n * k, m * n * k),
        lambda transa, transb, m, n, k: {"a": _op(transa, m, k), "b": _op(transb, k, n), "c": (m, n)},
    ),
    "gemmt": Formula(
        BLAS3,
        lambda n, k: _both(k * _triangle(n)),
        lambda transa, transb, n, k: {"a": _op(transa, n, k), "b": _op(transb, k, n), "c": (n, n)},
    ),
    "symm hemm": Formula(
        BLAS3,
        lambda side, m, n: _both(m * n * _order(side, m, n)),
        lambda side, m, n: _sided(side, m, n) | {"c": (m, n)},
    ),
    "syrk herk": Formula(
        BLAS3, lambda n, k: _both(k * _triangle(n)), lambda trans, n, k: {"a": _op(trans, n, k), "c": (n, n)}
    ),
    "syr2k her2k": Formula(
        BLAS3,
        lambda n, k: _both(k * n * n),
        lambda trans, n, k: {"a": _op(trans, n, k), "b": _op(trans, n, k), "c": (n, n)},
    ),
    "trmm trsm": Formula(BLAS3, lambda side, m, n: _substitution(m, n) if side == "L" else _substitution(n, m), _sided),
    "getrf getrf2 getf2 getrfnp": Formula(LAPACK, _getrf, _a),
    "getrs": Formula(LAPACK, _getrs, _system),
    "gesv": Formula(LAPACK, lambda n, nrhs: _plus(_getrf(n, n), _getrs(n, nrhs)), _system),
    "getri": Formula(LAPACK, lambda n: _sixths(4 * n**3 + 3 * n * n + 5 * n, 4 * n**3 - 9 * n * n + 5 * n), _square),
    "potrf potrf2 potf2": Formula(LAPACK, _potrf, _square),
    "potrs sytrs hetrs": Formula(LAPACK, _potrs, _system),
    "posv": Formula(LAPACK, lambda n, nrhs: _plus(_potrf(n), _potrs(n, nrhs)), _system),
    "potri": Formula(LAPACK, lambda n: _sixths(2 * n**3 + 6 * n * n + 4 * n, 2 * n**3 - 3 * n * n + n), _square),
    "sytrf hetrf": Formula(LAPACK, _sytrf, _square),
    "sysv hesv": Formula(LAPACK, lambda n, nrhs: _plus(_sytrf(n), _potrs(n, nrhs)), _system),
    "sytri hetri": Formula(LAPACK, lambda n: _sixths(2 * n**3 + 6 * n * n + 4 * n, 2 * n**3 - 2 * n), _square),
    "geqrf geqr2 geqlf": Formula(LAPACK, _geqrf, _a),
    "gelqf gerqf": Formula(LAPACK, _gelqf, _a),
    "orgqr ungqr org2r ung2r orgql ungql": Formula(LAPACK, _orgqr, _a),
    "orglq unglq orgrq ungrq": Formula(LAPACK, _orglq, _a),
    "ormqr unmqr orm2r unm2r ormql unmql ormlq unmlq ormrq unmrq": Formula(
        LAPACK, _ormqr, lambda side, m, n, k: {"a": (_order(side, m, n), k), "c": (m, n)}
    ),
    "trtri": Formula(LAPACK, lambda n: _sixths(n**3 + 3 * n * n + 2 * n, n**3 - 3 * n * n + 2 * n), _square),
    "trtrs": Formula(LAPACK, lambda n, nrhs: _substitution(n, nrhs), _system),
    "omatcopy": Formula(
        "BLAS extension",
        lambda rows, cols: (0, 0),
        lambda trans, rows, cols: {"a": (rows, cols), "b": _op(trans, rows, cols)},
    ),
}
FORMULAS = {operation: formula for names, formula in _TABLE.items() for operation in names.split()}
