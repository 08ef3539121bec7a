"""Read the stacks of another process's Python, by the offsets that its tracer has. See tracer/c/python_frames.h."""

import os
import struct
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple, TypeAlias

from mkltrace.sampler.memory import WORD, Memory, Unreadable, int_in, word_in

PythonFrame: TypeAlias = tuple[str, int, str]  # file, line, function

REFERENCE_TAGS = 3
_ABSENT = -1
_CODE_UNIT = 2
_MAX_FRAMES = 256
_MAX_THREADS = 1024
_MAX_NAME = 400
_MAX_CACHED = 1 << 13
_ID_IN_PTHREAD = 208 if os.uname().machine == "aarch64" else 720  # of glibc, where debuggers look for it too
_WIDTH, _IS_COMPACT, _IS_ASCII = 7, 8, 16  # in a string's state
_ENCODINGS = {1: "latin-1", 2: "utf-16-le", 4: "utf-32-le"}


class Layout(NamedTuple):
    minor_version: int
    code_size: int
    object_type: int
    type_size: int
    type_dealloc: int
    state_cframe: int
    current_frame: int
    frame_previous: int
    frame_code: int
    frame_instruction: int
    frame_bytecode_index: int
    code_bytecode: int
    code_bytecodes: int
    code_file: int
    code_name: int
    code_first_line: int
    code_line_table: int
    bytes_size: int
    bytes_data: int
    string_length: int
    string_state: int
    ascii_data: int
    unicode_data: int
    kind_unit: int
    state_thread: int
    frame_locals: int
    tuple_items: int


_LAYOUT = struct.Struct(f"{len(Layout._fields)}i")


class _MayBeDead(Unreadable):
    """A code object was freed meanwhile. If it was this one, its names may now be any string of the program's."""


