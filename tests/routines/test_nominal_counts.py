"""Expected values are leading terms from Golub and Van Loan or LAWN 41, or their sums as the reference states them."""

import pytest

from mkltrace.routines.formulas import FORMULAS
from mkltrace.routines.nominal_counts import NOMINAL_FORMULAS
from mkltrace.routines.table import signature_of
from tests.routines.test_formulas import shape
from tests.support import dot, line, only_call

N = 3000


@pytest.mark.parametrize(
    ("name", "args", "times_n_cubed"),
    [
        ("DSYEV", {}, 4 / 3),
        ("SSPEVD", {"jobz": "V"}, 4 / 3 + 2 + 4 / 3),
        ("ZHEEVD_2STAGE", {}, 4 * 4 / 3),
        ("DSYEVR", {"jobz": "V", "range": "I", "il": 1, "iu": N // 2}, 4 / 3 + 1 + 1 / 3),
        ("DSYEVX", {"jobz": "V", "range": "V"}, 4 / 3),
        ("CHEGV", {"jobz": "V"}, 4 * 7),
        ("DSTEDC", {"compz": "I"}, 4 / 3),
        ("DGEEV", {}, 10),
        ("DGEES", {"jobvs": "V"}, 25),
        ("DGEEV", {"jobvr": "V"}, 26.33),
        ("DGGES", {"jobvsl": "V", "jobvsr": "V"}, 66),
        ("DGESVD", {}, 8 / 3),
        ("DGESDD", {"m": 10 * N}, 2 * 10 + 2),
        ("DGESDD", {"jobz": "A"}, 8 / 3 + 4 + 8 / 3),
        ("DGELSD", {"nrhs": 1}, 8 / 3),
        ("DGELSY", {"nrhs": 1}, 4 / 3),
    ],
)
def test_leading_terms(name, args, times_n_cubed):
    assert shape(name, **{"m": N, "n": N} | args).flops == pytest.approx(times_n_cubed * N**3, rel=0.01)


def test_a_wide_matrix_costs_what_its_transpose_does():
    assert shape("DGESVD", jobu="S", m=900, n=70).flops == shape("DGESVD", jobvt="S", m=70, n=900).flops


def test_every_convention_fits_the_arguments_of_its_routines():
    for operation in NOMINAL_FORMULAS:
        names = [name for letter in "SDCZ" if signature_of(name := letter + operation.upper())]
        assert names, operation
        assert operation not in FORMULAS
        for name in names:
            assert shape(name).flops > 0, name
            assert shape(name).flops_nominal


@pytest.mark.parametrize("call", [dot(), line("DSYEV(V,U,24,@,24,@,@,-1,0)"), line("DSYEV(V,U,-2,@,24,@,@,900,-3)")])
def test_only_a_conventional_count_is_nominal(call):
    assert not only_call(call).shape.flops_nominal
