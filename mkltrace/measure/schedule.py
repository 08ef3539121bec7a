"""Spend a budget of time on samples of some shapes, with the candidates taking turns.

The first pass goes down the shapes, the costliest first, and decides which are measured. Further passes repeat those
that matter, until the intervals are narrow or the time is up. So a sample that something disturbed is outvoted.
"""

import math
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import psutil

from mkltrace.measure.candidate import Candidate, Failure, Interrupted, Request
from mkltrace.measure.plans import CannotReplay, bytes_needed
from mkltrace.model.replay import Timing
from mkltrace.model.shape import Shape
from mkltrace.routines.fft import FFT_COMPUTE
from mkltrace.units import size

OUT_OF_TIME = "the budget ran out"
_INTERRUPTED = "the replay was interrupted"

_ROUNDS = 3  # samples of a shape in one pass, after a warm-up
_MIN_PASSES, _MAX_PASSES = 3, 15
_NARROW = 0.03  # an interval's width over its median, at which more samples are not worth the wait
_MINOR = 0.02  # the share of the time, in the cheapest shapes, that later passes leave alone
_SAMPLE_NS = 100_000, 3_000_000  # for a shape of no weight, and for one that is a tenth of all or more
_GROUP_NS, _GROUP_BYTES, _GROUP_SHAPES = 20_000_000, 200_000_000, 100  # at most, in one turn
_LEAST_TIMEOUT_S = 2.0
_PATIENCE = 50  # a call that takes so many times its estimate is taken to hang
_MAX_LOSSES = 2  # of a worker to one routine; then that routine is not tried there again
_HOPELESS = 3  # times as slow as the fastest; threads that wait for a core can be 100 times as slow
_BUDGET_MARGIN = 1.5  # for making the operands, and for a slower candidate
_MIN_GFLOPS, _LEAST_PLAUSIBLE_NS = 0.5, 1e6  # a logged call that was slower than both has waited for a core
_MAX_GFLOPS_PER_THREAD = 300  # no core is faster, whatever a log claims


class Job(NamedTuple):
    shape: Shape
    weight: float  # its share of the time that is asked about
    estimate_ns: float  # of one call
    threads: frozenset[int] | None = None  # only for the candidates with so many


class Measurements:
    def __init__(self) -> None:
        self.samples_ns: defaultdict[tuple[Candidate, Shape], list[float]] = defaultdict(list)
        self.failures: dict[tuple[Candidate, Shape], str] = {}
        self.skipped: dict[Shape, str] = {}  # with the reason
        self.outpaced: dict[Candidate, float] = {}  # with how many times as slow as the fastest
        self.was_interrupted = False

    def timing(self, candidate: Candidate, shape: Shape) -> Timing | None:
        """One sample alone gives no interval."""
        samples_ns = self.samples_ns.get((candidate, shape), [])
        is_sound = len(samples_ns) > 1 and (candidate, shape) not in self.failures
        return Timing.of(samples_ns) if is_sound else None

    def why_not(self, candidate: Candidate, shape: Shape) -> str:
        if failure := self.failures.get((candidate, shape)):
            return f"{candidate.banner.version} {failure}"
        return self.skipped.get(shape, _INTERRUPTED if self.was_interrupted else OUT_OF_TIME)


