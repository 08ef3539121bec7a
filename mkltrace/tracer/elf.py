"""What a program or a library on disk tells of itself: its functions, and what it needs."""

import hashlib
import mmap
import os
import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

_START = b"\x7fELF"
_IDENTITY = struct.Struct("<4xB13xH")  # its class, and its machine
_TYPE, _EXECUTABLE = slice(16, 18), b"\x02\x00"
_WIDE = 2  # the class of 64 bits
_NOTE_HEADER, _BUILD_BYTES = 16, 8
_MACHINES = {"x86_64": 62, "aarch64": 183}
_FUNCTION, _UNDEFINED, _NEEDED, _OWN_NAME = 2, 0, 1, 14


class _Layouts(NamedTuple):
    section_table: struct.Struct  # its offset, its length, and the section that holds their names
    section: struct.Struct
    symbol_name_and_section: struct.Struct
    dynamic: struct.Struct


_WIDE_LAYOUTS = _Layouts(*map(struct.Struct, ["<40xQ12xHH", "<I12xQQQI20x", "<I2xH16x", "<qQ"]))
_NARROW_LAYOUTS = _Layouts(*map(struct.Struct, ["<32xI12xHH", "<I8xIIII12x", "<I10xH", "<iI"]))
_SYMBOL = struct.Struct("<IBxHQQ")  # of 64 bits, as are all files with traced calls


class _Section(NamedTuple):
    name_offset: int
    address: int
    offset: int
    size: int
    link: int  # the section that holds its strings


class _Function(NamedTuple):
    start: int
    size: int
    name_offset: int


class ElfFile:
    """A file that cannot be read, or is none of this kind, has no sections and so seems empty."""

    def __init__(self, path: str) -> None:
        self._data: bytes | mmap.mmap = b""
        self.is_foreign = False  # of 32 bits, or for another processor
        self._layouts = _WIDE_LAYOUTS
        self._sections: list[_Section] = []
        self._by_name: dict[str, _Section] = {}
        try:
            with open(path, "rb") as file:
                if file.read(len(_START)) == _START:
                    self._data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
                    self._read_sections()
        except (OSError, ValueError, IndexError, struct.error):
            self._by_name = {}

    @property
    def is_elf(self) -> bool:
        return bool(self._data)

    @property
    def is_static(self) -> bool:
        return bool(self._by_name) and self.loader is None

    @property
    def loader(self) -> str | None:
        """The path of its dynamic loader. A library that runs without one is a loader itself."""
        if section := self._by_name.get(".interp"):
            return self._string_at(section.offset)
        return next(iter(self._dynamic_names(_OWN_NAME)), None)

    @property
    def may_have_lines(self) -> bool:
        return not self._by_name.keys().isdisjoint([".debug_line", ".zdebug_line", ".gnu_debuglink"])

    @property
    def build(self) -> str | None:
        """What tells this build from others: its linker's build id, or else a digest of where its functions lie."""
        if build_id := self._content(".note.gnu.build-id")[_NOTE_HEADER:]:
            return build_id[:_BUILD_BYTES].hex()
        layout = self._content(".dynsym") + self._content(".eh_frame_hdr")
        return hashlib.blake2b(layout, digest_size=_BUILD_BYTES).hexdigest() if layout else None

    @property
    def needed_libraries(self) -> list[str]:
        return self._dynamic_names(_NEEDED)

    @property
    def imported_names(self) -> set[str]:
        symbols = self._entries(".dynsym", self._layouts.symbol_name_and_section)
        return {self._string(".dynsym", offset) for offset, section in symbols if section == _UNDEFINED}

    @property
    def has_fixed_addresses(self) -> bool:
        """Whether it is a program that was linked without PIE."""
        return self._data[_TYPE] == _EXECUTABLE

    def span(self, section_name: str) -> tuple[int, int]:
        """Return the address and the size of a section."""
        section = self._by_name.get(section_name)
        return (section.address, section.size) if section else (0, 0)

    def section(self, name: str) -> tuple[int, memoryview]:
        """Return its address and its content, which is empty if there is none."""
        section = self._by_name.get(name) or _Section(0, 0, 0, 0, 0)
        return section.address, memoryview(self._data)[section.offset : section.offset + section.size]

    def address_of(self, exported_name: str) -> int | None:
        symbols = self._entries(".dynsym", _SYMBOL)
        return next((each[3] for each in symbols if self._string(".dynsym", each[0]) == exported_name), None)

    def holds(self, text: bytes) -> bool:
        return self._data.find(text) >= 0

    def function_at(self, address: int) -> str | None:
        """Return the function whose symbol covers the address. In a stripped file the nearest one mostly does not."""
        index = bisect_right(self._functions, address, key=lambda function: function.start)
        nearest = self._functions[index - 1] if index else None
        if nearest and address < nearest.start + nearest.size:
            return self._string(self._symbol_table, nearest.name_offset)
        return None

    def function_named(self, pattern: re.Pattern[bytes]) -> str | None:
        """Return a function that the file defines, and whose whole name with its final NUL is a match."""
        symbols = self._by_name.get(self._symbol_table)
        if not symbols or symbols.link >= len(self._sections):
            return None
        names = self._sections[symbols.link]
        matches = pattern.finditer(self._data, names.offset, names.offset + names.size)
        offsets = {match.start() - names.offset for match in matches}
        functions = self._functions if offsets else []  # most files are spared the look at each symbol
        found = (each.name_offset for each in functions if each.name_offset in offsets)
        return next((self._string(self._symbol_table, offset) for offset in found), None)

    def _read_sections(self) -> None:
        width, machine = _IDENTITY.unpack_from(self._data)
        self.is_foreign = (width, machine) != (_WIDE, _MACHINES.get(os.uname().machine, machine))
        layouts = self._layouts = _WIDE_LAYOUTS if width == _WIDE else _NARROW_LAYOUTS
        offset, count, names_index = layouts.section_table.unpack_from(self._data)
        table = self._data[offset : offset + count * layouts.section.size]
        self._sections = [_Section._make(fields) for fields in layouts.section.iter_unpack(table)]
        names = self._sections[names_index]
        self._by_name = {self._string_at(names.offset + each.name_offset): each for each in self._sections}

    @property
    def _symbol_table(self) -> str:
        return ".symtab" if ".symtab" in self._by_name else ".dynsym"

    @cached_property
    def _functions(self) -> list[_Function]:
        return sorted(
            _Function(start, size, name_offset)
            for name_offset, info, _, start, size in self._entries(self._symbol_table, _SYMBOL)
            if info & 0xF == _FUNCTION and size
        )

    def _dynamic_names(self, wanted_tag: int) -> list[str]:
        entries = self._entries(".dynamic", self._layouts.dynamic)
        return [self._string(".dynamic", offset) for tag, offset in entries if tag == wanted_tag]

    def _content(self, section_name: str) -> bytes:
        section = self._by_name.get(section_name)
        return self._data[section.offset : section.offset + section.size] if section else b""

    def _entries(self, section_name: str, layout: struct.Struct) -> Iterator[tuple[int, ...]]:
        data = self._content(section_name)
        return layout.iter_unpack(data[: len(data) - len(data) % layout.size])

    def _string(self, section_name: str, offset: int) -> str:
        link = self._by_name[section_name].link
        return self._string_at(self._sections[link].offset + offset) if link < len(self._sections) else ""

    def _string_at(self, offset: int) -> str:
        return self._data[offset : self._data.find(b"\0", offset)].decode(errors="replace")
