"""Pair the things that one side has with those of the other: source lines, files, routines or changed counts."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

Item = TypeVar("Item")


def in_order(old: list[Item], new: list[Item]) -> Iterable[tuple[Item, Item]]:
    return zip(old, new)


def in_order_if_equally_many(old: list[Item], new: list[Item]) -> Iterable[tuple[Item, Item]]:
    """Pair none if one was added or removed, as the order could then mislead."""
    return zip(old, new) if len(old) == len(new) else ()


@dataclass(frozen=True)
class Rule(Generic[Item]):
    """Items with equal keys may be a pair, and `choose` says which of them are. A key of None matches nothing."""

    key: Callable[[Item], Hashable]
    choose: Callable[[list[Item], list[Item]], Iterable[tuple[Item, Item]]] = in_order


def pair_up(old: Sequence[Item], new: Sequence[Item], rules: Iterable[Rule[Item]]) -> list[tuple[Item, Item]]:
    """Return pairs of an old and a new item. Each rule gets the items that the rules before it left unpaired."""
    pairs: list[tuple[Item, Item]] = []
    for rule in rules:
        if not (old and new):
            break
        new_by_key = _by_key(new, rule)
        for key, candidates in _by_key(old, rule).items():
            if key is not None and key in new_by_key:
                pairs += rule.choose(candidates, new_by_key[key])
        old = without(old, (item for item, _ in pairs))
        new = without(new, (item for _, item in pairs))
    return pairs


def without(items: Iterable[Item], taken: Iterable[Item]) -> list[Item]:
    """Return the items that are not among those taken. They are told apart by identity, and need no hash."""
    taken_ids = set(map(id, taken))
    return [item for item in items if id(item) not in taken_ids]


def _by_key(items: Iterable[Item], rule: Rule[Item]) -> dict[Hashable, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[rule.key(item)].append(item)
    return groups
