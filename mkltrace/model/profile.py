"""The result of reading any number of logs."""

from array import array
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby
from operator import add, attrgetter
from typing import Final, NamedTuple

from mkltrace.model.diagnostics import FROM_BASELINE, KILLED, PROGRAM_FAILED, SNAPSHOT, Diagnostic, Severity, messages
from mkltrace.model.events import Banner, Failure
from mkltrace.model.numpy_import import count_importers
from mkltrace.model.outside import Spot
from mkltrace.model.shape import Context, Shape, ShapeKey
from mkltrace.model.subtotals import Subtotals
from mkltrace.model.tally import Group, Tally, contexts_of, time_of

DAMAGE_SAMPLES = 3
MAX_SLOWEST = 100_000

# The two ways in which calls are seen.
LOG: Final = "log"
TRACER: Final = "tracer"


class Call(NamedTuple):
    """One execution, and where the log has it."""

    shape: Shape
    time_ns: int
    source: str
    line: int
    region: str | None = None
    site: str | None = None
    library: str | None = None  # as in a Context

    def slowest_first(self, shape_key: ShapeKey = Shape.sort_key) -> tuple[object, ...]:
        """Return a sort key that breaks every tie, so that reports repeat exactly."""
        return -self.time_ns, self.source, self.line, shape_key(self.shape)


class RunningCall(NamedTuple):
    """A call that was under way when a snapshot was taken. No tally has it yet."""

    shape: Shape
    library: str
    elapsed_ns: int
    site: str | None = None
    rank: int | None = None
    process: int | None = None
    thread: int | None = None

    def longest_first(self) -> tuple[object, ...]:
        return -self.elapsed_ns, self.rank or 0, self.process or 0, self.thread or 0


class DamagedLine(NamedTuple):
    source: str
    line: int
    text: str


class Sample(NamedTuple):
    """One look at a running program."""

    elapsed_ns: int
    memory_bytes: int
    calls: int


class PackedSamples(Collection[Sample]):
    """A run's samples in one array. It equals a tuple of them, which would take 400 MB for 10,000 long runs."""

    def __init__(self, samples: Iterable[Iterable[int]]) -> None:
        self._numbers = array("Q", chain.from_iterable(samples))

    def __len__(self) -> int:
        return len(self._numbers) // len(Sample._fields)

    def __iter__(self) -> Iterator[Sample]:
        numbers = iter(self._numbers)
        return map(Sample, numbers, numbers, numbers)

    def __contains__(self, sample: object) -> bool:
        return sample in tuple(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, tuple | PackedSamples) and tuple(self) == tuple(other)

    def __hash__(self) -> int:
        return hash(tuple(self))


class Run(NamedTuple):
    """What `mkltrace run` saw of the program from outside."""

    command: str
    rank: int | None
    exit_code: int | None  # None in a snapshot
    wall_ns: int
    peak_memory_bytes: int
    history: Collection[Sample]
    # None where it could not be measured.
    cpu_ns: int | None = None  # of all its threads and processes
    waiting_ns: int | None = None  # that its threads were ready to run, and had no core
    idle_ns: int | None = None  # of the cores that it could have used, in which they did nothing
    call_cost_ns: int | None = None  # that tracing added to each call
    command_digest: str | None = None  # tells commands apart whose masks make them look alike
    outside_ns: int | None = None  # its part of the profile's `outside`
    unreturned_ns: int = 0  # in calls that never returned, as the sampler saw them


class FirstCalls(NamedTuple):
    """A shape's first call in each process, where that was slow."""

    calls: int
    time_ns: int
    opening_calls: int  # those of them that were also their process's first call of any shape


class Attainable(NamedTuple):
    """The best rates that `mkltrace replay` measured on one library. None where it measured none."""

    library: str  # with its version
    threads: int
    double_gflops: float | None
    single_gflops: float | None
    gbs: float | None


class Total(NamedTuple):
    calls: int
    time_ns: int


class Totals:
    """Calls and time under some labels."""

    def __init__(self) -> None:
        self.by_label: dict[str, Total] = {}

    def add(self, label: str, calls: int, time_ns: int) -> None:
        if calls:
            so_far = self.by_label.get(label, Total(0, 0))
            self.by_label[label] = Total(so_far.calls + calls, so_far.time_ns + time_ns)

    def update(self, other: "Totals") -> None:
        for label, total in other.by_label.items():
            self.add(label, total.calls, total.time_ns)

    @property
    def calls(self) -> int:
        return sum(total.calls for total in self.by_label.values())

    @property
    def time_ns(self) -> int:
        return sum(total.time_ns for total in self.by_label.values())

    def items(self) -> list[tuple[str, Total]]:
        return sorted(self.by_label.items())


