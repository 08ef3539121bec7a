"""Read another process through /proc: its files, its memory, and which modules it has loaded."""

import ctypes
import os
import struct
from bisect import bisect_right
from contextlib import suppress
from typing import NamedTuple

from mkltrace.tracer.native_frames import Module

# These keep the GIL. With those of `os`, each step of a sample could wait milliseconds for the thread that reads calls.
LIBC = ctypes.PyDLL(None, use_errno=True)

WORD = 8
_BUFFER = ctypes.create_string_buffer(1 << 20)  # only the sampler's thread reads
_BYTES = memoryview(_BUFFER)


class Unreadable(Exception):
    """The program runs on while it is read, so what a pointer led to may be gone."""


def proc_line(path: bytes) -> bytes:
    """Return the content of a short file, or nothing if its process is gone."""
    file = LIBC.open(path, os.O_RDONLY | os.O_CLOEXEC)
    if file < 0:
        return b""
    size = LIBC.read(file, _BUFFER, len(_BUFFER))
    LIBC.close(file)
    return _BYTES[: max(size, 0)].tobytes()


class Memory:
    def __init__(self, pid: int) -> None:
        """Raises OSError where the system does not let us read it."""
        self._file = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
        self._pread = LIBC.pread
        self._pread.argtypes = [ctypes.c_int, ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int64]

    def read(self, address: int, size: int) -> bytes:
        if not 0 <= size <= len(_BUFFER) or self._pread(self._file, _BUFFER, size, address) != size:
            raise Unreadable
        return _BYTES[:size].tobytes()

    def word(self, address: int) -> int:
        return int.from_bytes(self.read(address, WORD), "little")

    def words(self, address: int, count: int) -> tuple[int, ...]:
        data = self.read(address, WORD * count)
        return struct.unpack(f"{count}Q", data)

    def close(self) -> None:
        os.close(self._file)


def word_in(data: bytes, offset: int) -> int:
    return int.from_bytes(data[offset : offset + WORD], "little")


def int_in(data: bytes, offset: int) -> int:
    return int.from_bytes(data[offset : offset + 4], "little", signed=True)


class Mapping(NamedTuple):
    """The code of a module, or code that is in no file."""

    start: int
    end: int
    module: Module
    header: int  # the address of the start of its file
    is_vdso: bool  # the kernel's code for the clock


class Maps:
    """The code that a process has mapped, at one moment."""

    def __init__(self, pid: int) -> None:
        self.mappings: list[Mapping] = []
        headers: dict[str, int] = {}
        with open(f"/proc/{pid}/maps", "rb") as file:
            lines = file.read().splitlines()
        for line in lines:
            span, permissions, offset, _, _, *name = line.split(maxsplit=5)
            is_code, is_header = b"x" in permissions, not offset.strip(b"0")
            if not (is_code or is_header):
                continue
            path = os.fsdecode(name[0]) if name and name[0].startswith(b"/") else ""
            start, end = (int(each, 16) for each in span.split(b"-"))
            if is_header:
                headers[path] = start
            if is_code:
                self.mappings.append(Mapping(start, end, _module(path), headers.get(path, start), name == [b"[vdso]"]))
        self._starts = [mapping.start for mapping in self.mappings]

    def at(self, address: int) -> Mapping | None:
        index = bisect_right(self._starts, address)
        return self.mappings[index - 1] if index and address < self.mappings[index - 1].end else None


def _module(path: str) -> Module:
    with suppress(OSError):
        return Module(path, os.stat(path).st_mtime_ns)
    return Module(path, 0)
