import pytest

from mkltrace.aggregate.merge import merge
from mkltrace.analysis.stats import Stats
from mkltrace.model.options import Window
from mkltrace.model.selection import Selection
from tests.analysis.test_rates import reloaded
from tests.support import dot, gemm, ingest, report_of

SLOW, USUAL = gemm(100, time="90.00ms"), gemm(100, time="1.00ms")  # 2 MFLOP each


def gflops(profile):
    stats = Stats(profile)
    return stats.rates.gflops(stats.total).per_ns


@pytest.mark.parametrize(
    "profile",
    [
        lambda: ingest(SLOW, USUAL * 9),
        lambda: reloaded(ingest(dot() + SLOW + USUAL * 9)),
        lambda: merge([ingest(SLOW + USUAL)] * 2),
        lambda: ingest(f"[0] {SLOW}[0] {USUAL}[1] {SLOW}[1] {USUAL}", keep_origin=False),
        lambda: ingest(dot() + SLOW + USUAL, selection=Selection(only=("dgemm",))),
    ],
)
def test_a_slow_first_call_is_named_and_left_out_of_the_rate(profile):
    assert gflops(profile()) == 2
    assert any("start-up" in note and "90.0 ms" in note for note in report_of(profile()).notes)


def test_a_slow_call_that_is_not_the_first_counts():
    assert gflops(ingest(USUAL + SLOW + USUAL * 8)) == pytest.approx(20 / 99)
    assert not Stats(ingest(USUAL + SLOW + USUAL * 8, window=Window(skip=1))).start_ups


def test_an_only_call_is_start_up_if_it_opens_the_process_and_has_little_work():
    tiny, large = gemm(3, time="9.00ms"), gemm(500, time="9.00ms")
    assert [len(Stats(ingest(log)).start_ups) for log in (tiny, dot() + tiny, large)] == [1, 0, 0]
