"""The result of reading any number of logs."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import NamedTuple

from mkltrace.model.shape import SECTIONS, Context, Shape
from mkltrace.model.tally import Group, Tally, combine

DAMAGE_SAMPLES = 3
MAX_SLOWEST = 100_000


class SlowCall(NamedTuple):
    shape: Shape
    time_ns: int
    source: str
    line: int
    region: str | None = None

    def sort_key(self) -> tuple[object, ...]:
        return -self.time_ns, self.source, self.line, self.shape.sort_key()


class Banner(NamedTuple):
    """What a library says about itself before its first call."""

    version: str
    isa: str | None = None
    threading: str | None = None
    interface: str | None = None


class Failure(NamedTuple):
    """One of MKL's ERROR lines."""

    name: str
    message: str


class DamagedLine(NamedTuple):
    source: str
    line: int
    text: str


class Sample(NamedTuple):
    elapsed_ns: int
    memory_bytes: int
    calls: int


class Run(NamedTuple):
    """What `mkltrace run` saw of the program from outside."""

    command: str
    rank: int | None
    exit_code: int
    wall_ns: int
    peak_memory_bytes: int
    history: tuple[Sample, ...]


class Totals:
    """Calls and time under some labels."""

    def __init__(self) -> None:
        self.by_label: dict[str, tuple[int, int]] = {}

    def add(self, label: str, calls: int, time_ns: int) -> None:
        if calls:
            known_calls, known_ns = self.by_label.get(label, (0, 0))
            self.by_label[label] = known_calls + calls, known_ns + time_ns

    def update(self, other: "Totals") -> None:
        for label, (calls, time_ns) in other.by_label.items():
            self.add(label, calls, time_ns)

    @property
    def calls(self) -> int:
        return sum(calls for calls, _ in self.by_label.values())

    @property
    def time_ns(self) -> int:
        return sum(time_ns for _, time_ns in self.by_label.values())

    def items(self) -> list[tuple[str, tuple[int, int]]]:
        return sorted(self.by_label.items())


@dataclass(eq=False, repr=False)
class Profile:
    tallies: list[Tally] = field(default_factory=list)  # one for each shape and context
    slowest: list[SlowCall] = field(default_factory=list)  # the top `slowest_limit` of each section
    slowest_limit: int = MAX_SLOWEST
    rank_time_ns: Counter[int] = field(default_factory=Counter)  # even where contexts omit the rank
    sources: list[str] = field(default_factory=list)
    lines: int = 0
    damaged: int = 0
    damage: list[DamagedLine] = field(default_factory=list)  # the first few
    banners: Counter[Banner] = field(default_factory=Counter)
    failures: Counter[Failure] = field(default_factory=Counter)
    creation: Totals = field(default_factory=Totals)  # of oneDNN primitives, by kind
    left_out: Totals = field(default_factory=Totals)  # by the option that did it
    runs: list[Run] = field(default_factory=list)
    notes: set[str] = field(default_factory=set)  # that every report must repeat
    warnings: set[str] = field(default_factory=set)
    problems: set[str] = field(default_factory=set)  # why it is incomplete
    is_baseline: bool = False  # read from baselines alone

    @property
    def complete(self) -> bool:
        return not self.problems

    @property
    def total(self) -> Group:
        return Group(self.tallies)

    @property
    def contexts(self) -> set[Context]:
        return set(map(attrgetter("context"), self.tallies))

    def total_ranks(self) -> None:
        """Work out `rank_time_ns` from tallies whose contexts have their ranks."""
        self.rank_time_ns = Counter({run.rank: 0 for run in self.runs if run.rank is not None})  # idle ones too
        for tally in self.tallies:
            if tally.context.rank is not None:
                self.rank_time_ns[tally.context.rank] += tally.time_ns


def keep_slowest(calls: Iterable[SlowCall], limit: int) -> list[SlowCall]:
    """Return the slowest `limit` calls of each section, slowest first."""
    room = dict.fromkeys(SECTIONS, limit)
    kept = []
    for call in sorted(calls, key=SlowCall.sort_key):
        if room[call.shape.form.section]:
            room[call.shape.form.section] -= 1
            kept.append(call)
    return kept


class Merger:
    """Builds the profile of many inputs together. Their order does not matter."""

    def __init__(self) -> None:
        self._merged = Profile()
        self._distinct = 0  # how many tallies are known to need no combining

    def add(self, profile: Profile) -> None:
        merged = self._merged
        self._distinct = self._distinct or len(profile.tallies)
        merged.tallies += profile.tallies
        if len(merged.tallies) > 4 * self._distinct:  # thousands of profiles must not pile up
            self._combine()
        merged.slowest_limit = min(merged.slowest_limit, profile.slowest_limit)
        merged.slowest = keep_slowest(merged.slowest + profile.slowest, merged.slowest_limit)
        merged.rank_time_ns.update(profile.rank_time_ns)
        if profile.sources:
            merged.is_baseline = profile.is_baseline and (merged.is_baseline or not merged.sources)
        merged.sources += profile.sources
        merged.lines += profile.lines
        merged.damaged += profile.damaged
        merged.damage = sorted(merged.damage + profile.damage)[:DAMAGE_SAMPLES]
        merged.banners.update(profile.banners)
        merged.failures.update(profile.failures)
        merged.creation.update(profile.creation)
        merged.left_out.update(profile.left_out)
        merged.runs += profile.runs
        merged.notes |= profile.notes
        merged.warnings |= profile.warnings
        merged.problems |= profile.problems

    def _combine(self) -> None:
        if len(self._merged.tallies) > self._distinct:
            self._merged.tallies = combine(self._merged.tallies)
            self._distinct = len(self._merged.tallies)

    def result(self) -> Profile:
        self._combine()
        self._merged.sources.sort()
        self._merged.runs.sort(key=lambda run: (run.rank or 0, run.command, run.wall_ns))
        return self._merged


def merge(profiles: Iterable[Profile]) -> Profile:
    merger = Merger()
    for profile in profiles:
        merger.add(profile)
    return merger.result()
