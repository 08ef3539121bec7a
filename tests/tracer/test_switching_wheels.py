"""`run --library` and `run --one-thread` on the wheels of NumPy and SciPy, which each bring an OpenBLAS."""

import re
import sys

from tests.support import mkltrace
from tests.tracer.support import Traced, target

TWO_THREADS = {"OMP_NUM_THREADS": "2", "MKL_DYNAMIC": "false"}
PRODUCTS = """
import numpy as np
from scipy.linalg import blas
z = np.array([1 + 2j, 3 + 4j])
print(np.vdot(z, z[::-1].copy()), blas.zdotc(z, 1j * z), blas.cdotu(z, z))
"""
RESULTS = "(22+0j) 30j (-10+28j)\n"
# As Numba and scikit-learn get their routines.
THROUGH_CYTHON = """
import ctypes, threadpoolctl
from scipy.linalg import cython_blas
capsule, api = ctypes.py_object(cython_blas.__pyx_capi__["dnrm2"]), ctypes.pythonapi
api.PyCapsule_GetName.restype, api.PyCapsule_GetPointer.restype = ctypes.c_char_p, ctypes.c_void_p
dnrm2 = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_void_p] * 3)(
    api.PyCapsule_GetPointer(capsule, api.PyCapsule_GetName(capsule))
)
def norm(n): return dnrm2(ctypes.byref(ctypes.c_int(n)), (ctypes.c_double * 3)(3, 4), ctypes.byref(ctypes.c_int(1)))
with threadpoolctl.threadpool_limits(1):
    print(norm(2))
print(norm(3), hasattr(ctypes.CDLL(None), "zdotc_"))
"""


def traced(folder, script, *options, env=TWO_THREADS):
    return Traced(folder, sys.executable, "-c", script, options=options, trace=None, env=env)


def test_both_wheels_move_to_mkl_whatever_layer_is_inherited(tmp_path):
    environment = TWO_THREADS | {"MKL_INTERFACE_LAYER": "GNU"}
    run = traced(tmp_path, PRODUCTS + THROUGH_CYTHON, "--library", target("mkl"), env=environment)
    assert (run.stdout, run.stderr) == (RESULTS + "5.0\n5.0 False\n", "")
    assert (set(run.counts("library")), run.counts("name")["ZDOTC"]) == ({"mkl"}, 2)
    assert {(n, threads) for name, n, threads in run.counts("name", "n", "threads") if name == "DNRM2"} == {
        (2, 1),
        (3, 2),
    }


def test_numpy_stays_where_the_target_has_no_wide_integers(tmp_path):
    run = traced(tmp_path, PRODUCTS, "--library", target("openblas-whole"))
    assert run.stdout == RESULTS
    assert len({release for name, release in run.counts("name", "implementation") if name == "ZDOTC"}) == 2
    assert re.search(
        r"% of the traced time ran on libopenblas.so.0; SDOT, ZDOTC stayed with libscipy_openblas64_\S+, "
        r"as libopenblas.so.0 has only integers of another width\n",
        run.stderr,
    )


def test_one_pool_is_kept_to_one_thread_even_if_the_program_asks_for_more(tmp_path):
    script = f"import scipy.linalg, threadpoolctl; threadpoolctl.threadpool_limits(2)\n{PRODUCTS}"
    run = traced(tmp_path, script, "--one-thread", "libscipy_openblas-", "--one-thread", "libother")
    assert run.counts("name", "threads") == {("SDOT", 2): 1, ("ZDOTC", 2): 1, ("ZDOTC", 1): 1, ("CDOTU", 1): 1}
    assert run.stderr.endswith("--one-thread libother had no effect: the program loaded no such BLAS\n")


def test_an_openblas_that_is_kept_to_one_thread_starts_no_others():
    library = target("openblas-whole")
    script = f"import ctypes, os; ctypes.CDLL('{library}'); print(len(os.listdir('/proc/self/task')))"
    options = ["--trace", "none", "--one-thread", library.resolve()]
    done = mkltrace("run", *options, "--", sys.executable, "-c", script, env=TWO_THREADS)
    assert (done.stdout, done.stderr) == ("1\n", "")


def test_an_openblas_on_openmp_cannot_be_limited_alone():
    script = f"import ctypes; ctypes.CDLL('{target('openblas-openmp')}')"
    done = mkltrace("run", "--trace", "none", "--one-thread", "libopenblas", "--", sys.executable, "-c", script)
    assert "--one-thread libopenblas had no effect: it follows OMP_NUM_THREADS" in done.stderr


def test_a_capture_sees_the_calls_of_a_run_that_only_switches():
    script = """
import mkltrace, numpy as np
a = np.ones((9, 9))
a @ a.copy()
with mkltrace.capture() as capture:
    a @ a.copy()
print([(row["name"], row["calls"]) for row in capture.shapes])
"""
    done = mkltrace("run", "--trace", "none", "--library", target("mkl"), "--", sys.executable, "-c", script)
    assert (done.stdout, done.stderr) == ("[('DGEMM', 1)]\n", "")


def test_a_part_of_the_wheels_own_suites_passes_on_mkl(tmp_path):
    """`make switched-suites` runs them whole."""
    suites = ["numpy.linalg.tests.test_regression", "scipy.linalg.tests.test_blas", "scipy.linalg.tests.test_fblas"]
    suites += ["scipy.linalg.tests.test_decomp_cholesky", "scipy.linalg.tests.test_cython_blas"]
    pytest = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--pyargs", *suites]
    environment = {"OMP_NUM_THREADS": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    options = ["--trace", "none", "--strict", "--library", target("mkl")]
    done = mkltrace("run", *options, "--", *pytest, cwd=tmp_path, env=environment)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
