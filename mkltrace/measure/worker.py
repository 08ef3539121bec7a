"""The process in which one library makes the calls, so that its crash or hang costs one row.

It reads a line of JSON for each turn, and answers with a line for each shape of that turn:

    {"shapes": [{"name": "DGEMM", "args": {...}, "sample_ns": 200000}, ...]}
    {"time_ns": 1234.5}  or  {"error": "has no DGEMM"}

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
from mkltrace.measure.fft import ready_fft
from mkltrace.measure.loaded import LoadedLibrary
from mkltrace.measure.timing import ReadyCall, Rejected
from mkltrace.model.shape import Shape
from mkltrace.routines.fft import FFT_COMPUTE
from mkltrace.routines.mkl import routine_class

_SHORT_NS = 2_000_000  # up to here, waking the threads and filling the cache would show in a call's time
_MAX_REPEATS = 20_000
_STDOUT, _STDERR = 1, 2
_PR_SET_PDEATHSIG = 1


class _Complaints:
    """The BLAS has no `info`. It prints that an argument is wrong, and returns at once."""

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


class _Subject:
    """One shape, warmed up."""

    def __init__(self, shape: Shape, library: LoadedLibrary, complaints: _Complaints) -> None:
        get_ready = ready_fft if shape.name == FFT_COMPUTE else ready_dense_call
        try:
            self._call: ReadyCall = get_ready(shape, library)
            self._last_ns = self._call.time_ns(repeats=1)
            self._call.check()
        finally:
            complaints.check()

    def sample(self, sample_ns: int) -> float:
        """The mean of as many calls as take about that long."""
        if self._last_ns < _SHORT_NS:
            self._last_ns = min(self._last_ns, self._call.time_ns(repeats=1))
        repeats = min(max(round(sample_ns / self._last_ns), 1), _MAX_REPEATS)
        self._last_ns = self._call.time_ns(repeats)
        self._call.check()
        return self._last_ns


def main() -> None:
    os.setpgid(0, 0)  # Ctrl-C is for the parent
    _die_with_the_parent()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    answers = os.fdopen(os.dup(_STDOUT), "w", buffering=1)
    complaints = _Complaints()
    try:
        library = LoadedLibrary(sys.argv[1:])
    except OSError as error:
        _answer(answers, error=str(error))
        return
    _answer(
        answers,
        says=library.says_of_itself(),
        is_a_front=library.is_a_front(),
        has_wide_integers=library.has_wide_integers,
        thread_limit=library.thread_limit(),
    )

    subjects: dict[Shape, _Subject] = {}
    for line in sys.stdin:
        turn = {_shape_of(row): row["sample_ns"] for row in json.loads(line)["shapes"]}
        subjects = {shape: subject for shape, subject in subjects.items() if shape in turn}
        for shape, sample_ns in turn.items():
            try:
                if shape not in subjects:
                    subjects[shape] = _Subject(shape, library, complaints)
                _answer(answers, time_ns=subjects[shape].sample(sample_ns))
            except Rejected as error:
                _answer(answers, error=str(error))
            except MemoryError:
                _answer(answers, error="had too little memory for it")


def _die_with_the_parent() -> None:
    """Nobody else would end a call that hangs."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))


def _shape_of(row: dict[str, Any]) -> Shape:
    args = {name: tuple(value) if isinstance(value, list) else value for name, value in row["args"].items()}
    return routine_class(row["name"]).shape_of(row["name"], args)


def _answer(answers: TextIO, **fields: object) -> None:
    answers.write(json.dumps(fields) + "\n")
