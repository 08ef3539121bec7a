"""The rules about threads and ranks: what proves them, what is at stake, and that they agree."""

import pytest

from mkltrace.analysis.stats import Stats
from mkltrace.model.events import UNOPTIMIZED, Banner
from mkltrace.model.profile import Run
from mkltrace.reports.advice import advise
from tests.support import STATE, gemm, ingest, line
from tests.traced import OPENBLAS, call, traced

MS = 10**6
LARGE = gemm(2000, time="1.00s")
FAST, STALLED = gemm(200, time="500.00us"), gemm(200, time="40.00ms")
RULES = {"single-threaded", "thread-contention", "several-thread-pools", "rank-imbalance", "reference-blas"}
SCIPY_S = Banner("OpenBLAS 0.3.29", threading="pthreads", file="/venv/scipy.libs/libopenblas.so")


def ran(*calls, idle_ms=2000, waiting_ms=None, **about):
    """The profile of a run of two seconds."""
    profile = traced(*calls, **about)
    waiting_ns = None if waiting_ms is None else waiting_ms * MS
    profile.runs = [Run("app", None, 0, 2000 * MS, 0, (), 2000 * MS, waiting_ns, idle_ns=idle_ms * MS)]
    return profile


def findings(profile):
    return {finding.rule: finding for finding in advise(Stats(profile)) if finding.rule in RULES}


def test_one_idle_core_could_halve_the_large_calls():
    assert findings(ran(call(LARGE, threads=1)))["single-threaded"].time_ns == 500 * MS


@pytest.mark.parametrize(
    "profile",
    [
        ingest(gemm(2000, time="1.00s", state=STATE.replace("NThr:2", "NThr:1"))),
        ran(call(LARGE, threads=1), idle_ms=300),
        ran(call(LARGE, threads=1), banner=Banner(OPENBLAS, cores=1)),
        ran(call(LARGE, threads=1), call(LARGE, threads=1, process=101)),
        ran(call(LARGE), banner=Banner("BLIS 0.9.0", threading="sequential")),
        ran(call(line("DPBTRF(L,9000000,20,@,21,0)", "1.00s"), threads=1)),
    ],
    ids=["a log", "a busy machine", "bound to one core", "workers", "another library's banner", "a band matrix"],
)
def test_one_thread_is_no_finding_without_idle_cores_and_work_for_them(profile):
    assert not findings(profile)


def test_a_child_that_only_imports_numpy_is_no_worker():
    assert findings(ran(call(LARGE, threads=1), call(line("SDOT(2,@,1,@,1)"), threads=1, process=101)))


@pytest.mark.parametrize(
    ("library", "threading", "how"),
    [
        (OPENBLAS, "pthreads", "Raise OPENBLAS_NUM_THREADS"),
        (OPENBLAS, "openmp", "Raise OMP_NUM_THREADS"),
        (OPENBLAS, "sequential", "Link a build of the library that has threads"),
        ("BLIS 0.9.0", None, "Raise BLIS_NUM_THREADS"),
        ("oneMKL 2025.3", None, "Raise MKL_NUM_THREADS"),
        ("libblas.so.3", None, "Raise OMP_NUM_THREADS, or link"),
    ],
)
def test_more_threads_are_asked_for_in_the_library_s_own_way(library, threading, how):
    profile = ran(call(LARGE, threads=1, implementation=library), banner=Banner(library, threading=threading))
    assert findings(profile)["single-threaded"].remedy.startswith(how)


def test_the_reference_is_not_told_to_use_more_threads():
    large = call(LARGE, threads=1, implementation="reference BLAS", isa=UNOPTIMIZED)
    assert findings(ran(large, banner=Banner("reference BLAS", UNOPTIMIZED))).keys() == {"reference-blas"}


def test_contention_silences_the_call_for_more_threads_and_claims_only_what_was_lost():
    found = findings(ran(call(LARGE, threads=1), *[call(FAST)] * 100, *[call(STALLED)] * 11))
    assert found.keys() == {"thread-contention"}
    assert found["thread-contention"].time_ns == pytest.approx(10 * 39.5 * MS, rel=0.02)  # all but the longest


def test_slow_calls_are_no_contention_if_no_thread_waited():
    assert not findings(ran(*[call(FAST)] * 100, *[call(STALLED)] * 11, waiting_ms=3))


def test_waiting_lowers_the_bar_for_a_stall_but_is_no_finding_alone():
    calls = [call(gemm(600, time="20.00ms")), *[call(gemm(600, time="90.00ms"))] * 9]
    assert findings(ran(*calls, waiting_ms=3000)).keys() == {"thread-contention"}
    assert not findings(ran(*calls))
    assert not findings(ran(call(LARGE), waiting_ms=3000))


def test_one_suspension_of_eight_workers_is_no_contention():
    work = [FAST] * 9 + [gemm(200, time="800.00ms")]
    assert not findings(ran(*[call(text, process=worker) for worker in range(8) for text in work]))


def test_a_rival_pool_takes_the_place_of_contention():
    profile = ran(*[call(FAST)] * 100, *[call(STALLED, rival=SCIPY_S.file)] * 10, waiting_ms=900)
    profile.banners[SCIPY_S] = 1
    (finding,) = findings(profile).values()
    assert (finding.rule, finding.time_ns) == ("several-thread-pools", 395 * MS)
    assert "OpenBLAS 0.3.29 (scipy.libs/libopenblas.so)" in finding.evidence
    assert "OPENBLAS_THREAD_TIMEOUT=4" in finding.remedy


def test_a_rival_pool_is_no_finding_if_no_thread_waited():
    assert not findings(ran(*[call(STALLED, rival=SCIPY_S.file)] * 10, waiting_ms=3))


def test_a_rank_with_more_work_is_a_finding_but_not_one_with_a_descheduled_call():
    usual = gemm(500, time="100.00ms")
    both = f"[0] {usual}[1] {usual}" * 4
    assert findings(ingest(both, f"[1] {usual}" * 4))["rank-imbalance"].time_ns == 400 * MS
    assert not findings(ingest(both, f"[0] {usual}[1] {gemm(500, time='900.00ms')}"))
