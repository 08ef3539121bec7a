"""The keys and types of our JSON. msgspec checks what is read against them, and mypy what is written.

Users keep these files, so a key is never renamed. A change of meaning needs a new SCHEMA, and a step in migrations.py.
Unknown keys are ignored on reading. A class with `total=False` holds the keys that may be absent.
Those of results are in diff_schema.py and result_schema.py, and the lines of a call log in call_log.py.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, TypeAlias, TypedDict

from msgspec import Meta, Raw

from mkltrace.model.histogram import BUCKETS
from mkltrace.model.outside import Loop
from mkltrace.model.sight import Form, Passage, Trait

Count: TypeAlias = Annotated[int, Meta(ge=0, le=2**63 - 1)]
Positive: TypeAlias = Annotated[int, Meta(ge=1, le=2**63 - 1)]
Sum: TypeAlias = Annotated[int, Meta(ge=0)]  # it may pass 64 bits, which is as far as msgspec can set a limit
Rate: TypeAlias = Annotated[float, Meta(gt=1e-9, lt=1e12)]  # far beyond any machine's, and no ratio of two overflows
Args: TypeAlias = dict[str, bool | int | str | Sequence[int | str]]
Bucket: TypeAlias = tuple[Annotated[int, Meta(ge=0, lt=BUCKETS)], Annotated[int, Meta(ge=0, lt=2**64 // BUCKETS)]]
SeverityName: TypeAlias = Literal["note", "warning", "blind-spot"]
Recorder: TypeAlias = Literal["log", "tracer"]


# What several kinds of file share.


class Versioned(TypedDict):
    schema: Count


class Header(Versioned, total=False):
    kind: str


class ShapeKeys(TypedDict):
    name: str
    library: str  # that ran the calls
    args: Args


class StructureKeys(TypedDict):
    operand: str
    form: Form
    below: Count
    above: Count


class NonFiniteKeys(TypedDict):
    passage: Passage
    operand: str
    is_nan: bool
    is_surely_first: bool


class SightKeys(TypedDict, total=False):
    """These are the fields of a Sight that differ from their defaults."""

    is_whole: bool
    proven: tuple[Trait, ...]
    suspected: tuple[Trait, ...]
    refuted: tuple[Trait, ...]
    structure: StructureKeys
    nonzero_ppm: Annotated[int, Meta(ge=0, le=1_000_000)]
    non_finite: NonFiniteKeys


class ContextKeys(TypedDict, total=False):
    """These are the fields of a Context, but for the library, which stands beside the routine's name."""

    file: str | None
    rank: int | None
    region: str | None
    thread: int | None
    threads: int | None
    device: str | None
    implementation: str | None
    isa: str | None
    planner: str | None
    rival: str | None
    cnr: str | None
    info: int | None
    encloses: bool | None
    process: Sum | None
    site: str | None
    function: str | None
    stack: Count | None  # an index into the file's stacks
    sight: SightKeys | None


CONTEXT_KEYS = tuple(ContextKeys.__annotations__)


class DiagnosticRow(TypedDict):
    code: str
    severity: SeverityName
    message: str


# A profile.


class Statistics(TypedDict):
    calls: int
    untimed: int
    time_ns: int
    min_ns: int | None
    median_ns: int | None
    p99_ns: int | None
    max_ns: int | None


class GroupRow(Statistics):
    total_flops: int | None


class RoutineRow(GroupRow):
    name: str
    library: str
    family: str


class ShapeRow(ShapeKeys, Statistics):
    family: str
    precision: str | None
    flops: int | None
    flops_nominal: bool
    bytes: int | None
    operands: dict[str, list[int]] | None
    nonzero_percent: float | None


class Part(ContextKeys):
    """A part is one Tally, without its shape."""

    calls: Count
    untimed: Count
    time_ns: Sum
    min_ns: Count
    max_ns: Count
    squares: Sum
    histogram: list[Bucket]


class PartInPieces(Part, total=False):
    """Calls that differ only in `sight` or `rival` are one part. Each of its pieces inherits its other keys."""

    pieces: list[Part]


class ShapeParts(ShapeKeys):
    """This is what loading reads of a row of `shapes`. The other keys of a ShapeRow follow from it."""

    calls: Count
    parts: list[PartInPieces]


class SubtotalRow(ShapeKeys, Part):
    total_flops: Sum | None


class FirstCallsRow(ShapeKeys, ContextKeys):
    calls: Count
    time_ns: Sum
    opening_calls: Count


class CallContext(TypedDict, total=False):
    region: str | None
    site: str | None


class SlowestRow(ShapeKeys, CallContext):
    time_ns: Count
    source: str
    line: Count


