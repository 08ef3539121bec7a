"""Operation counts of band and tridiagonal systems. Each function takes the arguments of its routine by name."""

from mkltrace.routines.counts import Count, band, sum_of_steps, tbsv, triangle


def gbtrf(m: int, n: int, kl: int, ku: int) -> Count:
    """Pivoting can widen U to kl + ku diagonals. As in LAPACK's own timing programs, all of those count."""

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
    """Each row has a multiplier and one element to update. PTTRF does the same."""
    return Count(2, 1).times(n - 1)


def gttrs(n: int, nrhs: int) -> Count:
    return gbtrs(n, 1, 1, nrhs)


def gtsv(n: int, nrhs: int) -> Count:
    return gttrf(n).plus(gttrs(n, nrhs))


def pttrs(n: int, nrhs: int) -> Count:
    return Count(3 * n - 2, 2 * n - 2).times(nrhs)


def ptsv(n: int, nrhs: int) -> Count:
    return gttrf(n).plus(pttrs(n, nrhs))
