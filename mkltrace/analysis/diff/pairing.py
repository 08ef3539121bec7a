"""Tell changed counts as the few edits that caused them."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from mkltrace.analysis.diff.compare import Change
from mkltrace.model.shape import Value, spell

_MAX_CANDIDATES = 50  # beyond that, any pairing would be a guess


class Edit(NamedTuple):
    """One line of a diff. Calls that moved have two changes each: where they left, and where they went."""

    kind: str
    routines: str
    detail: str
    changes: list[Change]
    moved: int = 0

    @property
    def size(self) -> int:
        return self.moved or abs(self.changes[0].delta)


def edits_of(changes: list[Change]) -> list[Edit]:
    """Grouped by routine, the routine with most changed calls first."""
    rest = dict(enumerate(changes))
    moves: defaultdict[Hashable, list[tuple[Change, Change]]] = defaultdict(list)
    for old, new in _pairs(rest, _all_but_routine, lambda old, new: 0):
        moves[old.name, new.name, old.place].append((old, new))
    edits = [_renamed(pairs) for pairs in moves.values()]
    moves.clear()
    for old, new in _pairs(rest, _all_but_values, _distance):
        # One matrix that grows changes several routines' arguments from one number to another.
        moves[frozenset(_substitutions(old, new).values()), old.place].append((old, new))
    edits += map(_resized, moves.values())
    for change in rest.values():
        edits.append(Edit(change.kind, change.name, change.shape.describe() if change.shape else "", [change]))
    sizes: defaultdict[str, int] = defaultdict(int)
    for edit in edits:
        sizes[edit.routines] += edit.size
    return sorted(edits, key=lambda edit: (-sizes[edit.routines], edit.routines, -edit.size))


def _all_but_routine(change: Change) -> Hashable:
    shape = change.shape
    return shape and (shape.form.operation or shape.name, shape.form.keys, shape.values)


def _all_but_values(change: Change) -> Hashable:
    return change.shape and change.shape.form


def _pairs(
    rest: dict[int, Change], shared: Callable[[Change], Hashable], distance: Callable[[Change, Change], int]
) -> Iterator[tuple[Change, Change]]:
    """Take out of `rest` the losses that are matched by an equal gain, closest first."""
    pools: defaultdict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for index, change in rest.items():
        if common := shared(change):
            pools[common, change.place, abs(change.delta)][change.delta > 0].append(index)
    for losses, gains in pools.values():
        if max(len(losses), len(gains)) <= _MAX_CANDIDATES:
            for _, loss, gain in sorted((distance(rest[i], rest[j]), i, j) for i in losses for j in gains):
                if loss in rest and gain in rest:
                    yield rest.pop(loss), rest.pop(gain)


def _substitutions(old: Change, new: Change) -> dict[str, tuple[Value, Value]]:
    assert old.shape
    assert new.shape
    arguments = zip(old.shape.form.keys, old.shape.values, new.shape.values)
    return {key: (was, now) for key, was, now in arguments if was != now}


def _distance(old: Change, new: Change) -> int:
    return len(set(_substitutions(old, new).values()))


def _moved(routines: str, detail: str, pairs: list[tuple[Change, Change]]) -> Edit:
    return Edit("changed", routines, detail, [c for pair in pairs for c in pair], sum(new.delta for _, new in pairs))


def _renamed(pairs: list[tuple[Change, Change]]) -> Edit:
    old, new = pairs[0]
    detail = "same shape" if len(pairs) == 1 else f"same {len(pairs):,} shapes"
    return _moved(f"{old.name} -> {new.name}", detail, pairs)


def _resized(pairs: list[tuple[Change, Change]]) -> Edit:
    told: dict[str, str] = {}
    for old, new in pairs:
        keys = defaultdict(list)
        for key, values in _substitutions(old, new).items():
            keys[values].append(key)
        text = " ".join(f"{'='.join(names)}={spell(was)} -> {spell(now)}" for (was, now), names in keys.items())
        told.setdefault(old.name, text)
    (first, detail), *others = told.items()
    return _moved(first, "; ".join([detail, *(f"{name} {text}" for name, text in others)]), pairs)
