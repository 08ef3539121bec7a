"""Operands in memory. NumPy is not used for them, as it would bring a BLAS of its own into the process."""

import ctypes
import random
import struct
from array import array
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from mkltrace.routines.signature import Type

_ALIGNMENT = 64
_PERIOD = 65_537  # of the random numbers. It is a prime, so the columns of a matrix all differ.


class Element(NamedTuple):
    code: str  # as `struct` has it
    parts: int = 1  # 2 for a complex number

    @property
    def size(self) -> int:
        return self.parts * struct.calcsize(self.code)


# An integer has 64 bits. A library that wants 32 reads and writes the first half, which serves as well.
ELEMENTS = {
    Type.CHAR: Element("B"),
    Type.INT: Element("q"),
    Type.FLOAT: Element("f"),
    Type.DOUBLE: Element("d"),
    Type.COMPLEX64: Element("f", 2),
    Type.COMPLEX128: Element("d", 2),
    Type.OTHER: Element("q"),  # a function that is never called
}


class Buffer:
    """Zeros at first."""

    def __init__(self, element: Element, count: int) -> None:
        self.element, self.count = element, count
        self.size = count * element.size
        self._memory = ctypes.create_string_buffer(self.size + _ALIGNMENT)
        self._offset = -ctypes.addressof(self._memory) % _ALIGNMENT
        self.address = ctypes.addressof(self._memory) + self._offset

    def copy(self) -> "Buffer":
        other = Buffer(self.element, self.count)
        ctypes.memmove(other.address, self.address, self.size)
        return other

    def first(self) -> float:
        """The real part of the first element. Of an integer, only the half that every library writes."""
        code = "i" if self.element.code == "q" else self.element.code
        value: float = struct.unpack_from(code, self._memory, self._offset)[0]
        return value

    def put(self, indexes: Iterable[int], value: float) -> None:
        """As a real number."""
        layout = struct.Struct(self.element.code * self.element.parts)
        parts = [value, 0][: self.element.parts]
        for index in indexes:
            if 0 <= index < self.count:
                layout.pack_into(self._memory, self._offset + index * layout.size, *parts)

    def put_integers(self, values: Iterable[int], are_wide: bool) -> None:
        data = array("q" if are_wide else "i", values).tobytes()
        ctypes.memmove(self.address, data, min(len(data), self.size))

    def fill_randomly(self, scale: float, seed: int) -> None:
        """Between -scale and scale."""
        pattern = _pattern(self.element.code, scale)
        start = 8 * (997 * seed % (_PERIOD // 2))  # so that the operands of one call differ
        offset = 0
        while offset < self.size:
            piece = pattern[start : start + self.size - offset]
            ctypes.memmove(self.address + offset, piece, len(piece))
            offset, start = offset + len(piece), 0


@cache
def _pattern(code: str, scale: float) -> bytes:
    chance = random.Random(0)
    return array(code, [chance.uniform(-scale, scale) for _ in range(_PERIOD)]).tobytes()
