"""What each candidate of a replay takes for some of the logged calls, and which of them win."""

from typing import NamedTuple

from mkltrace.model.intervals import Timing
from mkltrace.model.replay import CandidateResult, Comparison, LoggedShape


class CandidateTimes(NamedTuple):
    """Some of the logged calls, and the time that each candidate takes for all of them."""

    calls: int
    logged_ns: int
    timings: list[Timing]

    @classmethod
    def of(cls, shapes: list[LoggedShape], comparison: Comparison) -> "CandidateTimes":
        timings = []
        for candidate in comparison.candidates:
            timings.append(Timing.total((logged.calls, candidate.timings[logged.shape]) for logged in shapes))
        return cls(sum(logged.calls for logged in shapes), sum(logged.time_ns for logged in shapes), timings)

    @property
    def best(self) -> Timing:
        return min(self.timings)

    @property
    def winners(self) -> list[int]:
        """The numbers of the candidates that the best is not clearly faster than."""
        return [number for number, timing in enumerate(self.timings, 1) if not self.best.is_clearly_below(timing)]


def times_by_routine(comparison: Comparison) -> dict[str, CandidateTimes]:
    """Return the times of each routine, the costliest in the log first."""
    by_name: dict[str, list[LoggedShape]] = {}
    for logged in comparison.shapes:
        by_name.setdefault(logged.shape.name, []).append(logged)
    by_routine = {name: CandidateTimes.of(shapes, comparison) for name, shapes in by_name.items()}
    return dict(sorted(by_routine.items(), key=lambda item: -item[1].logged_ns))


def percent_of_peak(logged: LoggedShape, candidate: CandidateResult) -> float | None:
    """Return its replayed rate, over that of the best GEMM in its precision."""
    shape = logged.shape
    peak = candidate.peaks.gflops.get(shape.real_precision) if candidate.peaks else None
    return 100 * shape.flops / candidate.timings[shape].time_ns / peak if shape.flops and peak else None
