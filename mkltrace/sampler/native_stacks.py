"""Unwind the native stack of a thread in another process."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from mkltrace.sampler.frame_rules import FRAME_POINTER, STACK_POINTER, Rule, rule_at, rules_of
from mkltrace.sampler.memory import WORD, Mapping, Maps, Memory, Unreadable, proc_line, word_in
from mkltrace.sampler.perf import IS_ARM, Registers
from mkltrace.tracer.native_frames import Module

_MAX_FRAMES = 96
_FRESH_S = 0.02  # for which the maps are not read again
_IN_THE_VDSO = Rule(None, FRAME_POINTER, 16, -8, -16)  # it has no file, but keeps frame pointers
_ADDRESS_BITS = (1 << 48) - 1  # aarch64 may sign a return address in the others


class NativeFrame(NamedTuple):
    module: Module
    offset: int
    function_start: int


def registers_while_waiting(pid: int, thread: int) -> Registers | None:
    """Return what the kernel tells of a thread that is not running. That needs no perf event."""
    fields = proc_line(b"/proc/%d/task/%d/syscall" % (pid, thread)).split()
    return Registers(int(fields[-1], 16), int(fields[-2], 16)) if len(fields) > 2 else None


def load_bias(mapping: Mapping) -> int:
    """Return what the loader has added to the addresses in the module's file."""
    return 0 if rules_of(mapping.module).file.has_fixed_addresses else mapping.header


class Unwinder:
    def __init__(self, pid: int, memory: Memory) -> None:
        self._pid = pid
        self._memory = memory
        self.maps = Maps(pid)
        self._maps_read_s = time.monotonic()

    def mapping_at(self, address: int) -> Mapping | None:
        if not self.maps.at(address) and time.monotonic() > self._maps_read_s + _FRESH_S:
            self.maps, self._maps_read_s = Maps(self._pid), time.monotonic()
        return self.maps.at(address)

    def frames(self, registers: Registers) -> Iterator[NativeFrame]:
        """Yield the frames, the innermost first, as far as they can be told."""
        address, now = registers.instruction, registers
        mapping = self.mapping_at(address)
        with suppress(Unreadable):
            for _ in range(_MAX_FRAMES):
                if not mapping:
                    return
                offset = address - load_bias(mapping) if mapping.module.path else 0
                rule = _IN_THE_VDSO if mapping.is_vdso else rule_at(mapping.module, offset)
                if (start := rule.function_start if rule else offset) is not None:
                    yield NativeFrame(mapping.module, offset, start)
                if not rule:
                    return
                now = self._caller(now, rule, registers)
                address = now.instruction - 1  # inside the call, and so on its line
                mapping = self.maps.at(address)

    def _caller(self, now: Registers, rule: Rule, sample: Registers) -> Registers:
        def saved(address: int) -> int:
            """Beyond the copy lie outer frames, which change slowly."""
            offset = address - sample.stack_pointer
            is_copied = 0 <= offset <= len(sample.stack) - WORD
            return word_in(sample.stack, offset) if is_copied else self._memory.word(address)

        bases = {STACK_POINTER: now.stack_pointer, FRAME_POINTER: now.frame_pointer, None: None}
        base = bases.get(rule.top_register)
        if base is None and rule.top_register == FRAME_POINTER and not IS_ARM:
            base = self._search_frame_pointer(now.stack_pointer, rule)
        if base is None:
            raise Unreadable
        top = base + rule.top_offset
        return_address = now.link if rule.return_address_at is None else saved(top + rule.return_address_at)
        if not return_address:
            raise Unreadable
        frame_pointer = now.frame_pointer if rule.frame_pointer_at is None else saved(top + rule.frame_pointer_at)
        return Registers(return_address & _ADDRESS_BITS, top, frame_pointer)

    def _search_frame_pointer(self, stack_pointer: int, rule: Rule) -> int | None:
        """The kernel does not tell a waiting thread's. It lies below the return address of a call of this function."""
        mapping_at, memory = self.maps.at, self._memory
        for index, word in enumerate(memory.words(stack_pointer, 64)):
            if (mapping := mapping_at(word)) and mapping.module.path:
                call = memory.read(word - 5, 5)
                target = word + int.from_bytes(call[1:], "little", signed=True) - load_bias(mapping)
                if call[0] == 0xE8 and target == rule.function_start:
                    return stack_pointer + WORD * (index - 1)
        return None
