"""The folder through which traced processes speak to one reader. Only the user can enter it.

    /var/tmp/.mkltrace-HOST-x1y2/control             struct Control of readers.h, which all of them map
                                 1/facts             a line for each thing that a process wants said: see facts.py
                                 1/81234567-4711.0   the segments of each thread: see segments.py

Programs empty their temporary folder, so this one lies elsewhere, under a name that `rm -r *` passes over.
The reader holds a lock on `control`. A folder without that lock is a killed reader's, and the next one removes it.

Each numbered subfolder holds a span of time, an *epoch*. `run` has one.
`capture` starts a new one whenever a block begins or ends, so that a worker which outlives a block is quiet after it,
and is heard again in the next.
"""

import ctypes
import fcntl
import glob
import mmap
import os
import shutil
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from enum import IntFlag
from itertools import count
from pathlib import Path
from typing import NamedTuple

from mkltrace.errors import Error
from mkltrace.tracer import rank_variables, variables
from mkltrace.tracer.preload import library_path
from mkltrace.tracer.programs import program_at

_REPORTED_VARIABLES = (  # each traced process reports its values of these
    *rank_variables.RANK_VARIABLES,
    rank_variables.UNDER_TORCHRUN,
    *rank_variables.SIZE_VARIABLES,
    variables.MKL_SWITCH,
    variables.OUTPUT_FILE,
)
_SEPARATORS = " :"  # of LD_PRELOAD, which has no way to quote them
_PLACES = ("/var/tmp", "/tmp")
_LEAST_ROOM = 1 << 30
_MAX_PATH = 4096
_HEAD_STARTS = 4  # so few, or a script that starts many short programs would pass the budget for operands
_epochs = count(1)  # over all folders, as one takes another's place in the C library


class Wants(IntFlag):
    """What a reader wants recorded besides markers."""

    NOTHING = 0
    CALLS = 1  # that pass the tracer's stubs
    MKL_LOG = 2  # its lines for all other calls of MKL's
    EVERY_LINE = 4  # that the program prints, for --phase
    LOGS_IN_ORDER = 8  # another library logs to stdout, so MKL's lines stay there too, to show what lies inside what
    OPERANDS = 16  # what a look at those of the CALLS shows, within a budget
    ALL_OPERANDS = 32  # with that: whatever it costs


LOOKS = {"auto": Wants.OPERANDS, "all": Wants.OPERANDS | Wants.ALL_OPERANDS, "off": Wants.NOTHING}  # by --operands


class Switches(NamedTuple):
    """What `run --library` and `run --one-thread` ask for."""

    target_paths: tuple[str, ...] = ()  # a BLAS, and then a LAPACK if it has none
    one_thread_files: tuple[str, ...] = ()  # paths, or the starts of file names


NO_SWITCHES = Switches()


class LostCalls(NamedTuple):
    unwritten: int = 0  # for want of a file
    missed: int = 0  # they passed while the tracer could not look
    spare_size: int = 0  # of the facts that could be written to no file


class _Control(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint64),
        ("epoch", ctypes.c_uint64),
        ("wants", ctypes.c_uint64),
        ("unwritten_calls", ctypes.c_uint64),
        ("missed_calls", ctypes.c_uint64),
        ("looking_since_ns", ctypes.c_int64),
        ("head_starts", ctypes.c_int64),
        ("origin_ns", ctypes.c_int64),
        ("live_pid", ctypes.c_int64),
        ("stdout_device", ctypes.c_uint64),
        ("stdout_inode", ctypes.c_uint64),
        ("boot_id", ctypes.c_char * 36),
        ("variable_names", ctypes.c_char * 1024),
        ("library_path", ctypes.c_char * _MAX_PATH),
        ("write_error", ctypes.c_int64),
        ("spare_size", ctypes.c_uint64),
        ("spare_facts", ctypes.c_ubyte * (1 << 15)),
        ("target_paths", ctypes.c_char * _MAX_PATH * 2),
        ("one_thread_files", ctypes.c_ubyte * _MAX_PATH),
    )


