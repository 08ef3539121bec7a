"""The thread that samples a program and its descendants, and shares each moment among the threads that were busy."""

import os
import random
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from threading import Event, Lock, Thread
from typing import NamedTuple

from mkltrace.sampler.memory import proc_line
from mkltrace.sampler.process import Evidence, Kind, Look, Process, image_in, is_alive, status_of
from mkltrace.tracer.rank_variables import rank_in

_FIRST_PAUSE_S, _USUAL_PAUSE_S = 0.002, 0.01  # a short program needs its samples sooner
_PAUSE_PER_AGE = 0.02
_MAX_LOAD = 0.012  # of a core
_MAX_CREDIT_S = 0.04  # of CPU time, which a first look at a program's modules may take without a gap after it
_MAX_PAUSE_S = 2
_SEARCH_EVERY = 8  # samples, for new processes
_MAX_PROCESSES = 256  # each takes descriptors
_MAX_OPEN_CALLS = 256


class Samples(NamedTuple):
    times_ns: Counter[Look]
    loops: Counter[Look]  # see Evidence


class _Member(NamedTuple):
    process: Process
    rank: int | None


class Sampler:
    def __init__(self, pid: int, start_ns: int) -> None:
        self.evidence = Evidence()
        self.open_calls_ns: dict[int, int] = {}  # by its start, for how long the last call of an ended thread was seen
        self._pids = [pid]  # parents before their children
        self._members: dict[int, _Member] = {}
        self._start_ns = self._last_ns = start_ns
        self._times_ns: Counter[Look] = Counter()
        self._in_calls_ns = self._share_of_calls_ns = 0
        self._lock = Lock()
        self._stop = Event()
        self._thread = Thread(target=self._run, daemon=True)

    @property
    def threads_beside_a_call(self) -> float:
        """How many threads of a rank were busy on average while one was in a call, that one included."""
        return self._in_calls_ns / self._share_of_calls_ns if self._share_of_calls_ns else 1

    def start(self) -> None:
        with suppress(RuntimeError):  # no room for a thread
            self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        if self._thread.is_alive():
            self._thread.join()

    def take(self) -> Samples:
        """Return what is new since the last time."""
        with self._lock:
            samples = Samples(self._times_ns, self.evidence.loops)
            self._times_ns, self.evidence.loops = Counter(), Counter()
        return samples

    def _run(self) -> None:
        credit_s, pause_s, count = _MAX_CREDIT_S, _FIRST_PAUSE_S, 0
        cpu_s = time.thread_time()
        while not self._stop.wait(pause_s) and is_alive(status_of(self._pids[0], self._pids[0])):
            with self._lock, suppress(OSError, MemoryError):
                if count % _SEARCH_EVERY == 0:
                    self._find_processes()
                self._sample()
            count += 1
            earlier_s, cpu_s = cpu_s, time.thread_time()
            credit_s = min(credit_s + _MAX_LOAD * pause_s, _MAX_CREDIT_S) - (cpu_s - earlier_s)
            by_age_s = _PAUSE_PER_AGE * (self._last_ns - self._start_ns) / 1e9
            pause_s = max(min(by_age_s, _USUAL_PAUSE_S), _FIRST_PAUSE_S)
            pause_s = max(pause_s, min(-credit_s / _MAX_LOAD / _SEARCH_EVERY, _MAX_PAUSE_S))  # debts are paid slowly
            pause_s *= random.uniform(0.5, 1.5)  # so as to follow no rhythm of the program's
        for pid in list(self._members):
            self._forget(pid)

    def _sample(self) -> None:
        busy: defaultdict[int | None, list[Look]] = defaultdict(list)  # by rank
        idle: defaultdict[int | None, list[Process]] = defaultdict(list)
        for pid in self._pids:
            status = status_of(pid, pid)
            if member := self._member(pid, status):
                busy[member.rank] += member.process.busy_threads(status)
                idle[member.rank].append(member.process)
            elif status[:1] == [b"R"]:
                busy[None].append(Look(Kind.UNKNOWN if self.evidence.memory_error else Kind.MISSED))

        now_ns = time.monotonic_ns()
        elapsed_ns, self._last_ns = now_ns - self._last_ns, now_ns
        for rank in busy.keys() - {None} or {None}:  # a launcher only waits for its ranks
            looks = busy[rank] or [self._waiting(idle[rank])]
            for look in looks:
                self._times_ns[look] += elapsed_ns // len(looks)
                if look.kind is Kind.IN_CALL:
                    self._in_calls_ns += elapsed_ns
                    self._share_of_calls_ns += elapsed_ns // len(looks)

    def _waiting(self, processes: list[Process]) -> Look:
        """Nothing runs. Blame the outermost Python, or else the innermost process, for which a shell would wait."""
        if not processes:
            return Look(Kind.UNKNOWN, is_waiting=True) if self.evidence.memory_error else Look(Kind.MISSED)
        return next((each for each in processes if each.python), processes[-1]).waiting_main_thread()

    def _member(self, pid: int, status: list[bytes]) -> _Member | None:
        if pid in self._members and not (is_alive(status) and image_in(status) == self._members[pid].process.image):
            self._forget(pid)
        if is_alive(status) and pid not in self._members:
            try:
                self._members[pid] = _Member(process=Process(pid, status, self.evidence), rank=_rank_of(pid))
            except PermissionError as error:
                if is_alive(status_of(pid, pid)) and image_in(status)[0] != b"0":  # else it is exiting
                    self.evidence.memory_error = error
            except OSError:
                return None
        return self._members.get(pid)

    def _forget(self, pid: int) -> None:
        process = self._members.pop(pid).process
        end_ns = (self._last_ns + time.monotonic_ns()) // 2
        for since_ns in filter(None, process.calls_since_ns.values()):
            self.open_calls_ns[since_ns] = max(end_ns - since_ns, 0)
        while len(self.open_calls_ns) > _MAX_OPEN_CALLS:
            del self.open_calls_ns[min(self.open_calls_ns, key=self.open_calls_ns.__getitem__)]
        process.close()

    def _find_processes(self) -> None:
        pids = self._pids[:1]
        for pid in pids:  # it grows meanwhile
            with suppress(OSError):
                threads = set(map(int, os.listdir(f"/proc/{pid}/task")))
                for thread in sorted(threads):
                    children = proc_line(b"/proc/%d/task/%d/children" % (pid, thread)).split(b" ")[:-1]
                    pids += map(int, children[: _MAX_PROCESSES - len(pids)])
                if pid in self._members:
                    self._members[pid].process.forget_ended_threads(threads)
        for pid in self._members.keys() - set(pids):
            self._forget(pid)
        self._pids = pids


def _rank_of(pid: int) -> int | None:
    with suppress(OSError):
        entries = os.fsdecode(Path(f"/proc/{pid}/environ").read_bytes()).split("\0")
        return rank_in({name: value for name, _, value in (entry.partition("=") for entry in entries)})
    return None
