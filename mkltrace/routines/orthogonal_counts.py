"""Operation counts of the reductions, and of what else is built from reflections or rotations.

Each function takes the arguments of its routine by name. A blocked routine counts as its plain
form does, without the triangular factors that it makes on the way.
"""

from mkltrace.routines.counts import (
    Count,
    gelqf,
    geqrf,
    multiply_adds,
    orglq,
    orgqr,
    ormqr,
    rot,
    sixths,
    sum_of_steps,
    triangle,
    trsv,
    trtrs,
)


def sytrd(n: int) -> Count:
    return sixths(4 * n**3 + 15 * n**2 - n, max(4 * n**3 + 6 * n**2 - 16 * n, 0))


def gehrd(n: int, ilo: int, ihi: int) -> Count:
    """The note counts a whole matrix. The reflectors of a balanced one also reach the rest of its rows and columns."""
    order = max(ihi - ilo + 1, 0)
    block = sixths(10 * order**3 + 3 * order**2 - 7 * order, 10 * order**3 - 6 * order**2 - 4 * order)
    return block.plus(multiply_adds(2 * (n - order) * triangle(order - 1)))


def gebrd(m: int, n: int) -> Count:
    m, n = max(m, n), min(m, n)
    leading = 12 * m * n**2 - 4 * n**3
    return sixths(leading + 12 * n**2 + 40 * n, leading + 6 * n**2 - 6 * m * n + 10 * n)


def sygst(n: int) -> Count:
    def transform(column: int) -> Count:
        rest = n - column
        two_axpys_and_syr2 = multiply_adds(2 * rest + 2 * triangle(rest))
        return Count(2 + rest, 0).plus(two_axpys_and_syr2).plus(trsv(rest))

    return sum_of_steps(transform, n)


def gghrd(compq: str, compz: str, n: int, ilo: int, ihi: int) -> Count:
    """Each element takes two rotations, which pass over A and B, and over Q and Z if those are wanted."""
    accumulated = n * ((compq != "N") + (compz != "N"))

    def clear(step: int) -> Count:
        column = ilo + step - 1
        in_a, in_b = n - column + ihi, n + 1
        return rot(in_a + in_b + accumulated).times(ihi - column - 1)

    return sum_of_steps(clear, ihi - ilo - 1)


def orgtr(n: int) -> Count:
    return orgqr(n - 1, n - 1, n - 1)


def orghr(ilo: int, ihi: int) -> Count:
    return orgtr(ihi - ilo + 1)


def orgbr(vect: str, m: int, n: int, k: int) -> Count:
    if vect == "Q":
        return orgqr(m, n, k) if m >= k else orgtr(m)
    return orglq(m, n, k) if n > k else orglq(n - 1, n - 1, n - 1)


def ormtr(side: str, m: int, n: int) -> Count:
    return ormhr(side, m, n, ilo=1, ihi=m if side == "L" else n)


def ormhr(side: str, m: int, n: int, ilo: int, ihi: int) -> Count:
    reflectors = ihi - ilo
    return ormqr(side, reflectors, n, reflectors) if side == "L" else ormqr(side, m, reflectors, reflectors)


def ormbr(vect: str, side: str, m: int, n: int, k: int) -> Count:
    order = m if side == "L" else n
    starts_on_diagonal = order >= k if vect == "Q" else order > k
    return ormqr(side, m, n, k) if starts_on_diagonal else ormtr(side, m, n)


def gels(m: int, n: int, nrhs: int) -> Count:
    factorization = geqrf(m, n) if m >= n else gelqf(m, n)
    longer, shorter = max(m, n), min(m, n)
    return factorization.plus(ormqr("L", longer, nrhs, shorter)).plus(trtrs(shorter, nrhs))


def ggqrf(n: int, m: int, p: int) -> Count:
    return geqrf(n, m).plus(ormqr("L", n, p, min(n, m))).plus(gelqf(n, p))


def ggrqf(m: int, p: int, n: int) -> Count:
    return gelqf(m, n).plus(ormqr("R", p, n, min(m, n))).plus(geqrf(p, n))


def ggglm(n: int, m: int, p: int) -> Count:
    both_factors_on_a_vector = ormqr("L", n, 1, m).plus(ormqr("L", p, 1, min(n, p)))
    return ggqrf(n, m, p).plus(both_factors_on_a_vector).plus(trsv(n))


def gglse(m: int, n: int, p: int) -> Count:
    both_factors_on_a_vector = ormqr("L", m, 1, min(m, n)).plus(ormqr("L", n, 1, p))
    return ggrqf(p, m, n).plus(both_factors_on_a_vector).plus(trsv(n))


# LAPACK's `l` is the number of rows or columns in which a matrix is trapezoidal.


def tpqrt(m: int, n: int, l: int) -> Count:
    def eliminate(column: int) -> Count:
        return _reflect(m - l + min(l, column), vectors=n - column + 1)

    return sum_of_steps(eliminate, n, bends=(l,))


def tplqt(m: int, n: int, l: int) -> Count:
    return tpqrt(n, m, l)


def tpmqrt(side: str, m: int, n: int, k: int, l: int) -> Count:
    length, vectors = (m, n) if side == "L" else (n, m)
    return sum_of_steps(lambda step: _reflect(length - l + min(l, step), vectors), k, bends=(l,))


def tzrzf(m: int, n: int) -> Count:
    return _reflect(n - m, vectors=triangle(m)) if n > m else Count(0, 0)


def ormrz(side: str, m: int, n: int, k: int, l: int) -> Count:
    return _reflect(l, vectors=n if side == "L" else m).times(k)


def lasr(side: str, m: int, n: int) -> Count:
    return rot(n).times(m - 1) if side == "L" else rot(m).times(n - 1)


def _reflect(stored: int, vectors: int) -> Count:
    """Apply one reflector, which has a 1 besides its stored elements: a dot product and an axpy for each vector."""
    return multiply_adds((2 * stored + 1) * vectors)
