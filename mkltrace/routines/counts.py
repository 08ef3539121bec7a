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
    """The note's polynomials have halves and thirds. Times six, they stay in integers."""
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
    """By Newton's forward differences. Those of the first terms that lie past the end get a weight of 0."""
    first, second, third = first_terms
    return terms * first + comb(terms, 2) * (second - first) + comb(terms, 3) * (third - 2 * second + first)


def triangle(n: int) -> int:
    """The elements of a triangular matrix."""
    return n * (n + 1) // 2


def band(m: int, n: int, kl: int, ku: int) -> int:
    """The elements of an m-by-n matrix within kl diagonals below the main one and ku above."""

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
    """The log hides the flag. ROTMG makes a matrix with two elements of 1 or -1, unless it has to rescale."""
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
    """Each unknown takes a dot product along its row, one along its column, and a division."""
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
