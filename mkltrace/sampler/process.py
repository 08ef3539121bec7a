"""Look at what the threads of one process are doing. tracer/c/probe.h is what its tracer shows us."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from mkltrace.model.outside import Loop
from mkltrace.sampler import numpy_loops
from mkltrace.sampler.frame_rules import rules_of
from mkltrace.sampler.memory import WORD, Memory, Unreadable, proc_line
from mkltrace.sampler.native_stacks import NativeFrame, Unwinder, load_bias, registers_while_waiting
from mkltrace.sampler.perf import PerfEvent, Registers
from mkltrace.sampler.python_stacks import Interpreter, PythonFrame
from mkltrace.tracer.libraries import library_name_of
from mkltrace.tracer.native_frames import Module, is_runtime
from mkltrace.tracer.variables import TRACER_NAME

_STATE, _KERNEL_TICKS, _THREAD_COUNT, _IMAGE = 0, 12, 17, slice(23, 26)  # in /proc/PID/stat, after the name
_MAX_EVENTS = 32  # each takes two descriptors, and locked memory
_THREADS_AT_ONCE = 16
# A sample of NumPy's loops must come close to that of the Python stack. So short a delay would slow a thread that is in
# the kernel by half, and may last only a moment.
_PYTHON_DELAY_NS, _PYTHON_PATIENCE_US = 50_000, 150
_NATIVE_DELAY_NS = 2_500_000
_STALE_TICKS = 2  # of 10 ms in the kernel, after which a sample no longer tells where a thread is
_IMPORTLIB = "<frozen importlib"
_LOOKS_FOR_THE_TRACER = (2, 4, 8, 16, 64)  # a process may be found before its loader has run


class Kind(Enum):
    IN_CALL = auto()
    OUTSIDE = auto()
    PYTHON_ITSELF = auto()  # its start and its exit
    IN_KERNEL = auto()  # where perf events of an ordinary user give no sample
    UNKNOWN = auto()  # the system forbids a look
    MISSED = auto()  # this once


class Look(NamedTuple):
    """What one thread was doing. The frames start with the innermost."""

    kind: Kind
    is_waiting: bool = False
    python: tuple[PythonFrame, ...] = ()
    native: tuple[NativeFrame, ...] = ()
    loop: Loop | None = None


class _Probe(NamedTuple):
    pid: int = 0
    threads: int = 0
    python_layout: int = 0
    python_state: int = 0
    code_type: int = 0
    false_object: int = 0
    dead_code_count: int = 0


class Evidence:
    """What all processes add to, besides their looks."""

    def __init__(self) -> None:
        self.loops: Counter[Look] = Counter()  # the running Python stacks, with the loop that a perf event saw or None
        self.perf_error: OSError | None = None  # if native code went unnamed for it
        self.memory_error: OSError | None = None
        self.event_count = 0


def status_of(pid: int, thread: int) -> list[bytes]:
    return proc_line(b"/proc/%d/task/%d/stat" % (pid, thread)).rpartition(b")")[2].split()


def is_alive(status: list[bytes]) -> bool:
    return status[:1] not in ([], [b"Z"])


def image_in(status: list[bytes]) -> list[bytes]:
    """Return where its code and its stack lie, which an exec changes."""
    return status[_IMAGE]


class Process:
    """One program in one process. After an exec it takes a new one."""

    def __init__(self, pid: int, status: list[bytes], evidence: Evidence) -> None:
        """Raises OSError if it cannot be read."""
        self.pid = pid
        self.image = image_in(status)
        self.calls_since_ns: dict[int, int] = {}  # by thread, at the last look; 0 between its calls
        self.python: Interpreter | None = None  # while it is at work
        self._evidence = evidence
        self._is_a_python = os.path.basename(os.readlink(f"/proc/{pid}/exe")).startswith("python")
        self._memory = Memory(pid)
        try:
            self._unwinder = Unwinder(pid, self._memory)
        except OSError:
            self._memory.close()
            raise
        self._probe_address = self._find_probe()
        self._probe = _Probe()
        self._look_count = 0
        self._interpreter: Interpreter | None = None
        self._numpy: numpy_loops.NumpyLoops | None = None
        self._events: dict[int, PerfEvent] = {}
        self._perf_error: OSError | None = None
        self._last_looks: dict[int, Look | None] = {}  # at native code, by thread
        self._kernel_ticks: dict[int, int] = {}  # of each thread, at its last such look

    def busy_threads(self, status: list[bytes]) -> list[Look]:
        """Return a look at each of the program's threads that is running or in a call."""
        try:
            self._read_probe()
            if self.python:
                return list(self._busy_python_threads(self.python, status))
            return list(self._busy_native_threads(status))
        except (Unreadable, OSError):
            return [Look(Kind.MISSED)] if status[_STATE] == b"R" else []

    def waiting_main_thread(self) -> Look:
        with suppress(Unreadable, OSError):
            if self.python:
                return self._python_look(self.python, self._probe.python_state)._replace(is_waiting=True)
            if (registers := registers_while_waiting(self.pid, self.pid)) and (look := self._native_look(registers)):
                return look._replace(is_waiting=True)
        return Look(Kind.MISSED)

    def forget_ended_threads(self, threads: set[int]) -> None:
        for thread in self._events.keys() - threads:
            self._events.pop(thread).close()
            self._last_looks.pop(thread, None)
            self._kernel_ticks.pop(thread, None)
            self._evidence.event_count -= 1

    def close(self) -> None:
        self.forget_ended_threads(set())
        self._memory.close()

    # The tracer's part.

    def _find_probe(self) -> int | None:
        for mapping in self._unwinder.maps.mappings:
            if _is_the_tracer(mapping.module) and (offset := _probe_offset(mapping.module)):
                return load_bias(mapping) + offset
        return None

    def _read_probe(self) -> None:
        self._look_count += 1
        if not self._probe_address and self._look_count in _LOOKS_FOR_THE_TRACER:
            self._unwinder = Unwinder(self.pid, self._memory)
            self._probe_address = self._find_probe()
        if not self._probe_address:
            return
        probe = _Probe._make(self._memory.words(self._probe_address, len(_Probe._fields)))
        if (probe.python_layout, probe.code_type) != (self._probe.python_layout, self._probe.code_type):
            self._interpreter = self._interpreter_in(probe, self._probe_address) if probe.python_layout else None
        self._probe = probe
        self.calls_since_ns = dict(self._callers()) if probe.pid else {}
        python = self._interpreter if self._is_a_python or self._is_in_embedded_python() else None
        if python is not self.python:
            self.forget_ended_threads(set())  # their events have the wrong delay
        self.python = python

    def _interpreter_in(self, probe: _Probe, probe_address: int) -> Interpreter:
        deaths_address = probe_address + WORD * _Probe._fields.index("dead_code_count")
        return Interpreter(self._memory, probe.python_layout, probe.code_type, deaths_address)

    def _is_in_embedded_python(self) -> bool:
        """A native program may be linked to Python, and use it seldom or never."""
        with suppress(Unreadable):
            return bool(self._interpreter and self._interpreter.innermost_frame(self._probe.python_state))
        return False

    def _callers(self) -> Iterator[tuple[int, int]]:
        address = self._probe.threads
        while True:
            for thread in self._memory.words(address, _THREADS_AT_ONCE):
                if not thread:
                    return
                thread_id, since_ns = self._memory.words(thread, 2)
                yield self.pid if thread_id == self._probe.pid else thread_id, since_ns
            address += WORD * _THREADS_AT_ONCE

    def _is_running(self, thread: int, main_status: list[bytes]) -> bool:
        status = main_status if thread == self.pid else status_of(self.pid, thread)
        return status[:1] == [b"R"]

    def _event_of(self, thread: int, delay_ns: int) -> PerfEvent | None:
        has_room = self._evidence.event_count < _MAX_EVENTS or thread == self.pid
        if thread not in self._events and has_room and not self._perf_error:
            try:
                self._events[thread] = PerfEvent(thread, delay_ns)
                self._evidence.event_count += 1
            except ProcessLookupError:
                return None
            except OSError as error:
                self._perf_error = error
        return self._events.get(thread)

    # Python. Threads without its frames, as those of a BLAS or of OpenMP, work for a thread that has some.

    def _busy_python_threads(self, python: Interpreter, status: list[bytes]) -> Iterator[Look]:
        states = {self.pid: self._probe.python_state}
        if self._probe.python_state and status[_THREAD_COUNT] != b"1":
            with suppress(Unreadable):
                states = python.states_of_other_threads(self._probe.python_state) | states
        for thread, state in states.items():
            if self.calls_since_ns.get(thread):
                yield Look(Kind.IN_CALL)
            elif self._is_running(thread, status):
                look = self._running_python_look(python, thread, state)
                if look.python or thread == self.pid:
                    yield look

    def _running_python_look(self, python: Interpreter, thread: int, state: int) -> Look:
        event = self._event_of(thread, _PYTHON_DELAY_NS)
        self._evidence.perf_error = self._evidence.perf_error or self._perf_error
        if event:
            event.arm()
        try:
            look = self._python_look(python, state)
        except Unreadable:
            look = Look(Kind.MISSED)
        registers = event.take_within(_PYTHON_PATIENCE_US) if event else None
        if registers and look.python and not look.loop:
            self._evidence.loops[look._replace(loop=self._loop_at(python, registers))] += 1
        return look

    def _python_look(self, python: Interpreter, state: int) -> Look:
        frame = python.innermost_frame(state) if state else 0
        stack = python.stack(frame, self._probe.dead_code_count)
        if not stack or stack[-1][0].startswith(_IMPORTLIB):  # it is importing `site`
            return Look(Kind.PYTHON_ITSELF)
        without_importlib = tuple(each for each in stack if not each[0].startswith(_IMPORTLIB))  # five for each import
        look = Look(Kind.OUTSIDE, python=without_importlib)
        if numpy_loops.is_einsum(stack[0]):
            with suppress(Unreadable):
                if numpy_loops.is_unoptimized_product(python, frame, self._probe.false_object):
                    return look._replace(loop="einsum")
        return look

    def _loop_at(self, python: Interpreter, registers: Registers) -> Loop | None:
        mapping = self._unwinder.mapping_at(registers.instruction)
        if not mapping or numpy_loops.CORE not in mapping.module.path:
            return None
        if not self._numpy:
            self._numpy = numpy_loops.NumpyLoops(self._memory, mapping, python.head_size)
        return self._numpy.loop_in(self._unwinder.frames(registers))

    # Native code. A running thread's sample is a look old, so its stack must tell whether it was in a call.

    def _busy_native_threads(self, status: list[bytes]) -> Iterator[Look]:
        is_alone = status[_THREAD_COUNT] == b"1"
        for thread in [self.pid] if is_alone else map(int, os.listdir(f"/proc/{self.pid}/task")):
            is_the_programs = thread == self.pid or thread in self.calls_since_ns
            look = Look(Kind.IN_CALL) if self.calls_since_ns.get(thread) else None
            its_status = status if is_alone else status_of(self.pid, thread)
            if its_status[:1] == [b"R"]:
                look = self._running_native_look(thread, int(its_status[_KERNEL_TICKS]), look)
            if look and (is_the_programs or look.kind is Kind.OUTSIDE):
                yield look

    def _running_native_look(self, thread: int, kernel_ticks: int, by_the_tracer: Look | None) -> Look | None:
        event = self._event_of(thread, _NATIVE_DELAY_NS)
        if not event:
            self._evidence.perf_error = self._evidence.perf_error or self._perf_error
            return by_the_tracer or Look(Kind.UNKNOWN)
        if registers := event.take():
            self._last_looks[thread] = self._native_look(registers, is_main=thread == self.pid)
            self._kernel_ticks[thread] = kernel_ticks
        event.arm()
        if kernel_ticks - self._kernel_ticks.setdefault(thread, kernel_ticks) >= _STALE_TICKS:
            return by_the_tracer or Look(Kind.IN_KERNEL)
        return self._last_looks.get(thread, by_the_tracer or Look(Kind.MISSED))

    def _native_look(self, registers: Registers, is_main: bool = True) -> Look | None:
        """Return None for a worker of OpenMP's that spins between regions."""
        frames: list[NativeFrame] = []
        has_passed_the_tracer = False
        for frame in self._unwinder.frames(registers):
            if _is_the_tracer(frame.module):
                has_passed_the_tracer = bool(frames)
                continue
            # Beside a runtime, the tracer has only passed on an OpenMP region or a printf.
            is_a_call = has_passed_the_tracer and not (is_runtime(frames[-1].module) or is_runtime(frame.module))
            if is_a_call or _is_a_blas(frame.module):
                return Look(Kind.IN_CALL)
            frames.append(frame)
            has_passed_the_tracer = False
        if not (is_main or any(not is_runtime(frame.module) for frame in frames)):
            return None
        return Look(Kind.OUTSIDE, native=tuple(frames)) if frames else Look(Kind.MISSED)


@lru_cache(maxsize=1 << 10)
def _is_the_tracer(module: Module) -> bool:
    return TRACER_NAME in os.fsencode(os.path.basename(module.path))


def _is_a_blas(module: Module) -> bool:
    return library_name_of(module.path) is not None


@lru_cache(maxsize=4)
def _probe_offset(tracer: Module) -> int | None:
    return rules_of(tracer).file.address_of("mkltrace_probe")