class Schedule:
    def __init__(
        self,
        candidates: Sequence[Candidate],
        budget_ns: int,
        on_progress: Callable[[float], object],
        is_a_race: bool = False,
    ) -> None:
        """`on_progress` gets the share of the budget that is spent.

        In a race, a candidate that is far behind drops out once it has used up its part of the budget.
        """
        self.measurements = Measurements()
        self._candidates = list(candidates)
        self._budget_ns = budget_ns
        self._deadline_ns = time.monotonic_ns() + budget_ns
        self._on_progress = on_progress
        self._room_bytes = psutil.virtual_memory().available // 2 // len(candidates)
        self._losses: Counter[tuple[Candidate, str]] = Counter()
        self._spent_ns: Counter[Candidate] = Counter()
        self._is_racing = is_a_race
        self._fair_share_ns = budget_ns / len(candidates)
        self._weights: dict[Shape, float] = {}

    def measure(self, jobs: Sequence[Job], extras: Sequence[Job] = ()) -> Measurements:
        """The extras are measured once, if there is time after the first pass."""
        self._weights = {job.shape: job.weight for job in jobs}
        try:
            measured = self._first_pass(jobs)
            self._is_racing = False  # whoever got this far has a result
            self._first_pass(extras)
            self._further_passes(measured)
        except Interrupted:
            self.measurements.was_interrupted = True
        return self.measurements

    @property
    def _time_left_ns(self) -> int:
        return self._deadline_ns - time.monotonic_ns()

    def _first_pass(self, jobs: Sequence[Job]) -> list[Job]:
        measured = []
        for group in self._groups(filter(self._is_feasible, jobs)):
            if self._time_left_ns <= 0:
                break
            self._sample(group)
            measured += group
        return measured

    def _further_passes(self, jobs: list[Job]) -> None:
        jobs = self._those_that_matter([job._replace(estimate_ns=self._slowest_ns(job)) for job in jobs])
        for passes in range(1, _MAX_PASSES):
            if passes >= _MIN_PASSES and all(self._is_narrow(candidate, jobs) for candidate in self._candidates):
                return
            for group in self._groups(iter(jobs)):
                if sum(map(self._cost_ns, group)) < self._time_left_ns:
                    self._sample(group)

    def _is_feasible(self, job: Job) -> bool:
        if self._time_left_ns <= 0:
            return False
        try:
            needed_bytes = bytes_needed(job.shape)
            if not self._candidates_for(job):
                raise CannotReplay("FFTs are replayed only on MKL")
            if needed_bytes > self._room_bytes:
                raise CannotReplay(f"it needs {size(needed_bytes)}, which is too much for this machine's memory")
            if (cost_ns := self._cost_ns(job)) > self._time_left_ns:
                raise CannotReplay(self._why_no_time_for(cost_ns))
        except CannotReplay as reason:
            self.measurements.skipped[job.shape] = str(reason)
            return False
        return True

    def _why_no_time_for(self, cost_ns: float) -> str:
        if cost_ns <= self._budget_ns / 2:
            return OUT_OF_TIME
        spent_ns = self._budget_ns - self._time_left_ns
        needed_s = math.ceil(_BUDGET_MARGIN * (spent_ns + cost_ns) / 1e9)
        otherwise = ", or fewer libraries or thread counts" if len(self._candidates) > 1 else ""
        return f"it needs about --budget {needed_s}s{otherwise}"

    def _candidates_for(self, job: Job) -> list[Candidate]:
        able = [each for each in self._candidates if each.is_mkl or job.shape.name != FFT_COMPUTE]
        return [each for each in able if job.threads is None or each.threads in job.threads]

    def _cost_ns(self, job: Job) -> float:
        """Of one pass."""
        return sum((1 + _ROUNDS) * _estimate_ns(job, candidate) for candidate in self._candidates_for(job))

    def _groups(self, jobs: Iterator[Job]) -> Iterator[list[Job]]:
        """Small shapes share a turn. A large one is yielded before the next is asked whether there is time for it."""
        group: list[Job] = []
        time_ns = memory_bytes = 0.0
        for job in jobs:
            group.append(job)
            time_ns += max(job.estimate_ns, _sample_ns(job))
            memory_bytes += bytes_needed(job.shape)
            if time_ns > _GROUP_NS or memory_bytes > _GROUP_BYTES or len(group) == _GROUP_SHAPES:
                yield group
                group, time_ns, memory_bytes = [], 0, 0
        if group:
            yield group

    def _sample(self, group: list[Job]) -> None:
        for _ in range(_ROUNDS):
            self._candidates.append(self._candidates.pop(0))  # so that none is always the first
            for candidate in self._candidates:
                self._take_turn(candidate, [job for job in group if self._may_try(candidate, job)])
            if self._is_racing:
                self._drop_the_hopeless()
            self._on_progress(1 - max(self._time_left_ns, 0) / self._budget_ns)

    def _drop_the_hopeless(self) -> None:
        overdrawn = [each for each in self._candidates if self._spent_ns[each] > self._fair_share_ns]
        for candidate in overdrawn:
            slowness = max(self._slowness(candidate, rival) for rival in self._candidates)
            if slowness > _HOPELESS:
                self.measurements.outpaced[candidate] = slowness
                self._candidates.remove(candidate)

    def _slowness(self, candidate: Candidate, rival: Candidate) -> float:
        """Its time over the rival's, on the shapes that both have made so far."""
        samples_ns = self.measurements.samples_ns
        weighted_ratios = weights = 0.0
        for shape, weight in self._weights.items():
            ours, theirs = samples_ns.get((candidate, shape)), samples_ns.get((rival, shape))
            if ours and theirs:
                weighted_ratios += weight * statistics.median(ours) / statistics.median(theirs)
                weights += weight
        return weighted_ratios / weights if weights else 1

    def _may_try(self, candidate: Candidate, job: Job) -> bool:
        failures = self.measurements.failures
        if self._losses[candidate, job.shape.name] >= _MAX_LOSSES:
            failures.setdefault((candidate, job.shape), f"crashed or hung on other shapes of {job.shape.name}")
        return candidate in self._candidates_for(job) and (candidate, job.shape) not in failures

    def _take_turn(self, candidate: Candidate, jobs: list[Job]) -> None:
        requests = [Request(job.shape, _sample_ns(job), self._timeout_s(job, candidate)) for job in jobs]
        start_ns = time.monotonic_ns()
        for shape, answer in candidate.take_turn(requests):
            if isinstance(answer, Failure):
                self.measurements.failures[candidate, shape] = answer.reason
                self._losses[candidate, shape.name] += answer.is_fatal
            else:
                self.measurements.samples_ns[candidate, shape].append(answer)
        self._spent_ns[candidate] += time.monotonic_ns() - start_ns

    def _timeout_s(self, job: Job, candidate: Candidate) -> float:
        patience_ns = min(_PATIENCE * _estimate_ns(job, candidate), self._time_left_ns / 2)
        return max(patience_ns / 1e9, _LEAST_TIMEOUT_S)

    def _slowest_ns(self, job: Job) -> float:
        timings = [self.measurements.timing(candidate, job.shape) for candidate in self._candidates]
        return max((timing.time_ns for timing in timings if timing), default=0)

    def _those_that_matter(self, jobs: list[Job]) -> list[Job]:
        chosen, rest = [], sum(job.weight for job in jobs)
        for job in sorted(jobs, key=lambda job: -job.weight):
            if job.estimate_ns and rest > _MINOR:
                chosen.append(job)
            rest -= job.weight
        return chosen

    def _is_narrow(self, candidate: Candidate, jobs: list[Job]) -> bool:
        timings = [(job.weight, self.measurements.timing(candidate, job.shape)) for job in jobs]
        widths = [(weight, (each.high_ns - each.low_ns) / each.time_ns) for weight, each in timings if each]
        return sum(weight * width for weight, width in widths) <= _NARROW * sum(weight for weight, _ in widths)


def plausible_ns(shape: Shape, logged_ns: float) -> float:
    """What to expect of one call, where the log's may have waited."""
    if not shape.flops:
        return logged_ns
    return min(logged_ns, max(shape.flops / _MIN_GFLOPS, _LEAST_PLAUSIBLE_NS))


def _estimate_ns(job: Job, candidate: Candidate) -> float:
    return max(job.estimate_ns, (job.shape.flops or 0) / (_MAX_GFLOPS_PER_THREAD * candidate.threads))


def _sample_ns(job: Job) -> int:
    shortest_ns, longest_ns = _SAMPLE_NS
    return round(shortest_ns + min(10 * job.weight, 1) * (longest_ns - shortest_ns))
