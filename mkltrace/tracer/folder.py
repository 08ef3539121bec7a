"""The folder through which traced processes speak to one reader. Only the user can enter it.

    /tmp/mkltrace-x1y2/control             struct Control of readers.h, which all of them map
                       1/facts             a line for each thing that a process wants said: see facts.py
                       1/81234567-4711.0   the segments of each thread: see segments.py

The subfolder is the *epoch*. `run` has one. `capture` starts a new one whenever a block begins or ends, so that a
worker which outlives a block is quiet after it, and is heard again in the next.
"""

import ctypes
import mmap
import os
import shutil
import tempfile
import time
from collections.abc import Mapping
from enum import IntFlag
from itertools import count
from pathlib import Path
from typing import NamedTuple

from mkltrace.errors import Error
from mkltrace.launch.destination import READERS
from mkltrace.launch.environment import BLIS_THREAD_VARIABLES, RANK_VARIABLES, SIZE_VARIABLES, UNDER_TORCHRUN
from mkltrace.tracer.preload import library_path

_TOLD_VARIABLES = (*RANK_VARIABLES, UNDER_TORCHRUN, *SIZE_VARIABLES, *BLIS_THREAD_VARIABLES)  # by each process
_SEPARATORS = " :"  # of LD_PRELOAD, which has no way to quote them
_epochs = count(1)  # over all folders, as one takes another's place in the C library


class Extras(IntFlag):
    """What a reader wants besides calls and markers."""

    NONE = 0
    MKL_LOG = 1
    EVERY_LINE = 2  # that the program prints


class LostCalls(NamedTuple):
    unwritten: int = 0  # for want of a file
    missed: int = 0  # they passed while the tracer could not look


class _Control(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint64),
        ("epoch", ctypes.c_uint64),
        ("extras", ctypes.c_uint64),
        ("unwritten_calls", ctypes.c_uint64),
        ("missed_calls", ctypes.c_uint64),
        ("origin_ns", ctypes.c_int64),
        ("live_pid", ctypes.c_int64),
        ("variable_names", ctypes.c_char * 1024),
    )


class Folder:
    def __init__(self, is_read_live: bool) -> None:
        self._library_path = library_path()
        self.is_read_live = is_read_live
        self.path = os.path.abspath(tempfile.mkdtemp(prefix="mkltrace-"))
        try:
            self._prepare()
        except BaseException:
            shutil.rmtree(self.path, ignore_errors=True)
            raise

    @property
    def lost_calls(self) -> LostCalls:
        return LostCalls(self._control.unwritten_calls, self._control.missed_calls)

    def clock_ns(self) -> int:
        """As in the time stamps of the calls."""
        return time.monotonic_ns() - self._origin_ns

    def start_epoch(self, extras: Extras) -> str:
        """Returns its folder."""
        epoch = next(_epochs)
        path = os.path.join(self.path, str(epoch))
        os.mkdir(path)
        Path(path, "facts").touch()
        self._control.extras = extras
        self._control.epoch = epoch
        return path

    def pause(self) -> None:
        self._control.epoch = 0

    def variables(self, environment: Mapping[str, str]) -> dict[str, str]:
        """What a program with this environment needs besides, to be traced."""
        return {
            READERS: _with(self.path, environment.get(READERS, "")),
            "LD_PRELOAD": _with(self._library_path, environment.get("LD_PRELOAD", "")),
            # AddressSanitizer wants to be the first library, in case another replaces malloc. Ours does not.
            "ASAN_OPTIONS": _with("verify_asan_link_order=0", environment.get("ASAN_OPTIONS", "")),
        }

    def close(self) -> None:
        self._control.epoch = self._control.version = 0
        shutil.rmtree(self.path, ignore_errors=True)

    def _prepare(self) -> None:
        if ":" in self.path:
            raise Error(f"the tracer cannot use {self.path}: set TMPDIR to a folder without a colon in its name")
        if any(separator in self._library_path for separator in _SEPARATORS):
            if " " in self.path:
                raise Error(f"the tracer cannot be preloaded from {self.path}: set TMPDIR to a folder without a space")
            link = os.path.join(self.path, os.path.basename(self._library_path))
            os.symlink(self._library_path, link)
            self._library_path = link

        self._origin_ns = time.monotonic_ns()
        fields = _Control(version=1, origin_ns=self._origin_ns, live_pid=os.getpid() if self.is_read_live else 0)
        fields.variable_names = " ".join(_TOLD_VARIABLES).encode()
        with open(os.path.join(self.path, "control"), "w+b", buffering=0) as file:
            file.write(bytes(fields))
            self._control = _Control.from_buffer(mmap.mmap(file.fileno(), 0))


def _with(entry: str, entries: str) -> str:
    """For a list with colons between its entries."""
    if entry in entries.split(":"):
        return entries
    return f"{entries}:{entry}" if entries else entry
