"""Take the same elements out of many tuples, at the speed of C."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, TypeAlias

Picker: TypeAlias = Callable[[tuple[Any, ...]], tuple[Any, ...]]


def picker(indexes: Sequence[int]) -> Picker:
    """Like `itemgetter`, but the result is a tuple however many indexes there are."""
    if not indexes:
        return itemgetter(slice(0))
    if len(indexes) == 1:
        return itemgetter(slice(indexes[0], indexes[0] + 1 or None))
    return itemgetter(*indexes)
