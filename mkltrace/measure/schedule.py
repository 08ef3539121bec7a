"""Spend a budget of time on samples of some shapes, with the candidates taking turns.

The first pass goes down the shapes, the costliest first, and decides which are measured. Further passes repeat those
that matter, until the intervals are narrow or the time is up. So a sample that something disturbed is outvoted.
"""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

import psutil

from mkltrace.measure.call_spec import CannotReplay, bytes_needed
from mkltrace.measure.candidate import Candidate, Interrupted, NoSample, Request
from mkltrace.measure.turns import Turns
from mkltrace.model.intervals import FAR_SLOWER, Timing
from mkltrace.model.shape import Shape
from mkltrace.routines.fft import FFT_COMPUTE, PLANNER
from mkltrace.units import size

OUT_OF_TIME = "the budget ran out"
_INTERRUPTED = "the replay was interrupted"
_HURRIED = "FFTW had too little time to plan as the program did, so its times may be too long: raise --budget"

_ROUNDS = 3  # samples of a shape in one pass, after a warm-up
_MIN_PASSES, _MAX_PASSES = 3, 15
_NARROW = 0.03  # an interval's width over its median, at which more samples are not worth the wait
_MINOR = 0.02  # the share of the time, in the cheapest shapes, that later passes leave alone
_SAMPLE_NS = 100_000, 3_000_000  # for a shape of no weight, and for one that is a tenth of all or more
_GROUP_NS, _GROUP_BYTES, _GROUP_SHAPES = 20_000_000, 200_000_000, 100  # the most that one turn takes on
_LEAST_TIMEOUT_S = 2.0
_TIMEOUT_FACTOR = 50  # a call that takes so many times its estimate is taken to hang
_MAX_LOSSES = 2  # a candidate gives up a routine that has crashed or hung its worker so often
_BUDGET_MARGIN = 1.5  # for making the operands, and for a slower candidate
_MIN_GFLOPS, _LEAST_PLAUSIBLE_NS = 0.5, 1e6  # a logged call that was slower than both has waited for a core
_MAX_GFLOPS_PER_THREAD = 300  # no core is faster, whatever a log claims


class Benchmark(NamedTuple):
    """A shape to be timed."""

    shape: Shape
    weight: float  # its share of the workload's time
    estimate_ns: float  # of one call
    threads: frozenset[int] | None = None  # if given, only candidates with one of these thread counts time it


class Measurements:
    def __init__(self) -> None:
        self.samples_ns: defaultdict[tuple[Candidate, Shape], list[float]] = defaultdict(list)
        self.failures: dict[tuple[Candidate, Shape], str] = {}
        self.skipped: dict[Shape, str] = {}  # with the reason
        self.dropped: dict[Candidate, float] = {}  # with its time over that of the one that beat it
        self.warnings: list[str] = []
        self.was_interrupted = False

    def timing(self, candidate: Candidate, shape: Shape) -> Timing | None:
        """Return the median and its interval. It is None after a failure, or with one sample, which has no interval."""
        samples_ns = self.samples_ns.get((candidate, shape), [])
        is_usable = len(samples_ns) > 1 and (candidate, shape) not in self.failures
        return Timing.of(samples_ns) if is_usable else None

    def why_not(self, candidate: Candidate, shape: Shape) -> str:
        """Return the reason why `timing` is None."""
        if failure := self.failures.get((candidate, shape)):
            return f"{candidate.banner.version} {failure}"
        return self.why_skipped(shape)

    def why_skipped(self, shape: Shape) -> str:
        return self.skipped.get(shape, _INTERRUPTED if self.was_interrupted else OUT_OF_TIME)


