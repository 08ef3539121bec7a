"""The plain forms of a call line. Twin: plain.h."""

import re
from functools import lru_cache

MAX_PLAIN = 4096
UNIT_NS = {b"n": 1, b"u": 1_000, b"m": 1_000_000, b"": 1_000_000_000}

_POINTER = re.compile(rb"x(?<=[(, ]0x)[0-9a-fA-F]*")
_WINDOWS_POINTER = re.compile(rb"(?<=[(, ])0[0-9a-fA-F]{15}(?=[,)])")
_FFT = re.compile(rb"(MKL_VERBOSE FFT\([^,)]*)(?:,[^ )]*)?,desc:[^, )]*\) ")
_STRIDE = re.compile(rb":[-\d]*")
_TIME = re.compile(rb"(\d{1,13})(?:[.,](\d{1,9}))?([num]?)s(?= CNR:)")
_STATE_END = re.compile(rb"[\\\r]")  # in JSON an escaped newline, which a time stamp may follow
_ONEDNN = re.compile(rb"(_verbose,(?:v\d,)?)(?:(\d{1,13})(?:\.(\d{1,9}))?,)?(?:(.*),(\d{1,13})(?:\.(\d{1,9}))?\r?\Z)?")

# The text without pointers and time; the time; the time stamp or -1; the rest of the line.
Plain = tuple[bytes, int, int, bytes]


def to_ns(whole: bytes, fraction: bytes | None, unit_ns: int) -> int | None:
    """Round a decimal number of units to nanoseconds. None beyond 64 bits, which is 292 years."""
    billionths = int((fraction or b"").ljust(9, b"0"))
    ns = int(whole) * unit_ns + (billionths * unit_ns + 500_000_000) // 1_000_000_000
    return ns if ns < 2**63 else None


def without_addresses(text: bytes) -> bytes:
    return b"x".join(_POINTER.split(text))  # quicker than `sub`


def drop_pointers(text: bytes) -> bytes:
    """Return the text with every pointer as a bare 0x."""
    return without_addresses(text) if _POINTER.search(text) else _WINDOWS_POINTER.sub(b"0x", text)


def read_mkl(line: bytes) -> Plain | None:
    if line.startswith(b"MKL_VERBOSE FFT("):
        if not (fft := _FFT.match(line)):
            return None
        call, after = _STRIDE.sub(b"", fft[1]) + b")", line[fft.end() :]
    else:
        call, _, after = line.partition(b") ")
        call = drop_pointers(call + b")")
    if not (ending := read_ending(after)):
        return None
    time_ns, after_time = ending
    state = _STATE_END.split(after_time, 1)[0]
    return call + state, time_ns, -1, after_time[len(state) :]


@lru_cache(maxsize=1 << 14)
def read_ending(text: bytes) -> tuple[int, bytes] | None:
    """The time that the text starts with, and all that follows it."""
    if not (match := _TIME.match(text)):
        return None
    time_ns = to_ns(match[1], match[2], UNIT_NS[match[3]])
    return None if time_ns is None else (time_ns, text[match.end() :])


def read_onednn(line: bytes) -> Plain | None:
    if not (match := _ONEDNN.match(line)) or match[4] is None:
        return None
    stamp_ns = to_ns(match[2], match[3], UNIT_NS[b"m"]) if match[2] else -1
    time_ns = to_ns(match[5], match[6], UNIT_NS[b"m"])
    return None if time_ns is None or stamp_ns is None else (match[1] + match[4], time_ns, stamp_ns, b"")
