"""Operation counts after LAPACK Working Note 41. Each function takes the arguments of its routine by name."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from math import comb
from typing import NamedTuple


class Count(NamedTuple):
    multiplications: int
    additions: int

    def plus(self, other: "Count") -> "Count":
        return Count(self.multiplications + other.multiplications, self.additions + other.additions)

    def times(self, factor: int) -> "Count":
        return Count(factor * self.multiplications, factor * self.additions)


def multiply_adds(count: int) -> Count:
    return tuple.__new__(Count, (count, count))  # for most shapes of a log, and Count(...) takes twice as long


def sixths(multiplications: int, additions: int) -> Count:
    """Return a sixth of each count. The note's polynomials have halves and thirds, so they are written times six."""
    return Count(multiplications // 6, additions // 6)


def sum_of_steps(step: Callable[[int], Count], last: int, bends: Iterable[int] = ()) -> Count:
    """Add up step(1) to step(last), in a time that does not grow with `last`.

    A step's count must be at most quadratic in its number. It may change to another quadratic after
    each of `bends`, as where a band meets the edge of its matrix.
    """
    edges = sorted({0, max(last, 0), *(bend for bend in bends if 0 < bend < last)})
    total = Count(0, 0)
    for done, end in pairwise(edges):
        multiplications, additions = zip(step(done + 1), step(done + 2), step(done + 3))
        steps = end - done
        total = total.plus(Count(_sum_of_quadratic(multiplications, steps), _sum_of_quadratic(additions, steps)))
    return total


def _sum_of_quadratic(first_terms: tuple[int, ...], terms: int) -> int:
    """Sum a quadratic from its first terms, by Newton's forward differences. Terms past the end get a weight of 0."""
    first, second, third = first_terms
    return terms * first + comb(terms, 2) * (second - first) + comb(terms, 3) * (third - 2 * second + first)


def triangle(n: int) -> int:
    """Return the number of elements in a triangular matrix of order n."""
    return n * (n + 1) // 2


def band(m: int, n: int, kl: int, ku: int) -> int:
    """Return the number of elements of an m-by-n matrix within kl diagonals below the main one and ku above."""

    def corner(rows: int, columns: int) -> int:
        return triangle(max(rows, 0)) - triangle(max(rows - columns, 0))

    return m * n - corner(m - kl - 1, n) - corner(n - ku - 1, m)


def gbmv(m: int, n: int, kl: int, ku: int) -> Count:
    return multiply_adds(band(m, n, kl, ku))


def sbmv(n: int, k: int) -> Count:
    return gbmv(n, n, k, k)


def rot(n: int) -> Count:
    return Count(4 * n, 2 * n)


def rotm(n: int) -> Count:
    """Count the usual case, as the log hides the flag: ROTMG makes two elements 1 or -1, unless it has to rescale."""
    return multiply_adds(2 * n)


def trtrs(n: int, nrhs: int) -> Count:
    return Count(nrhs * triangle(n), nrhs * triangle(n - 1))


def trsv(n: int) -> Count:
    return trtrs(n, nrhs=1)


def tbsv(n: int, k: int) -> Count:
    elements = band(n, n, k, 0)
    return Count(elements, elements - n)


def trsm(side: str, m: int, n: int) -> Count:
    return trtrs(m, nrhs=n) if side == "L" else trtrs(n, nrhs=m)


def symm(side: str, m: int, n: int) -> Count:
    return multiply_adds(m * n * (m if side == "L" else n))


def trsyl(m: int, n: int) -> Count:
    """Count a dot product along its row, one along its column, and a division for each unknown."""
    return multiply_adds(n * triangle(m - 1) + m * triangle(n - 1) + m * n)


def trtri(n: int) -> Count:
    return sixths(n**3 + 3 * n**2 + 2 * n, n**3 - 3 * n**2 + 2 * n)


def getrf(m: int, n: int) -> Count:
    m, n = max(m, n), min(m, n)
    leading = 3 * m * n**2 - n**3
    return sixths(leading + 3 * m * n - 3 * n**2 + 4 * n, leading - 3 * m * n + n)


def getrs(n: int, nrhs: int) -> Count:
    return Count(nrhs * n**2, nrhs * n * (n - 1))


def gesv(n: int, nrhs: int) -> Count:
    return getrf(n, n).plus(getrs(n, nrhs))


def getri(n: int) -> Count:
    return sixths(4 * n**3 + 3 * n**2 + 5 * n, 4 * n**3 - 9 * n**2 + 5 * n)


def potrf(n: int) -> Count:
    return sixths(n**3 + 3 * n**2 + 2 * n, n**3 - n)


def potrs(n: int, nrhs: int) -> Count:
    return trtrs(n, 2 * nrhs)


def posv(n: int, nrhs: int) -> Count:
    return potrf(n).plus(potrs(n, nrhs))


def potri(n: int) -> Count:
    return sixths(2 * n**3 + 6 * n**2 + 4 * n, 2 * n**3 - 3 * n**2 + n)


def sytrf(n: int) -> Count:
    return potrf(n).plus(Count(3 * n, 0))


def sysv(n: int, nrhs: int) -> Count:
    return sytrf(n).plus(potrs(n, nrhs))


def sytri(n: int) -> Count:
    return sixths(2 * n**3 + 6 * n**2 + 4 * n, 2 * n**3 - 2 * n)


def geqrf(m: int, n: int) -> Count:
    if m > n:
        leading = 6 * m * n**2 - 2 * n**3 + 3 * n**2
        return sixths(leading + 6 * m * n + 23 * n, leading + 5 * n)
    leading = 6 * n * m**2 - 2 * m**3 - 3 * m**2
    return sixths(leading + 12 * n * m + 23 * m, leading + 6 * n * m + 5 * m)


def gelqf(m: int, n: int) -> Count:
    reflectors = min(m, n)
    return geqrf(m, n).plus(Count(reflectors, reflectors * (m - n)))


def orgqr(m: int, n: int, k: int) -> Count:
    leading = 12 * m * n * k - 6 * (m + n) * k**2 + 4 * k**3
    return sixths(leading + 12 * n * k - 6 * k**2 - 10 * k, leading + 6 * (n - m) * k + 2 * k)


def orglq(m: int, n: int, k: int) -> Count:
    return orgqr(m, n, k).plus(Count((m - n + 1) * k, 2 * (m - n) * k))


def ormqr(side: str, m: int, n: int, k: int) -> Count:
    if side == "L":
        additions = n * k * (2 * m - k + 1)
        return Count(additions + n * k, additions)
    additions = m * k * (2 * n - k + 1)
    return Count(additions + n * k - triangle(k - 1), additions)


# Band and tridiagonal systems.


def gbtrf(m: int, n: int, kl: int, ku: int) -> Count:
    """Count all kl + ku diagonals to which pivoting can widen U, as LAPACK's own timing programs do."""

    def eliminate(column: int) -> Count:
        below, right = min(kl, m - column), min(kl + ku, n - column)
        return Count(below * (1 + right), below * right)

    return sum_of_steps(eliminate, min(m, n), bends=(m - kl, n - kl - ku))


def gbtrs(n: int, kl: int, ku: int, nrhs: int) -> Count:
    elements = band(n, n, kl, kl + ku)  # of L and U together
    return Count(elements, elements - n).times(nrhs)


def gbsv(n: int, kl: int, ku: int, nrhs: int) -> Count:
    return gbtrf(n, n, kl, ku).plus(gbtrs(n, kl, ku, nrhs))


def tbtrs(n: int, kd: int, nrhs: int) -> Count:
    return tbsv(n, kd).times(nrhs)


def pbtrf(n: int, kd: int) -> Count:
    def eliminate(column: int) -> Count:
        below = min(kd, n - column)
        return Count(1 + below + triangle(below), triangle(below))  # a root, the column, and a symmetric update

    return sum_of_steps(eliminate, n, bends=(n - kd,))


def pbtrs(n: int, kd: int, nrhs: int) -> Count:
    return tbtrs(n, kd, nrhs).times(2)


def pbsv(n: int, kd: int, nrhs: int) -> Count:
    return pbtrf(n, kd).plus(pbtrs(n, kd, nrhs))


def gttrf(n: int) -> Count:
    """Count a multiplier and one update for each row. PTTRF does the same."""
    return Count(2, 1).times(n - 1)


def gttrs(n: int, nrhs: int) -> Count:
    return gbtrs(n, 1, 1, nrhs)


def gtsv(n: int, nrhs: int) -> Count:
    return gttrf(n).plus(gttrs(n, nrhs))


def pttrs(n: int, nrhs: int) -> Count:
    return Count(3 * n - 2, 2 * n - 2).times(nrhs)


def ptsv(n: int, nrhs: int) -> Count:
    return gttrf(n).plus(pttrs(n, nrhs))


# The reductions, and of what else is built from reflections or rotations.
# Each function takes the arguments of its routine by name. A blocked routine counts as its plain
# form does, without the triangular factors that it makes on the way.


def sytrd(n: int) -> Count:
    return sixths(4 * n**3 + 15 * n**2 - n, max(4 * n**3 + 6 * n**2 - 16 * n, 0))


def gehrd(n: int, ilo: int, ihi: int) -> Count:
    """Count a reduction of rows ilo to ihi, whose reflectors also reach the rest.

    The note has only the whole matrix.
    """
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
    """Count two rotations for each element. They pass over A and B, and over Q and Z if those are wanted."""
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
    """Count one reflector, which has a 1 besides its stored elements: a dot product and an axpy for each vector."""
    return multiply_adds((2 * stored + 1) * vectors)