class Interpreter:
    def __init__(self, memory: Memory, layout_address: int, code_type: int, deaths_address: int) -> None:
        """At `deaths_address` the tracer counts the code objects that have been freed."""
        self.memory = memory
        self.layout = Layout._make(_LAYOUT.unpack(memory.read(layout_address, _LAYOUT.size)))
        self.head_size = self.layout.object_type + WORD  # of every object
        self._code_type = code_type
        self._code_from = lru_cache(maxsize=1 << 11)(self._read_code)
        self._frame_size = self.layout.frame_locals  # they come last
        self._frames: dict[tuple[int, int], PythonFrame | None] = {}  # by code and instruction
        self._deaths_address = deaths_address
        self._dead_code_count = 0

    def states_of_other_threads(self, main_state: int) -> dict[int, int]:
        """Return them by the thread's id. A state begins with a pointer to the next newer one."""
        states = {}
        state = self.memory.word(main_state)
        for _ in range(_MAX_THREADS):
            if not state:
                break
            fields = self.memory.read(state, self.layout.state_thread + WORD)
            if pthread := word_in(fields, self.layout.state_thread):
                states[int_in(self.memory.read(pthread + _ID_IN_PTHREAD, 4), 0)] = state
            state = word_in(fields, 0)
        return states

    def innermost_frame(self, state: int) -> int:
        if self.layout.state_cframe != _ABSENT:
            state = self.memory.word(state + self.layout.state_cframe)
        return self.memory.word(state + self.layout.current_frame)

    def stack(self, frame: int, dead_code_count: int) -> tuple[PythonFrame, ...]:
        """Return the frames from this one outwards. The count must have been read before the frame's address."""
        if dead_code_count != self._dead_code_count or len(self._frames) > _MAX_CACHED:
            self._frames.clear()
            self._dead_code_count = dead_code_count
        raw_frames = list(self._walk(frame))  # first and fast, as the program moves on
        frames: list[PythonFrame] = []
        for code, instruction, fields in reversed(raw_frames):
            if (code, instruction) not in self._frames:
                try:
                    self._frames[code, instruction] = self._describe(code, fields)
                except _MayBeDead:
                    if not frames:
                        raise
                    break  # its callers stand for it
            if described := self._frames[code, instruction]:
                frames.append(described)
        return tuple(reversed(frames))

    def has_type(self, address: int, name: bytes) -> bool:
        its_type = self.memory.word(address + self.layout.object_type)
        its_name = self.memory.word(its_type + self.layout.type_size - WORD)  # the field before
        return self.memory.read(its_name, len(name) + 1) == name + b"\0"

    def string(self, address: int) -> str:
        layout = self.layout
        head = self.memory.read(address, layout.ascii_data)
        state = int_in(head, layout.string_state) // layout.kind_unit
        width, length = state & _WIDTH, min(word_in(head, layout.string_length), _MAX_NAME)
        if not state & _IS_COMPACT or width not in _ENCODINGS:
            raise Unreadable
        start = layout.ascii_data if state & _IS_ASCII else layout.unicode_data
        text = self.memory.read(address + start, width * length)
        try:
            return os.fsdecode(os.fsencode(text.decode(_ENCODINGS[width], "surrogatepass")))
        except UnicodeError:
            raise Unreadable from None

    def _walk(self, frame: int) -> Iterator[tuple[int, int, bytes]]:
        layout = self.layout
        instruction_in = int_in if layout.code_bytecode == _ABSENT else word_in  # an index, or an address
        for _ in range(_MAX_FRAMES):
            if not frame:
                return
            fields = self.memory.read(frame, self._frame_size)
            code = word_in(fields, layout.frame_code) & ~REFERENCE_TAGS
            yield code, instruction_in(fields, layout.frame_instruction), fields
            frame = word_in(fields, layout.frame_previous)

    def _describe(self, code: int, frame_fields: bytes) -> PythonFrame | None:
        """Return None for a frame that stands for C code, or is one of the interpreter's shims."""
        layout = self.layout
        if not code:
            return None
        fields = self.memory.read(code, layout.code_size)
        if word_in(fields, layout.object_type) != self._code_type:
            return None
        first_line = int_in(fields, layout.code_first_line)
        pointers = (word_in(fields, each) for each in (layout.code_file, layout.code_name, layout.code_line_table))
        file, function, table = self._code_from(code, first_line, *pointers)
        line = line_at(layout.minor_version, table, first_line, self._instruction_offset(code, fields, frame_fields))
        return (file, line, function) if line > 0 else None

    def _read_code(self, _code: int, _first_line: int, file: int, name: int, table: int) -> tuple[str, str, bytes]:
        """The first two arguments help to tell it from a dead code object whose parts had the same addresses."""
        entries = self.memory.read(table + self.layout.bytes_data, self.memory.word(table + self.layout.bytes_size))
        names = self.string(file), self.string(name)
        if self.memory.word(self._deaths_address) != self._dead_code_count:
            raise _MayBeDead
        return *checked_names(*names), entries

    def _instruction_offset(self, code: int, code_fields: bytes, frame_fields: bytes) -> int:
        layout = self.layout
        if layout.code_bytecode == _ABSENT:
            return _CODE_UNIT * int_in(frame_fields, layout.frame_instruction)
        bytecode = code + layout.code_bytecode
        if layout.code_bytecodes != _ABSENT:  # a copy for each thread, listed after their number
            index = int_in(frame_fields, layout.frame_bytecode_index)
            bytecode = self.memory.word(word_in(code_fields, layout.code_bytecodes) + WORD * (1 + index))
        return word_in(frame_fields, layout.frame_instruction) - bytecode


def checked_names(file: str, function: str) -> tuple[str, str]:
    """Return them, or raise Unreadable. A frame that is overwritten meanwhile can lead anywhere."""
    if not (file and function) or "\0" in file or not function.isprintable():
        raise Unreadable
    return file, function


@lru_cache(maxsize=1 << 11)
def line_at(minor_version: int, table: bytes, first_line: int, offset: int) -> int:
    """Return the line of an instruction. One without a line, such as a loop's jump, has that of the one before."""
    line = first_line
    for size, change in _pairs(table) if minor_version == 10 else _locations(table):
        line += change
        offset -= size
        if offset < 0:
            return line
    return 0


def _pairs(table: bytes) -> Iterator[tuple[int, int]]:
    """Yield for Python 3.10 the size of each stretch of code, and how the line changes before it."""
    without_line = -128
    for size, change in struct.iter_unpack("Bb", table[: len(table) & ~1]):
        yield size, 0 if change == without_line else change


def _locations(table: bytes) -> Iterator[tuple[int, int]]:
    """Yield the same for later versions. An entry starts with the bits 1 ffff lll: its form, and its units less one."""
    same_line, no_columns, long_form = 10, 13, 14
    for index, byte in enumerate(table):
        if byte & 128:
            form = byte >> 3 & 15
            change = form - same_line if same_line < form < no_columns else 0
            if form in (no_columns, long_form):
                change = _signed_varint(table[index + 1 : index + 7])
            yield _CODE_UNIT * ((byte & 7) + 1), change


def _signed_varint(data: bytes) -> int:
    value = 0
    for index, byte in enumerate(data):
        value |= (byte & 63) << 6 * index
        if not byte & 64:
            break
    return -(value >> 1) if value & 1 else value >> 1
