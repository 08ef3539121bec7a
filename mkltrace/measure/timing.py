"""A call that is ready to be made, and the loop that times it."""

import ctypes
import time
from collections.abc import Callable, Sequence
from functools import cache
from importlib.util import find_spec

from mkltrace.measure.memory import Buffer

MAX_WORDS = 42


class _Restore(ctypes.Structure):
    _fields_ = (("target", ctypes.c_void_p), ("source", ctypes.c_void_p), ("size", ctypes.c_size_t))


class Rejected(Exception):
    """The library cannot make this call. The message says why, to follow its name."""


class ReadyCall:
    def __init__(
        self, function: int, words: Sequence[int], buffers: Sequence[Buffer], restored: Sequence[Buffer]
    ) -> None:
        """The words point into `buffers`. Those that are `restored` get their present content back before each call."""
        self.check: Callable[[], None] = lambda: None  # raises Rejected if the last call failed
        self._function = function
        self._word_count = len(words)
        self._words = (ctypes.c_uint64 * MAX_WORDS)(*words)
        copies = [buffer.copy() for buffer in restored]
        restores = [_Restore(buffer.address, copy.address, buffer.size) for buffer, copy in zip(restored, copies)]
        self._restores = (_Restore * len(restores))(*restores)
        self._kept_alive = buffers, copies

    def time_ns(self, repeats: int) -> float:
        """The mean of so many calls."""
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
