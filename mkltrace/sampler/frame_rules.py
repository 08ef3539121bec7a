"""How to find a function's caller, by the call frame information in a module's .eh_frame. A stripped one has it too."""

import struct
from bisect import bisect_right
from functools import lru_cache
from typing import NamedTuple

from mkltrace.sampler.perf import IS_ARM
from mkltrace.tracer.elf import ElfFile
from mkltrace.tracer.native_frames import Module, file_of

# DWARF's numbers of the registers.
FRAME_POINTER, STACK_POINTER, RETURN_ADDRESS = (29, 31, 30) if IS_ARM else (6, 7, 16)

_USUAL_HEADER = b"\x01\x1b\x03\x3b"  # of .eh_frame_hdr: a sorted table of 32-bit offsets
_TABLE_START = 12
_ADVANCE, _SAVED_AT, _RESTORE = 1, 2, 3  # in an instruction's two high bits
_ADVANCE_SIZES = {2: 1, 3: 2, 4: 4}
_SAVED_EXTENDED, _SAVED_SIGNED = 5, 17
_RESTORE_EXTENDED, _UNDEFINED, _SAME_VALUE, _IN_REGISTER = 6, 7, 8, 9
_REMEMBER, _RECALL = 10, 11
_DEFINE, _DEFINE_REGISTER, _DEFINE_OFFSET, _DEFINE_EXPRESSION = 12, 13, 14, 15
_EXPRESSIONS = (16, 22)
_ARGUMENTS_SIZE = 46
_WITHOUT_EFFECT = (0, 45)


class Rule(NamedTuple):
    """What holds at one instruction. The frame's top is the stack pointer as it was before the call."""

    function_start: int | None  # None for code that is not shown, such as a stub of the PLT
    top_register: int | None  # None if it takes an expression to find
    top_offset: int
    return_address_at: int | None  # from the top; None if it is not on the stack
    frame_pointer_at: int | None


_IN_A_STUB = Rule(None, STACK_POINTER, 0, None, None) if IS_ARM else Rule(None, STACK_POINTER, 8, -8, None)


class _Bytes:
    def __init__(self, data: bytes, position: int) -> None:
        self.data = data
        self.position = position

    def fixed(self, size: int) -> int:
        self.position += size
        return int.from_bytes(self.data[self.position - size : self.position], "little")

    def number(self, signed: bool = False) -> int:
        """Read a LEB128."""
        value = shift = 0
        while True:
            byte = self.fixed(1)
            value |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return value - (1 << shift) if signed and byte & 64 else value

    def skip_block(self) -> None:
        size = self.number()
        self.position += size


class _Machine:
    """Runs the instructions of a function's entry up to an address."""

    def __init__(self, code_unit: int, data_unit: int) -> None:
        self._code_unit, self._data_unit = code_unit, data_unit
        self.register: int | None = None
        self.offset = 0
        self.saved: dict[int, int] = {}
        self.initial: dict[int, int] = {}
        self._remembered: list[tuple[int | None, int, dict[int, int]]] = []

    def run(self, code: _Bytes, distance: int) -> None:
        while code.position < len(code.data) and distance >= 0:
            operation = code.fixed(1)
            kind, operand = divmod(operation, 64)
            if kind == _ADVANCE or operation in _ADVANCE_SIZES:
                distance -= self._code_unit * (operand if kind else code.fixed(_ADVANCE_SIZES[operation]))
            elif kind == _SAVED_AT or operation in (_SAVED_EXTENDED, _SAVED_SIGNED):
                register = operand if kind else code.number()
                self.saved[register] = self._data_unit * code.number(signed=operation == _SAVED_SIGNED)
            elif kind == _RESTORE or operation == _RESTORE_EXTENDED:
                register = operand if kind else code.number()
                self.saved.pop(register, None)
                self.saved |= {register: self.initial[register]} if register in self.initial else {}
            elif operation in (_UNDEFINED, _SAME_VALUE, _IN_REGISTER, *_EXPRESSIONS):
                self._forget(operation, code)
            else:
                self._change_top(operation, code)

    def _forget(self, operation: int, code: _Bytes) -> None:
        self.saved.pop(code.number(), None)
        if operation == _IN_REGISTER:
            code.number()
        elif operation in _EXPRESSIONS:
            code.skip_block()

    def _change_top(self, operation: int, code: _Bytes) -> None:
        if operation in (_DEFINE, _DEFINE_REGISTER, _DEFINE_OFFSET):
            self.register = self.register if operation == _DEFINE_OFFSET else code.number()
            self.offset = self.offset if operation == _DEFINE_REGISTER else code.number()
        elif operation == _DEFINE_EXPRESSION:
            self.register = None
            code.skip_block()
        elif operation == _REMEMBER:
            self._remembered.append((self.register, self.offset, dict(self.saved)))
        elif operation == _RECALL:
            self.register, self.offset, self.saved = self._remembered.pop()
        elif operation == _ARGUMENTS_SIZE:
            code.number()
        elif operation not in _WITHOUT_EFFECT:
            raise ValueError(operation)


class FrameRules:
    def __init__(self, file: ElfFile) -> None:
        self.file = file
        self._origin, header = file.section(".eh_frame_hdr")
        table = header[_TABLE_START:] if header[:4] == _USUAL_HEADER else memoryview(b"")
        offsets = table[: len(table) & ~7].cast("i")
        self._starts, self._entries = offsets[::2], offsets[1::2]
        self._frames_origin, self._frames = file.section(".eh_frame")
        self._stubs = [file.span(name) for name in (".plt", ".plt.sec", ".plt.got")]

    def at(self, address: int) -> Rule | None:
        if any(0 <= address - start < size for start, size in self._stubs):
            return _IN_A_STUB
        index = bisect_right(self._starts, address - self._origin)
        if not index:
            return None
        start = self._origin + self._starts[index - 1]
        try:
            return self._rule(self._origin + self._entries[index - 1] - self._frames_origin, start, address)
        except (ValueError, IndexError, struct.error):
            return None

    def _rule(self, position: int, start: int, address: int) -> Rule | None:
        entry = self._record(position)
        common = self._record(position + 4 - entry.fixed(4))
        entry.fixed(4)  # the start again
        if address >= start + entry.fixed(4):
            return None
        common.position = common.data.index(0, 5) + 1  # after its id, its version and the letters of its extras
        machine = _Machine(common.number(), common.number(signed=True))
        common.number()  # the register with the return address
        common.skip_block()
        entry.skip_block()
        machine.run(common, 0)
        machine.initial = dict(machine.saved)
        machine.run(entry, address - start)
        saved = machine.saved
        return Rule(start, machine.register, machine.offset, saved.get(RETURN_ADDRESS), saved.get(FRAME_POINTER))

    def _record(self, position: int) -> _Bytes:
        [size] = struct.unpack_from("<I", self._frames, position)
        return _Bytes(bytes(self._frames[position + 4 : position + 4 + size]), 0)


@lru_cache(maxsize=128)  # each holds a descriptor
def rules_of(module: Module) -> FrameRules:
    return FrameRules(file_of(module))


@lru_cache(maxsize=1 << 14)
def rule_at(module: Module, address: int) -> Rule | None:
    return rules_of(module).at(address)
