"""What a page says and holds, without a browser."""

import pytest

from mkltrace.analysis.stats import Stats
from mkltrace.model.subtotals import OriginLimit
from mkltrace.reports.lead import cards
from mkltrace.reports.listings.calls import CallListings
from mkltrace.reports.listings.ranks import RankLoads
from mkltrace.reports.tables import TableOptions
from tests.logs.dialects.test_cublas import record
from tests.support import begin, dot, end, gemm, ingest, line, stats_of
from tests.traced import call, traced


@pytest.mark.parametrize(
    ("log", "reason"),
    [
        ("MKL_VERBOSE oneapi::mkl::blas::daxpy(0x1,ColumnMajor,9000,1,0x2,1,0x3,1) GPU0\n", "untimed"),
        (line("DGEQRF(640,64,@,640,@,@,-1,0)"), "query"),
        (line("DPOTRF(U,600,@,600,3)", "9.00ms"), "failed"),
        (gemm(4, time="9.00us"), "too short"),
        (gemm(4, time="9.00ms") + gemm(4), "start-up"),
        (line("DCOPY(900000,@,1,@,1)", "9.00ms"), "no FLOPs"),
        (line("DLASWP(600,@,600,1,600,@,1)", "9.00ms"), "no formula"),
        (gemm(4) + line("DLASWP(600,@,600,1,600,@,1)", "9.00ms"), "no formula"),
    ],
)
def test_a_missing_rate_has_the_reason_that_holds_for_most_of_the_time(log, reason):
    stats = stats_of(log)
    assert stats.rates.why_none(stats.total).value == reason


def test_the_costliest_routine_shape_and_site_may_all_differ():
    products = [call(gemm(size, time="20.00ms"), f"a.py:{size}") for size in (200, 400, 1000)]
    factor = call(line("DPOTRF(U,600,@,600,0)", "30.00ms"), "b.py:1")
    both = [call(gemm(100, time="25.00ms"), "c.py:1"), call(dot(10**6, time="15.00ms"), "c.py:1")]
    routine, shape, site = cards(Stats(traced(*products, factor, *both)))
    assert (routine.name, routine.sentences[0]) == ("DGEMM", "4 calls in 85.0 ms, 65.4% of the time in calls.")
    assert (shape.name, shape.detail) == ("DPOTRF", "uplo=U n=600 lda=600")
    assert (
        shape.sentences[1] == "It runs at 2.41 GFLOP/s, 2% of 100 GFLOP/s, the best matrix product in this run (DGEMM)."
    )
    assert (site.name, site.sentences[1].split(" GFLOP/s")[0]) == (
        "c.py:1",
        "Its costliest routine, DGEMM, runs at 0.0800",
    )


def cublas(name, **sizes):
    return "".join(record(name, **sizes))


@pytest.mark.parametrize("timed", ["", gemm(100, time="10.00ms")], ids=["alone", "beside MKL"])
def test_calls_without_times_have_cards_by_their_work(timed):
    small, large = (cublas("cublasSgemm_v2", m=size, n=size, k=size) for size in (10, 100))
    stats = stats_of(timed + cublas("cublasSetStream_v2") * 9 + small * 5 + large)
    *_, routine, shape = cards(stats)
    assert (routine.title, routine.name) == ("Untimed routine with most work", "cublasSgemm_v2")
    assert routine.sentences == [f"6 calls with 2.01 MFLOP, {'50.1%' if timed else '100.0%'} of the known work."]
    assert shape.detail == "m=100 n=100 k=100"


def test_calls_without_times_or_work_have_a_card_by_their_count():
    [card] = cards(stats_of(cublas("cublasCreate_v2") + cublas("cublasSetStream_v2") * 3))
    assert (card.title, card.name) == ("Untimed routine with most calls", "cublasSetStream_v2")


def in_regions(times_ms):
    return "".join(begin(name) + gemm(100, time=f"{ms}.00ms") + end() for name, ms in times_ms.items())


@pytest.mark.parametrize(
    ("sort", "expected"),
    [
        ("time", ["scf", "scf/t=0.25", "scf/t=0.5", "scf/t=2", "scf/t=10", "scf/guess", "output", "input"]),
        ("name", ["input", "output", "scf", "scf/guess", "scf/t=0.25", "scf/t=0.5", "scf/t=2", "scf/t=10"]),
    ],
)
def test_regions_go_by_their_time_and_numbered_ones_by_their_numbers(sort, expected):
    steps = in_regions({"guess": 45, "t=0.25": 10, "t=0.5": 20, "t=2": 5, "t=10": 40})
    stats = stats_of(in_regions({"input": 1, "output": 90}) + begin("scf") + steps + end())
    [regions] = [each for each in CallListings(stats, TableOptions(sort=sort), []).all() if each.noun == "region"]
    assert [row[0] for row in regions.table.rows] == expected

    card = cards(stats)[-1]
    assert (card.title, card.name) == ("Costliest phase or region", "scf")
    assert card.sentences[0] == "5 calls in 120 ms, 56.9% of the time in calls."
    assert card.sentences[-1] == "Of the regions inside it, scf/guess costs most: 45.0 ms."


@pytest.mark.parametrize("limit", [None, OriginLimit(max_repeats=1)], ids=["shapes", "subtotals"])
@pytest.mark.parametrize(
    ("last_rank", "cause"),
    [
        (gemm(100, time="10.00ms") * 5, "with more calls (5, and the mean is 2.0)."),
        (gemm(200, time="50.00ms"), "with more work (16.0 MFLOP, and the mean is 5.50 MFLOP)."),
        (gemm(100, time="50.00ms"), "with no more work, so at a lower rate."),
    ],
)
def test_a_slow_rank_has_its_cause(last_rank, cause, limit):
    logs = [gemm(100, time="10.00ms")] * 3 + [last_rank]
    log = "".join(f"[{rank}] {each}" for rank, own in enumerate(logs) for each in own.splitlines(keepends=True))
    sentence = RankLoads(Stats(ingest(log, origin_limit=limit)).by_origin).describe_slowest()
    assert (
        sentence
        == f"Rank 3 takes longest: 50.0 ms, 2.50 times the mean. DGEMM adds most: 30.0 ms over its mean, {cause}"
    )
