"""The elements that a call reads or writes, by array. Each function takes the routine's arguments by name.

A triangle or a band counts only the elements that it holds. What must be allocated, with
leading dimensions and strides, is a parameter's `extent` in the table of signatures.
"""

from mkltrace.model.shape import Operands
from mkltrace.routines.counts import band, triangle


def _stored(trans: str, rows: int, columns: int) -> tuple[int, int]:
    """How a matrix is stored, given its dimensions after transposition."""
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
