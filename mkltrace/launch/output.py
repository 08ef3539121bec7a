"""The program's stdout, which comes through us: its own lines go on at once, and all are kept for the recorder."""

import errno
import fcntl
import os
import re
import subprocess
import termios
import time
import tty
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from threading import Condition, Event, Thread

from mkltrace.logs.own_output import OwnOutput
from mkltrace.system import is_readable

STDOUT, STDERR = 1, 2

_READ_SIZE = 1 << 20  # and that of the pipe: the most that Linux grants by default
_MAX_KEPT = 1 << 24  # bytes that the recorder has not taken yet
_PLENTY = _MAX_KEPT // 4  # for the recorder to take at once, while we read on
_MAX_LINE = 1 << 16  # of a longer line, a progress bar or binary output, only the end is kept
_POLL_S = 0.1
_SETTLE_S, _MAX_SETTLE_PAUSES = 0.001, 50
# Now and then the tracer sends the time of a marker, as all that came before is older: see c/printing.c.
_TIME_START = b"\x1eMKLTRACE_TIME "
_TIME = re.compile(_TIME_START + rb"(\d{1,19})\x1e")
_UNFINISHED_TIME = re.compile(rb"\x1e[\w ]{0,40}\Z")


class Output:
    """A pipe, or a pseudo-terminal if our stdout is a terminal, with the thread that reads it."""

    def __init__(self, has_logs: bool) -> None:
        """With `has_logs`, the lines of libraries are ours and do not go on. Markers never do."""
        self._our_end, self.program_end = _open_terminal() if os.isatty(STDOUT) else os.pipe()
        with suppress(OSError):
            fcntl.fcntl(self._our_end, fcntl.F_SETPIPE_SZ, _READ_SIZE)
        self.status = os.fstat(self.program_end)  # to know it among a process's descriptors
        self.last_clock_ns = 0  # when something last came
        self.was_closed = False  # by whoever reads our own stdout
        self.write_error: str | None = None
        self.stop = Event()
        self._own_output = OwnOutput(self._write_to_stdout, takes_only_markers=not has_logs)
        self._changed = Condition()  # guards the rest
        self._has_ended = False
        self._blocks: deque[tuple[int, bytes | memoryview]] = deque()
        self._kept_size = self._size_since_taking = 0
        self._unfinished_line = self._unfinished_time = b""

    @property
    def is_full(self) -> bool:
        return self._kept_size >= _MAX_KEPT

    def start(self, should_give_up: Callable[[], bool]) -> None:
        """Read in a thread, so that the program never waits to print while we look up source lines."""
        os.close(self.program_end)
        Thread(target=self._read_to_the_end, args=(should_give_up,), daemon=True).start()

    def wait_for_end(self, timeout_s: float) -> bool:
        """Return whether it has ended. The wait is cut short when plenty has come."""
        with self._changed:
            self._changed.wait_for(lambda: self._has_ended or self._size_since_taking >= _PLENTY, timeout_s)
            return self._has_ended

    def take_before(self, clock_ns: int, waits: bool) -> list[tuple[int, bytes | memoryview]]:
        """Return the lines that came before then. With `waits`, what is in the pipe already is read first."""
        with self._changed:
            for _ in range(_MAX_SETTLE_PAUSES if waits else 0):
                if self._has_ended or self.is_full or not is_readable(self._our_end, 0):
                    break
                self._changed.wait(_SETTLE_S)
            taken = []
            while self._blocks and self._blocks[0][0] < clock_ns:
                taken.append(self._blocks.popleft())
            if self._has_ended and clock_ns > time.monotonic_ns():  # the very end
                taken.append((self.last_clock_ns or time.monotonic_ns(), self._unfinished_line))
            self._kept_size -= sum(len(lines) for _, lines in taken)
            self._size_since_taking = 0
            self._changed.notify_all()
        return taken

    def _read_to_the_end(self, should_give_up: Callable[[], bool]) -> None:
        try:
            is_still_open = not self._pass_on_until(lambda: self.stop.is_set() or should_give_up())
            self._own_output.feed(self._unfinished_time)
            self._own_output.flush()
            if is_still_open:  # what is left running must not die of a closed pipe when we exit
                subprocess.Popen(["cat"], stdin=self._our_end, stderr=subprocess.DEVNULL)
        except BrokenPipeError:  # closing its stdout lets the program find that out as it would have
            self.was_closed = True
        finally:
            with self._changed:
                os.close(self._our_end)
                self._has_ended = True
                self._changed.notify_all()

    def _pass_on_until(self, is_over: Callable[[], bool]) -> bool:
        """Return whether every process has closed it."""
        while True:
            if not is_readable(self._our_end, _POLL_S):
                self._own_output.flush()  # a prompt may look like the start of a library's line
            elif (data := self._read()) is None:
                return True
            else:
                self._own_output.feed(data)
            if is_over():
                return False

    def _read(self) -> bytes | None:
        """Keep what has come, and return it without the tracer's times. None is the end."""
        with self._changed:
            self._changed.wait_for(lambda: not self.is_full)
            try:
                data = os.read(self._our_end, _READ_SIZE)
            except OSError as error:
                if error.errno != errno.EIO:  # how a pseudo-terminal ends
                    raise
                data = b""
            if not data:
                return None
            self.last_clock_ns = time.monotonic_ns()
            first_text, *times_and_texts = _split_at_times(self._without_unfinished_time(data))
            self._keep(first_text)
            for clock_ns, text in zip(times_and_texts[::2], times_and_texts[1::2]):
                self._date_back(int(clock_ns))
                self._keep(text)
            if self._size_since_taking >= _PLENTY:
                self._changed.notify_all()
        return b"".join([first_text, *times_and_texts[1::2]])

    def _without_unfinished_time(self, data: bytes) -> bytes:
        """A terminal hands out its data in small pieces, and may cut one in two."""
        data = self._unfinished_time + data
        last = _UNFINISHED_TIME.search(_TIME.sub(b"\n", data[-2 * len(_TIME_START) - 64 :]))
        is_a_time = last and (_TIME_START.startswith(last[0]) or last[0].startswith(_TIME_START))
        self._unfinished_time = last[0] if last and is_a_time else b""
        return data[: len(data) - len(self._unfinished_time)]

    def _keep(self, text: bytes) -> None:
        first_end, end = text.find(b"\n") + 1, text.rfind(b"\n") + 1
        if end:
            self._add_block(self._unfinished_line + text[:first_end])
            self._add_block(memoryview(text)[first_end:end])  # apart, so that the bulk is not copied
            self._unfinished_line = b""
        self._unfinished_line = (self._unfinished_line + text[end:])[-_MAX_LINE:]

    def _add_block(self, lines: bytes | memoryview) -> None:
        if lines:
            self._blocks.append((self.last_clock_ns, lines))
            self._kept_size += len(lines)
            self._size_since_taking += len(lines)

    def _date_back(self, clock_ns: int) -> None:
        """Give all that has come so far a time before this one."""
        later = []
        while self._blocks and self._blocks[-1][0] >= clock_ns:
            later.append(self._blocks.pop())
        self._blocks.extend((clock_ns - 1, lines) for _, lines in reversed(later))

    def _write_to_stdout(self, data: bytes) -> None:
        while data:
            try:
                written = os.write(STDOUT, data)
                data = data[written:]
            except BlockingIOError:  # another process made the shared descriptor non-blocking
                time.sleep(0.001)
            except BrokenPipeError:
                raise
            except OSError as error:
                self.write_error = error.strerror
                return


def _split_at_times(data: bytes) -> list[bytes]:
    may_have_times = _TIME_START[:1] in data  # the search for one byte is far quicker than the pattern's
    return _TIME.split(data) if may_have_times else [data]


def _open_terminal() -> tuple[int, int]:
    """Return both ends of a pseudo-terminal, on which the program buffers and colours its output as on ours."""
    our_end, program_end = os.openpty()
    modes = termios.tcgetattr(program_end)
    modes[tty.OFLAG] &= ~termios.OPOST  # our own terminal will add the carriage returns
    termios.tcsetattr(program_end, termios.TCSANOW, modes)
    with suppress(OSError):
        window_size = fcntl.ioctl(STDOUT, termios.TIOCGWINSZ, bytes(8))
        fcntl.ioctl(program_end, termios.TIOCSWINSZ, window_size)
    return our_end, program_end
