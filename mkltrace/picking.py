"""Take the same elements out of many tuples, at the speed of C."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, TypeAlias

Picker: TypeAlias = Callable[[tuple[Any, ...]], tuple[Any, ...]]


def picker(indexes: Sequence[int]) -> Picker:
    """Return a function that takes these elements of a tuple. Unlike `itemgetter`, it always returns a tuple."""
    if not indexes:
        return itemgetter(slice(0))
    if len(indexes) == 1:
        return itemgetter(slice(indexes[0], indexes[0] + 1 or None))
    return itemgetter(*indexes)
