"""Find the rows whose count moved beyond the tolerance, or under the gate on work, whose work did."""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple, TypeAlias

from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.diff.rows import Rows
from mkltrace.analysis.diff.sides import Amount, Side
from mkltrace.analysis.diff.suspects import NO_SUSPECTS, Suspects, suspects_of
from mkltrace.analysis.diff.work import Growth, Work, worst_growth
from mkltrace.analysis.fields import FieldValue
from mkltrace.model.ordering import ShapeKey
from mkltrace.model.shape import Shape, value_order
from mkltrace.model.tally import Tally, partition

_ByRun: TypeAlias = list[list[Tally]]  # the tallies of one row in each run of a side

_NOTHING = Amount()
_NO_TALLIES: list[Tally] = []


class Change(NamedTuple):
    name: str
    library: str
    shape: Shape | None  # None when comparing by name
    field_values: tuple[FieldValue, ...]  # of the gate's fields
    base: Amount
    new: Amount
    fails: bool
    suspects: Suspects
    growth: Growth | None  # under the gate on work

    @property
    def delta(self) -> int:
        return self.new.calls - self.base.calls

    @property
    def direction(self) -> str:
        if not self.base.calls:
            return "added"
        if not self.new.calls:
            return "removed"
        if self.growth:
            return "more" if self.growth.new > self.growth.base else "less"
        return "more" if self.delta > 0 else "fewer"

    def sort_key(self, shape_key: ShapeKey = Shape.sort_key) -> tuple[object, ...]:
        of_shape = shape_key(self.shape) if self.shape else (self.name,)
        return (*of_shape, value_order(self.field_values)) if self.field_values else of_shape


def added_flops(changes: list[Change]) -> int:
    return sum((change.new.flops or 0) - (change.base.flops or 0) for change in changes)


class _Row(NamedTuple):
    base_runs: _ByRun
    new_runs: _ByRun


class _Verdict(NamedTuple):
    """On a row that differs."""

    is_tolerated: bool
    fails: bool
    base: Amount
    new: Amount
    growth: Growth | None = None


def changes_between(base: Side, base_rows: Rows, new: Side, new_rows: Rows, gate: Gate) -> tuple[list[Change], int]:
    """Also return how many rows differ within the tolerance."""
    changes, tolerated = [], 0
    for row in _all_rows(base, base_rows, new, new_rows):
        verdict = _judge_work(row, base_rows, new_rows, gate) if gate.checks_work else _judge_counts(row, gate)
        if verdict is None:  # the row is the same on both sides
            continue
        if verdict.is_tolerated:
            tolerated += 1
        else:
            changes.append(_change(row, base_rows, new_rows, verdict, gate))
    return changes, tolerated


def _all_rows(base: Side, base_rows: Rows, new: Side, new_rows: Rows) -> Iterator[_Row]:
    """Each row once. It is popped from every run, which also frees memory as the changes take it."""
    base_runs = [partition(run, base_rows.key) for run in base.runs]
    new_runs = [partition(run, new_rows.key) for run in new.runs]
    for run in base_runs + new_runs:
        for key in list(run):
            before = [each.pop(key, _NO_TALLIES) for each in base_runs]
            after = [each.pop(key, _NO_TALLIES) for each in new_runs]
            yield _Row(before, after)


def _judge_counts(row: _Row, gate: Gate) -> _Verdict | None:
    counts = {sum(tally.calls for tally in tallies) for tallies in row.base_runs + row.new_runs}
    if len(counts) == 1:  # as for most rows, so it is found without adding up times and work
        return None
    before, after = _amounts_to_compare(row, gate)
    if before.calls == after.calls:
        return None
    return _Verdict(gate.tolerates(before.calls, after.calls), gate.fails(before.calls, after.calls), before, after)


def _judge_work(row: _Row, base_rows: Rows, new_rows: Rows, gate: Gate) -> _Verdict | None:
    work_before = [Work.of(tallies, base_rows.shape) for tallies in row.base_runs]
    work_after = [Work.of(tallies, new_rows.shape) for tallies in row.new_runs]
    growth = worst_growth(work_before, work_after, gate)
    if growth.base == growth.new:
        return None
    before, after = _amounts_to_compare(row, gate)
    return _Verdict(growth.is_tolerated, growth.fails, before, after, growth)


def _amount_of(tallies: list[Tally]) -> Amount:
    return Amount.of(tallies) if tallies else _NOTHING


def _fastest_first(runs: _ByRun) -> list[Amount]:
    """The order breaks ties: of the runs with equal counts the first is shown, and so the least noisy time."""
    return sorted(map(_amount_of, runs), key=lambda amount: amount.time_ns or 0)


def _amounts_to_compare(row: _Row, gate: Gate) -> tuple[Amount, Amount]:
    base_runs, new_runs = row
    if len(base_runs) == len(new_runs) == 1:
        return _amount_of(base_runs[0]), _amount_of(new_runs[0])
    was, now = _widest_difference(_fastest_first(base_runs), _fastest_first(new_runs), gate)
    if len(base_runs) == len(new_runs) and not gate.fails(was.calls, now.calls):
        # Without the time gate the files are added up. What fails then must not pass now.
        all_before, all_after = Amount.of(chain(*base_runs)), Amount.of(chain(*new_runs))
        if gate.fails(all_before.calls, all_after.calls):
            return all_before, all_after
    return was, now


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


def _change(row: _Row, base_rows: Rows, new_rows: Rows, verdict: _Verdict, gate: Gate) -> Change:
    """It is named as on the new side, unless only the base has it."""
    rows, runs = (new_rows, row.new_runs) if any(row.new_runs) else (base_rows, row.base_runs)
    example = next(chain(*runs))
    may_have_suspects = verdict.growth or example.context.site  # a million shapes of a log must not pay for the search
    return Change(
        name=example.shape.name,
        library=example.library,
        shape=rows.shape(example) if gate.by_shape else None,
        field_values=rows.field_values(example),
        base=verdict.base,
        new=verdict.new,
        fails=verdict.fails,
        suspects=suspects_of(row.base_runs[0], row.new_runs[0]) if may_have_suspects else NO_SUSPECTS,
        growth=verdict.growth,
    )
