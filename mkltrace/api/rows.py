"""The keys of the dictionaries that users get, for their type checker. docs/formats.md says what each means."""

from collections.abc import Sequence
from typing import Literal, TypeAlias, TypedDict

Args: TypeAlias = dict[str, int | str | Sequence[int | str]]
Field: TypeAlias = Literal[
    "name", "shape", "library", "family", "precision", "phase", "region", "rank",
    "thread", "threads", "device", "implementation", "file", "site", "function", "process",
]  # fmt: skip


class _Figures(TypedDict):
    calls: int
    untimed: int
    time_ns: int
    min_ns: int | None
    median_ns: int | None
    p99_ns: int | None
    max_ns: int | None
    share_percent: float | None
    mean_ns: float | None
    stddev_percent: float | None
    gflops: float | None
    gflops_nominal: bool
    covered_percent: float | None
    gbs: float | None


class _Routine(TypedDict):
    name: str
    library: str
    family: str


class RoutineRow(_Routine, _Figures):
    total_flops: int | None


class ShapeRow(_Routine, _Figures):
    args: Args
    precision: str | None
    flops: int | None
    flops_nominal: bool
    bytes: int | None


class _Fields(TypedDict, total=False):
    """A row has those that it is grouped by."""

    name: str
    shape: str
    library: str
    family: str
    precision: str | None
    phase: str | None
    region: str | None
    rank: int | None
    thread: int | None
    threads: int | None
    device: str | None
    implementation: str | None
    file: str | None
    site: str | None
    function: str | None
    process: int | None
    source_text: str | None


class GroupRow(_Fields, _Figures):
    total_flops: int | None


class CallRow(_Routine):
    precision: str | None
    args: Args
    m: int | None
    n: int | None
    k: int | None
    operands: dict[str, tuple[int, ...]] | None
    flops: int | None
    thread: int | None
    threads: int | None
    device: str | None
    implementation: str | None
    region: str | None
    info: int | None
    time_ns: int | None
    rank: int | None
    source: str
    line: int
    site: str | None
    function: str | None
    process: int | None
    start_ns: int | None


class SiteRow(TypedDict):
    site: str
    function: str | None
    source_text: str | None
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


class _Logged(TypedDict):
    name: str
    args: Args
    calls: int
    logged_ns: int


class _Timing(TypedDict):
    time_ns: int
    low_ns: int
    high_ns: int


class ReplayedRow(_Logged, _Timing):
    borrowed: bool


class LeftOutRow(_Logged):
    reason: str


class Attainable(TypedDict):
    gflops: dict[str, float]
    gbs: float | None


class CandidateRow(_Timing):
    library: str
    version: str
    threads: int
    path: str
    lapack_path: str | None
    selection: str
    attainable: Attainable | None
    shapes: list[ReplayedRow]


class ReplayResult(TypedDict):
    schema: int
    kind: Literal["replay"]
    complete: bool
    covered_percent: float
    answer: list[str]
    warnings: list[str]
    candidates: list[CandidateRow]
    left_out: list[LeftOutRow]
