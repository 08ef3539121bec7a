"""Group the changed counts into the few edits that caused them.

Twenty SGEMM calls fewer and twenty DGEMM calls more, of the same sizes, are one edit: the calls moved.

A routine can also take the place of another, as DSYGVD that of DSYGV. Both must solve the same problem at the same
size, and under `--by` in the same region, site or the like. One must have lost as many calls as the other gained, or
else have lost all while the other had none before.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import chain, product
from typing import NamedTuple

from mkltrace.analysis.diff.changes import Change
from mkltrace.analysis.diff.pairing import Rule, pair_up, without
from mkltrace.analysis.diff.rows import FieldValues, Row, align_places, match_rows
from mkltrace.analysis.diff.sides import Side
from mkltrace.model.shape import Shape, Value
from mkltrace.model.tally import Group, Tally
from mkltrace.routines.problems import Size, problem_of, size_reader

_MAIN_SHARE = 0.5  # of the calls that a routine lost or gained
_MAX_CANDIDATES = 50  # beyond that, any pairing would be a guess


class Replacement(NamedTuple):
    old: str
    new: str
    field_values: FieldValues


class _CallsAtOneSize(NamedTuple):
    name: str
    size: Size
    before: int
    after: int

    @property
    def moved(self) -> int:
        return abs(self.after - self.before)


class _Solver(NamedTuple):
    """One routine's calls in two runs, without its workspace queries."""

    before: Group
    after: Group

    @property
    def added_calls(self) -> int:
        return self.after.calls - self.before.calls


def _size_if_gone_or_new(calls: _CallsAtOneSize) -> Hashable:
    return None if calls.before and calls.after else calls.size


_RULES: list[Rule[_CallsAtOneSize]] = [
    Rule(lambda calls: (calls.size, calls.moved, calls.name[0])),  # rather in the same precision
    Rule(lambda calls: (calls.size, calls.moved)),
    # Another solver may need more or fewer iterations.
    Rule(_size_if_gone_or_new, lambda old, new: zip(old, new) if len(old) == len(new) == 1 else ()),
]


class Routines:
    """The routines in the fastest run of each side, and those that replaced one another since the first side."""

    def __init__(self, sides: Sequence[Side], fields: Sequence[str]) -> None:
        aligned, _ = align_places(sides, fields)
        self.rows: list[Row] = list(
            match_rows([Side(each.profile, [each.fastest.tallies]) for each in aligned], fields)
        )
        self._successors: defaultdict[tuple[str, FieldValues], list[str]] = defaultdict(list)
        self._by_size: defaultdict[tuple[str, FieldValues], dict[Size, Replacement]] = defaultdict(dict)
        self._main: dict[tuple[str, FieldValues], Replacement] = {}
        for index in range(1, len(sides)):
            for (_, field_values), solvers in _changed_solvers(self.rows, index).items():
                if len(solvers) > 1:
                    self._add_replacements(solvers, field_values)

    def replacement_of(self, name: str, shape: Shape | None, field_values: FieldValues) -> Replacement | None:
        """Return the one that such calls are part of. Without a shape, it must hold most of both routines' change."""
        if shape is None:
            return self._main.get((name, field_values))
        by_size = self._by_size.get((name, field_values))
        return by_size.get(size_of(shape)) if by_size else None

    def successors_of(self, name: str, field_values: FieldValues) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._successors.get((name, field_values), ())))

    def _add_replacements(self, solvers: dict[str, _Solver], field_values: FieldValues) -> None:
        changed = [calls for name in sorted(solvers) for calls in _calls_by_size(name, solvers[name])]
        losses = [calls for calls in changed if calls.after < calls.before]
        gains = [calls for calls in changed if calls.after > calls.before]
        pairs_by_names = defaultdict(list)
        for loss, gain in pair_up(losses, gains, _RULES):
            pairs_by_names[loss.name, gain.name].append((loss, gain))

        for (old, new), pairs in sorted(pairs_by_names.items(), key=lambda item: item[0]):
            replacement = Replacement(old, new, field_values)
            self._successors[old, field_values].append(new)
            is_main = _is_most_of((loss for loss, _ in pairs), -solvers[old].added_calls)
            is_main &= _is_most_of((gain for _, gain in pairs), solvers[new].added_calls)
            for name in old, new:
                for loss, _ in pairs:
                    self._by_size[name, field_values].setdefault(loss.size, replacement)
                if is_main:
                    self._main.setdefault((name, field_values), replacement)


def size_of(shape: Shape) -> Size:
    return size_reader(shape.routine)(shape.values)


def without_queries(tallies: list[Tally]) -> Group:
    return Group([tally for tally in tallies if not tally.shape.routine.is_query])


def _changed_solvers(rows: list[Row], index: int) -> dict[tuple[str, FieldValues], dict[str, _Solver]]:
    """Return, for each problem and place, the routines whose count differs between the first side and this one."""
    problems: defaultdict[tuple[str, FieldValues], dict[str, _Solver]] = defaultdict(dict)
    for row in rows:
        (before,), (after,) = row.sides[0], row.sides[index]
        solver = _Solver(without_queries(before), without_queries(after))
        if solver.added_calls and (problem := problem_of((before or after)[0].shape.routine)):
            problems[problem, row.field_values][row.name] = solver
    return problems


def _calls_by_size(name: str, solver: _Solver) -> Iterator[_CallsAtOneSize]:
    before: Counter[Size] = Counter()
    after: Counter[Size] = Counter()
    for counts, group in (before, solver.before), (after, solver.after):
        for tally in group.tallies:
            counts[size_of(tally.shape)] += tally.calls
    return (_CallsAtOneSize(name, size, before[size], after[size]) for size in {**before, **after})


