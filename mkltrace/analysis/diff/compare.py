"""Find the counts that differ and the routines that got slower, and decide whether the gate holds.

Calls are counted in rows. A row is one shape, or one routine under `--by name`, and further
fields such as `region` split it. Each row whose count moved beyond the tolerance is a Change.
"""

from collections.abc import Callable, Hashable
from typing import NamedTuple, TypeAlias

from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.diff.sides import Amount, Side
from mkltrace.analysis.fields import FieldValue, by_fields
from mkltrace.model.profile import Profile
from mkltrace.model.shape import Shape, value_order
from mkltrace.model.tally import Group, Tally, group_by

RowKey: TypeAlias = Hashable
RowsOfRun: TypeAlias = dict[RowKey, Group]


class Change(NamedTuple):
    name: str
    library: str
    shape: Shape | None  # None when comparing by name
    field_values: tuple[FieldValue, ...]  # of the gate's fields
    base: Amount
    new: Amount
    fails: bool

    @property
    def delta(self) -> int:
        return self.new.calls - self.base.calls

    @property
    def direction(self) -> str:
        if not self.base.calls:
            return "added"
        if not self.new.calls:
            return "removed"
        return "more" if self.delta > 0 else "fewer"

    def sort_key(self) -> tuple[object, ...]:
        return self.name, self.shape.sort_key() if self.shape else (), value_order(self.field_values)


class Slowdown(NamedTuple):
    name: str
    base_ns: int
    new_ns: int


class Comparison(NamedTuple):
    gate: Gate
    base: Side
    new: Side
    changes: list[Change]
    tolerated: int  # rows that differ, but within the tolerance
    slowdowns: list[Slowdown]

    @property
    def complete(self) -> bool:
        return self.base.profile.complete and self.new.profile.complete

    @property
    def failed(self) -> bool:
        return bool(self.slowdowns) or any(change.fails for change in self.changes)

    @property
    def passed(self) -> bool:
        return self.complete and not self.failed


def compare(base_profile: Profile, new_profile: Profile, gate: Gate) -> Comparison:
    base, new = Side.of(base_profile, gate), Side.of(new_profile, gate)
    row_of = _row_key(gate)
    base_runs = [group_by(run, row_of) for run in base.runs]
    new_runs = [group_by(run, row_of) for run in new.runs]

    changes, tolerated = [], 0
    for row, example in _example_of_each_row(base_runs + new_runs).items():
        before, after = _widest_difference(_amounts(row, base_runs), _amounts(row, new_runs), gate)
        if not gate.tolerates(before.calls, after.calls):
            changes.append(_change(example, before, after, gate))
        elif before.calls != after.calls:
            tolerated += 1

    changes.sort(key=Change.sort_key)
    return Comparison(gate, base, new, changes, tolerated, _slowdowns(base, new, gate))


def _row_key(gate: Gate) -> Callable[[Tally], RowKey]:
    field_values_of = by_fields(gate.fields)

    def row_of(tally: Tally) -> RowKey:
        # As a set, because a tool such as `jq -S` may have put a baseline's arguments in another order.
        args = frozenset(tally.shape.args.items()) if gate.by_shape else None
        return tally.shape.name, args, field_values_of(tally)

    return row_of


def _example_of_each_row(runs: list[RowsOfRun]) -> dict[RowKey, Tally]:
    examples = {}
    for run in runs:
        for row, group in run.items():
            examples[row] = group.tallies[0]
    return examples


def _amounts(row: RowKey, runs: list[RowsOfRun]) -> list[Amount]:
    """What each run has in that row, the fastest first."""
    amounts = [Amount.of(run[row]) if row in run else Amount() for run in runs]
    return sorted(amounts, key=lambda amount: amount.time_ns or 0)


def _widest_difference(before: list[Amount], after: list[Amount], gate: Gate) -> tuple[Amount, Amount]:
    """Choose one run of each side. Where runs disagree, an average could hide a change.

    So the fewest calls are set against the fewest, and the most against the most, and the worse pair counts.
    """

    def calls(amount: Amount) -> int:
        return amount.calls

    def severity(pair: tuple[Amount, Amount]) -> tuple[bool, int]:
        was, now = pair
        return gate.fails(was.calls, now.calls), abs(now.calls - was.calls)

    fewest = min(before, key=calls), min(after, key=calls)
    most = max(before, key=calls), max(after, key=calls)
    return max(fewest, most, key=severity)


def _change(example: Tally, before: Amount, after: Amount, gate: Gate) -> Change:
    return Change(
        name=example.shape.name,
        library=example.shape.routine.library,
        shape=example.shape if gate.by_shape else None,
        field_values=by_fields(gate.fields)(example),
        base=before,
        new=after,
        fails=gate.fails(before.calls, after.calls),
    )


def _slowdowns(base: Side, new: Side, gate: Gate) -> list[Slowdown]:
    """The largest first."""
    if not gate.checks_time:
        return []
    new_times_ns = new.best_times_ns()
    slowdowns = []
    for name, base_ns in base.best_times_ns().items():
        new_ns = new_times_ns.get(name, 0)
        if gate.is_too_slow(base_ns, new_ns):
            slowdowns.append(Slowdown(name, base_ns, new_ns))
    return sorted(slowdowns, key=lambda slowdown: (slowdown.base_ns - slowdown.new_ns, slowdown.name))
