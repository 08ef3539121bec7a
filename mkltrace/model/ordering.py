"""Sort by shape without building `Shape.sort_key` for each, which takes 700 bytes and most of the time."""

from collections.abc import Callable, Iterable
from heapq import nsmallest
from typing import Any, TypeVar

from mkltrace.model.shape import Shape

Item = TypeVar("Item")
ShapeKey = Callable[[Shape], tuple[object, ...]]


def sorted_with_shapes(
    items: Iterable[Item], key: Callable[[Item, ShapeKey], Any], limit: int | None = None
) -> list[Item]:
    """Return the first `limit` items, or all, in order. `key` gets an item and a quick form of `Shape.sort_key`."""
    items = list(items)
    count = len(items) if limit is None else limit
    try:
        return nsmallest(count, items, key=lambda item: key(item, _plain_key))
    except TypeError:  # one batch has a list where another has a number
        return nsmallest(count, items, key=lambda item: key(item, Shape.sort_key))


def _plain_key(shape: Shape) -> tuple[object, ...]:
    routine = shape.routine
    return routine.name, routine.logged_by, routine.arg_names, shape.values
