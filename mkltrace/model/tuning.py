"""What a tuning measures: whole runs of a program, as it is and on each candidate."""

from collections.abc import Sequence
from enum import Enum
from typing import Literal, NamedTuple

from mkltrace.model.intervals import Timing, is_clearly_faster

DEFAULT_TUNE_BUDGET_NS = 120 * 10**9


class TuneOptions(NamedTuple):
    libraries: Sequence[str] = ()  # names or paths; the program's own and those that are installed by default
    threads: Sequence[int] = ()
    budget_ns: int = DEFAULT_TUNE_BUDGET_NS
    check: str | None = None  # a line for sh, which judges each run in place of the numbers on stdout


class Tolerance(NamedTuple):
    relative: float
    absolute: float


class Compared(NamedTuple):
    """What was compared of each run's stdout."""

    numbers: int
    tolerance: Tolerance
    end_lines: int | None  # if it was too long, only so many at each end
    example: str  # a line with one of those numbers, in quotes


class UsedLibrary(NamedTuple):
    """A library that ran calls in a traced run."""

    release: str  # "OpenBLAS 0.3.30"
    kernels: str | None
    threads: int | None  # the most that a call was allowed
    share_percent: float  # of the time in BLAS and LAPACK


class Problem(NamedTuple):
    """Why a candidate cannot win."""

    kind: Literal["failed", "hung", "differs"]
    text: str


class Tuned(NamedTuple):
    """One way to run the program, with the wall time of each run."""

    libraries: Sequence[UsedLibrary]  # the one that it is about first
    setting: str  # the variables and options by which its command differs from the program's
    command: str
    samples_ns: Sequence[int] = ()
    problem: Problem | None = None

    @property
    def as_is(self) -> bool:
        return not self.setting

    @property
    def timing(self) -> Timing | None:
        return Timing.of(self.samples_ns) if self.samples_ns else None


class Verdict(str, Enum):
    FASTER = "faster"
    KEEP = "keep"
    LITTLE_BLAS = "little-blas"  # no candidate was worth a run
    UNSEEN = "unseen"  # few calls or none were seen, but the tracer had a blind spot
    UNDECIDED = "undecided"  # the time ran out, or the user interrupted
    TOO_LONG = "too-long"  # not even one run fits the budget


class Tuning(NamedTuple):
    program: str  # with its secrets masked
    options: TuneOptions
    verdict: Verdict
    candidates: Sequence[Tuned] = ()  # the fastest first, and those with a problem last
    winner: Tuned | None = None
    left_out: Sequence[tuple[str, str]] = ()  # the label of each candidate that was not timed, and why
    blas_percent: float | None = None  # of the traced run's wall time
    comparison: Compared | None = None  # None with --check
    needed_budget_ns: int | None = None  # if a larger budget would tell more
    has_piped_input: bool = False
    warnings: Sequence[str] = ()
    was_interrupted: bool = False

    @property
    def as_is(self) -> Tuned | None:
        return next((each for each in self.candidates if each.as_is), None)

    @property
    def complete(self) -> bool:
        return not self.was_interrupted and self.verdict in (Verdict.FASTER, Verdict.KEEP, Verdict.LITTLE_BLAS)

    @property
    def is_checked(self) -> bool:
        return bool(self.options.check or (self.comparison and self.comparison.numbers))


def winner_among(candidates: Sequence[Tuned]) -> Tuned | None:
    """Return the fastest of those that have the program's result, and are clearly faster than it is."""
    as_is = next(each for each in candidates if each.as_is)
    timed = [each for each in candidates if each.samples_ns and not each.as_is]
    sound = [each for each in timed if not each.problem and as_is.samples_ns]
    faster = [each for each in sound if is_clearly_faster(each.samples_ns, as_is.samples_ns, len(timed))]
    return min(faster, key=lambda each: Timing.of(each.samples_ns), default=None)
