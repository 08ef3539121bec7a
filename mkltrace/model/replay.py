"""What a replay measures: the logged shapes on each candidate, or the calls that advice proposes in their place."""

from collections.abc import Mapping
from typing import NamedTuple

from mkltrace.model.intervals import Timing
from mkltrace.model.shape import Shape


class LoggedShape(NamedTuple):
    shape: Shape
    calls: int
    time_ns: int  # of all its calls


class LeftOut(NamedTuple):
    logged: LoggedShape
    reason: str


class Peaks(NamedTuple):
    gflops: dict[str, float]  # of the best GEMM, by "single" and "double"
    gbs: float | None  # from main memory


class CandidateResult(NamedTuple):
    library: str
    version: str
    path: str
    lapack_path: str | None  # if it has no LAPACK of its own
    threads: int
    timings: dict[Shape, Timing]  # of one call
    total: Timing
    peaks: Peaks | None
    is_own: bool = False  # the program's very library
    is_as_is: bool = False  # and with the program's threads too
    setting: str | None = None  # with which the program chose its kernels
    # Only stored results of format version 1 have these.
    selection: str | None = None  # a command to select the library
    borrowed: frozenset[Shape] = frozenset()  # the FFTs whose times are MKL's

    @property
    def release(self) -> str:
        return f"{self.library} {self.version}".strip()

    @property
    def label(self) -> str:
        owner = "the program's " if self.is_own else ""
        setting = f" under {self.setting}" if self.setting else ""
        return f"{owner}{self.release} with {self.threads} thread{'s' if self.threads > 1 else ''}{setting}"


class Comparison(NamedTuple):
    """Some of the logged shapes, and candidates that have each timed them all. Only these totals can be compared."""

    shapes: list[LoggedShape]  # the costliest first
    candidates: list[CandidateResult]  # the fastest first

    @property
    def logged_ns(self) -> int:
        return sum(logged.time_ns for logged in self.shapes)


class Replay(NamedTuple):
    comparisons: list[Comparison]  # that of the BLAS, and then one for the FFTs of each library that has its own
    left_out: list[LeftOut]  # the costliest first
    warnings: list[str]
    was_interrupted: bool

    @property
    def shapes(self) -> list[LoggedShape]:
        return [logged for comparison in self.comparisons for logged in comparison.shapes]

    @property
    def candidates(self) -> list[CandidateResult]:
        return [candidate for comparison in self.comparisons for candidate in comparison.candidates]

    @property
    def logged_ns(self) -> int:
        """Return the time that the log has for the replayed shapes."""
        return sum(comparison.logged_ns for comparison in self.comparisons)

    @property
    def covered_percent(self) -> float:
        whole_ns = self.logged_ns + sum(each.logged.time_ns for each in self.left_out)
        return 100 * (self.logged_ns / whole_ns) if whole_ns else 0

    def why_nothing(self) -> str:
        """Return why a replay has no shapes."""
        costliest = self.left_out[0]
        return f"nothing could be replayed, not even the costliest, {costliest.logged.shape.name}: {costliest.reason}"


class Call(NamedTuple):
    shape: Shape
    threads: int


class Trial(NamedTuple):
    """A proposal for all the logged calls of one shape."""

    logged: LoggedShape
    present: Call | None  # None for contention: waiting cannot be replayed, so the logged time is used
    proposed: Mapping[Call, float]  # how many of each replace them all

    @property
    def calls(self) -> list[Call]:
        return [self.present, *self.proposed] if self.present else list(self.proposed)


class TrialTimes(NamedTuple):
    timings: dict[Call, Timing]  # of one call
    reasons: dict[Call, str]  # why the others have none
    library: str
    is_like_the_log: bool  # the same library, and no sign of another kind of machine
    was_busy: bool
    warnings: list[str]
    was_interrupted: bool
