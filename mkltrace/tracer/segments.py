"""Read the files that one thread writes, while it is writing them. c/recorder.h describes a segment.

Its text is lines of fields with tabs between them, as c/text.h builds them.
"""

import os
import re
import struct
from contextlib import suppress
from typing import NamedTuple

from mkltrace.model.batch import MISSING

_WORD = 8
_BACKLOG = 8  # unread segments: half of those at which the thread would pause
_KINDS, _STARTS, _TIMES, _TEXT = range(4)  # the areas after the header


class _Header(NamedTuple):
    call_capacity: int = 0  # 0 until the file is ready
    call_count: int = 0
    text_size: int = 0
    is_sealed: int = 0
    open_index: int = -1
    open_kind: int = 0
    open_start_ns: int = 0
    cost_ns: int = 0
    cost_samples: int = 0

    @property
    def has_open_call(self) -> bool:
        return self.open_index == self.call_count


_HEADER = struct.Struct(f"{len(_Header._fields)}q")


class Portion(NamedTuple):
    """What is new in a segment. The columns are arrays of int64."""

    text: bytes = b""
    kind_numbers: bytes = b""
    starts_ns: bytes = b""
    times_ns: bytes = b""
    is_caught_up: bool = True  # False if the thread has already written more


class SegmentReader:
    def __init__(self, stem: str, removes_files: bool) -> None:
        """The segments are named `stem.0`, `stem.1` and so on."""
        self._stem = stem
        self.removes_files = removes_files
        self._number = 0
        self._read = _Header()  # the header of the present segment, as it was at the last read
        self._earlier_cost_ns = self._earlier_cost_samples = 0

    @property
    def cost(self) -> tuple[int, int]:
        """The nanoseconds that tracing has cost a sample of the calls, and the size of the sample."""
        return self._earlier_cost_ns + self._read.cost_ns, self._earlier_cost_samples + self._read.cost_samples

    @property
    def open_since_ns(self) -> int | None:
        """The start of the call that had not returned at the last reading."""
        return self._read.open_start_ns if self._read.has_open_call else None

    @property
    def has_backlog(self) -> bool:
        return os.path.exists(f"{self._stem}.{self._number + _BACKLOG}")

    def open_call(self) -> tuple[int, int] | None:
        """Return the kind and the start of the call that is under way now, unless there is much left to read."""
        try:
            with open(f"{self._stem}.{self._number}", "rb", buffering=0) as file:
                header, again = _header_of(file.fileno()), _header_of(file.fileno())
        except FileNotFoundError:
            return None
        is_open = header.call_capacity and header.has_open_call and not header.is_sealed
        return (header.open_kind, header.open_start_ns) if is_open and header == again else None

    def read(self, is_last_chance: bool) -> Portion:
        """Return what is new. At the last chance, a call that has not returned counts too, without a time."""
        try:
            file = os.open(f"{self._stem}.{self._number}", os.O_RDONLY)
        except FileNotFoundError:
            return Portion()
        try:
            header = _settled_header(file)
            portion = self._portion_up_to(header, file)
        finally:
            os.close(file)

        self._read = header
        if header.is_sealed:
            self.leave_segment()
            return portion._replace(is_caught_up=False)
        if is_last_chance and header.has_open_call:
            return _with_open_call(portion, header)
        return portion

    def leave_segment(self) -> None:
        if self.removes_files:
            with suppress(FileNotFoundError):
                os.unlink(f"{self._stem}.{self._number}")
        self._earlier_cost_ns, self._earlier_cost_samples = self.cost
        self._number += 1
        self._read = _Header()

    def _portion_up_to(self, header: _Header, file: int) -> Portion:
        def part(area: int, start: int, end: int) -> bytes:
            area_offset = _HEADER.size + area * header.call_capacity * _WORD
            return os.pread(file, end - start, area_offset + start) if end > start else b""

        calls = _WORD * self._read.call_count, _WORD * header.call_count
        text = self._read.text_size, header.text_size
        return Portion(part(_TEXT, *text), part(_KINDS, *calls), part(_STARTS, *calls), part(_TIMES, *calls))


def _settled_header(file: int) -> _Header:
    """A call needs the text that was written before it, and a seal ends both. So each is read before what it needs."""
    first, second, third = (_header_of(file) for _ in range(3))
    if not first.call_capacity:
        return _Header()
    return second._replace(is_sealed=first.is_sealed, text_size=third.text_size)


def _header_of(file: int) -> _Header:
    data = os.pread(file, _HEADER.size, 0)
    return _Header._make(_HEADER.unpack(data)) if len(data) == _HEADER.size else _Header()


def _with_open_call(portion: Portion, header: _Header) -> Portion:
    return portion._replace(
        kind_numbers=portion.kind_numbers + struct.pack("q", header.open_kind),
        starts_ns=portion.starts_ns + struct.pack("q", header.open_start_ns),
        times_ns=portion.times_ns + struct.pack("q", MISSING),
    )


_ESCAPE = re.compile(rb"\\x([0-9a-f]{2})")


def unescaped(field: bytes) -> bytes:
    return _ESCAPE.sub(lambda escape: bytes.fromhex(escape[1].decode()), field) if b"\\" in field else field


def as_text(field: bytes) -> str:
    """Return the field's text. Bytes that are no UTF-8 are kept as a file name keeps them."""
    return unescaped(field).decode(errors="surrogateescape")


def as_variables(fields: list[bytes]) -> dict[str, str]:
    """Return the variables whose names and values alternate in these fields."""
    return dict(zip(map(as_text, fields[::2]), map(as_text, fields[1::2])))
