"""The keys of the dictionaries that users get, for their type checker. docs/formats.md says what each means."""

from typing import Literal, TypeAlias, TypedDict

from mkltrace.storage import schema
from mkltrace.storage.schema import Args as Args
from mkltrace.storage.schema import CandidateRow as CandidateRow
from mkltrace.storage.schema import FindingRow as FindingRow
from mkltrace.storage.schema import ReplayResult as ReplayResult
from mkltrace.storage.schema import SiteRow as SiteRow

Field: TypeAlias = Literal[
    "name", "shape", "library", "family", "precision", "phase", "region", "rank",
    "thread", "threads", "device", "implementation", "file", "site", "function", "process",
]  # fmt: skip


class _Figures(TypedDict):
    """A row has these besides the keys that the JSON has."""

    share_percent: float | None
    mean_ns: float | None
    stddev_percent: float | None
    gflops: float | None
    gflops_nominal: bool
    covered_percent: float | None
    gbs: float | None


class RoutineRow(schema.RoutineRow, _Figures): ...


class ShapeRow(schema.ShapeRow, _Figures): ...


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


class GroupRow(_Fields, schema.GroupRow, _Figures): ...


class CallRow(schema.ShapeKeys):
    family: str
    precision: str | None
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
