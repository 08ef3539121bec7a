"""The buffers that hold a call's operands, and the loop that times the call.

NumPy is not used for the buffers, as it would bring a BLAS of its own into the process.
"""

import ctypes
import random
import struct
import time
from array import array
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from importlib.util import find_spec
from typing import NamedTuple

from mkltrace.routines.signature import Type

_ALIGNMENT = 64
_PERIOD = 65_537  # of the random numbers. It is a prime, so the columns of a matrix all differ.


class Element(NamedTuple):
    """The type of an array's elements."""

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
    """An aligned array, which starts as zeros."""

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
        """Return the real part of the first element. Of an integer, read only the 32 bits that every library writes."""
        code = "i" if self.element.code == "q" else self.element.code
        value: float = struct.unpack_from(code, self._memory, self._offset)[0]
        return value

    def put(self, indexes: Iterable[int], value: float) -> None:
        """Set these elements to a real value, skipping indexes that lie outside the array."""
        layout = struct.Struct(self.element.code * self.element.parts)
        parts = [value, 0][: self.element.parts]
        for index in indexes:
            if 0 <= index < self.count:
                layout.pack_into(self._memory, self._offset + index * layout.size, *parts)

    def put_integers(self, values: Iterable[int], is_ilp64: bool) -> None:
        data = array("q" if is_ilp64 else "i", values).tobytes()
        ctypes.memmove(self.address, data, min(len(data), self.size))

    def fill_randomly(self, scale: float, seed: int) -> None:
        """Fill the array with numbers between -scale and scale."""
        start = 8 * (997 * seed % (_PERIOD // 2))  # so that the operands of one call differ
        self.fill(_random_bytes(self.element.code, scale), start)

    def fill(self, pattern: bytes, start: int = 0) -> None:
        """Fill the array with that pattern, again and again, and the first time from `start` on."""
        offset = 0
        while offset < self.size:
            piece = pattern[start : start + self.size - offset]
            ctypes.memmove(self.address + offset, piece, len(piece))
            offset, start = offset + len(piece), 0


@cache
def _random_bytes(code: str, scale: float) -> bytes:
    chance = random.Random(0)
    return array(code, [chance.uniform(-scale, scale) for _ in range(_PERIOD)]).tobytes()


MAX_WORDS = 42


class _Restore(ctypes.Structure):
    _fields_ = (("target", ctypes.c_void_p), ("source", ctypes.c_void_p), ("size", ctypes.c_size_t))


class Rejected(Exception):
    """The library cannot make this call. The message follows the library's name in a sentence: "has no DGEMM"."""


class ReadyCall:
    def __init__(
        self, function: int, words: Sequence[int], buffers: Sequence[Buffer], restored: Sequence[Buffer]
    ) -> None:
        """Bind a function to its arguments, which are given as machine words and may point into `buffers`.

        The buffers in `restored` get their present content back before each call.
        """
        self.check: Callable[[], None] = lambda: None  # raises Rejected if the last call failed
        self.was_planned_in_a_hurry = False  # so that FFTW may have a better plan for it
        self._function = function
        self._word_count = len(words)
        self._words = (ctypes.c_uint64 * MAX_WORDS)(*words)
        copies = [buffer.copy() for buffer in restored]
        restores = [_Restore(buffer.address, copy.address, buffer.size) for buffer, copy in zip(restored, copies)]
        self._restores = (_Restore * len(restores))(*restores)
        self._kept_alive = buffers, copies

    def time_ns(self, repeats: int) -> float:
        """Make the call `repeats` times, and return its mean time."""
        if loop := _native_loop():
            total_ns = loop(self._function, self._words, self._word_count, self._restores, len(self._restores), repeats)
        else:
            total_ns = self._time_in_python(repeats)
        return max(total_ns / repeats, 1)

    def _time_in_python(self, repeats: int) -> int:
        function = ctypes.CFUNCTYPE(None, *[ctypes.c_uint64] * self._word_count)(self._function)
        words = self._words[: self._word_count]
        total_ns = 0
        for _ in range(repeats):
            for restore in self._restores:
                ctypes.memmove(restore.target, restore.source, restore.size)
            start_ns = time.perf_counter_ns()
            function(*words)
            total_ns += time.perf_counter_ns() - start_ns
        return total_ns


def has_native_loop() -> bool:
    return _native_loop() is not None


@cache
def _native_loop() -> Callable[..., int] | None:
    spec = find_spec("mkltrace.measure._loop")
    if not spec:
        return None
    loop = ctypes.CDLL(spec.origin).mkltrace_time_calls
    loop.argtypes = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_int64]
    loop.restype = ctypes.c_int64
    return loop
