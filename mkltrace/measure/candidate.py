"""Start, question and end the worker processes of a replay.

A candidate is one library with one number of threads, and has a worker of its own. Only one runs at a time: in its turn
it takes one sample, which is the mean time of a short loop of calls, of each of several shapes.
"""

import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from mkltrace.cores import usable_cores
from mkltrace.errors import Error
from mkltrace.extensions import HOW_TO_BUILD
from mkltrace.measure.installed import REFERENCE, InstalledLibrary
from mkltrace.measure.machine import LoadMeter, differences_from
from mkltrace.measure.own_libraries import KERNEL_VARIABLES
from mkltrace.measure.timing import has_native_loop
from mkltrace.model.profile import Profile
from mkltrace.model.shape import Shape
from mkltrace.routines.fft import FFT_COMPUTE, PLANNER
from mkltrace.routines.libraries import MKL, library_in
from mkltrace.tracer.libraries import identify
from mkltrace.tracer.variables import OUTPUT_FILE, READERS
from mkltrace.units import plural

_START_WORKER = "import sys; sys.path[:] = {path!r}; from mkltrace.measure.worker import main; main()"
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS")
_LOGGING_VARIABLES = ("MKL_VERBOSE", OUTPUT_FILE)
# A preloaded BLAS would take over the inner calls of the one that is measured.
_UNWANTED_VARIABLES = (*_LOGGING_VARIABLES, "LD_PRELOAD", "MKL_DOMAIN_NUM_THREADS", "MKL_INTERFACE_LAYER")
_OUR_FOLDER = str(Path(__file__).parents[2])
_START_TIMEOUT_S = 20
_POLL_S = 0.05


class Request(NamedTuple):
    """A request for one sample of a shape."""

    shape: Shape
    sample_ns: int  # how long a sample is to take, if one call is shorter
    timeout_s: float
    planning_s: float = 0  # for FFTW's planner, within the timeout


class NoSample(NamedTuple):
    """A worker's answer where it could not time a shape."""

    reason: str  # it follows the library's name in a sentence: "has no DGEMM"
    is_fatal: bool = False  # the worker is gone


class Interrupted(Exception):
    """The user stopped the replay."""


class _WorkerLost(Exception):
    """The worker crashed, exited or timed out. The message says which."""


