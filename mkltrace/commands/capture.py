"""Record the calls of a block, in this process and in those that it starts."""

import atexit
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache, reduce
from operator import or_
from threading import RLock
from typing import NamedTuple

from mkltrace.aggregate.profiling import Consumer
from mkltrace.commands.ingest import ingest_trace_chunks
from mkltrace.launch.processes import Children, UntracedChildren, children_without_tracer
from mkltrace.model.options import IngestOptions
from mkltrace.model.profile import Profile
from mkltrace.model.trace import TraceChunk
from mkltrace.tracer import preload
from mkltrace.tracer.diagnostics import NO_LIBRARY, OLDER_PROCESS
from mkltrace.tracer.facts import Facts
from mkltrace.tracer.folder import LOOKS, Folder, Wants
from mkltrace.tracer.frames import WORKING_FOLDER, Project
from mkltrace.tracer.recording import Recording, Request
from mkltrace.tracer.sites import Sites

_NAME = "<capture>"
_WANTS = Wants.CALLS | Wants.MKL_LOG


class Captured(NamedTuple):
    profile: Profile
    has_library: bool = True  # if not, that is its only blind spot


@contextmanager
def capturing(
    consumers: Sequence[Consumer],
    on_end: Callable[[Captured], object],
    project: Project = WORKING_FOLDER,
    operands: str = "off",
) -> Iterator[None]:
    """Record the block, and give its calls to `on_end`, even if it raises."""
    captures = _captures_of(os.getpid())
    with captures.in_use() as folder:
        block = _Block(folder, project, captures.untraced_children(folder), _WANTS | LOOKS[operands])
        try:
            captures.open(block, folder)
            with _variables_set(folder.variables_for(os.environ)):
                yield
        finally:
            captures.close(block, folder)
            try:
                on_end(block.read(consumers))
            finally:
                captures.discard(block)


@contextmanager
def standing_by() -> Iterator[None]:
    """Give the tracer to the children that are started meanwhile, so that later captures see joblib's workers."""
    captures = _captures_of(os.getpid())
    if captures.is_standing_by or preload.why_unavailable():
        yield
        return
    with captures.in_use() as folder, _variables_set(folder.variables_for(os.environ)):
        preload.join(folder.path)  # a forked child inherits it
        captures.is_standing_by = True
        try:
            yield
        finally:
            captures.is_standing_by = False


class _Block:
    """One capture. Blocks may nest or overlap, so each has a list of the epochs that passed while it was open."""

    def __init__(self, folder: Folder, project: Project, untraced_children: UntracedChildren, wants: Wants) -> None:
        self.wants = wants
        self.epoch_folders: list[str] = []
        self._untraced_children = untraced_children
        script = getattr(sys.modules["__main__"], "__file__", None)
        sites = Sites([script] if script else [], project)
        self._recording = Recording(folder, Facts(is_capture=True), sites, Request(wants))

    def read(self, consumers: Sequence[Consumer]) -> Captured:
        older_pids = self._untraced_children.that_worked()
        profile = ingest_trace_chunks(self._trace_chunks(), _NAME, IngestOptions(), consumers)
        facts = self._recording.facts
        if not (older_pids or facts.has_library or profile.blind_spots):
            profile.diagnostics.add(NO_LIBRARY.of(_NAME))
            return Captured(profile, has_library=False)
        if older_pids:
            profile.diagnostics.add(OLDER_PROCESS.of(_NAME, pid=older_pids[0]))
        return Captured(profile)

    def _trace_chunks(self) -> Iterator[TraceChunk]:
        with closing(self._recording) as recording:
            yield from recording.read(self.epoch_folders, is_last_chance=True)
            yield recording.conclusion([])


class _Captures:
    """What the captures of one process share. Its folder stays while a worker that was started in one is alive."""

    def __init__(self) -> None:
        self.is_standing_by = False
        self._folder: Folder | None = None
        self._open_blocks: list[_Block] = []
        self._unread_blocks: list[_Block] = []  # those too
        self._children = Children()
        self._users = 0
        self._lock = RLock()
        self._owner = os.getpid()
        atexit.register(self._remove_folder)

    @contextmanager
    def in_use(self) -> Iterator[Folder]:
        with self._lock:
            folder = self._folder = self._folder or Folder()
            if not self._users:  # inside a capture no more untraced children can appear
                self._children.note_untraced()
            self._users += 1
        try:
            yield folder
        finally:
            with self._lock:
                self._users -= 1
                if not self._users and not self._children.note_traced():
                    self._remove_folder()

    def untraced_children(self, folder: Folder) -> UntracedChildren:
        # Standing by is one long use, so what was noted at its start goes stale.
        return UntracedChildren(
            children_without_tracer(folder.path) if self.is_standing_by else self._children.untraced
        )

    def open(self, block: _Block, folder: Folder) -> None:
        self._open_blocks.append(block)
        self._unread_blocks.append(block)
        self._start_epoch(folder)

    def close(self, block: _Block, folder: Folder) -> None:
        self._open_blocks.remove(block)
        self._start_epoch(folder)

    def discard(self, block: _Block) -> None:
        self._unread_blocks.remove(block)
        still_needed = {epoch for other in self._unread_blocks for epoch in other.epoch_folders}
        for epoch in set(block.epoch_folders) - still_needed:
            shutil.rmtree(epoch, ignore_errors=True)

    def _start_epoch(self, folder: Folder) -> None:
        if not self._open_blocks:
            folder.pause()
            return
        epoch = folder.start_epoch(reduce(or_, (block.wants for block in self._open_blocks)))
        for block in self._open_blocks:
            block.epoch_folders.append(epoch)
        preload.join(folder.path)

    def _remove_folder(self) -> None:
        if self._folder and os.getpid() == self._owner:
            self._folder.close()
            self._folder = None


@cache
def _captures_of(pid: int) -> _Captures:
    """Return those of this process. A forked child gets its own."""
    return _Captures()


@contextmanager
def _variables_set(variables: dict[str, str]) -> Iterator[None]:
    """Set them in this process, for the children that it starts meanwhile."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)
