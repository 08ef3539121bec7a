"""Find the rows whose count, work or time moved further than the gate allows."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from enum import Enum
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.diff.rows import FieldValues, Row, Runs, match_rows
from mkltrace.analysis.diff.savings import paid_for
from mkltrace.analysis.diff.sides import Side
from mkltrace.model.shape import Shape, ShapeKey, sorted_with_shapes, value_order
from mkltrace.model.tally import Group, Tally, by_shape, group_by

_NO_CALLS = Group([])

# What rounding can do to a routine's work: see "The pytest plugin" in docs/performance.md.
_ROUNDING_FACTOR = 10
_ROUNDING_SHARE = 0.05  # of the work of all routines
_ROUNDING_WORK = 20_000  # FLOPs or bytes: some more iterations on a tiny problem


class Measure(Enum):
    FLOPS = "flops"
    BYTES = "bytes"  # for a routine without FLOPs, such as a copy
    CALLS = "calls"  # under the gate on counts, and where the work is unknown


class Difference(NamedTuple):
    """One measure of a row on both sides, and what the gate says to it."""

    measure: Measure
    base: int
    new: int
    is_tolerated: bool
    fails: bool
    is_paid_for: bool = False  # it is more work, and other routines saved as much

    def severity(self) -> tuple[bool, bool, bool]:
        return self.fails, not self.is_tolerated, self.new != self.base


class Change(NamedTuple):
    """A row that differs, with the calls of the two runs that were compared."""

    name: str
    shape: Shape | None  # None when comparing by name
    field_values: FieldValues
    base: Group
    new: Group
    difference: Difference

    @property
    def fails(self) -> bool:
        return self.difference.fails

    @property
    def added_calls(self) -> int:
        return self.new.calls - self.base.calls

    @property
    def added_ns(self) -> int:
        return self.new.time_ns - self.base.time_ns

    @property
    def added_flops(self) -> int:
        return (self.new.flops or 0) - (self.base.flops or 0)

    def direction(self, gate: Gate) -> Literal["added", "removed", "more", "fewer", "less"]:
        if not self.base.calls:
            return "added"
        if not self.new.calls:
            return "removed"
        if self.difference.new > self.difference.base:
            return "more"
        return "less" if gate.checks_work else "fewer"

    def sort_key(self, shape_key: ShapeKey = Shape.sort_key) -> tuple[object, ...]:
        of_shape = shape_key(self.shape) if self.shape else (self.name,)
        return (*of_shape, value_order(self.field_values)) if self.field_values else of_shape

    def most_grown_shape(self) -> Shape | None:
        """Return the shape that added most work, if any has more calls than before."""
        added = self._added_calls_by_shape()
        return max(added, key=lambda shape: (added[shape] * _weight(shape), shape.sort_key()), default=None)

    def calls_by_site(self) -> dict[str, int]:
        """Return where the new run calls the shapes that it has more of, or else any shape. Most work comes first."""
        tallies = [tally for tally in self.new.tallies if tally.context.site]
        if tallies and (added := self._added_calls_by_shape()):
            tallies = [tally for tally in tallies if tally.shape in added]
        groups = group_by(tallies, lambda tally: tally.context.site or "")

        def most_work_first(site: str) -> tuple[int, int, str]:
            weight = sum(tally.calls * _weight(tally.shape) for tally in groups[site].tallies)
            return -weight, -groups[site].calls, site

        return {site: groups[site].calls for site in sorted(groups, key=most_work_first)}

    def _added_calls_by_shape(self) -> dict[Shape, int]:
        before, after = group_by(self.base.tallies, by_shape), group_by(self.new.tallies, by_shape)
        added = {shape: group.calls - before.get(shape, _NO_CALLS).calls for shape, group in after.items()}
        return {shape: calls for shape, calls in added.items() if calls > 0}


class Slowdown(NamedTuple):
    """A routine that got too slow, with its calls in its own fastest run of each side."""

    name: str
    base: Group
    new: Group


def find_changes(base: Side, new: Side, gate: Gate) -> tuple[list[Change], int]:
    """Return the rows that differ beyond the tolerance, in order, and how many differ within it."""
    rows = match_rows([base, new], gate.fields, gate.by_shape)
    compared = _changes_in_work(rows, base, gate) if gate.checks_work else (_worst_change(row, gate) for row in rows)
    changes, tolerated = [], 0
    for change in compared:
        if change.difference.base == change.difference.new:
            continue
        if change.difference.is_tolerated:
            tolerated += 1
        else:
            changes.append(change)
    return sorted_with_shapes(changes, Change.sort_key), tolerated


def _changes_in_work(rows: Iterator[Row], base: Side, gate: Gate) -> Iterator[Change]:
    """Yield the change of each row. More work does not fail where savings in the same place pay for it."""
    by_place = defaultdict(list)
    totals = _totals(base.fastest) if gate.tolerates_rounding else None
    for row in rows:
        change = _worst_change(row, gate)
        if totals and change.fails and _may_be_rounding(change, totals):
            change = change._replace(difference=change.difference._replace(is_tolerated=True, fails=False))
        by_place[row.field_values].append((row, change))
    for of_a_place in by_place.values():
        grown = [row for row, change in of_a_place if change.fails and not _has_more_unknown_work(row, gate)]
        shrunk = [row for row, change in of_a_place if change.difference.new < change.difference.base]
        paid = set(map(id, paid_for(grown, shrunk, gate.tolerance_percent)))
        for row, change in of_a_place:
            is_paid_for = id(row) in paid
            difference = change.difference._replace(fails=change.fails and not is_paid_for, is_paid_for=is_paid_for)
            yield change._replace(difference=difference)


def _totals(group: Group) -> dict[Measure, int]:
    """Return the amount of all these calls in each measure, as a growth is a share only of its own kind."""
    work = _Work.of(group)
    tallies = [tally for tally in group.tallies if not tally.shape.routine.is_query]
    return {
        Measure.FLOPS: work.flops,
        Measure.BYTES: sum((tally.shape.operand_bytes or 0) * tally.calls for tally in tallies),
        Measure.CALLS: work.calls,
    }


def _may_be_rounding(change: Change, totals: dict[Measure, int]) -> bool:
    """Tell whether a solver that takes other steps explains a growth."""
    measure, base, new = change.difference.measure, change.difference.base, change.difference.new
    is_a_small_share = new - base <= _ROUNDING_SHARE * totals[measure]
    if not base:  # a rare branch may call a new routine, but only a few times
        return is_a_small_share and _Work.of(change.new).calls - _Work.of(change.base).calls < _ROUNDING_FACTOR
    is_repeated = new % base == 0  # work that is done over again is a whole multiple
    is_a_few_steps = measure is not Measure.CALLS and new - base < _ROUNDING_WORK and not is_repeated
    return new < _ROUNDING_FACTOR * base and (is_a_small_share or is_a_few_steps)


def _has_more_unknown_work(row: Row, gate: Gate) -> bool:
    before, after = ([_Work.of(Group(run)).unknown_calls for run in runs] for runs in row.sides)
    return _difference_in_counts(min(before), max(after), gate).fails


def _worst_change(row: Row, gate: Gate) -> Change:
    """Compare one run of each side. Where reruns disagree, an average could hide a change.

    So the least is set against the least and the most against the most, and the worse pair counts.
    """
    difference_of = _difference_in_work if gate.checks_work else _difference_in_calls

    def change(before: Group, after: Group) -> Change:
        return Change(row.name, row.shape, row.field_values, before, after, difference_of(before, after, gate))

    base_runs, new_runs = map(_fastest_first, row.sides)
    if len(base_runs) == len(new_runs) == 1:
        return change(base_runs[0], new_runs[0])

    amount: Callable[[Group], Any] = _Work.of if gate.checks_work else attrgetter("calls")
    least = change(min(base_runs, key=amount), min(new_runs, key=amount))
    most = change(max(base_runs, key=amount), max(new_runs, key=amount))
    worse = max(least, most, key=lambda each: (each.difference.severity(), abs(each.added_calls)))
    if worse.fails or len(base_runs) != len(new_runs):
        return worse
    # What fails when the files are added up must not pass because they are kept apart.
    added_up = change(Group.union(base_runs), Group.union(new_runs))
    return added_up if added_up.fails else worse


def _fastest_first(runs: Runs) -> list[Group]:
    """Return the runs in order of time. Of runs with equal counts the first is shown, and so the least noisy."""
    return sorted([Group(tallies) if tallies else _NO_CALLS for tallies in runs], key=attrgetter("time_ns"))


def _difference(measure: Measure, base: int, new: int, is_tolerated: bool, gate: Gate) -> Difference:
    return Difference(measure, base, new, is_tolerated, fails=not is_tolerated and gate.forbids(base, new))


def _difference_in_counts(base_calls: int, new_calls: int, gate: Gate) -> Difference:
    return _difference(Measure.CALLS, base_calls, new_calls, gate.tolerates(base_calls, new_calls), gate)


def _difference_in_calls(before: Group, after: Group, gate: Gate) -> Difference:
    return _difference_in_counts(before.calls, after.calls, gate)


class _Work(NamedTuple):
    """The work that some calls asked for.

    Unlike `Group.flops` it counts a call that failed, as a baseline holds only shapes and both sides must count alike.
    """

    flops: int
    bytes: int  # of the calls without FLOPs
    known_calls: int
    unknown_calls: int

    @property
    def calls(self) -> int:
        return self.known_calls + self.unknown_calls

    @classmethod
    def of(cls, group: Group) -> "_Work":
        flops = byte_count = known_calls = unknown_calls = 0
        for tally in group.tallies:
            shape = tally.shape
            if shape.routine.is_query:  # it does none
                continue
            if shape.flops is None:
                unknown_calls += tally.calls
                continue
            known_calls += tally.calls
            if shape.flops:
                flops += shape.flops * tally.calls
            else:
                byte_count += (shape.operand_bytes or 0) * tally.calls
        return cls(flops, byte_count, known_calls, unknown_calls)


def _difference_in_work(base: Group, new: Group, gate: Gate) -> Difference:
    before, after = _Work.of(base), _Work.of(new)
    if any(work.unknown_calls and not work.known_calls for work in (before, after)):
        # What the other side knows of its work has no counterpart.
        return _difference_in_counts(before.calls, after.calls, gate)
    of_unknown_work = _difference_in_counts(before.unknown_calls, after.unknown_calls, gate)
    return max(_difference_in_known_work(before, after, gate), of_unknown_work, key=Difference.severity)


def _difference_in_known_work(before: _Work, after: _Work, gate: Gate) -> Difference:
    if before.flops or after.flops:
        measure, base, new = Measure.FLOPS, before.flops, after.flops
    else:
        measure, base, new = Measure.BYTES, before.bytes, after.bytes
    distance = abs(new - base)
    is_within_percent = 100 * distance <= gate.tolerance_percent * base

    # A tolerance in calls lets in the work of that many average calls, but only of those that were really added.
    added_calls = after.known_calls - before.known_calls
    excused_calls = min(gate.tolerance_calls, added_calls if new > base else -added_calls)
    is_within_calls = base > 0 and distance <= excused_calls * base // before.known_calls
    return _difference(measure, base, new, is_within_percent or is_within_calls, gate)


def names_gated_by_count(tallies: list[Tally]) -> list[str]:
    """Return the routines with calls whose work is unknown."""
    shapes = map(by_shape, tallies)
    return sorted({shape.name for shape in shapes if shape.flops is None and not shape.routine.is_query})


def _weight(shape: Shape) -> int:
    return shape.flops or shape.operand_bytes or 1


def find_slowdowns(base: Side, new: Side, gate: Gate) -> list[Slowdown]:
    """Return the routines that got slower than the gate allows, the largest difference first."""
    if not gate.checks_time:
        return []
    routines = [Slowdown(row.name, *map(_fastest_timed, row.sides)) for row in match_rows([base, new])]
    timed_in_both = [each for each in routines if each.base.timed and each.new.timed]
    slowdowns = [each for each in timed_in_both if gate.is_too_slow(each.base.time_ns, each.new.time_ns)]
    slowdowns += _slow_new_routines(routines, gate)
    return sorted(slowdowns, key=lambda each: (each.base.time_ns - each.new.time_ns, each.name))


def _fastest_timed(runs: Runs) -> Group:
    return min(map(Group, runs), key=lambda group: (not group.timed, not group.calls, group.time_ns))


def _slow_new_routines(routines: list[Slowdown], gate: Gate) -> Iterator[Slowdown]:
    """Yield the new routines if together they are too slow. They may take the time of those that are gone."""
    added = [each for each in routines if each.new.timed and not each.base.calls]
    freed_ns = sum(each.base.time_ns for each in routines if not each.new.timed)
    added_ns = [each.new.time_ns for each in added]
    if gate.is_too_slow(freed_ns, sum(added_ns)):
        least_named_ns = min(gate.slowdown_floor_ns, max(added_ns))  # so at least the slowest is named
        yield from (each for each in added if each.new.time_ns >= least_named_ns)