class Folder:
    def __init__(self, stdout: int | None = None, switches: Switches = NO_SWITCHES) -> None:
        """`run` gives the descriptor that is its program's stdout, and reads the folder while that runs."""
        self._library_path = library_path()
        self.is_read_live = stdout is not None
        self.origin_ns = time.monotonic_ns()  # of all time stamps
        place, prefix = os.path.abspath(_place_for_folders()), f".mkltrace-{os.uname().nodename}-"
        _remove_abandoned(os.path.join(place, prefix))
        self.path = tempfile.mkdtemp(prefix=prefix, dir=place)
        try:
            self._prepare(stdout, switches)
        except BaseException:
            shutil.rmtree(self.path, ignore_errors=True)
            raise

    @property
    def lost_calls(self) -> LostCalls:
        return LostCalls(self._control.unwritten_calls, self._control.missed_calls, self._control.spare_size)

    @property
    def write_error(self) -> int:
        """The errno with which a process last failed to record."""
        return int(self._control.write_error)

    def spare_facts(self, start: int) -> bytes:
        return bytes(self._control.spare_facts)[start:].replace(b"\0", b"")

    def start_epoch(self, wants: Wants) -> str:
        """Have the processes record into a new subfolder, and return its path."""
        epoch = next(_epochs)
        path = os.path.join(self.path, str(epoch))
        os.mkdir(path)
        Path(path, "facts").touch()
        if Wants.OPERANDS in wants and not (self._control.epoch and self._control.wants & Wants.OPERANDS):
            self._control.looking_since_ns = time.monotonic_ns()
            self._control.head_starts = _HEAD_STARTS
        self._control.wants = wants
        self._control.epoch = epoch
        return path

    def pause(self) -> None:
        self._control.epoch = 0

    def variables_for(self, environment: Mapping[str, str], program: str | None = None) -> dict[str, str]:
        """Return what a program with this environment needs besides, to be traced."""
        needed = {
            variables.READERS: _with(self.path, environment.get(variables.READERS, "")),
            "LD_PRELOAD": _with(self._library_path, environment.get("LD_PRELOAD", "")),
            # AddressSanitizer wants to be the first library, in case another replaces malloc. Ours does not.
            "ASAN_OPTIONS": _with("verify_asan_link_order=0", environment.get("ASAN_OPTIONS", "")),
        }
        if program and program_at(program).has_foreign_loader:  # it would complain of the tracer
            del needed["LD_PRELOAD"]
        return needed

    def close(self) -> None:
        self._control.epoch = self._control.version = 0
        shutil.rmtree(self.path, ignore_errors=True)

    def _prepare(self, stdout: int | None, switches: Switches) -> None:
        if ":" in self.path:
            raise Error(f"the tracer cannot use {self.path}: set {variables.PLACE} to a folder without a colon")
        if any(separator in self._library_path for separator in _SEPARATORS):
            if " " in self.path:
                raise Error(f"the tracer cannot use {self.path}: set {variables.PLACE} to a folder without a space")
            link = os.path.join(self.path, os.path.basename(self._library_path))
            os.symlink(self._library_path, link)
            self._library_path = link

        fields = _Control(version=5, origin_ns=self.origin_ns, library_path=os.fsencode(self._library_path))
        if stdout is not None:
            status = os.fstat(stdout)
            fields.live_pid, fields.stdout_device, fields.stdout_inode = os.getpid(), status.st_dev, status.st_ino
        with suppress(OSError):
            fields.boot_id = Path("/proc/sys/kernel/random/boot_id").read_bytes().strip()
        fields.variable_names = " ".join(_REPORTED_VARIABLES).encode()
        _add_switches(fields, switches)
        with open(os.path.join(self.path, "control"), "w+b", buffering=0) as file:
            with suppress(OSError):  # where there are no locks, no other reader gets this one either
                fcntl.flock(file, fcntl.LOCK_EX)  # it lasts as long as the mapping, whoever closes descriptors
            file.write(bytes(fields))
            self._control = _Control.from_buffer(mmap.mmap(file.fileno(), 0))


def _add_switches(fields: _Control, switches: Switches) -> None:
    for place, path in zip(fields.target_paths, switches.target_paths):
        place.value = os.fsencode(path)
    files = b"\0".join(map(os.fsencode, switches.one_thread_files))
    if len(files) + len(b"\0\0") > _MAX_PATH:
        raise Error(f"the values of --one-thread may have {_MAX_PATH - 2:,} bytes in all")
    fields.one_thread_files[: len(files)] = files


def _place_for_folders() -> str:
    if chosen := os.environ.get(variables.PLACE):
        return chosen
    programs_own = os.path.realpath(os.environ.get("TMPDIR") or "/tmp")
    for place in _PLACES:
        is_usable = os.path.realpath(place) != programs_own and os.access(place, os.W_OK)
        if is_usable and shutil.disk_usage(place).free >= _LEAST_ROOM:
            return place
    return tempfile.gettempdir()


def _remove_abandoned(start_of_path: str) -> None:
    """Remove the user's folders whose readers were killed. The host is in the name, as a lock may hold only there."""
    for folder in glob.glob(glob.escape(start_of_path) + "*"):
        with suppress(OSError):
            if os.lstat(folder).st_uid != os.geteuid():
                continue
            with open(os.path.join(folder, "control"), "r+b") as control:
                fcntl.flock(control, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if control.read(1):  # else its reader is about to lock it
                    shutil.rmtree(folder)


def _with(entry: str, entries: str) -> str:
    """Return a list that has colons between its entries, with this entry among them."""
    if entry in entries.split(":"):
        return entries
    return f"{entries}:{entry}" if entries else entry
