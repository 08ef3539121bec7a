"""Expected values come from loops that count what the algorithm touches, or are the leading terms in textbooks."""

from itertools import product

import pytest

from mkltrace.model.tally import Group
from tests.routines.test_formulas import shape
from tests.support import line, only_call

BIG = 10**4


def flops(name, **args):
    return shape(name, **args).flops


def eliminate(m, n, kl, ku):
    """Gaussian elimination on the pattern of a band, with the room that pivoting needs."""
    filled = {(i, j) for i in range(m) for j in range(n) if -(kl + ku) <= i - j <= kl}
    count = 0
    for pivot in range(min(m, n)):
        for row in range(pivot + 1, m):
            if (row, pivot) in filled:
                count += 1 + 2 * sum((pivot, column) in filled for column in range(pivot + 1, n))
    return count, len(filled)


def test_band_lu_counts_what_an_elimination_does():
    for m, n, kl, ku in product((1, 2, 7, 12), (1, 3, 12), (0, 1, 4, 20), (0, 2, 20)):
        assert flops("DGBTRF", m=m, n=n, kl=kl, ku=ku) == eliminate(m, n, kl, ku)[0]


@pytest.mark.parametrize(("kl", "ku"), [(0, 0), (1, 1), (3, 5), (20, 20)])
def test_a_band_solve_uses_each_element_of_the_factors_once(kl, ku):
    factorization, elements = eliminate(12, 12, kl, ku)
    solve = 2 * (elements - 12) + 12
    assert flops("DGBTRS", n=12, kl=kl, ku=ku, nrhs=3) == 3 * solve
    assert flops("DGBSV", n=12, kl=kl, ku=ku, nrhs=3) == factorization + 3 * solve


def test_band_cholesky_counts_what_its_loops_do():
    for n, kd in product((1, 2, 9, 30), (0, 1, 4, 40)):
        count = 0
        for i in range(n):
            for j in range(max(i - kd, 0), i + 1):
                count += 1 + 2 * len(range(max(i - kd, 0), j))  # a root or a division, after a dot product
        assert flops("DPBTRF", n=n, kd=kd) == count


def test_a_huge_band_takes_no_loop():
    assert flops("DPBTRF", n=10**15, kd=9) == pytest.approx(10**17)


@pytest.mark.parametrize(("ilo", "ihi"), [(1, 900), (200, 900), (1, 500), (300, 700)])
def test_a_hessenberg_reduction_applies_each_reflector_from_both_sides(ilo, ihi):
    n = 900
    count = sum(4 * (ihi - i) * ihi + 4 * (ihi - i) * (n - i) for i in range(ilo, ihi))
    assert flops("DGEHRD", n=n, ilo=ilo, ihi=ihi) == pytest.approx(count, rel=5e-3)


