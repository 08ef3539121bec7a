"""Which counts differ, and whether that or a slowdown fails the gate."""

from collections.abc import Callable, Hashable
from operator import attrgetter
from typing import NamedTuple

from mkltrace.analysis.fields import FieldValue, key_of
from mkltrace.model.profile import Profile
from mkltrace.model.shape import Shape, value_order
from mkltrace.model.tally import Group, Tally, by_name, group_by, partition

SLOWDOWN_FLOOR_NS = 5_000_000
ADDED, REMOVED, MORE, FEWER = "added", "removed", "more", "fewer"


class Gate(NamedTuple):
    by: tuple[str, ...] = ()  # `name` in place of the shape, and any fields besides
    fail_on: str = "change"
    tolerance_calls: int = 0
    tolerance_percent: float = 0
    max_slowdown_percent: float | None = None
    slowdown_floor_ns: int = SLOWDOWN_FLOOR_NS

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(field for field in self.by if field not in ("name", "shape"))

    @property
    def by_shape(self) -> bool:
        return "shape" in self.by or "name" not in self.by

    def tolerates(self, base_calls: int, new_calls: int) -> bool:
        difference = abs(new_calls - base_calls)
        return difference <= self.tolerance_calls or 100 * difference <= self.tolerance_percent * base_calls

    def fails(self, base_calls: int, new_calls: int) -> bool:
        forbidden = self.fail_on == "change" or (self.fail_on == "increase" and new_calls > base_calls)
        return forbidden and not self.tolerates(base_calls, new_calls)


class Amount(NamedTuple):
    calls: int = 0
    time_ns: int | None = None
    flops: int | None = None


class Change(NamedTuple):
    name: str
    library: str
    shape: Shape | None  # None when comparing by name
    place: tuple[FieldValue, ...]  # the values of the gate's fields
    base: Amount
    new: Amount
    fails: bool

    @property
    def delta(self) -> int:
        return self.new.calls - self.base.calls

    @property
    def kind(self) -> str:
        if self.base.calls and self.new.calls:
            return MORE if self.delta > 0 else FEWER
        return ADDED if self.new.calls else REMOVED

    def sort_key(self) -> tuple[object, ...]:
        return self.name, self.shape.sort_key() if self.shape else (), tuple(map(value_order, self.place))


class Slowdown(NamedTuple):
    name: str
    base_ns: int
    new_ns: int


class Side(NamedTuple):
    profile: Profile
    runs: list[list[Tally]]  # one, unless the time gate is on and the files repeat one program

    @property
    def total(self) -> Amount:
        """Of its fastest run."""
        return min((_amount(Group(run)) for run in self.runs), key=lambda amount: amount.time_ns or 0)


class Comparison(NamedTuple):
    gate: Gate
    base: Side
    new: Side
    changes: list[Change]
    tolerated: int  # rows that differ, but within the tolerance
    slowdowns: list[Slowdown]
    names: list[str]  # of every routine on either side

    @property
    def complete(self) -> bool:
        return self.base.profile.complete and self.new.profile.complete

    @property
    def failed(self) -> bool:
        return bool(self.slowdowns) or any(change.fails for change in self.changes)


def compare(base_profile: Profile, new_profile: Profile, gate: Gate) -> Comparison:
    base, new = _side(base_profile, gate), _side(new_profile, gate)
    key = _key(gate)
    before, after = ([group_by(run, key) for run in side.runs] for side in (base, new))
    changes, tolerated, place_of = [], 0, key_of(gate.fields)
    for row, group in {row: group for run in before + after for row, group in run.items()}.items():
        # Where runs disagree, the fewest calls are set against the fewest and the most against the most.
        was, now = max(
            zip(_extremes(before, row), _extremes(after, row)),
            key=lambda pair: (gate.fails(pair[0].calls, pair[1].calls), abs(pair[1].calls - pair[0].calls)),
        )
        if gate.tolerates(was.calls, now.calls):
            tolerated += was.calls != now.calls
            continue
        shape, place, fails = group.tallies[0].shape, place_of(group.tallies[0]), gate.fails(was.calls, now.calls)
        changes.append(Change(shape.name, shape.form.library, shape if gate.by_shape else None, place, was, now, fails))
    names = sorted({*map(by_name, base_profile.tallies), *map(by_name, new_profile.tallies)})
    return Comparison(
        gate, base, new, sorted(changes, key=Change.sort_key), tolerated, _slowdowns(base, new, gate), names
    )


def _amount(group: Group | None) -> Amount:
    return Amount(group.calls, group.time_ns if group.timed else None, group.flops) if group else Amount()


def _extremes(runs: list[dict[Hashable, Group]], row: Hashable) -> tuple[Amount, Amount]:
    amounts = sorted((_amount(run.get(row)) for run in runs), key=lambda amount: amount.time_ns or 0)
    return min(amounts, key=attrgetter("calls")), max(amounts, key=attrgetter("calls"))


def _key(gate: Gate) -> Callable[[Tally], Hashable]:
    place_of = key_of(gate.fields)
    if gate.by_shape:  # a tool such as `jq -S` may have put the arguments in another order
        return lambda tally: (tally.shape.name, frozenset(tally.shape.args.items()), place_of(tally))
    return lambda tally: (tally.shape.name, place_of(tally))


def _side(profile: Profile, gate: Gate) -> Side:
    """Files are runs if they all hold the same ranks; otherwise they are the parts of one run."""
    if gate.max_slowdown_percent is not None:
        files = list(partition(profile.tallies, lambda tally: tally.context.file).values())
        if len({frozenset(tally.context.rank for tally in tallies) for tallies in files}) == 1:
            return Side(profile, files)
    return Side(profile, [profile.tallies])


def _slowdowns(base: Side, new: Side, gate: Gate) -> list[Slowdown]:
    if gate.max_slowdown_percent is None:
        return []
    before, after = _best_times(base), _best_times(new)
    slower = [
        Slowdown(name, base_ns, after[name])
        for name, base_ns in before.items()
        if after.get(name, 0) - base_ns > max(gate.slowdown_floor_ns, base_ns * gate.max_slowdown_percent / 100)
    ]
    return sorted(slower, key=lambda slowdown: (slowdown.base_ns - slowdown.new_ns, slowdown.name))


def _best_times(side: Side) -> dict[str, int]:
    """Noise only ever adds time, so the best run of each routine is the truest."""
    best: dict[str, int] = {}
    for run in side.runs:
        for name, group in group_by(run, by_name).items():
            if group.timed:
                best[name] = min(best.get(name, group.time_ns), group.time_ns)
    return best
