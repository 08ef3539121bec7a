"""The keys and types of the results of `advise`, `tune` and `replay`. The rules of schema.py hold here too."""

from typing import Literal, TypedDict

from mkltrace.storage.schema import Args, Count, Positive, Rate, RatesRow, Versioned

# The result of `advise`.


class SiteRow(TypedDict):
    site: str
    function: str | None
    source_text: str | None
    via: str | None
    calls: int
    time_ns: int


class FindingRow(TypedDict):
    rule: str
    name: str
    time_ns: int
    share_percent: float | None
    evidence: str
    advice: str
    gain: str | None
    saved_ns: int | None
    saved_percent: float | None
    sites: list[SiteRow]


class AdviceResult(Versioned):
    kind: Literal["advise"]
    complete: bool
    findings: list[FindingRow]
    notes: list[str]


# The result of `tune`.


class UsedLibraryRow(TypedDict):
    release: str
    kernels: str | None
    threads: int | None
    share_percent: float


class TunedRow(TypedDict):
    library: str
    version: str
    threads: int | None
    as_is: bool
    runs: int
    wall_ns: int | None
    low_ns: int | None
    high_ns: int | None
    same_result: bool | None  # None if it is unchecked
    command: str
    winner: bool
    problem: str | None
    libraries: list[UsedLibraryRow]


class Compared(TypedDict):
    numbers: int
    relative: float
    absolute: float


class UntimedRow(TypedDict):
    candidate: str
    reason: str


class TuneResult(Versioned):
    kind: Literal["tune"]
    complete: bool
    verdict: str
    answer: list[str]
    warnings: list[str]
    blas_percent: float | None
    compared: Compared | None
    candidates: list[TunedRow]
    left_out: list[UntimedRow]


# The result of `replay`.


class _LoggedExtras(TypedDict, total=False):
    planner: str


class LoggedRow(_LoggedExtras):
    name: str
    args: Args
    calls: Positive
    logged_ns: Count


class _Timing(TypedDict):
    time_ns: Positive
    low_ns: Positive
    high_ns: Positive


class ReplayedRow(LoggedRow, _Timing):
    borrowed: bool


class LeftOutRow(LoggedRow):
    reason: str


class Attainable(TypedDict):
    gflops: dict[str, Rate]
    gbs: Rate | None


class _CandidateExtras(TypedDict, total=False):
    comparison: Count
    own: bool
    as_is: bool
    setting: str | None


class CandidateRow(_Timing, _CandidateExtras):
    library: str
    version: str
    threads: int
    path: str
    lapack_path: str | None
    selection: str | None
    attainable: Attainable | None
    shapes: list[ReplayedRow]


class ReplayResult(Versioned):
    kind: Literal["replay"]
    complete: bool
    covered_percent: float
    answer: list[str]
    warnings: list[str]
    candidates: list[CandidateRow]
    left_out: list[LeftOutRow]


class ReplayRates(TypedDict, total=False):
    """This is what a report reads of a ReplayResult."""

    candidates: list[RatesRow]
