"""The process in which one library makes the calls, so that its crash or hang costs one row.

It reads a line of JSON for each turn, and answers with a line for each shape of that turn:

    {"shapes": [{"name": "DGEMM", "args": {...}, "sample_ns": 200000, "planning_s": 0.5}, ...]}
    {"time_ns": 1234.5, "was_hurried": false}  or  {"error": "has no DGEMM"}

Shapes keep their operands for as long as each turn names them. Its first line says what the library is.
"""

import ctypes
import json
import os
import resource
import signal
import sys
import tempfile
from typing import Any, TextIO

from mkltrace.measure.dense import ready_dense_call
from mkltrace.measure.dfti import ready_dfti
from mkltrace.measure.fftw import ready_fftw
from mkltrace.measure.loaded import LoadedLibrary
from mkltrace.measure.timing import ReadyCall, Rejected
from mkltrace.model.shape import Shape
from mkltrace.routines.fft import FFT_COMPUTE, PLANNER
from mkltrace.routines.mkl import routine_class

_SHORT_NS = 2_000_000  # up to here, waking the threads and filling the cache would show in a call's time
_MAX_REPEATS = 20_000
_STDOUT, _STDERR = 1, 2
_PR_SET_PDEATHSIG = 1


class _PrintedErrors:
    """Catches what the library prints. The BLAS has no `info`: it prints that an argument is wrong, and returns."""

    def __init__(self) -> None:
        # Python's buffer would not notice what the library writes.
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 - for the life of the process
        for descriptor in _STDOUT, _STDERR:
            os.dup2(self._file.fileno(), descriptor)
        self._flush = ctypes.CDLL(None).fflush

    def check(self) -> None:
        self._flush(None)
        self._file.seek(0)
        printed = self._file.read().lower()
        self._file.seek(0)
        self._file.truncate()
        if b"parameter" in printed or b"internal error" in printed:  # MKL has both wordings
            raise Rejected("rejected its arguments")


class _WarmCall:
    """A call of one shape, which has been made once to warm up."""

    def __init__(self, shape: Shape, planning_s: float, library: LoadedLibrary, printed_errors: _PrintedErrors) -> None:
        try:
            self._call = _ready_call(shape, library, planning_s)
            self.was_hurried = self._call.was_planned_in_a_hurry
            self._last_ns = self._call.time_ns(repeats=1)
            self._call.check()
        finally:
            printed_errors.check()

    def sample(self, sample_ns: int) -> float:
        """Return the mean time of as many calls as take about `sample_ns`."""
        if self._last_ns < _SHORT_NS:
            self._last_ns = min(self._last_ns, self._call.time_ns(repeats=1))
        repeats = min(max(round(sample_ns / self._last_ns), 1), _MAX_REPEATS)
        self._last_ns = self._call.time_ns(repeats)
        self._call.check()
        return self._last_ns


def _ready_call(shape: Shape, library: LoadedLibrary, planning_s: float) -> ReadyCall:
    if shape.name != FFT_COMPUTE:
        return ready_dense_call(shape, library)
    return ready_fftw(shape, library, planning_s) if PLANNER in shape.args else ready_dfti(shape, library)


def main() -> None:
    os.setpgid(0, 0)  # Ctrl-C is for the parent
    _die_with_the_parent()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    answers = os.fdopen(os.dup(_STDOUT), "w", buffering=1)
    printed_errors = _PrintedErrors()
    try:
        library = LoadedLibrary(sys.argv[1:])
    except OSError as error:
        _answer(answers, error=str(error))
        return
    _answer(
        answers,
        version=library.version_string(),
        is_a_wrapper=library.is_a_wrapper(),
        is_ilp64=library.is_ilp64,
        thread_limit=library.thread_limit(),
    )

    warm_calls: dict[Shape, _WarmCall] = {}
    for line in sys.stdin:
        turn = {_shape_of(row): row for row in json.loads(line)["shapes"]}
        warm_calls = {shape: call for shape, call in warm_calls.items() if shape in turn}
        for shape, row in turn.items():
            try:
                if shape not in warm_calls:
                    warm_calls[shape] = _WarmCall(shape, row["planning_s"], library, printed_errors)
                call = warm_calls[shape]
                _answer(answers, time_ns=call.sample(row["sample_ns"]), was_hurried=call.was_hurried)
            except Rejected as error:
                _answer(answers, error=str(error))
            except MemoryError:
                _answer(answers, error="had too little memory for it")


def _die_with_the_parent() -> None:
    """Have the kernel kill this process when its parent ends, as nobody else would end a call that hangs."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


def _shape_of(row: dict[str, Any]) -> Shape:
    args = {name: tuple(value) if isinstance(value, list) else value for name, value in row["args"].items()}
    return routine_class(row["name"]).shape_of(row["name"], args)


def _answer(answers: TextIO, **fields: object) -> None:
    answers.write(json.dumps(fields) + "\n")
