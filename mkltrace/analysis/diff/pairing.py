"""Tell changed counts as the few edits that caused them.

Twenty SGEMM calls fewer and twenty DGEMM calls more, of the same sizes, are one edit: the calls
moved. So a loss is paired with an equal gain, first in another routine, and then in another shape.
Before that, all changes of two routines that replaced one another become one edit.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import product
from typing import NamedTuple

from mkltrace.analysis.diff.changes import Change
from mkltrace.analysis.diff.replaced_changes import describe_replacement, split_off_replaced
from mkltrace.analysis.diff.replacements import Replacements
from mkltrace.model.shape import Shape, Value, spell

_MAX_CANDIDATES = 50  # beyond that, any pairing would be a guess


class Edit(NamedTuple):
    """One line of a diff."""

    label: str  # "changed", or the direction of its only change
    routines: str
    move: str  # in words; empty for a single change
    changes: list[Change]  # where calls moved, a loss comes before its gain
    moved_calls: int = 0

    @property
    def description(self) -> str:
        """Worded only on request, as a table shows few of them."""
        shape = self.changes[0].shape
        return self.move or f"{self.routines} {shape.describe() if shape else ''}".rstrip()

    @property
    def size(self) -> int:
        return self.moved_calls or abs(self.changes[0].delta)


class _Substitution(NamedTuple):
    old: Value
    new: Value


class _Move(NamedTuple):
    loss: Change
    gain: Change

    def substitutions(self) -> dict[_Substitution, list[str]]:
        """The names of the arguments that went from one value to another."""
        old_args = self.loss.shape.args if self.loss.shape else {}
        new_args = self.gain.shape.args if self.gain.shape else {}
        names = defaultdict(list)
        for name, old_value in old_args.items():
            if old_value != new_args[name]:
                names[_Substitution(old_value, new_args[name])].append(name)
        return names


def edits_of(changes: list[Change], replacements: Replacements | None = None) -> list[Edit]:
    """Grouped by routine, the routine with most changed calls first."""
    replaced, unpaired = split_off_replaced(changes, replacements) if replacements else ([], changes)
    to_other_routines, unpaired = _pair_up(unpaired, having_same=_operation_and_arguments)
    to_other_shapes, unpaired = _pair_up(unpaired, having_same=lambda shape: shape.routine)

    edits = list(map(_replacing, replaced))
    edits += [_renaming(moves) for moves in _grouped(to_other_routines, _both_names)]
    # One matrix that grows changes the arguments of several routines from one number to another.
    edits += [_resizing(moves) for moves in _grouped(to_other_shapes, lambda move: frozenset(move.substitutions()))]
    edits += [_single(change) for change in unpaired]

    sizes: Counter[str] = Counter()
    for edit in edits:
        sizes[edit.routines] += edit.size
    # Two stable sorts on numbers, as a tuple for each edit would be the peak of the memory.
    places = {routines: place for place, routines in enumerate(sorted(sizes, key=lambda name: (-sizes[name], name)))}
    edits.sort(key=lambda edit: edit.size, reverse=True)
    edits.sort(key=lambda edit: places[edit.routines])
    return edits


def _operation_and_arguments(shape: Shape) -> Hashable:
    return shape.routine.operation or shape.name, shape.routine.arg_names, shape.values


def _both_names(move: _Move) -> Hashable:
    return move.loss.name, move.gain.name


def _pair_up(changes: list[Change], having_same: Callable[[Shape], Hashable]) -> tuple[list[_Move], list[Change]]:
    """Match losses with equal gains, the most alike first. Also return the changes that are left."""
    moves = []
    paired: set[Change] = set()
    for pool in _pools(changes, having_same):
        losses = [change for change in pool if change.delta < 0]
        gains = [change for change in pool if change.delta > 0]
        if max(len(losses), len(gains)) > _MAX_CANDIDATES:
            continue
        candidates = [_Move(loss, gain) for loss, gain in product(losses, gains)]
        for move in sorted(candidates, key=lambda move: len(move.substitutions())):
            if paired.isdisjoint(move):
                paired.update(move)
                moves.append(move)
    return moves, [change for change in changes if change not in paired] if paired else changes


def _pools(changes: list[Change], having_same: Callable[[Shape], Hashable]) -> Iterable[list[Change]]:
    """The sets of changes that could pair with each other."""

    def keyed() -> Iterator[tuple[Hashable, Change]]:
        for change in changes:
            if change.shape:
                yield (having_same(change.shape), change.field_values, abs(change.delta)), change

    # Most changes are alone in their pool. Counting hashes first spares the memory of a key and a list for each.
    sizes = Counter(hash(key) for key, _ in keyed())
    if len(sizes) == len(changes):
        return []
    pools = defaultdict(list)
    for key, change in keyed():
        if sizes[hash(key)] > 1:
            pools[key].append(change)
    return pools.values()


def _grouped(moves: list[_Move], key: Callable[[_Move], Hashable]) -> Iterable[list[_Move]]:
    groups = defaultdict(list)
    for move in moves:
        groups[key(move), move.loss.field_values].append(move)
    return groups.values()


def _single(change: Change) -> Edit:
    return Edit(change.direction, change.name, "", [change])


def _replacing(changes: list[Change]) -> Edit:
    """DSYGV -> DSYGVD n=640. The losses come first."""
    moves, others = _pair_up(changes, having_same=_operation_and_arguments)
    if not others:
        return _renaming(moves)
    routines = f"{changes[0].name} -> {changes[-1].name}"
    lost_calls = -sum(change.delta for change in changes if change.delta < 0)
    gained_calls = sum(change.delta for change in changes if change.delta > 0)
    description = routines + describe_replacement(changes)
    return Edit("changed", routines, description, changes, moved_calls=min(lost_calls, gained_calls))


def _renaming(moves: list[_Move]) -> Edit:
    """SGEMM -> DGEMM, same shape"""
    routines = f"{moves[0].loss.name} -> {moves[0].gain.name}"
    shapes = "same shape" if len(moves) == 1 else f"same {len(moves):,} shapes"
    return _moved(routines, f"{routines}, {shapes}", moves)


def _resizing(moves: list[_Move]) -> Edit:
    """DGEQRF n=64 -> 96; DORGQR n=k=64 -> 96"""
    told_by_routine: dict[str, str] = {}
    for move in moves:
        parts = [
            f"{'='.join(names)}={spell(old)} -> {spell(new)}" for (old, new), names in move.substitutions().items()
        ]
        told_by_routine.setdefault(move.loss.name, " ".join([move.loss.name, *parts]))
    return _moved(moves[0].loss.name, "; ".join(told_by_routine.values()), moves)


def _moved(routines: str, description: str, moves: list[_Move]) -> Edit:
    changes = [change for move in moves for change in move]
    return Edit("changed", routines, description, changes, moved_calls=sum(move.gain.delta for move in moves))
