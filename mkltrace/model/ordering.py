"""Sort by shape without building `Shape.sort_key` for each, which takes 700 bytes and most of the time."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from mkltrace.model.shape import Shape

Item = TypeVar("Item")
ShapeKey = Callable[[Shape], tuple[object, ...]]


def sorted_with_shapes(items: Iterable[Item], key: Callable[[Item, ShapeKey], Any]) -> list[Item]:
    """`key` gets an item, and the function to use in place of `Shape.sort_key`. The order is the same."""
    items = list(items)
    try:
        return sorted(items, key=lambda item: key(item, _plain_key))
    except TypeError:  # one batch has a list where another has a number
        return sorted(items, key=lambda item: key(item, Shape.sort_key))


def _plain_key(shape: Shape) -> tuple[object, ...]:
    routine = shape.routine
    return routine.name, routine.logged_by, routine.arg_names, shape.values
