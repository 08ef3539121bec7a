"""The elements that a call reads or writes, by array. Each function takes the routine's arguments by name.

In level 2, a triangle or a band counts only the elements that it holds; level 3 counts whole matrices. What must be
allocated, with leading dimensions and strides, is a parameter's `extent` in the table of signatures.
"""

from mkltrace.model.shape import Operands
from mkltrace.routines.counts import band, triangle


def _stored(trans: str, rows: int, columns: int) -> tuple[int, int]:
    """Return a matrix's dimensions as it is stored, given those after transposition."""
    return (columns, rows) if trans in "TC" else (rows, columns)


def one_vector(n: int) -> Operands:
    return {"x": (n,)}


def two_vectors(n: int) -> Operands:
    return {"x": (n,), "y": (n,)}


def matrix(m: int, n: int) -> Operands:
    return {"a": (m, n)}


def square(n: int) -> Operands:
    return {"a": (n, n)}


def system(n: int, nrhs: int) -> Operands:
    return {"a": (n, n), "b": (n, nrhs)}


def triangle_and_vector(n: int) -> Operands:
    return {"a": (triangle(n),)} | one_vector(n)


def triangle_and_vectors(n: int) -> Operands:
    return {"a": (triangle(n),)} | two_vectors(n)


def band_and_vector(n: int, k: int) -> Operands:
    return {"a": (band(n, n, k, 0),)} | one_vector(n)


def band_and_vectors(n: int, k: int) -> Operands:
    return {"a": (band(n, n, k, 0),)} | two_vectors(n)


def gemv(trans: str, m: int, n: int) -> Operands:
    y, x = _stored(trans, m, n)
    return {"a": (m, n), "x": (x,), "y": (y,)}


def gbmv(trans: str, m: int, n: int, kl: int, ku: int) -> Operands:
    return gemv(trans, m, n) | {"a": (band(m, n, kl, ku),)}


def ger(m: int, n: int) -> Operands:
    return {"a": (m, n), "x": (m,), "y": (n,)}


def gemm(transa: str, transb: str, m: int, n: int, k: int) -> Operands:
    return {"a": _stored(transa, m, k), "b": _stored(transb, k, n), "c": (m, n)}


def gemmt(transa: str, transb: str, n: int, k: int) -> Operands:
    return gemm(transa, transb, n, n, k)


def trsm(side: str, m: int, n: int) -> Operands:
    order = m if side == "L" else n
    return {"a": (order, order), "b": (m, n)}


def symm(side: str, m: int, n: int) -> Operands:
    return trsm(side, m, n) | {"c": (m, n)}


def syrk(trans: str, n: int, k: int) -> Operands:
    return {"a": _stored(trans, n, k), "c": (n, n)}


def syr2k(trans: str, n: int, k: int) -> Operands:
    return {"a": _stored(trans, n, k), "b": _stored(trans, n, k), "c": (n, n)}


def ormqr(side: str, m: int, n: int, k: int) -> Operands:
    return {"a": (m if side == "L" else n, k), "c": (m, n)}


def omatcopy(trans: str, rows: int, cols: int) -> Operands:
    return {"a": (rows, cols), "b": _stored(trans, rows, cols)}


def sparse_vectors(nz: int) -> Operands:
    return two_vectors(nz)


def dgmm(side: str, m: int, n: int) -> Operands:
    return {"a": (m, n), "x": (m if side == "L" else n,), "c": (m, n)}


def laset(uplo: str, m: int, n: int) -> Operands:
    """Return the upper or lower trapezoid for U or L, and the whole matrix for any other letter."""
    if uplo not in "UL":
        return matrix(m, n)
    return {"a": (band(m, n, 0, n) if uplo == "U" else band(m, n, m, 0),)}


def lacpy(uplo: str, m: int, n: int) -> Operands:
    return dict.fromkeys("ab", laset(uplo, m, n)["a"])


def packed(n: int) -> Operands:
    return {"a": (triangle(n),)}


def packed_system(n: int, nrhs: int) -> Operands:
    return packed(n) | {"b": (n, nrhs)}


def packed_pair(n: int) -> Operands:
    return packed(n) | {"b": (triangle(n),)}


def square_pair(n: int) -> Operands:
    return system(n, nrhs=n)


def opgtr(n: int) -> Operands:
    return packed(n) | {"q": (n, n)}


def tfsm(side: str, m: int, n: int) -> Operands:
    return packed(m if side == "L" else n) | {"b": (m, n)}


def sfrk(trans: str, n: int, k: int) -> Operands:
    return {"a": _stored(trans, n, k), "c": (triangle(n),)}


def band_factors(m: int, n: int, kl: int, ku: int) -> Operands:
    """Return the band of L and U, to which pivoting adds kl diagonals."""
    return {"a": (band(m, n, kl, kl + ku),)}


def band_system(n: int, kl: int, ku: int, nrhs: int) -> Operands:
    return band_factors(n, n, kl, ku) | {"b": (n, nrhs)}


def half_band(n: int, kd: int) -> Operands:
    return {"a": (band(n, n, kd, 0),)}


def half_band_system(n: int, kd: int, nrhs: int) -> Operands:
    return half_band(n, kd) | {"b": (n, nrhs)}


def tridiagonal(n: int) -> Operands:
    return {"a": (band(n, n, 1, 1),)}


def tridiagonal_system(n: int, nrhs: int) -> Operands:
    return tridiagonal(n) | {"b": (n, nrhs)}


def gels(m: int, n: int, nrhs: int) -> Operands:
    return {"a": (m, n), "b": (max(m, n), nrhs)}


def ormtr(side: str, m: int, n: int) -> Operands:
    return ormqr(side, m, n, k=m if side == "L" else n)


def opmtr(side: str, m: int, n: int) -> Operands:
    return packed(m if side == "L" else n) | {"c": (m, n)}


def ormbr(side: str, m: int, n: int, k: int) -> Operands:
    return ormqr(side, m, n, min(k, m if side == "L" else n))


def ggqrf(n: int, m: int, p: int) -> Operands:
    return {"a": (n, m), "b": (n, p)}


def ggrqf(m: int, p: int, n: int) -> Operands:
    return {"a": (m, n), "b": (p, n)}


def tpqrt(m: int, n: int) -> Operands:
    return {"a": (n, n), "b": (m, n)}


def tplqt(m: int, n: int) -> Operands:
    return {"a": (m, m), "b": (m, n)}


def tpmqrt(side: str, m: int, n: int, k: int) -> Operands:
    if side == "L":
        return {"v": (m, k), "a": (k, n), "b": (m, n)}
    return {"v": (n, k), "a": (m, k), "b": (m, n)}


def trsyl(m: int, n: int) -> Operands:
    return {"a": (m, m), "b": (n, n), "c": (m, n)}
