"""A running thread's registers and stack, from a perf event of the kernel. The thread gets no signal, and runs on."""

import ctypes
import mmap
import os
import struct
from typing import NamedTuple

from mkltrace.sampler.memory import LIBC

IS_ARM = os.uname().machine == "aarch64"

_PERF_EVENT_OPEN = 241 if IS_ARM else 298
_REGISTERS = (29, 30, 31, 32) if IS_ARM else (6, 7, 8)  # frame pointer, (link register,) stack pointer, instruction
_ATTRIBUTES = struct.Struct("IIQQQQQ32xQI4x")
_SOFTWARE, _TASK_CLOCK = 1, 1
_SAMPLE_REGISTERS, _SAMPLE_STACK = 1 << 12, 1 << 13
_DISABLED, _EXCLUDE_KERNEL, _EXCLUDE_HYPERVISOR = 1, 1 << 5, 1 << 6  # the last two are what an ordinary user may have
_CLOSE_ON_EXEC = 8
_REFRESH = 0x2402
_HEAD, _TAIL = 1024, 1032  # of the ring, in its first page
_RING_SIZE = max(1 << 14, mmap.PAGESIZE)  # it counts as locked memory
_STACK_SIZE = 12 << 10
_SAMPLE_RECORD, _ABI_64 = 9, 2
_SAMPLE = struct.Struct(f"I4xQ{len(_REGISTERS)}QQ")  # its type, its ABI, the registers, and the room for the stack


class Registers(NamedTuple):
    instruction: int
    stack_pointer: int
    frame_pointer: int | None = None
    link: int | None = None  # on aarch64
    stack: bytes = b""  # a copy from the stack pointer upwards


class PerfEvent:
    """It takes one sample each time that it is armed, and costs the thread nothing in between."""

    def __init__(self, thread: int, delay_ns: int) -> None:
        """The sample comes once the thread has run for `delay_ns`. Raises OSError where perf events are forbidden."""
        flags = _DISABLED | _EXCLUDE_KERNEL | _EXCLUDE_HYPERVISOR
        wanted, mask = _SAMPLE_REGISTERS | _SAMPLE_STACK, sum(1 << number for number in _REGISTERS)
        attributes = _ATTRIBUTES.pack(
            _SOFTWARE, _ATTRIBUTES.size, _TASK_CLOCK, delay_ns, wanted, 0, flags, mask, _STACK_SIZE
        )
        arguments = map(ctypes.c_long, (thread, -1, -1, _CLOSE_ON_EXEC))
        syscall = ctypes.CDLL(None, use_errno=True).syscall  # without the GIL, as the first can take milliseconds
        file = syscall(ctypes.c_long(_PERF_EVENT_OPEN), ctypes.create_string_buffer(attributes), *arguments)
        if file < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        try:
            self._ring = mmap.mmap(file, mmap.PAGESIZE + _RING_SIZE)
        except OSError:
            os.close(file)
            raise
        self._file = file
        self._is_armed = False

    def arm(self) -> None:
        if not self._is_armed:
            self._is_armed = LIBC.ioctl(self._file, _REFRESH, 1) == 0

    def take(self) -> Registers | None:
        """Return the sample, if it has come."""
        head, tail = struct.unpack_from("QQ", self._ring, _HEAD)
        if head == tail:
            return None
        start = mmap.PAGESIZE + tail % _RING_SIZE
        data = self._ring[start : start + head - tail]
        data += self._ring[mmap.PAGESIZE : mmap.PAGESIZE + head - tail - len(data)]
        struct.pack_into("Q", self._ring, _TAIL, head)
        while len(data) >= _SAMPLE.size and _SAMPLE.unpack_from(data)[0] != _SAMPLE_RECORD:  # a note on throttling
            data = data[max(int.from_bytes(data[6:8], "little"), 8) :]
        if len(data) < _SAMPLE.size:
            return None

        self._is_armed = False
        _, abi, frame_pointer, *link, stack_pointer, instruction, room = _SAMPLE.unpack_from(data)
        if abi != _ABI_64:
            return None
        copied = int.from_bytes(data[_SAMPLE.size + room :][:8], "little")
        stack = data[_SAMPLE.size : _SAMPLE.size + copied]
        return Registers(instruction, stack_pointer, frame_pointer, link[0] if link else None, stack)

    def close(self) -> None:
        self._ring.close()
        os.close(self._file)
