"""Capture the calls of a block, in this process and in those that it starts.

The tracer sees them. Where MKL is loaded, its log is switched on too, and the tracer gives each line its site: only
the log has MKL's sparse and random-number calls. Where there can be no tracer, that log alone serves.
"""

import atexit
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import RLock
from typing import NamedTuple

import psutil

from mkltrace.aggregate.profiling import Consumer
from mkltrace.commands.ingest import ingest_sources, ingest_trace_chunks
from mkltrace.errors import Error
from mkltrace.files.sources import Hooks, Source
from mkltrace.launch.bystanders import Bystanders, Children, children_without_tracer
from mkltrace.launch.log_capture import CapturedLog, LogHome
from mkltrace.launch.switches import loaded_copies
from mkltrace.model.options import IngestOptions
from mkltrace.model.profile import Profile
from mkltrace.tracer import preload
from mkltrace.tracer.blind_spots import UNSEEN_CALLS
from mkltrace.tracer.capture import Block, TracerHome
from mkltrace.tracer.frames import WORKING_FOLDER, Project

NAME = "<capture>"
NO_LIBRARY = "no BLAS, LAPACK or FFT library was loaded, so nothing could be traced"
_NEWEST_KNOWN_PYTHON = (3, 14)  # to the tracer


class Captured(NamedTuple):
    profile: Profile
    refusal: str | None  # why nothing may be concluded from it
    has_library: bool = True  # if not, that is the only reason


class _Home:
    """What the captures of one process share. Its files stay while a worker that was started in one is alive."""

    def __init__(self) -> None:
        self.log = LogHome()
        self.tracer = TracerHome()
        self._children = Children()
        self.standing_folder: str | None = None  # the tracer's, while it stands by
        self._count = 0  # of the captures in progress
        self._lock = RLock()
        self._owner = os.getpid()
        atexit.register(self._remove)

    @contextmanager
    def in_use(self) -> Iterator[Bystanders]:
        with self._lock:
            if not self._count:  # inside a capture no more untraced children can appear
                self._children.note_untraced()
            self._count += 1
        try:
            yield Bystanders(self._untraced_children())
        finally:
            with self._lock:
                self._count -= 1
                if not self._count and not self._children.note_traced():
                    self._remove()

    def _untraced_children(self) -> set[psutil.Process]:
        """Standing by is one long use, so what was noted at its start goes stale: each child is looked at."""
        if self.standing_folder:
            return children_without_tracer(self.standing_folder)
        return self._children.untraced

    def _remove(self) -> None:
        if os.getpid() == self._owner:
            self.log.remove()
            self.tracer.remove()


@cache
def _home_of(pid: int) -> _Home:
    """A forked child gets its own."""
    return _Home()


@contextmanager
def standing_by() -> Iterator[None]:
    """Let later captures see the children that are started meanwhile, such as the workers that joblib keeps."""
    home = _home_of(os.getpid())
    if home.standing_folder or _why_no_tracer():
        yield
        return
    with home.in_use(), home.tracer.standing_by() as folder:
        home.standing_folder = folder
        try:
            yield
        finally:
            home.standing_folder = None


@contextmanager
def capturing(
    consumers: Sequence[Consumer], on_end: Callable[[Captured], object], project: Project = WORKING_FOLDER
) -> Iterator[None]:
    """`on_end` is called even if the block raises."""
    mkl_copies = loaded_copies()
    no_tracer = _why_no_tracer()
    if no_tracer and not mkl_copies:
        raise Error(f"{no_tracer}; without it only MKL can be captured, and none is loaded in this process")

    home = _home_of(os.getpid())
    with home.in_use() as bystanders, ExitStack() as afterwards:
        switches = ExitStack()
        log = block = None
        with switches:
            if mkl_copies:
                log = switches.enter_context(home.log.logging(mkl_copies))
                afterwards.callback(log.discard)
            if not no_tracer:
                block = switches.enter_context(home.tracer.tracing(with_mkl_log=bool(log), project=project))
                afterwards.callback(home.tracer.discard, block)
                for banner in log.banners if log else []:
                    preload.mark(banner)
            afterwards.callback(lambda: on_end(_read(block, log, bystanders, consumers)))
            yield


def _why_no_tracer() -> str | None:
    if sys.implementation.name != "cpython" or sys.version_info[:2] > _NEWEST_KNOWN_PYTHON:
        return f"the tracer does not know this Python ({sys.implementation.name} {sys.version.split()[0]})"
    return preload.why_unavailable()


def _read(
    block: Block | None, log: CapturedLog | None, bystanders: Bystanders, consumers: Sequence[Consumer]
) -> Captured:
    unseen_pids = bystanders.that_worked()
    if block:
        profile = ingest_trace_chunks(block.trace_chunks(), NAME, IngestOptions(), consumers)
    else:
        source = Source(NAME, log.read() if log else (), is_live_output=True)
        profile = ingest_sources([source], IngestOptions(), Hooks(), consumers)

    if unseen_pids:
        refusal = _describe_unseen(unseen_pids[0])
        profile.diagnostics.add(UNSEEN_CALLS.of(reason=refusal))
        return Captured(profile, refusal)
    if log or not block:  # all that MKL's log has ever shown is there, so the tracer's own limits only warn
        return Captured(profile, refusal=None)
    if not (block.facts.has_library or profile.problems):
        profile.diagnostics.add(UNSEEN_CALLS.of(NAME, reason=NO_LIBRARY))
        return Captured(profile, refusal=f"{NAME}: {NO_LIBRARY}", has_library=False)
    return Captured(profile, refusal=min(profile.problems, default=None))


def _describe_unseen(pid: int) -> str:
    return (
        f"{NAME}: process {pid} was started before the block and worked during it, so its calls are missing: "
        "start the workers inside the block, after stopping those that joblib or a fork server keeps; "
        "or use `mkltrace run` in place of capture()"
    )
