"""Conventional counts of real FLOPs, for routines whose true work depends on the data.

A count belongs to the problem, and not to the driver. So DSYEV and DSYEVD have the same, and the one with the
higher rate is the faster. docs/reference.md states each convention.

Each function takes the arguments of its routine by name. One with a default may be absent from a shape.
"""

from collections.abc import Callable
from typing import NamedTuple

from mkltrace.model.shape import Operands
from mkltrace.routines import operands
from mkltrace.routines.counts import band, triangle

_QR_ITERATION = 30  # times n for each eigenvalue of a tridiagonal matrix
_ESTIMATE_SOLVES = 5  # that a condition estimate usually takes


def _values_wanted(range: str, n: int, il: int, iu: int) -> int:
    """Return how many eigenvalues or singular values are asked for.

    A shape cannot tell for an interval, so that is 0.
    """
    if range == "I":
        return max(min(iu, n) - il + 1, 0)
    return 0 if range == "V" else n


def _sides_wanted(*jobs: str) -> int:
    return sum(job != "N" for job in jobs)


def _divide_and_conquer(n: int, vectors: int) -> int:
    """Count the work for the vectors of a tridiagonal matrix, or for those on one side of a bidiagonal one."""
    return 4 * n * vectors**2 // 3


# Symmetric and Hermitian eigenproblems.


def sytrd(n: int) -> int:
    return 4 * n**3 // 3


def syev(jobz: str, n: int, range: str = "A", il: int = 1, iu: int = 0) -> int:
    vectors = _sides_wanted(jobz) * _values_wanted(range, n, il, iu)
    back_transformation = 2 * n**2 * vectors
    return sytrd(n) + _divide_and_conquer(n, vectors) + back_transformation


def sygv(jobz: str, n: int, range: str = "A", il: int = 1, iu: int = 0) -> int:
    vectors = _sides_wanted(jobz) * _values_wanted(range, n, il, iu)
    cholesky, to_standard_form, triangular_solve = n**3 // 3, n**3, n**2 * vectors
    return cholesky + to_standard_form + syev(jobz, n, range, il, iu) + triangular_solve


def stev(jobz: str, n: int, range: str = "A", il: int = 1, iu: int = 0) -> int | None:
    if range == "V":  # nothing else is done, so there would be nothing to count
        return None
    values = _values_wanted(range, n, il, iu)
    return _QR_ITERATION * n * values + _divide_and_conquer(n, _sides_wanted(jobz) * values)


def steqr(compz: str, n: int) -> int:
    back_transformation = 2 * n**3 if compz == "V" else 0
    return sterf(n) + _divide_and_conquer(n, _sides_wanted(compz) * n) + back_transformation


def sterf(n: int) -> int:
    return _QR_ITERATION * n**2


def stebz(range: str, n: int, il: int = 1, iu: int = 0) -> int | None:
    return stev("N", n, range, il, iu)


def stein(n: int, m: int) -> int:
    return _QR_ITERATION * n * m + _divide_and_conquer(n, m)


def sbtrd(n: int, kd: int, vect: str = "N") -> int:
    return 6 * n**2 * kd + _sides_wanted(vect) * 2 * n**3


def sbev(jobz: str, n: int, kd: int, range: str = "A", il: int = 1, iu: int = 0) -> int:
    vectors = _sides_wanted(jobz) * _values_wanted(range, n, il, iu)
    back_transformation = 2 * n**2 * vectors
    return sbtrd(n, kd) + (stev(jobz, n, range, il, iu) or 0) + back_transformation


def sbgst(vect: str, n: int, kb: int) -> int:
    return sbtrd(n, kb, vect)


def sbgv(jobz: str, n: int, ka: int, kb: int, range: str = "A", il: int = 1, iu: int = 0) -> int:
    return sbgst(jobz, n, kb) + sbev(jobz, n, ka, range, il, iu)


# General eigenproblems.


def gees(jobvs: str, n: int) -> int:
    return (25 if _sides_wanted(jobvs) else 10) * n**3


def trevc(side: str, n: int, mm: int) -> int:
    sides = 2 if side == "B" else 1
    return sides * 4 * n**2 * min(mm, n) // 3


def geev(jobvl: str, jobvr: str, n: int) -> int:
    sides = _sides_wanted(jobvl, jobvr)
    return gees("V" if sides else "N", n) + sides * trevc("R", n, n)


def hseqr(compz: str, n: int) -> int:
    """Count the Schur form, less the reduction to Hessenberg form and the forming of its Q."""
    thirds_done_before = 14 if _sides_wanted(compz) else 10
    return gees(compz, n) - thirds_done_before * n**3 // 3


def gges(jobvsl: str, jobvsr: str, n: int) -> int:
    return (30 + 16 * _sides_wanted(jobvsl) + 20 * _sides_wanted(jobvsr)) * n**3


