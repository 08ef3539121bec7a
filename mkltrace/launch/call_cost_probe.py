"""The program that call_cost.py traces. It says on stderr how many nanoseconds the log adds to a call.

    python call_cost_probe.py [/path/to/libmkl_rt.so]

It imports nothing of ours, so that it starts at once.
"""

import ctypes
import os
import sys
import time
from collections.abc import Callable
from functools import partial

_ROUNDS = 9
_CALLS_IN_A_ROUND = 200
_LINE = b"MKL_VERBOSE DDOT(0,0x7ffd12ab34c0,1,0x7ffd12ab34c0,1) 95ns CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:1\n"
_STDOUT, _STDERR = 1, 2


def _cost_in_mkl(path: str) -> int:
    mkl = ctypes.CDLL(path)
    zero = ctypes.byref(ctypes.c_int64(0))
    call = partial(mkl.ddot_, zero, zero, zero, zero, zero)
    logged_ns = _time_of(call)
    mkl.MKL_Verbose(0)
    return logged_ns - _time_of(call)


def _cost_of_a_line() -> int:
    path = os.environ.get("MKL_VERBOSE_OUTPUT_FILE")
    return _time_of(partial(_append_line, path) if path else partial(os.write, _STDOUT, _LINE))


def _append_line(path: str) -> None:
    """As MKL does, which opens its file anew for each line."""
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND)
    os.write(descriptor, _LINE)
    os.close(descriptor)


def _time_of(call: Callable[[], object]) -> int:
    """By the median round, which neither MKL's start nor a moment of load can shift."""
    rounds_ns = []
    for _ in range(_ROUNDS):
        start_ns = time.perf_counter_ns()
        for _ in range(_CALLS_IN_A_ROUND):
            call()
        rounds_ns.append(time.perf_counter_ns() - start_ns)
    return sorted(rounds_ns)[_ROUNDS // 2] // _CALLS_IN_A_ROUND


if __name__ == "__main__":
    cost_ns = _cost_in_mkl(sys.argv[1]) if sys.argv[1:] else _cost_of_a_line()
    os.write(_STDERR, b"%d\n" % cost_ns)