@pytest.mark.parametrize(
    ("name", "args", "cubes"),
    [
        ("DSYTRD", {}, 4 / 3),
        ("ZHPTRD", {}, 16 / 3),
        ("DGEHRD", {"ihi": BIG}, 10 / 3),
        ("DGEBRD", {}, 8 / 3),
        ("DGEBRD", {"n": 2 * BIG}, 8 - 4 / 3),
        ("DSYGST", {}, 1),
        ("DGGHRD", {"ihi": BIG}, 8),
        ("DGGHRD", {"ihi": BIG, "compq": "V", "compz": "I"}, 14),
        ("DORGTR", {}, 4 / 3),
        ("DORGHR", {"ihi": BIG}, 4 / 3),
        ("DORGBR", {"vect": "Q", "m": 2 * BIG}, 4 - 2 / 3),
        ("DORGBR", {"vect": "Q", "k": 3 * BIG}, 4 / 3),
        ("DORGBR", {"vect": "P", "k": 3 * BIG}, 4 / 3),
        ("DORMTR", {"n": 3 * BIG}, 6),
        ("DOPMTR", {"n": 3 * BIG, "side": "R"}, 18),
        ("DORMHR", {"m": 2 * BIG, "ihi": BIG}, 2),
        ("DORMBR", {"vect": "Q", "m": 2 * BIG}, 8 - 2),
        ("DORMBR", {"vect": "P", "k": 3 * BIG}, 2),
        ("DGELS", {"m": 2 * BIG, "nrhs": 1}, 4 - 2 / 3),
        ("DGELS", {"n": 2 * BIG, "nrhs": BIG}, 4 - 2 / 3 + 8 - 2 + 1),
        ("DGEQP3", {}, 4 / 3),
        ("DGEQRT", {}, 4 / 3),
        ("DGEMQRT", {}, 2),
        ("DTPQRT", {"l": 0}, 2),
        ("DTPQRT", {"l": BIG}, 2 / 3),
        ("DTPLQT", {"l": 0, "n": 3 * BIG}, 6),
        ("DTPMQRT", {"l": 0}, 4),
        ("DTPMQRT", {"l": BIG}, 2),
        ("DTZRZF", {"n": 3 * BIG}, 4),
        ("DORMRZ", {"m": 2 * BIG, "l": BIG}, 4),
        ("DGGQRF", {"p": BIG}, 4 / 3 + 2 + 4 / 3),
        ("DGGLSE", {"p": 0, "m": 2 * BIG}, 4 - 2 / 3),
        ("DGGGLM", {"p": BIG}, 4 / 3 + 2 + 4 / 3),
        ("DTRSYL", {"m": 2 * BIG}, 6),
        ("DLAUUM", {}, 1 / 3),
        ("DPSTRF", {}, 1 / 3),
        ("DPPTRF", {}, 1 / 3),
        ("DPFTRI", {}, 2 / 3),
        ("DSPSV", {}, 1 / 3),
        ("DTPTRI", {}, 1 / 3),
        ("DGESV", {"nrhs": 0}, 2 / 3),
    ],
)
def test_leading_terms(name, args, cubes):
    assert flops(name, **dict.fromkeys("mnk", BIG) | args) == pytest.approx(cubes * BIG**3, rel=5e-3)


@pytest.mark.parametrize(
    ("name", "per_row"),
    [("DGTTRF", 3), ("DGTTRS", 7), ("DGTSV", 10), ("DPTTRF", 3), ("DPTTRS", 5), ("DPTSV", 8), ("DROTM", 4)],
)
def test_work_that_is_linear(name, per_row):
    assert flops(name, n=BIG, nrhs=1) == pytest.approx(per_row * BIG, rel=1e-3)


def test_real_rotations_of_complex_data_cost_twice_as_much():
    assert (flops("DLASR", m=11, n=5), flops("ZLASR", m=11, n=5)) == (300, 600)


@pytest.mark.parametrize("name", ["DSYTRD", "DORGTR", "DORMTR", "DGEBRD", "DGTSV", "DPBSV", "DGBSV", "DGELS"])
def test_an_empty_matrix_is_no_work_and_the_least_is_not_negative(name):
    assert flops(name, m=0, n=0) == 0
    assert flops(name, m=1, n=1) >= 0


@pytest.mark.parametrize(("rank", "info", "has_work"), [(40, 0, True), (7, 1, False)])
def test_a_pivoted_cholesky_that_stopped_early_counts_no_work(rank, info, has_work):
    tally = only_call(line(f"DPSTRF(U,40,@,40,@,{rank},@,@,{info})"))
    assert bool(Group([tally]).flops) == has_work


@pytest.mark.parametrize(
    ("call", "info", "has_work"),
    [  # by what LAPACK's documentation says of each INFO
        ("DGETRF(900,900,@,900,@,{})", 7, True),
        ("DGETRF(900,900,@,900,@,{})", -4, False),
        ("ZSYTRF(U,900,@,900,@,@,9000,{})", 7, True),
        ("DSYTRF_ROOK(U,900,@,900,@,@,9000,{})", 7, True),
        ("DTRSYL(N,N,1,90,90,@,90,@,90,@,90,@,{})", 1, True),
        ("DPOTRF(U,900,@,900,{})", 7, False),
        ("DGESV(900,900,@,900,@,@,900,{})", 7, False),
    ],
)
def test_a_call_that_went_on_to_its_end_counts_its_work(call, info, has_work):
    whole, commented = (Group([only_call(line(call.format(each)))]).flops for each in (0, info))
    assert whole
    assert commented == (whole if has_work else None)
