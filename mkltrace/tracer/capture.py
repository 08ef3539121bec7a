"""Trace this process, and those that it starts, for the length of a block."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager

from mkltrace.launch.environment import variables_set
from mkltrace.model.trace import TraceChunk
from mkltrace.tracer import preload
from mkltrace.tracer.facts import Facts
from mkltrace.tracer.folder import Extras, Folder
from mkltrace.tracer.frames import Project
from mkltrace.tracer.recording import Recording
from mkltrace.tracer.sites import Sites


class Block:
    """Blocks may nest or overlap, so each has a list of the epochs that passed while it was open."""

    def __init__(self, folder: Folder, extras: Extras, project: Project) -> None:
        self.extras = extras
        self.epoch_folders: list[str] = []
        self.facts = Facts(reads_mkl_log=Extras.MKL_LOG in extras, is_capture=True)
        script = getattr(sys.modules["__main__"], "__file__", None)
        sites = Sites([script] if script else [], project)
        self._recording = Recording(folder, self.facts, sites, needs_order=False)

    def trace_chunks(self) -> Iterator[TraceChunk]:
        with closing(self._recording) as recording:
            yield from recording.read(self.epoch_folders, is_last_chance=True)
            yield recording.conclusion([])


class TracerHome:
    """The folder that the captures of one process share."""

    def __init__(self) -> None:
        self._folder: Folder | None = None
        self._open_blocks: list[Block] = []
        self._unread_blocks: list[Block] = []  # those too

    @contextmanager
    def standing_by(self) -> Iterator[str]:
        """Children get the tracer, which is silent outside blocks. Yields the folder that they know it by."""
        folder = self._folder = self._folder or Folder(is_read_live=False)
        preload.join(folder.path)  # a forked child inherits it
        with variables_set(folder.variables(os.environ)):
            yield folder.path

    @contextmanager
    def tracing(self, with_mkl_log: bool, project: Project) -> Iterator[Block]:
        """Afterwards, read the block and then discard it."""
        folder = self._folder = self._folder or Folder(is_read_live=False)
        block = Block(folder, Extras.MKL_LOG if with_mkl_log else Extras.NONE, project)
        self._open_blocks.append(block)
        self._unread_blocks.append(block)
        try:
            self._start_epoch(folder)
            with variables_set(folder.variables(os.environ)):
                yield block
        finally:
            self._open_blocks.remove(block)
            self._start_epoch(folder)

    def discard(self, block: Block) -> None:
        self._unread_blocks.remove(block)
        still_needed = {epoch for other in self._unread_blocks for epoch in other.epoch_folders}
        for epoch in set(block.epoch_folders) - still_needed:
            shutil.rmtree(epoch, ignore_errors=True)

    def remove(self) -> None:
        if self._folder:
            self._folder.close()
        self._folder, self._unread_blocks = None, []

    def _start_epoch(self, folder: Folder) -> None:
        if not self._open_blocks:
            folder.pause()
            return
        epoch = folder.start_epoch(max(block.extras for block in self._open_blocks))
        for block in self._open_blocks:
            block.epoch_folders.append(epoch)
        preload.join(folder.path)
