"""Group the changed counts into the few edits that caused them.

Twenty SGEMM calls fewer and twenty DGEMM calls more, of the same sizes, are one edit: the calls moved.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from enum import Enum, auto
from itertools import chain, product
from typing import NamedTuple

from mkltrace.analysis.diff.changes import Change
from mkltrace.analysis.diff.pairing import Rule, pair_up, without
from mkltrace.analysis.diff.replacements import Replacement, Routines
from mkltrace.model.shape import Value

_MAX_CANDIDATES = 50  # beyond that, any pairing would be a guess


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