class Schedule:
    def __init__(
        self,
        candidates: Sequence[Candidate],
        budget_ns: int,
        on_progress: Callable[[float], object],
        droppable: Collection[Candidate] = (),
    ) -> None:
        """Start the budget's clock. `on_progress` is called with the share that is spent.

        A `droppable` candidate that is far behind drops out once it has used up its part of the budget.
        """
        self.measurements = Measurements()
        self._turns = Turns(candidates, budget_ns, on_progress)
        self._room_bytes = psutil.virtual_memory().available // 2 // max(len(candidates), 1)
        self._losses: Counter[tuple[Candidate, str]] = Counter()
        self._kept = [candidate for candidate in candidates if candidate not in droppable]
        self._weights: dict[Shape, float] = {}

    def measure(self, benchmarks: Sequence[Benchmark], extras: Sequence[Benchmark] = ()) -> Measurements:
        """Time the benchmarks until the budget is spent. The extras get one pass, if there is time after the first."""
        self._weights = {benchmark.shape: benchmark.weight for benchmark in benchmarks}
        try:
            measured = self._first_pass(benchmarks)
            self._kept = list(self._turns.running)  # whoever got this far has a result
            self._first_pass(extras)
            self._further_passes(measured)
        except Interrupted:
            self.measurements.was_interrupted = True
        hurried = {shape for candidate in self._turns.running for shape in candidate.hurried}
        if sum(self._weights[shape] for shape in hurried) > _MINOR:
            self.measurements.warnings.append(_HURRIED)
        return self.measurements

    def _first_pass(self, benchmarks: Sequence[Benchmark]) -> list[Benchmark]:
        measured = []
        for group in self._groups(filter(self._is_feasible, benchmarks)):
            if self._turns.time_left_ns <= 0:
                break
            self._sample(group)
            measured += group
        return measured

    def _further_passes(self, benchmarks: list[Benchmark]) -> None:
        benchmarks = self._worth_repeating(
            [benchmark._replace(estimate_ns=self._slowest_ns(benchmark)) for benchmark in benchmarks]
        )
        for passes in range(1, _MAX_PASSES):
            if passes >= _MIN_PASSES and all(self._is_narrow(each, benchmarks) for each in self._turns.running):
                return
            for group in self._groups(iter(benchmarks)):
                if sum(map(self._cost_ns, group)) < self._turns.time_left_ns:
                    self._sample(group)

    def _is_feasible(self, benchmark: Benchmark) -> bool:
        if self._turns.time_left_ns <= 0:
            return False
        try:
            needed_bytes = bytes_needed(benchmark.shape)
            if not self._candidates_for(benchmark):
                raise CannotReplay(_why_no_candidate(benchmark.shape))
            if needed_bytes > self._room_bytes:
                raise CannotReplay(f"it needs {size(needed_bytes)}, which is too much for this machine's memory")
            if (cost_ns := self._cost_ns(benchmark)) > self._turns.time_left_ns:
                raise CannotReplay(self._why_no_time_for(cost_ns))
        except CannotReplay as reason:
            self.measurements.skipped[benchmark.shape] = str(reason)
            return False
        return True

    def _why_no_time_for(self, cost_ns: float) -> str:
        if cost_ns <= self._turns.budget_ns / 2:
            return OUT_OF_TIME
        spent_ns = self._turns.budget_ns - self._turns.time_left_ns
        needed_s = math.ceil(_BUDGET_MARGIN * (spent_ns + cost_ns) / 1e9)
        otherwise = ", or fewer libraries or thread counts" if len(self._turns.running) > 1 else ""
        return f"it needs about --budget {needed_s}s{otherwise}"

    def _candidates_for(self, benchmark: Benchmark) -> list[Candidate]:
        able = [each for each in self._turns.running if each.can_make(benchmark.shape)]
        return [each for each in able if benchmark.threads is None or each.threads in benchmark.threads]

    def _cost_ns(self, benchmark: Benchmark) -> float:
        """Return the time that one pass over this shape is expected to take, on all candidates together."""
        return sum((1 + _ROUNDS) * _estimate_ns(benchmark, candidate) for candidate in self._candidates_for(benchmark))

    def _groups(self, benchmarks: Iterator[Benchmark]) -> Iterator[list[Benchmark]]:
        """Yield the shapes that share a turn. A large one is yielded at once, so the next sees what time is left."""
        group: list[Benchmark] = []
        time_ns = memory_bytes = 0.0
        for benchmark in benchmarks:
            group.append(benchmark)
            time_ns += max(benchmark.estimate_ns, _sample_ns(benchmark))
            memory_bytes += bytes_needed(benchmark.shape)
            if time_ns > _GROUP_NS or memory_bytes > _GROUP_BYTES or len(group) == _GROUP_SHAPES:
                yield group
                group, time_ns, memory_bytes = [], 0, 0
        if group:
            yield group

    def _sample(self, group: list[Benchmark]) -> None:
        for _ in range(_ROUNDS):
            for candidate in self._turns.round():
                self._take_turn(candidate, [benchmark for benchmark in group if self._may_try(candidate, benchmark)])
            for loser, rival in self._turns.drop_losers(self._is_far_behind, self._kept).items():
                self.measurements.dropped[loser] = self._slowness(loser, rival)

    def _is_far_behind(self, candidate: Candidate, rival: Candidate) -> bool:
        """Return whether it wastes the budget. MKL stays, however slow, if the rival cannot take over its FFTs."""
        if not self._turns.has_had_its_share(candidate) or self._slowness(candidate, rival) <= FAR_SLOWER:
            return False
        return all(rival.can_make(shape) for shape in self._weights if candidate.can_make(shape))

    def _slowness(self, candidate: Candidate, rival: Candidate) -> float:
        """Return the candidate's time over the rival's, on the shapes that both have timed so far."""
        samples_ns = self.measurements.samples_ns
        weighted_ratios = weights = 0.0
        for shape, weight in self._weights.items():
            ours, theirs = samples_ns.get((candidate, shape)), samples_ns.get((rival, shape))
            if ours and theirs:
                weighted_ratios += weight * statistics.median(ours) / statistics.median(theirs)
                weights += weight
        return weighted_ratios / weights if weights else 1

    def _may_try(self, candidate: Candidate, benchmark: Benchmark) -> bool:
        failures = self.measurements.failures
        if self._losses[candidate, benchmark.shape.name] >= _MAX_LOSSES:
            failures.setdefault(
                (candidate, benchmark.shape), f"crashed or hung on other shapes of {benchmark.shape.name}"
            )
        return candidate in self._candidates_for(benchmark) and (candidate, benchmark.shape) not in failures

    def _take_turn(self, candidate: Candidate, benchmarks: list[Benchmark]) -> None:
        requests = [self._request(benchmark, candidate) for benchmark in benchmarks]
        for shape, answer in candidate.take_turn(requests):
            if isinstance(answer, NoSample):
                self.measurements.failures[candidate, shape] = answer.reason
                self._losses[candidate, shape.name] += answer.is_fatal
            else:
                self.measurements.samples_ns[candidate, shape].append(answer)

    def _request(self, benchmark: Benchmark, candidate: Candidate) -> Request:
        timeout_ns = min(_TIMEOUT_FACTOR * _estimate_ns(benchmark, candidate), self._turns.time_left_ns / 2)
        timeout_s, planning_s = max(timeout_ns / 1e9, _LEAST_TIMEOUT_S), 0.0
        if benchmark.shape.arg(PLANNER):  # a plan may take half of its shape's part of the budget
            part_ns = max(benchmark.weight, 1 / len(self._weights)) * self._turns.budget_ns
            planning_s = max(min(part_ns, self._turns.time_left_ns), 0) / 2e9
        return Request(benchmark.shape, _sample_ns(benchmark), timeout_s + 2 * planning_s, planning_s)  # it overruns

    def _slowest_ns(self, benchmark: Benchmark) -> float:
        timings = [self.measurements.timing(candidate, benchmark.shape) for candidate in self._turns.running]
        return max((timing.time_ns for timing in timings if timing), default=0)

    def _worth_repeating(self, benchmarks: list[Benchmark]) -> list[Benchmark]:
        chosen, rest = [], sum(benchmark.weight for benchmark in benchmarks)
        for benchmark in sorted(benchmarks, key=lambda benchmark: -benchmark.weight):
            if benchmark.estimate_ns and rest > _MINOR:
                chosen.append(benchmark)
            rest -= benchmark.weight
        return chosen

    def _is_narrow(self, candidate: Candidate, benchmarks: list[Benchmark]) -> bool:
        timings = [(benchmark.weight, self.measurements.timing(candidate, benchmark.shape)) for benchmark in benchmarks]
        widths = [(weight, (each.high_ns - each.low_ns) / each.time_ns) for weight, each in timings if each]
        return sum(weight * width for weight, width in widths) <= _NARROW * sum(weight for weight, _ in widths)


def plausible_ns(shape: Shape, logged_ns: float) -> float:
    """Return the time to expect of one call. It caps the logged time, which may include a wait for a core."""
    if not shape.flops:
        return logged_ns
    return min(logged_ns, max(shape.flops / _MIN_GFLOPS, _LEAST_PLAUSIBLE_NS))


def _why_no_candidate(shape: Shape) -> str:
    if shape.name != FFT_COMPUTE:
        return "no BLAS is among the libraries"
    if shape.arg(PLANNER):
        return f"it ran on FFTW, which was not found in {shape.arg('precision')} precision"
    return "it ran on MKL, which is not among the libraries"


def _estimate_ns(benchmark: Benchmark, candidate: Candidate) -> float:
    return max(benchmark.estimate_ns, (benchmark.shape.flops or 0) / (_MAX_GFLOPS_PER_THREAD * candidate.threads))


def _sample_ns(benchmark: Benchmark) -> int:
    shortest_ns, longest_ns = _SAMPLE_NS
    return round(shortest_ns + min(10 * benchmark.weight, 1) * (longest_ns - shortest_ns))