def ggev(jobvl: str, jobvr: str, n: int) -> int:
    return gges(jobvl, jobvr, n)


def hgeqz(compq: str, compz: str, n: int) -> int:
    """Count the generalized Schur form, less the reduction to Hessenberg-triangular form."""
    reduction = (8 + 4 * _sides_wanted(compq) + 3 * _sides_wanted(compz)) * n**3
    return gges(compq, compz, n) - reduction


# Singular values and least squares.


def _svd(long: int, short: int, long_vectors: int, short_vectors: int) -> int:
    """Count the cheaper of two ways: to bidiagonalize the matrix itself, or the R of its QR factorization."""
    leading_vectors = min(long_vectors, short)
    reflections = (4 * long * short - 2 * short**2) * long_vectors
    of_bidiagonal = _divide_and_conquer(short, leading_vectors) + _divide_and_conquer(short, short_vectors)
    common = reflections + of_bidiagonal + 2 * short**2 * short_vectors

    directly = 4 * long * short**2 - 4 * short**3 // 3
    after_qr = 2 * long * short**2 + 2 * short**3 + 2 * short**2 * leading_vectors
    return common + min(directly, after_qr)


def gesvd(jobu: str, jobvt: str, m: int, n: int, range: str = "A", il: int = 1, iu: int = 0) -> int:
    values = _values_wanted(range, min(m, n), il, iu)
    left = m if jobu in ("A", "F") else _sides_wanted(jobu) * values
    right = n if jobvt == "A" else _sides_wanted(jobvt) * values
    return _svd(m, n, left, right) if m >= n else _svd(n, m, right, left)


def gesdd(jobz: str, m: int, n: int) -> int:
    return gesvd(jobz, jobz, m, n)


def gesvj(jobu: str, jobv: str, m: int, n: int) -> int:
    return gesvd(jobu, "S" if _sides_wanted(jobv) else "N", m, n)


def bdsqr(n: int, ncvt: int, nru: int, ncc: int) -> int:
    return sterf(n) + 4 * n**2 * (ncvt + nru + ncc) // 3


def bdsdc(compq: str, n: int) -> int:
    vectors = n if compq == "I" else 0  # the compact form takes next to nothing
    return bdsqr(n, vectors, vectors, 0)


def bdsvdx(jobz: str, range: str, n: int, il: int = 1, iu: int = 0) -> int | None:
    one_side = stev(jobz, n, range, il, iu)
    return one_side and 2 * one_side


def gbbrd(vect: str, m: int, n: int, kl: int, ku: int) -> int:
    sides = 2 if vect == "B" else _sides_wanted(vect)
    short = min(m, n)
    return 8 * short**2 * (kl + ku) + sides * 2 * short**3


def gelss(m: int, n: int, nrhs: int) -> int:
    """Count an SVD that forms no vectors, and applies both sets of reflections to the right-hand sides."""
    return gesvd("N", "N", m, n) + 4 * m * n * nrhs


def gelsy(m: int, n: int, nrhs: int) -> int:
    """Count the work for a matrix of full rank."""
    long, short = max(m, n), min(m, n)
    return 2 * long * short**2 - 2 * short**3 // 3 + (4 * long * short - short**2) * nrhs


# Solvers that estimate and refine. Each takes the solves with its factors as its unit.


def gecon(n: int) -> int:
    return _ESTIMATE_SOLVES * 2 * n**2


def gerfs(n: int, nrhs: int) -> int:
    """Count a residual, a solve and an estimate of the error for each right-hand side."""
    return nrhs * (4 * n**2 + gecon(n))


def gesv(n: int, nrhs: int) -> int:
    return 2 * n**3 // 3 + 2 * n**2 * nrhs


def posv(n: int, nrhs: int) -> int:
    return n**3 // 3 + 2 * n**2 * nrhs


def gesvx(fact: str, n: int, nrhs: int) -> int:
    solution = 2 * n**2 * nrhs if fact == "F" else gesv(n, nrhs)
    return solution + gecon(n) + gerfs(n, nrhs)


def posvx(fact: str, n: int, nrhs: int) -> int:
    solution = 2 * n**2 * nrhs if fact == "F" else posv(n, nrhs)
    return solution + gecon(n) + gerfs(n, nrhs)


# Norms.


def _norm(kind: str, elements: int) -> int:
    """Count two operations for each element of a sum of squares, and one for a sum or a maximum."""
    return 2 * elements if kind in ("F", "E") else elements


class NominalFormula(NamedTuple):
    """The nominal count of an operation, which is a convention and not what a call really did."""

    count_of: Callable[..., int | None]  # for real data; the names of its parameters say which arguments it gets
    operands_of: Callable[..., Operands] | None = None  # the matrices that it is given
    complex_factor: int = 4


