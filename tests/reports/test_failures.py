"""The meanings of `info` are from LAPACK's manual, and the ERROR lines are as oneMKL 2026 printed them."""

import pytest

from mkltrace.reports.advice import advise
from mkltrace.reports.failures import count_failures, why_no_calls
from mkltrace.routines.errors import parameter_at
from mkltrace.routines.signature import Type
from mkltrace.routines.table import signature_of
from tests.support import ingest, line, mkltrace, stats_of


def call(name, info):
    """With 12 for every size."""
    printed = []
    for parameter in signature_of(name).parameters:
        if parameter.is_info:
            printed.append(str(info))
        elif parameter.type is Type.CHAR:
            printed.append("N")
        else:
            printed.append("12" if parameter.defines_shape else "@")
    return line(f"{name}({','.join(printed)})")


def error(number, name, product="oneMKL"):
    return f"\nIntel {product} ERROR: Parameter {number} was incorrect on entry to {name}.\n"


@pytest.mark.parametrize(
    ("name", "info"),
    [
        *((name, 1) for name in ("DPSTRF", "ZPSTF2", "STRSYL", "DTGSYL", "DGETC2", "DLARRR")),
        *((name, 13) for name in ("DGESVX", "ZPOSVX", "CHESVX", "SGTSVX", "DPBSVX", "DSPSVX", "PDGESVX")),
        *((name, 15) for name in ("DGESVXX", "ZPORFSX")),
    ],
)
def test_an_info_that_comes_with_a_result_is_no_failure(name, info):
    stats = stats_of(call(name, info))
    assert stats.profile.tallies[0].context.info == info
    assert (count_failures(stats), advise(stats)) == ({}, [])


@pytest.mark.parametrize(
    ("name", "info", "failure", "cause"),
    [
        ("DGESVX", 12, "info=12", "exactly singular"),
        ("DPBTRF", 3, "info=3", "not positive definite"),
        ("DSYGV", 13, "info=13", "failed numerically"),
        ("DGESVDX", 25, "info=25", "failed numerically"),
        ("DPSTRF", -4, "info=-4: bad lda", "rejected an argument"),
        ("PDPOTRF", -605, "info=-605: bad desca(5)", "rejected an argument"),
        ("DGETRF", -77, "info=-77", "rejected an argument"),
        ("DLARRK", -1, "info=-1", "reported an error"),
    ],
)
def test_a_failure_is_named_with_its_cause(name, info, failure, cause):
    stats = stats_of(call(name, info))
    (finding,) = advise(stats)
    assert count_failures(stats) == {(name, failure): 1}
    assert finding.evidence == f"{failure} (1 time)."
    assert cause in finding.remedy


@pytest.mark.parametrize(
    ("name", "number", "parameter"),
    [
        ("DGEMM", 5, "k"),
        ("DGEMM_64", 13, "ldc"),
        ("cblas_dgemm", 1, "layout"),
        ("cblas_dgemm", 4, "m"),
        ("cblas_dgemv", 9, "incx"),
        ("cblas_dtrsm", 12, "ldb"),
        ("cblas_dspmv", 3, "n"),
        ("cblas_daxpy", 1, "n"),
        ("cblas_dgemm_batch_st", 9, "lda"),
        ("mkl_domatcopy", 7, "lda"),
        ("LAPACKE_dgetrf_work", 5, "lda"),
        ("LAPACKE_dsyev", 6, "lda"),
        ("LAPACKE_dgttrf", 1, "n"),
        ("LAPACKE_dsyevx", 17, None),
        ("DGEMM", 14, None),
        ("DGEMM", 0, None),
        ("DftiCommit", 1, None),
    ],
)
def test_each_interface_numbers_its_parameters_in_its_own_way(name, number, parameter):
    assert parameter_at(name, number) == parameter


def test_an_error_line_gains_the_name_of_its_parameter_but_is_stored_as_printed():
    internal = "Intel oneMKL INTERNAL ERROR: Condition -4 detected in function DGETRF.\n"
    stats = stats_of(error(5, "DGEMM ", product="MKL"), internal)
    assert count_failures(stats) == {
        ("DGEMM", "ERROR: Parameter 5 was incorrect on entry to DGEMM: bad k"): 1,
        ("DGETRF", "ERROR: Condition -4 detected in function DGETRF: bad lda"): 1,
    }
    assert not any("bad" in failure.message for failure in stats.profile.failures)


def test_an_error_of_another_kind_blames_no_argument():
    (finding,) = advise(stats_of("Intel MKL FATAL ERROR: Cannot load libmkl_avx2.so.\n"))
    assert finding.remedy.startswith("MKL reported an error.")


def test_a_log_of_only_errors_names_the_commonest_first():
    done = mkltrace(stdin=error(4, "DGETRF") + error(9, "cblas_dgemm") * 2)
    assert done.returncode == 2
    assert (
        "3 errors: Parameter 9 was incorrect on entry to cblas_dgemm: bad lda; "
        "Parameter 4 was incorrect on entry to DGETRF: bad lda"
    ) in " ".join(done.stderr.split())


def test_run_does_not_ask_for_the_variable_that_it_set():
    assert "MKL_VERBOSE" not in why_no_calls(ingest(error(5, "DGEMM")), variable_is_set=True)
