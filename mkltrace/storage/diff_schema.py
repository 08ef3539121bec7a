"""The JSON of `mkltrace diff`, which `mkltrace.compare` also returns. docs/reference.md says what each key means."""

from typing import Literal, TypedDict

from mkltrace.storage.schema import Args, DiagnosticRow

Direction = Literal["added", "removed", "more", "fewer", "less", "slower"]


class Place(TypedDict, total=False):
    """The fields that a row is compared by. These are the usual ones."""

    region: str | None
    rank: int | None
    file: str | None
    site: str | None
    function: str | None
    process: int | None


class _SiteCalls(TypedDict):
    site: str
    calls: int


class ChangeDetails(Place, total=False):
    measure: Literal["flops", "bytes", "calls"]
    base_work: int
    new_work: int
    sites: list[_SiteCalls]


class ChangeRow(ChangeDetails):
    change: Direction
    name: str
    library: str
    args: Args | None
    base_calls: int
    base_time_ns: int | None
    base_flops: int | None
    new_calls: int
    new_time_ns: int | None
    new_flops: int | None
    fails: bool


class RunRow(TypedDict):
    run: int
    version: str | None
    threads: int | None
    ranks: int | None
    callers: int | None
    launches: int | None
    wall_ns: int | None
    cpu_ns: int | None
    kernel_ns: int | None
    left_out_ns: int | None
    outside_ns: int | None
    tracing_ns: int | None
    peak_memory_bytes: int | None
    wall_speed_up: float | None
    wall_efficiency_percent: float | None
    kernel_speed_up: float | None
    kernel_efficiency_percent: float | None


class TimeRow(Place):
    run: int
    name: str
    replaced_by: str | None
    calls: int
    flops: int | None
    time_ns: int | None
    change_ns: int | None
    speed_up: float | None
    efficiency_percent: float | None
    cause: str | None
    why: str | None


class SideRow(TypedDict):
    sources: list[str]
    runs: int
    damaged: int
    calls: int
    time_ns: int | None
    flops: int | None


class _SlowdownRow(TypedDict):
    name: str
    base_ns: int
    new_ns: int


class _NotComparedRow(TypedDict):
    side: Literal["base", "new"]
    name: str
    query: bool
    calls: int


class _Verdict(TypedDict):
    complete: bool
    passed: bool


class Comparison(_Verdict, total=False):
    """One run against the base."""

    run: int
    blind_spots: list[str]
    accepted: list[DiagnosticRow]
    diagnostics: list[DiagnosticRow]
    base: SideRow
    new: SideRow
    summary: list[str]
    changes: list[ChangeRow]
    tolerated: int
    gated_by_count: list[str]
    moved_sites: int
    slowdowns: list[_SlowdownRow]
    environment: dict[str, list[str]]
    not_compared: list[_NotComparedRow]


class DiffResult(Comparison, total=False):
    schema: int
    kind: Literal["diff"]
    runs: list[RunRow]
    times: list[TimeRow]
    inputs: list[str]  # of three or more runs
    comparisons: list[Comparison]  # likewise