def _on_real_data(count_of: Callable[..., int | None]) -> NominalFormula:
    """Count no more for complex routines, as a tridiagonal or bidiagonal matrix is real in any precision."""
    return NominalFormula(count_of, complex_factor=1)


def _by_element(count_of: Callable[..., int]) -> NominalFormula:
    return NominalFormula(count_of, complex_factor=2)


# The operations in one key share a convention. So does each with its two-stage form.
_TABLE = {
    "syev syevd syevr syevx heev heevd heevr heevx": NominalFormula(syev, operands.square),
    "spev spevd spevx hpev hpevd hpevx": NominalFormula(syev, operands.packed),
    "sygv sygvd sygvx hegv hegvd hegvx": NominalFormula(sygv, operands.square_pair),
    "spgv spgvd spgvx hpgv hpgvd hpgvx": NominalFormula(sygv, operands.packed_pair),
    "sbev sbevd sbevx hbev hbevd hbevx": NominalFormula(sbev, operands.half_band),
    "sbgv sbgvd sbgvx hbgv hbgvd hbgvx": NominalFormula(sbgv),
    "sytrd_2stage hetrd_2stage sytrd_sy2sb hetrd_he2hb": NominalFormula(sytrd, operands.square),
    "sbtrd hbtrd sytrd_sb2st hetrd_hb2st": NominalFormula(sbtrd),
    "sbgst hbgst": NominalFormula(sbgst),
    "stev stevd stevr stevx stegr stemr": _on_real_data(stev),
    "steqr stedc pteqr": _on_real_data(steqr),
    "sterf": _on_real_data(sterf),
    "stebz": _on_real_data(stebz),
    "stein": _on_real_data(stein),
    # General eigenproblems.
    "geev geevx": NominalFormula(geev, operands.square),
    "gees geesx": NominalFormula(gees, operands.square),
    "hseqr": NominalFormula(hseqr, operands.square),
    "trevc trevc3 tgevc": NominalFormula(trevc),
    "ggev ggev3 ggevx gegv": NominalFormula(ggev, operands.square_pair),
    "gges gges3 ggesx": NominalFormula(gges, operands.square_pair),
    "hgeqz": NominalFormula(hgeqz, operands.square_pair),
    # Singular values and least squares.
    "gesvd gesvdx": NominalFormula(gesvd, operands.matrix),
    "gesdd": NominalFormula(gesdd, operands.matrix),
    "gesvj gejsv gesvdq": NominalFormula(gesvj, operands.matrix),
    "bdsqr": _on_real_data(bdsqr),
    "bdsdc": _on_real_data(bdsdc),
    "bdsvdx": _on_real_data(bdsvdx),
    "gbbrd": NominalFormula(gbbrd),
    "gelss gelsd": NominalFormula(gelss, operands.gels),
    "gelsy gelsx": NominalFormula(gelsy, operands.gels),
    # Solvers that estimate and refine. DSGESV and ZCGESV factor in single precision.
    "gecon pocon ppcon sycon hecon spcon hpcon": NominalFormula(gecon),
    "trcon tpcon": NominalFormula(lambda n: gecon(n) // 2),
    "gerfs porfs pprfs syrfs herfs sprfs hprfs": NominalFormula(gerfs),
    "gesvx gesvxx": NominalFormula(gesvx, operands.system),
    "posvx posvxx sysvx sysvxx hesvx hesvxx": NominalFormula(posvx, operands.system),
    "ppsvx spsvx hpsvx": NominalFormula(posvx, operands.packed_system),
    "sgesv cgesv": NominalFormula(gesv, operands.system),
    "sposv cposv": NominalFormula(posv, operands.system),
    # Norms, and single reflectors, whose trailing zeros are skipped.
    "lange lantr": _by_element(lambda norm, m, n: _norm(norm, m * n)),
    "lansy lanhe lansp lanhp lansf lanhf lantp lanhs": _by_element(lambda norm, n: _norm(norm, triangle(n))),
    "langb": _by_element(lambda norm, n, kl, ku: _norm(norm, band(n, n, kl, ku))),
    "lansb lanhb lantb": _by_element(lambda norm, n, k: _norm(norm, band(n, n, k, 0))),
    "langt lanst lanht": _by_element(lambda norm, n: _norm(norm, 3 * n)),
    "larf": NominalFormula(lambda m, n: 4 * m * n),
    "larfg": NominalFormula(lambda n: 3 * n),
    "larft": NominalFormula(lambda n, k: n * k**2),
}
NOMINAL_FORMULAS = {operation: formula for operations, formula in _TABLE.items() for operation in operations.split()}


def nominal_formula_of(operation: str) -> NominalFormula | None:
    return NOMINAL_FORMULAS.get(operation) or NOMINAL_FORMULAS.get(operation.removesuffix("_2stage"))
