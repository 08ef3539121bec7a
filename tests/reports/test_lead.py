import json

import pytest

from mkltrace.aggregate.merge import merge
from mkltrace.analysis.stats import Stats
from mkltrace.reports.lead import lead
from tests.analysis.test_rates import reloaded
from tests.support import LOGS, gemm, ingest, line, mkltrace

EIGENVALUES = line("DSYEVD(N,U,300,@,300,@,@,9000,@,9,0)", "9.00ms")  # 36 MFLOP, so 4 GFLOP/s
PRODUCTS = gemm(200, time="1.00ms") + gemm(200, time="100.00us", name="SGEMM")  # 16 and 160 GFLOP/s
COPY = line("DCOPY(1000000,@,1,@,1)", "16.00ms")  # 16 MB, so 1 GB/s


def candidate(threads, double):
    rates = {"gflops": {"double": double, "single": 500}, "gbs": 10}
    return {"library": "oneMKL", "version": "2026.2", "threads": threads, "attainable": rates}


def replay(*candidates):
    return json.dumps({"schema": 1, "kind": "replay", "complete": False, "candidates": candidates})


def lead_of(*inputs):
    profile = reloaded(merge(map(ingest, inputs)))
    assert profile.complete
    return lead(Stats(profile))[0]


def test_the_reference_is_the_best_product_of_the_same_precision():
    text = lead_of(EIGENVALUES + PRODUCTS)
    assert text.startswith("DSYEVD costs most: 9.00 ms, 89.1% of the time")
    assert "a nominal 4.00 GFLOP/s, 25% of 16.0 GFLOP/s, the best matrix product in this run (DGEMM)" in text


def test_a_copy_is_held_against_the_best_bandwidth():
    assert "1.00 GB/s, 25% of 4.00 GB/s" in lead_of(COPY + line("DDOT(1000000,@,1,@,1)", "4.00ms"))


def test_a_replay_within_the_thread_limit_is_the_reference():
    result = replay(candidate(1, 20), candidate(2, 40), candidate(8, 99))
    assert "10% of 40.0 GFLOP/s, the GEMM rate that replay measured (oneMKL 2026.2, 2 threads)" in lead_of(
        EIGENVALUES + PRODUCTS, result
    )
    assert "10% of 10.0 GB/s" in lead_of(COPY, result)
    assert "8 threads" in lead_of(EIGENVALUES, replay(candidate(8, 99)))


def test_a_replay_that_the_log_beats_is_no_reference():
    assert "16.0 GFLOP/s, the best matrix product" in lead_of(EIGENVALUES + PRODUCTS, replay(candidate(1, 10)))


def test_a_replay_without_rates_leaves_the_log_s_own():
    assert "in this run" in lead_of(EIGENVALUES + PRODUCTS, replay({**candidate(1, 20), "attainable": None}))


@pytest.mark.parametrize("rate", [0, -1, "fast", True, float("nan"), float("inf"), [1]])
def test_a_rate_that_is_none_is_refused(rate):
    assert "is damaged" in min(ingest(replay(candidate(1, rate))).problems)


def test_a_replay_alone_is_no_report():
    assert "name a log too" in mkltrace(stdin=replay(candidate(1, 20))).stderr


def test_a_stored_replay_of_the_first_format_still_opens():
    stored = (LOGS.parent / "formats" / "replay-1.json").read_text()
    assert "the GEMM rate that replay measured (oneMKL 2026.2, 1 thread)" in lead_of(EIGENVALUES, stored)