@dataclass(eq=False, repr=False)
class Profile:
    """All that is kept of the calls once they have passed. Profiles merge exactly: see merge.py."""

    # The calls.
    tallies: list[Tally] = field(default_factory=list)  # one for each shape and context
    subtotals: Subtotals | None = None  # in a large job, whose tallies have lost their origins
    slowest: list[Call] = field(default_factory=list)  # the top `slowest_limit` of each section
    slowest_limit: int = MAX_SLOWEST
    first_calls: dict[tuple[Shape, Context], FirstCalls] = field(default_factory=dict)  # by the tally they are in
    running: list[RunningCall] = field(default_factory=list)
    rank_time_ns: Counter[int] = field(default_factory=Counter)  # even where contexts omit the rank
    left_out: Totals = field(default_factory=Totals)  # by the option that did it
    # The timer floor belongs to the whole log. So once a filter has been applied, these hold at
    # least all its trivial calls, kept or not. Until then it is None, as `tallies` hold them.
    floor_tallies: list[Tally] | None = None
    offered: set[tuple[str, str | None]] = field(default_factory=set)  # each routine and region that a selection saw

    # The input.
    sources: list[str] = field(default_factory=list)
    is_baseline: bool = False  # read from baselines alone
    baseline_processes: int = 0  # a baseline has this number in place of banners
    lines: int = 0
    damaged: int = 0
    damage: list[DamagedLine] = field(default_factory=list)  # the first few
    banners: Counter[Banner] = field(default_factory=Counter)
    failures: Counter[Failure] = field(default_factory=Counter)
    creation: Totals = field(default_factory=Totals)  # of oneDNN primitives, by name
    runs: list[Run] = field(default_factory=list)
    seen_by: set[str] = field(default_factory=set)  # LOG, TRACER or both
    predates_python_ffts: bool = False  # its tracer could not see the FFTs of NumPy and SciPy
    source_lines: dict[str, str] = field(default_factory=dict)  # the text at each site
    region_wall_ns: Counter[str] = field(default_factory=Counter)  # by path, with the regions inside it
    outside: Counter[Spot] = field(default_factory=Counter)  # the time outside calls, in nanoseconds
    attainable: set[Attainable] = field(default_factory=set)  # from the replay results among the inputs

    diagnostics: set[Diagnostic] = field(default_factory=set)

    @property
    def notes(self) -> list[str]:
        return messages(self.diagnostics, Severity.NOTE)

    @property
    def warnings(self) -> list[str]:
        return messages(self.diagnostics, Severity.WARNING)

    @property
    def problems(self) -> list[str]:
        """Return the messages of its blind spots."""
        return messages(self.blind_spots, Severity.BLIND_SPOT)

    @property
    def blind_spots(self) -> list[Diagnostic]:
        """Return why calls may be missing. Of a program that failed, older profiles have only the exit code."""
        found = [each for each in self.diagnostics if each.severity is Severity.BLIND_SPOT]
        exit_codes = sorted({run.exit_code for run in self.runs if run.exit_code})
        if exit_codes and not (PROGRAM_FAILED.is_among(found) or KILLED.is_among(found)):
            found.append(PROGRAM_FAILED.of(exit_codes=", ".join(map(str, exit_codes))))
        return sorted(found, key=str)

    @property
    def complete(self) -> bool:
        return not self.blind_spots

    @property
    def is_snapshot(self) -> bool:
        """Return whether any part of it was saved while its program was running."""
        return SNAPSHOT.is_among(self.diagnostics)

    @property
    def includes_a_baseline(self) -> bool:
        """Return whether any calls come from a baseline. Unlike `is_baseline`, this outlasts merging and saving."""
        return FROM_BASELINE.is_among(self.diagnostics)

    @property
    def processes(self) -> int:
        """Return how many processes may have imported NumPy, or 0 where that is unknown.

        The tracer tells which did, and in a large job which made any call. A log tells how many used MKL, which
        prints its banner once in each.
        """
        if TRACER in self.seen_by:
            contexts = {row.tally.context for row in self.subtotals.rows} if self.subtotals else set()
            callers = {(each.file, each.rank, each.process) for each in contexts if each.process is not None}
            return self.baseline_processes + (len(callers) or count_importers(self.tallies))
        return self.baseline_processes + sum(count for banner, count in self.banners.items() if "MKL" in banner.version)

    @property
    def tallies_for_floor(self) -> list[Tally]:
        return self.tallies if self.floor_tallies is None else self.floor_tallies

    @property
    def total(self) -> Group:
        return Group(self.tallies)

    @property
    def contexts(self) -> set[Context]:
        return contexts_of(self.tallies)

    @property
    def regions(self) -> set[str | None]:
        """Return the regions that have calls. None stands for the calls outside any."""
        return {context.region for context in self.contexts}

    def add_first_calls(self, shape: Shape, context: Context, more: FirstCalls) -> None:
        so_far = self.first_calls.get((shape, context), FirstCalls(0, 0, 0))
        self.first_calls[shape, context] = FirstCalls(*map(add, so_far, more))

    def recount_rank_times(self) -> None:
        """Work out `rank_time_ns` anew, from tallies whose contexts have their ranks, or from the subtotals."""
        started = [run.rank for run in self.runs if run.rank is not None]
        self.rank_time_ns = Counter(dict.fromkeys(started, 0))  # a rank that made no call is still a rank
        tallies = [subtotal.tally for subtotal in self.subtotals.rows] if self.subtotals else self.tallies
        for rank, neighbours in groupby(tallies, attrgetter("context.rank")):
            if rank is not None:
                self.rank_time_ns[rank] += sum(map(time_of, neighbours))
