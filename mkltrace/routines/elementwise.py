"""Apply a formula that is written for single sizes to whole columns of them, in a third of the time."""

import operator
from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import NoReturn


class Column:
    """Integers with elementwise + - * // **, like a NumPy array. All else, such as `min` or 1 - n, is a TypeError."""

    __slots__ = ("values",)

    def __init__(self, values: Sequence[int]) -> None:
        self.values = values

    def __add__(self, other: "Column | int") -> "Column":
        return self._combined(operator.add, other)

    def __sub__(self, other: "Column | int") -> "Column":
        return self._combined(operator.sub, other)

    def __mul__(self, other: "Column | int") -> "Column":
        return self._combined(operator.mul, other)

    def __floordiv__(self, other: "Column | int") -> "Column":
        return self._combined(operator.floordiv, other)

    def __pow__(self, other: int) -> "Column":
        return self._combined(operator.pow, other)

    def __rmul__(self, factor: int) -> "Column":
        return self if factor == 1 else self * factor

    def _refuse(self, *_: object) -> NoReturn:
        raise TypeError("a formula that decides by its sizes needs them one at a time")

    __radd__ = __add__
    __bool__ = __eq__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = _refuse

    def _combined(self, operation: Callable[[int, int], int], other: "Column | int") -> "Column":
        return Column(list(map(operation, self.values, elements_of(other, len(self.values)))))


def elements_of(value: Column | int, count: int) -> Iterable[int]:
    return value.values if isinstance(value, Column) else repeat(value, count)
