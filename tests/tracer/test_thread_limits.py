"""A call has the number of threads that its library allows it at that moment."""

import pytest

from tests.support import as_json
from tests.tracer.support import Traced, build_text, counts, with_mkl_log

PRODUCT = """
void dgemm_(), dpotrf_(), omp_set_num_threads(int);
double a[99], c[99], one = 1;
void multiply(int n) { dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &one, c, &n, 1L, 1L); }
"""


def limits(tmp_path, library, main, env, *flags):
    app = build_text(tmp_path, f"{PRODUCT} int main(void) {{ {main} }}", library, *flags)
    return Traced(tmp_path, app, env=env)


@pytest.mark.parametrize("library", ["blis", "blis-whole"])
def test_the_loops_of_blis_multiply_and_outrank_its_total(tmp_path, library):
    """So says BLIS's Multithreading.md. It reads the variables at its first call."""
    main = 'int setenv(const char *, const char *, int); setenv("BLIS_IC_NT", "3", 1); multiply(2);'
    traced = limits(tmp_path, library, main, {"BLIS_JC_NT": "2", "BLIS_NUM_THREADS": "5"})
    assert traced.counts("threads") == {6: 1}


def test_openblas_with_openmp_follows_that_and_has_one_thread_inside_a_region(tmp_path):
    main = """multiply(1); omp_set_num_threads(1); multiply(2); omp_set_num_threads(2); multiply(3);
        #pragma omp parallel
        multiply(4);
    """
    traced = limits(tmp_path, "openblas-openmp", main, {"OMP_NUM_THREADS": "2"}, "-fopenmp")
    assert traced.counts("n", "threads") == {(1, 2): 1, (2, 1): 1, (3, 2): 1, (4, 1): 2}


@pytest.mark.parametrize("domain", ["BLAS", "LAPACK"])
def test_each_domain_of_mkl_has_what_its_log_says(tmp_path, domain):
    env = {"MKL_NUM_THREADS": "3", "MKL_DOMAIN_NUM_THREADS": f"MKL_DOMAIN_{domain}=2", "MKL_DYNAMIC": "false"}
    main = 'int n = 2, info; multiply(2); dpotrf_("U", &n, a, &n, &info, 1L);'
    traced = limits(tmp_path, "mkl", main, env | with_mkl_log(tmp_path / "mkl.log"))
    assert traced.counts("name", "threads") == counts(as_json(tmp_path / "mkl.log"), "name", "threads")
    assert set(traced.counts("threads")) == {2, 3}
