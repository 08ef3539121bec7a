"""The command and the function, from their input to their result."""

import json
import time

import pytest

import mkltrace
from mkltrace.api.rows import ReplayResult
from mkltrace.measure import machine
from mkltrace.measure.schedule import Benchmark, Schedule
from mkltrace.model.events import Banner
from tests import support
from tests.api.typed import conforms
from tests.measure.every_shape import shape_of
from tests.support import BANNER, ROOT, begin, dot, end, gemm, ingest, line


def test_the_totals_are_those_of_the_shapes_and_the_fastest_comes_first(write, toy_blas):
    log = write("app.log", 3 * gemm(8, time="20us") + gemm(9, time="15us") + dot(time="25us"))
    result = mkltrace.replay(mkltrace.load(log), libraries=[toy_blas], threads=[1, 2])
    assert (result["kind"], result["complete"], result["covered_percent"]) == ("replay", True, 75)
    assert conforms(result, ReplayResult)
    assert sorted(candidate["threads"] for candidate in result["candidates"]) == [1, 2]
    for candidate in result["candidates"]:
        first, second = candidate["shapes"]
        assert (first["calls"], first["logged_ns"], second["calls"], second["logged_ns"]) == (3, 20_000, 1, 15_000)
        assert candidate["low_ns"] <= candidate["time_ns"] <= candidate["high_ns"]
        assert candidate["time_ns"] == 3 * first["time_ns"] + second["time_ns"]
    assert result["candidates"][0]["time_ns"] <= result["candidates"][1]["time_ns"]


def test_filters_choose_the_calls(toy_blas):
    log = gemm(8) + begin("solve") + gemm(9) + line("DPOTRF(U,5,@,5,0)") + end()
    options = ["--library", toy_blas, "--threads", "1", "--region", "solve", "--only", "?gemm", "--format", "json"]
    result = json.loads(support.mkltrace("replay", *options, stdin=log).stdout)
    assert [shape["args"]["m"] for shape in result["candidates"][0]["shapes"]] == [9]
    assert result["covered_percent"] == 100


def test_a_profile_of_the_tracer_is_taken():
    result = mkltrace.replay(ROOT / "fixtures/formats/calls-1.log", libraries="openblas", threads=1)
    assert ("DDOT", {"n": 8, "incx": 1, "incy": 1}) in [
        (row["name"], row["args"]) for row in result["candidates"][0]["shapes"]
    ]


def test_it_is_an_error_if_nothing_can_be_replayed(write, toy_blas):
    with pytest.raises(
        mkltrace.Error, match=r"nothing could be replayed, not even the costliest, DDOT: libtoy\.so has no DDOT"
    ):
        mkltrace.replay(write("app.log", dot()), libraries=toy_blas, threads=1)


@pytest.mark.parametrize(
    "options", [{"threads": 0}, {"threads": "1,2"}, {"libraries": 3}, {"budget_s": "20s"}, {"budget_s": float("nan")}]
)
def test_a_wrong_option_is_named(options):
    with pytest.raises(mkltrace.Error, match=next(iter(options))):
        mkltrace.replay("app.log", **options)


class Runner:
    """A candidate whose calls take a known time, on a clock that only they advance."""

    threads, hurried = 1, ()

    def __init__(self, call_ns, clock):
        self._call_ns, self._clock = call_ns, clock

    def can_make(self, shape):
        return True

    def take_turn(self, requests):
        for request in requests:
            self._clock.append(self._call_ns)
            yield request.shape, self._call_ns


def test_a_candidate_that_is_far_behind_does_not_use_up_the_budget(monkeypatch):
    clock = []
    monkeypatch.setattr(time, "monotonic_ns", lambda: sum(clock))
    fast, slow = Runner(30_000_000, clock), Runner(3_000_000_000, clock)
    benchmarks = [Benchmark(shape_of("DGEMM", order), weight=0.1, estimate_ns=30e6) for order in range(10, 20)]
    measured = Schedule([fast, slow], 20 * 10**9, lambda share: None, droppable=[fast, slow]).measure(benchmarks)
    assert measured.dropped == {slow: pytest.approx(100)}
    assert all(measured.timing(fast, benchmark.shape) for benchmark in benchmarks)
    assert Schedule([fast, slow], 20 * 10**9, lambda share: None, droppable=[fast]).measure(benchmarks).dropped == {}


@pytest.mark.parametrize(("others_s", "is_busy"), [(1, False), (20, True)])
def test_a_busy_machine_is_noticed(monkeypatch, others_s, is_busy):
    monkeypatch.setattr(machine, "allowed_cores", lambda: [0, 1, 2, 3])
    monkeypatch.setattr(machine, "_time_of_others_s", iter([0, others_s]).__next__)
    monkeypatch.setattr(time, "monotonic", iter([0, 10]).__next__)
    warnings = list(machine.LoadMeter().warnings())
    monkeypatch.undo()
    assert ["took 50% of its cores" in warning for warning in warnings] == ([True] if is_busy else [])


@pytest.mark.parametrize(("processor", "cores", "count"), [("AVX2", 2, 0), ("AVX-512", 2, 1), ("AVX-512", 1, 2)])
def test_another_processor_or_fewer_cores_are_noticed(monkeypatch, processor, cores, count):
    monkeypatch.setattr(machine, "_processor_as_mkl_names_it", lambda: processor)
    monkeypatch.setattr(machine, "usable_cores", lambda: cores)
    on_avx2_with_two_threads = ingest(BANNER + gemm())
    assert len(list(machine.differences_from(on_avx2_with_two_threads, [Banner("BLIS")]))) == count
