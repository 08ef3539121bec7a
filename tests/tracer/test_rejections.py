"""A call whose arguments the library rejects has an `info`, by the numbers of the reference BLAS, and does no work."""

import csv
import sys

import pytest

from tests.support import as_json, mkltrace
from tests.tracer.support import Traced, build_text

DECLARATIONS = """
void dgemm_(), dtrsv_(), dpotrf_();
void cblas_dgemm(int, int, int, int, int, int, double, double *, int, double *, int, double, double *, int);
enum { ROWS = 101, COLUMNS, PLAIN = 111 };
double a[99], c[99], one = 1;
int n = 4, small = 3, zero, info;
"""
BAD_LDA = 'dgemm_("N", "N", &n, &n, &n, &one, a, &small, a, &n, &one, c, &n, 1L, 1L);'
FORTRAN_CALLS = f"""
    {BAD_LDA}
    dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &one, c, &n, 1L, 1L);
    dtrsv_("U", "N", "U", &n, a, &n, c, &zero, 1L, 1L, 1L);
    dpotrf_("U", &n, a, &small, &info, 1L);
"""
OF_FORTRAN = {("DGEMM", 4, -8): 1, ("DGEMM", 4, None): 1, ("DTRSV", 4, -8): 1, ("DPOTRF", 4, -4): 1}
# The `lda` of a row-major call is the `ldb` of its shape.
CBLAS_CALLS = """
    cblas_dgemm(COLUMNS, PLAIN, PLAIN, 5, 5, 5, 1, a, 4, a, 5, 1, c, 5);
    cblas_dgemm(ROWS, PLAIN, PLAIN, 6, 6, 6, 1, a, 5, a, 6, 1, c, 6);
"""
OF_CBLAS = {("DGEMM", 5, -8): 1, ("DGEMM", 6, -10): 1}


def traced_calls(tmp_path, library, calls, definitions=""):
    source = f"{DECLARATIONS} {definitions} int main(void) {{ {calls} }}"
    return Traced(tmp_path, build_text(tmp_path, source, library))


@pytest.mark.parametrize("library", ["openblas", "mkl", "mkl-gfortran"])
def test_through_fortran_and_cblas(tmp_path, library):
    traced = traced_calls(tmp_path, library, FORTRAN_CALLS + CBLAS_CALLS)
    assert traced.counts("name", "n", "info") == OF_FORTRAN | OF_CBLAS


@pytest.mark.parametrize("library", ["blis", "reference"])
def test_with_a_handler_of_the_program_s_own(tmp_path, library):
    traced = traced_calls(tmp_path, library, FORTRAN_CALLS + CBLAS_CALLS, "void xerbla_(void) {}")
    assert traced.counts("name", "n", "info") == OF_FORTRAN | OF_CBLAS


def test_a_call_that_the_handler_never_lets_return_is_found_and_has_no_work(tmp_path):
    traced = traced_calls(tmp_path, "reference", BAD_LDA, "void _exit(int); void xerbla_(void) { _exit(0); }")
    table = mkltrace(traced.path, "--view", "name", "--columns", "flops", "--format", "csv").stdout
    (row,) = csv.DictReader(table.splitlines())
    assert (traced.counts("info"), float(row["flops"] or 0)) == ({-8: 1}, 0)
    assert [finding["rule"] for finding in as_json("advise", traced.path)["findings"]] == ["failed-call"]


def test_in_the_openblas_of_a_wheel(tmp_path):
    code = """if 1:
        import ctypes, numpy, pathlib
        (path,) = pathlib.Path(numpy.__file__).parent.with_suffix(".libs").glob("*openblas*")
        size, one = ctypes.c_long, ctypes.c_double(1)
        arguments = 102, 111, size(4), size(4), one, None, size(3), None, size(1), one, None, size(1)
        ctypes.CDLL(path).scipy_cblas_dgemv64_(*arguments)
    """
    assert Traced(tmp_path, sys.executable, "-c", code).counts("name", "info")["DGEMV", -6] == 1


def test_a_layout_that_is_none_is_no_parameter_of_the_fortran_routine(tmp_path):
    calls = "cblas_dgemm(7, PLAIN, PLAIN, 4, 4, 4, 1, a, 4, a, 4, 1, c, 4); LAPACKE_dpotrf(7, 'U', 4, a, 4);"
    traced = traced_calls(tmp_path, "mkl", calls, "int LAPACKE_dpotrf();")
    assert traced.counts("name", "info") == {("DGEMM", -99): 1, ("DPOTRF", -99): 1}
