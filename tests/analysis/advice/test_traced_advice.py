import pytest

from mkltrace.analysis.stats import Stats
from mkltrace.model.events import Banner
from mkltrace.reports.advice import AdviceReport, advise
from tests.support import dot, gemm, ingest, line
from tests.traced import OPENBLAS, call, traced

LARGE = gemm(2000, time="1.00s")
INVERSE = line("DGETRI(500,@,500,@,@,900,0)", "9.00ms")
IMPORT_CHECK = line("SDOT(2,@,1,@,1)")

LINES_BY_RULE = {
    "failed-call": [line("DGETRF(1,1,@,0,@,-4)")],
    "explicit-inverse": [INVERSE],
    "awkward-fft-size": [line("FFT(dcfi64x122,desc:@)", "1.00ms")],
    "slower-driver": [line("DSYEV(V,U,500,@,500,@,@,9000,0)", "90.00ms")],
    "thread-contention": [gemm(size, time="15.80ms") for size in (64, 128, 256)] * 3,
}


def finding(rule, *calls, **about):
    return next((found for found in advise(Stats(traced(*calls, **about))) if found.rule == rule), None)


def calls_for(rule, **context):
    calls = {text: call(text, **context) for text in set(LINES_BY_RULE[rule])}
    return [calls[text] for text in LINES_BY_RULE[rule]]


@pytest.mark.parametrize("rule", LINES_BY_RULE)
def test_a_finding_says_where_and_speaks_neither_of_mkl_nor_of_a_log(rule):
    found = finding(rule, *calls_for(rule), call(dot(9999, time="1.00us"), "other.py:1", threads=1))
    assert [site.name for site in found.sites] == ["solve.py:12"]
    assert not any(word in found.evidence + found.remedy for word in ("MKL", "log", "BATCH_STRIDED"))
    assert found.gain is None


def test_a_table_of_findings_has_the_sites_only_where_there_are_any():
    (with_sites,) = AdviceReport(Stats(traced(call(INVERSE, "solve.py:13")))).document().tables
    assert with_sites.rows[0][-1].startswith("solve.py:13 in fit (1 call, 9.00 ms): weights = np.linalg.inv(")
    assert AdviceReport(Stats(ingest(INVERSE))).document().tables[0].columns[-1].key == "gain"


@pytest.mark.parametrize(("site", "cure"), [("a.py:1", 'Pass driver="evd" to'), ("a.f90:1", "Call DSYEVD")])
def test_the_faster_driver_is_asked_for_in_the_caller_s_language(site, cure):
    found = finding("slower-driver", call(*LINES_BY_RULE["slower-driver"], site, stack=None))
    assert found.remedy.startswith(cure)


@pytest.mark.parametrize(
    ("library", "threading", "how"),
    [
        (OPENBLAS, "pthreads", "raise OPENBLAS_NUM_THREADS"),
        (OPENBLAS, "openmp", "raise OMP_NUM_THREADS"),
        (OPENBLAS, "sequential", "link a build of the library that has threads"),
        ("BLIS 0.9.0", None, "raise BLIS_NUM_THREADS"),
        ("oneMKL 2025.3", None, "raise MKL_NUM_THREADS"),
        ("reference BLAS", None, "link a threaded BLAS"),
        ("libblas.so.3", None, "raise OMP_NUM_THREADS, or link"),
    ],
)
def test_more_threads_are_asked_for_in_the_library_s_own_way(library, threading, how):
    large = call(LARGE, threads=1, implementation=library)
    assert f"Then {how}" in finding("single-threaded", large, banner=Banner(library, threading=threading)).remedy


def test_another_library_s_banner_does_not_make_a_call_sequential():
    assert not finding("single-threaded", call(LARGE), banner=Banner("BLIS 0.9.0", threading="sequential"))


def test_one_thread_each_is_the_plan_of_several_processes():
    main = call(LARGE, threads=1)
    assert not finding("single-threaded", main, call(LARGE, threads=1, process=101))
    assert finding("single-threaded", main, call(IMPORT_CHECK, threads=1, process=101))


def test_mkl_under_the_tracer_gets_the_advice_of_its_log():
    found = finding("thread-contention", *calls_for("thread-contention", implementation="oneMKL 2025.3"))
    assert "MKL_NUM_THREADS=1" in found.remedy


def test_the_library_that_rejected_a_call_is_named():
    assert finding("failed-call", *calls_for("failed-call")).remedy.startswith("OpenBLAS rejected an argument")


def test_the_tracer_has_no_timer_floor_to_warn_of():
    assert not finding("timer-floor", *[call(dot(time="50ns"))] * 100)