class _RunningPlace(TypedDict, total=False):
    site: str | None
    rank: int | None
    process: Count | None
    thread: Count | None


class RunningRow(ShapeKeys, _RunningPlace):
    elapsed_ns: Count


class _BannerFacts(TypedDict, total=False):
    isa: str | None
    threading: str | None
    interface: str | None
    threads: int | None
    file: str | None
    build: str | None
    seal: str | None
    lapack_file: str | None
    lapack_build: str | None
    lapack_seal: str | None
    chosen_by: str | None
    has_other_kernels: bool | None
    processor: str | None
    cores: Count | None


class BannerRow(_BannerFacts):
    version: str
    count: Count


class ErrorRow(TypedDict):
    name: str
    message: str
    count: Count


class DamageRow(TypedDict):
    source: str
    line: Count
    text: str


class CreationRow(TypedDict):
    name: str
    calls: Count
    time_ns: Sum


class FilterRow(TypedDict):
    option: str
    calls: Count
    time_ns: Sum


class _RunFacts(TypedDict, total=False):
    rank: int | None
    cpu_ns: Count | None
    waiting_ns: Count | None
    idle_ns: Count | None
    call_cost_ns: Count | None
    command_digest: str
    outside_ns: Count
    unreturned_ns: Count


class RunRow(_RunFacts):
    command: str
    exit_code: Count | None  # None in a snapshot
    wall_ns: Count
    peak_memory_bytes: Count
    history: list[tuple[Count, Count, Count]]  # elapsed_ns, memory_bytes, calls


class SourceLineRow(TypedDict):
    site: str
    text: str


class OutsidePart(TypedDict):
    function: str | None
    stack: Count | None
    is_waiting: bool
    loop: Loop | None
    time_ns: Count


class OutsideRow(TypedDict):
    site: str
    function: str
    source_text: str
    time_ns: Sum
    waiting_ns: Sum
    parts: list[OutsidePart]


class RegionRow(TypedDict):
    name: str
    wall_ns: Sum


class Lines(TypedDict):
    total: Count
    damaged: Count


class Rates(TypedDict, total=False):
    gflops: dict[str, Rate | None] | None  # by "single" and "double"
    gbs: Rate | None


class _Measured(TypedDict, total=False):
    version: str | None
    attainable: Rates | None


class RatesRow(_Measured):
    """This is a row of a profile's `replayed`, and what loading reads of a replay's CandidateRow."""

    library: str
    threads: Count


class _ProfileExtras(TypedDict, total=False):
    diagnostics: list[DiagnosticRow]  # absent only in version 1
    trivial_calls: list[Part] | None
    seen_by: list[Recorder]
    predates_python_ffts: bool
    stacks: list[tuple[str, ...]]
    first_calls: list[FirstCallsRow]
    running: list[RunningRow]  # only in a snapshot
    replayed: list[RatesRow]
    source_lines: list[SourceLineRow]
    regions: list[RegionRow]
    outside: list[OutsideRow]
    subtotals: list[Raw]  # of SubtotalRow


class ProfileFile(Header, _ProfileExtras):
    """A decoded row takes ten times the memory of its text, so the long lists stay Raw, and are decoded row by row."""

    complete: bool
    calls: Sum
    time_ns: Sum
    lines: Lines
    sources: list[str]
    banners: list[BannerRow]
    shapes: list[Raw]  # of ShapeRow with ShapeParts
    slowest: list[SlowestRow]
    slowest_rest: list[SlowestRow]
    slowest_limit: Count
    errors: list[ErrorRow]
    damage: list[DamageRow]
    creation: list[CreationRow]
    left_out: list[FilterRow]
    runs: list[Raw]  # of RunRow
    notes: list[str]
    warnings: list[str]
    problems: list[str]


# A baseline, and a baseline of tests.


class _BaselinePlace(ContextKeys, total=False):
    library: str  # a row that was typed by hand may lack it
    source_text: str


class BaselineRow(_BaselinePlace):
    name: str
    args: Args
    calls: Count


class _BaselineExtras(TypedDict, total=False):
    diagnostics: list[DiagnosticRow]
    seen_by: list[Recorder]
    predates_python_ffts: bool
    damaged: Count
    processes: Count


class BaselineFile(Header, _BaselineExtras):
    complete: bool
    shapes: list[Raw]  # of BaselineRow


class _SuiteExtras(TypedDict, total=False):
    seen_by: list[Recorder]
    predates_python_ffts: list[str]  # the names of such entries


class SuiteFile(Header, _SuiteExtras):
    tests: dict[str, object]  # a list of BaselineRow for each; checked apart, so that an error can name the test
