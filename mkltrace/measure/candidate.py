"""One library with one number of threads, and the worker process that makes its calls."""

import json
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event
from typing import Any, NamedTuple

from mkltrace.errors import Error
from mkltrace.launch.destination import OUTPUT_FILE, READERS
from mkltrace.measure.installed import Installed
from mkltrace.model.shape import Shape
from mkltrace.tracer.libraries import identify

_START_WORKER = "import sys; sys.path[:] = {path!r}; from mkltrace.measure.worker import main; main()"
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS")
_LOGGING_VARIABLES = ("MKL_VERBOSE", OUTPUT_FILE, READERS)
# A preloaded BLAS would take over the inner calls of the one that is measured.
_UNWANTED_VARIABLES = (*_LOGGING_VARIABLES, "LD_PRELOAD", "MKL_DOMAIN_NUM_THREADS", "MKL_INTERFACE_LAYER")
_OUR_FOLDER = str(Path(__file__).parents[2])
_START_TIMEOUT_S = 20
_POLL_S = 0.05


class Request(NamedTuple):
    shape: Shape
    sample_ns: int  # how long a sample is to take, if one call is shorter
    timeout_s: float


class Failure(NamedTuple):
    reason: str  # to follow the candidate's name
    is_fatal: bool = False  # the worker is gone


class Interrupted(Exception):
    pass


class _WorkerLost(Exception):
    """Its message says how."""


class Candidate:
    def __init__(self, library: Installed, threads: int, stop: Event) -> None:
        """Starts its worker. `greet` then waits for that."""
        self.library = library
        self.threads = self.granted_threads = threads  # asked for, and what the library makes of that
        self._stop = stop
        self._unread = b""
        self._worker: subprocess.Popen[bytes] | None = None
        self._start()

    def greet(self) -> None:
        """Raises Error if the library cannot be used."""
        try:
            hello = self._receive(_START_TIMEOUT_S)
        except _WorkerLost as loss:
            hello = {"error": f"it {loss}"}
        if "error" in hello:
            raise Error(f"cannot load {self.library.path}: {hello['error'].removeprefix(self.library.path + ': ')}")
        known = identify(self.library.path, hello["says"], hello["has_wide_integers"], variables={})
        self.banner, self.is_mkl = known.banner, known.is_mkl
        self.granted_threads = min(hello["thread_limit"] or self.threads, self.threads)
        if hello["is_a_front"]:  # as the reference LAPACK is, for the system's BLAS
            file_name = os.path.basename(self.library.path)
            self.banner = self.banner._replace(version=f"{file_name} on {self.banner.version}")
        self._signal(signal.SIGSTOP)

    def take_turn(self, requests: Sequence[Request]) -> Iterator[tuple[Shape, float | Failure]]:
        """A sample of each shape. Between its turns the worker is stopped, as idle threads spin for a while."""
        waiting = list(requests)
        while waiting:
            if not self._worker:
                self._start()
                self.greet()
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
        environment |= dict.fromkeys(_THREAD_VARIABLES, str(self.threads))
        search_path = [*filter(None, sys.path), _OUR_FOLDER]
        command = [sys.executable, "-I", "-c", _START_WORKER.format(path=search_path), *self.library.paths]
        self._worker = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment
        )

    def _signal(self, number: signal.Signals) -> None:
        if self._worker:
            self._worker.send_signal(number)

    def _send(self, requests: Sequence[Request]) -> None:
        rows = [{"name": each.shape.name, "args": each.shape.args, "sample_ns": each.sample_ns} for each in requests]
        if self._worker and self._worker.stdin:
            with suppress(BrokenPipeError):  # the missing answer will tell
                self._worker.stdin.write(json.dumps({"shapes": rows}).encode() + b"\n")
                self._worker.stdin.flush()

    def _answer_to(self, request: Request) -> float | Failure:
        try:
            answer = self._receive(request.timeout_s)
        except _WorkerLost as loss:
            return Failure(str(loss), is_fatal=True)
        return Failure(answer["error"]) if "error" in answer else float(answer["time_ns"])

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