def _is_most_of(replaced: Iterable[_CallsAtOneSize], all_calls: int) -> bool:
    return all_calls > 0 and sum(calls.moved for calls in replaced) >= _MAIN_SHARE * all_calls


class Kind(Enum):
    SINGLE = auto()  # one change by itself
    RENAMED = auto()  # calls went to another routine, with the very same arguments
    REPLACED = auto()  # calls went to another routine for the same problem
    RESIZED = auto()  # calls went to other shapes of their routines


class Edit(NamedTuple):
    """One line of a diff. The first of its changes is a loss and the last a gain, unless it has only one."""

    kind: Kind
    changes: list[Change]

    @property
    def moves(self) -> list[tuple[Change, Change]]:
        """Each loss with its gain, where calls were renamed or resized."""
        return list(zip(self.changes[::2], self.changes[1::2]))

    @property
    def routines(self) -> tuple[str, ...]:
        """The routine that it is about, or the old and the new one."""
        first, last = self.changes[0].name, self.changes[-1].name
        return (first, last) if self.kind in (Kind.RENAMED, Kind.REPLACED) else (first,)

    @property
    def calls(self) -> int:
        """How many calls moved, or for a single change came or went."""
        if self.kind is Kind.SINGLE:
            return abs(self.changes[0].added_calls)
        losses, gains = _losses_and_gains(self.changes)
        return min(-sum(loss.added_calls for loss in losses), sum(gain.added_calls for gain in gains))

    @property
    def fails(self) -> bool:
        return any(change.fails for change in self.changes)

    @property
    def added_flops(self) -> int:
        return sum(change.added_flops for change in self.changes)


def edits_of(changes: list[Change], routines: Routines | None = None) -> list[Edit]:
    """Return the edits grouped by routine, the routine with most changed calls first."""
    edits = list(_replacing(changes, routines)) if routines else []
    edits += _moving(_not_in(edits, changes), [_SAME_ARGUMENTS, _SAME_ROUTINE])
    edits += [Edit(Kind.SINGLE, [change]) for change in _not_in(edits, changes)]

    calls: Counter[tuple[str, ...]] = Counter()
    for edit in edits:
        calls[edit.routines] += edit.calls
    return sorted(edits, key=lambda edit: (-calls[edit.routines], edit.routines, -edit.calls))


def changed_arguments(loss: Change, gain: Change) -> dict[tuple[Value, Value], list[str]]:
    """Return the names of the arguments that differ, under their old and new value."""
    names = defaultdict(list)
    if loss.shape and gain.shape:
        for name, old, new in zip(loss.shape.routine.arg_names, loss.shape.values, gain.shape.values):
            if old != new:
                names[old, new].append(name)
    return names


def _operation_and_arguments(change: Change) -> Hashable:
    if not (shape := change.shape):
        return None
    operation = shape.routine.operation or shape.name
    return operation, shape.routine.arg_names, shape.values, change.field_values, abs(change.added_calls)


def _routine(change: Change) -> Hashable:
    return change.shape and (change.shape.routine, change.field_values, abs(change.added_calls))


def _most_alike_first(losses: list[Change], gains: list[Change]) -> Iterator[tuple[Change, Change]]:
    if max(len(losses), len(gains)) > _MAX_CANDIDATES:
        return
    paired: set[int] = set()
    for loss, gain in sorted(product(losses, gains), key=lambda pair: len(changed_arguments(*pair))):
        if paired.isdisjoint((id(loss), id(gain))):
            paired.update((id(loss), id(gain)))
            yield loss, gain


_SAME_ARGUMENTS = Rule(_operation_and_arguments)
_SAME_ROUTINE = Rule(_routine, _most_alike_first)


def _moving(changes: list[Change], rules: list[Rule[Change]]) -> list[Edit]:
    """Pair losses with equal gains, and return an edit for each set of pairs that have one cause."""
    edits: dict[Hashable, Edit] = {}
    for loss, gain in pair_up(*_losses_and_gains(changes), rules):
        cause: Hashable
        if loss.name != gain.name:
            kind, cause = Kind.RENAMED, (loss.name, gain.name)
        else:  # one matrix that grows changes the arguments of several routines from one number to another
            kind, cause = Kind.RESIZED, frozenset(changed_arguments(loss, gain))
        edits.setdefault((cause, loss.field_values), Edit(kind, [])).changes.extend((loss, gain))
    return list(edits.values())


def _replacing(changes: list[Change], routines: Routines) -> Iterator[Edit]:
    """Yield an edit for each replacement: the old routine's losses and the new one's gains, with their queries."""
    by_replacement: defaultdict[Replacement, list[Change]] = defaultdict(list)
    for change in changes:
        if replacement := routines.replacement_of(change.name, change.shape, change.field_values):
            by_replacement[replacement].append(change)

    for replacement, group in by_replacement.items():
        losses = [change for change in group if change.name == replacement.old and change.added_calls < 0]
        gains = [change for change in group if change.name == replacement.new and change.added_calls > 0]
        # The tolerance may have taken one half, and a change in the other direction must stay in sight.
        if losses and gains and len(losses) + len(gains) == len(group):
            renamed = _moving(group, [_SAME_ARGUMENTS])
            yield Edit(Kind.REPLACED, losses + gains) if _not_in(renamed, group) else renamed[0]


def _losses_and_gains(changes: list[Change]) -> tuple[list[Change], list[Change]]:
    losses = [change for change in changes if change.added_calls < 0]
    return losses, [change for change in changes if change.added_calls > 0]


def _not_in(edits: Iterable[Edit], changes: list[Change]) -> list[Change]:
    return without(changes, chain.from_iterable(edit.changes for edit in edits))