class Candidate:
    def __init__(self, library: InstalledLibrary, threads: int, stop: Event) -> None:
        """Start the worker without waiting for it, so that all candidates load at once."""
        self.library = library
        self.threads = self.granted_threads = threads  # asked for, and what the library makes of that
        self.hurried: set[Shape] = set()  # the transforms whose planning was cut short
        self._fftw_precision = library.fftw_precision
        self._stop = stop
        self._unread = b""
        self._worker: subprocess.Popen[bytes] | None = None
        self._start()

    def wait_until_loaded(self) -> None:
        """Wait for the worker to say what its library is. Raises Error if that cannot be used."""
        try:
            hello = self._receive(_START_TIMEOUT_S)
        except _WorkerLost as loss:
            hello = {"error": f"it {loss}"}
        if "error" in hello:
            raise Error(f"cannot load {self.library.path}: {hello['error'].removeprefix(self.library.path + ': ')}")
        known = identify(self.library.path, hello["version"], hello["is_ilp64"])
        self.banner = known.banner
        self.kind = library_in(known.banner.version)  # as `Tally.library` has it: "mkl", "openblas"
        self.granted_threads = min(hello["thread_limit"] or known.threads or self.threads, self.threads)
        if hello["is_a_wrapper"]:  # such as the reference LAPACK, which calls the system's BLAS
            file_name = os.path.basename(self.library.path)
            self.banner = self.banner._replace(version=f"{file_name} on {self.banner.version}")
        self._signal(signal.SIGSTOP)

    def can_make(self, shape: Shape) -> bool:
        """Return whether it is a library for this call. An FFT is made only by the one that ran it."""
        if shape.name != FFT_COMPUTE:
            return not self._fftw_precision
        if not shape.arg(PLANNER):
            return self.kind == MKL
        return self._fftw_precision is not None and self._fftw_precision == shape.arg("precision")

    def take_turn(self, requests: Sequence[Request]) -> Iterator[tuple[Shape, float | NoSample]]:
        """Yield a sample of each shape, in ns. The worker is then suspended, as idle BLAS threads spin for a while."""
        waiting = list(requests)
        while waiting:
            if not self._worker:
                self._start()
                self.wait_until_loaded()
            self._signal(signal.SIGCONT)
            self._send(waiting)
            while waiting and self._worker:
                request = waiting.pop(0)
                yield request.shape, self._answer_to(request)
        self._signal(signal.SIGSTOP)

    def close(self) -> None:
        if worker := self._worker:
            worker.kill()
            with suppress(OSError), worker:  # closes its pipes and waits
                pass
        self._worker, self._unread = None, b""

    def _start(self) -> None:
        environment = {name: value for name, value in os.environ.items() if name not in _UNWANTED_VARIABLES}
        if self.library.own_kind:  # it gets the kernels that the program had, whatever is set now
            environment = {name: value for name, value in environment.items() if name not in KERNEL_VARIABLES}
        if self.library.setting:
            name, _, value = self.library.setting.partition("=")
            environment[name] = value
        environment |= dict.fromkeys(_THREAD_VARIABLES, str(self.threads))
        environment[READERS] = ""  # else a tracer in this process would follow it
        search_path = [*filter(None, sys.path), _OUR_FOLDER]
        command = [sys.executable, "-I", "-c", _START_WORKER.format(path=search_path), *self.library.paths]
        self._worker = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
        )

    def _signal(self, number: signal.Signals) -> None:
        if self._worker:
            self._worker.send_signal(number)

    def _send(self, requests: Sequence[Request]) -> None:
        rows = [
            {"name": shape.name, "args": shape.args, "sample_ns": sample_ns, "planning_s": planning_s}
            for shape, sample_ns, _, planning_s in requests
        ]
        if self._worker and self._worker.stdin:
            with suppress(BrokenPipeError):  # `_receive` will report that the worker is gone
                self._worker.stdin.write(json.dumps({"shapes": rows}).encode() + b"\n")
                self._worker.stdin.flush()

    def _answer_to(self, request: Request) -> float | NoSample:
        try:
            answer = self._receive(request.timeout_s)
        except _WorkerLost as loss:
            return NoSample(str(loss), is_fatal=True)
        if answer.get("was_hurried"):
            self.hurried.add(request.shape)
        return NoSample(answer["error"]) if "error" in answer else float(answer["time_ns"])

    def _receive(self, timeout_s: float) -> dict[str, Any]:
        worker = self._worker
        assert worker is not None
        assert worker.stdout is not None
        deadline = time.monotonic() + timeout_s
        while b"\n" not in self._unread:
            if self._stop.is_set():
                raise Interrupted
            if time.monotonic() > deadline:
                self.close()
                raise _WorkerLost(f"did not finish in {timeout_s:.0f} s")
            if select.select([worker.stdout], [], [], _POLL_S)[0]:
                if not (data := os.read(worker.stdout.fileno(), 1 << 16)):
                    raise self._loss_of(worker)
                self._unread += data
        line, _, self._unread = self._unread.partition(b"\n")
        answer: dict[str, Any] = json.loads(line)
        return answer

    def _loss_of(self, worker: "subprocess.Popen[bytes]") -> _WorkerLost:
        exit_code = worker.wait()
        self.close()
        return _WorkerLost(f"crashed ({signal.strsignal(-exit_code)})" if exit_code < 0 else "ended the process")


@dataclass
class CandidatePool:
    candidates: list[Candidate]
    # The next two are complete only after `start_candidates` has ended the workers.
    warnings: list[str]  # what casts doubt on the times
    was_busy: bool = False


@contextmanager
def start_candidates(
    libraries: Sequence[InstalledLibrary],
    threads: Sequence[int],
    profile: Profile,
    stop: Event,
    named: Collection[InstalledLibrary],
) -> Iterator[CandidatePool]:
    """Start a worker for each library and number of threads, and end them all on leaving the block.

    A library that does not load is an error if the user has `named` it, and otherwise a warning. FFTW has one thread.
    """
    load = LoadMeter()
    warnings: list[str] = []
    with ExitStack() as workers:
        waiting = [
            workers.enter_context(closing(Candidate(each, count, stop)))
            for each in libraries
            for count in ([1] if each.fftw_precision else threads)
        ]
        pool = CandidatePool(list(_those_that_load(waiting, warnings, named)), warnings)
        if libraries and not pool.candidates:
            raise Error(warnings[0])
        yield pool

    load_warnings = list(load.warnings())
    pool.was_busy = bool(load_warnings)
    warnings += load_warnings
    warnings += differences_from(profile, [candidate.banner for candidate in pool.candidates])
    for each in pool.candidates:
        if each.granted_threads < each.threads and each.kind != REFERENCE:  # which is known to have no threads
            warnings.append(f"{each.banner.version} takes only {each.granted_threads} of {each.threads} threads here")
    if max(threads) > (cores := usable_cores()):
        warnings.append(f"{max(threads)} threads are too many for this machine's {plural(cores, 'core')}")
    if not has_native_loop():
        warnings.append(f"each time includes about 1 us of Python, as the C loop was not built: {HOW_TO_BUILD}")


def _those_that_load(
    candidates: list[Candidate], warnings: list[str], named: Collection[InstalledLibrary]
) -> Iterator[Candidate]:
    for candidate in candidates:
        try:
            candidate.wait_until_loaded()
        except Interrupted:
            raise KeyboardInterrupt from None
        except Error as error:
            if candidate.library in named:
                raise
            if str(error) not in warnings:
                warnings.append(str(error))
        else:
            yield candidate
