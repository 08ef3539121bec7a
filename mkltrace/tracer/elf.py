"""What a program or a library on disk tells of itself: its functions, and what it needs."""

import mmap
import struct
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

_START = b"\x7fELF\x02\x01"  # 64 bits, little-endian
_SECTION_TABLE = struct.Struct("<40xQ12xHH")  # its offset, its length, and the section that holds their names
_SECTION = struct.Struct("<I20xQQI20x")
_SYMBOL = struct.Struct("<IBxHQQ")
_DYNAMIC = struct.Struct("<qQ")
_FUNCTION, _UNDEFINED, _NEEDED = 2, 0, 1


class _Section(NamedTuple):
    name_offset: int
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
        return bool(self._by_name) and ".interp" not in self._by_name

    @property
    def uses_musl(self) -> bool:
        loader = self._by_name.get(".interp")
        return loader is not None and "musl" in self._string_at(loader.offset)

    @property
    def may_have_lines(self) -> bool:
        return not self._by_name.keys().isdisjoint([".debug_line", ".zdebug_line", ".gnu_debuglink"])

    @property
    def needed_libraries(self) -> list[str]:
        entries = self._entries(".dynamic", _DYNAMIC)
        return [self._string(".dynamic", offset) for tag, offset in entries if tag == _NEEDED]

    @property
    def imported_names(self) -> set[str]:
        symbols = self._entries(".dynsym", _SYMBOL)
        return {self._string(".dynsym", offset) for offset, _, section, _, _ in symbols if section == _UNDEFINED}

    def holds(self, text: bytes) -> bool:
        return self._data.find(text) >= 0

    def function_at(self, address: int) -> str | None:
        """Return the function whose symbol covers the address. In a stripped file the nearest one mostly does not."""
        index = bisect_right(self._functions, address, key=lambda function: function.start)
        nearest = self._functions[index - 1] if index else None
        if nearest and address < nearest.start + nearest.size:
            return self._string(self._symbol_table, nearest.name_offset)
        return None

    def _read_sections(self) -> None:
        offset, count, names_index = _SECTION_TABLE.unpack_from(self._data)
        table = self._data[offset : offset + count * _SECTION.size]
        self._sections = [_Section._make(fields) for fields in _SECTION.iter_unpack(table)]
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

    def _entries(self, section_name: str, layout: struct.Struct) -> Iterator[tuple[int, ...]]:
        section = self._by_name.get(section_name)
        data = self._data[section.offset : section.offset + section.size] if section else b""
        return layout.iter_unpack(data[: len(data) - len(data) % layout.size])

    def _string(self, section_name: str, offset: int) -> str:
        link = self._by_name[section_name].link
        return self._string_at(self._sections[link].offset + offset) if link < len(self._sections) else ""

    def _string_at(self, offset: int) -> str:
        return self._data[offset : self._data.find(b"\0", offset)].decode(errors="replace")
