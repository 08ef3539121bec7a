"""The regular forms of a call line, and the tag before it. Twin: c/forms."""

from functools import lru_cache
from typing import NamedTuple

from mkltrace.model.batch import MISSING
from mkltrace.patterns import regex

MAX_REGULAR = 4096  # bytes in a regular line, from its keyword on
MAX_PREFIX = 512  # and before it
UNIT_NS = {b"n": 1, b"u": 1_000, b"m": 1_000_000, b"": 1_000_000_000}  # by the letter before the s
_BILLION = 1_000_000_000

# The x and digits of 0x7ffd12ab34c0. Starting at the x, and looking behind from there, is what keeps it quick.
_ADDRESS = regex(rb"x (?<= [(, ] 0x ) [0-9a-fA-F]*")
_WINDOWS_POINTER = regex(rb"(?<= [(, ] ) 0 [0-9a-fA-F]{15} (?= [,)] )")  # 000001D2A3B4C5D6
_FFT = regex(
    rb"""  # MKL_VERBOSE FFT(dcfi64:1:1,tLim:1,desc:0x55d0c8e1f2a0)
    (?P<head> MKL_VERBOSE [ ] FFT \( [^,)]* )
    (?: , [^ )]* )?                             # options
    ,desc: [^, )]* \) [ ]
    """,
)
_FFT_STRIDE = regex(rb":[-\d]*")
_TIME = regex(
    rb"""  # 5.06us CNR:
    (?P<whole> \d{1,13} ) (?: [.,] (?P<fraction> \d{1,9} ) )? (?P<unit> [num]? ) s
    (?= [ ] CNR: )
    """,
)
_STATE_END = regex(rb'[\\"\r]')  # in JSON an escaped newline or a quote, which a time stamp may follow
_GPU_TIME = rb"(?: nan | N/A | \d{1,13} (?: [.,] \d{1,9} )? [num]? s )"
_GPU_ENDING = regex(
    rb"""  # mode:standard host:9.00ms device:2.00ms GPU0      0.00s GPU0
    (?: mode: [\w|]+ [ ] )?
    (?: host: (?P<host> %s ) [ ] device: (?P<device> %s ) | (?P<only> %s ) ) [ ]
    (?P<name> GPU \d{1,9} )
    """
    % ((_GPU_TIME,) * 3)
)
_REAL = regex(rb"(?<= , ) -? \d+ \. \d+ (?: e [-+] \d+ )? (?= [,)] )  # a scalar, which a GPU's call has by value")
_ONEDNN = regex(
    rb"""  # _verbose,v1,1700000000123.45,primitive,exec,cpu,sum,jit:uni,2x3,0.25
    (?P<head> _verbose, (?: v\d, )? )
    (?: (?P<stamp> \d{1,13} ) (?: \. (?P<stamp_fraction> \d{1,9} ) )? , )?
    (?:  # optional, so that a line without a time does not give its stamp back to the fields
        (?P<fields> .* ) , (?P<time> \d{1,13} ) \. (?P<time_fraction> \d{1,9} ) \r? \Z
    )?
    """,
)
_POSSIBLE_RANK = regex(rb'(?<! [\d.:] ) ( \d{1,7} ) (?= \] | :[ ] | "> )  # [3]   3:   rank="3">')
_DIGITS_TO_ZEROS = bytes.maketrans(b"123456789", b"000000000")


class RegularCall(NamedTuple):
    text: bytes
    time_ns: int
    stamp_ns: int = MISSING
    rest: bytes = b""  # of the line, after the call


def read_mkl(line: bytes) -> RegularCall | None:
    if line.startswith(b"MKL_VERBOSE FFT("):
        fft = _FFT.match(line)
        if not fft:
            return None
        call = _FFT_STRIDE.sub(b"", fft["head"]) + b")"
        ending = line[fft.end() :]
    else:
        head, _, ending = line.partition(b") ")
        call = drop_pointers(head + b")")

    timed = split_time(ending)
    if not timed:
        return _read_gpu_ending(call, ending)
    time_ns, after_time = timed
    state = _STATE_END.split(after_time, maxsplit=1)[0]
    return RegularCall(call + state, time_ns, rest=after_time[len(state) :])


def _read_gpu_ending(call: bytes, ending: bytes) -> RegularCall | None:
    """It takes its device's time, else its host's. One that was not measured is 0."""
    parts = _GPU_ENDING.fullmatch(ending)
    if not parts:
        return None
    device_ns, host_ns = _gpu_time_ns(parts["device"]), _gpu_time_ns(parts["host"] or parts["only"])
    if device_ns is None or host_ns is None:
        return None
    return RegularCall(_REAL.sub(b"0.0", call) + b" " + parts["name"], device_ns or host_ns or MISSING)


def _gpu_time_ns(printed: bytes | None) -> int | None:
    if printed in (None, b"nan", b"N/A"):
        return 0
    timed = split_time(b"%s CNR:" % printed)
    return timed[0] if timed else None


def read_onednn(line: bytes) -> RegularCall | None:
    """From `_verbose,` on. Its times are milliseconds."""
    parts = _ONEDNN.match(line)
    if not parts or parts["fields"] is None:
        return None
    time_ns = to_ns(parts["time"], parts["time_fraction"], UNIT_NS[b"m"])
    stamp_ns = to_ns(parts["stamp"], parts["stamp_fraction"], UNIT_NS[b"m"]) if parts["stamp"] else MISSING
    if time_ns is None or stamp_ns is None:
        return None
    return RegularCall(parts["head"] + parts["fields"], time_ns, stamp_ns)


def tag_of(prefix: bytes) -> bytes:
    """The text before a call, with zeros for the digits that cannot be a rank; nothing if none can.

    So the lines of one rank share a tag, though each has its own time stamp.
    """
    pieces = _POSSIBLE_RANK.split(prefix) if prefix else []
    if len(pieces) < 2:
        return b""
    pieces[::2] = [between.translate(_DIGITS_TO_ZEROS) for between in pieces[::2]]
    return b"".join(pieces)


@lru_cache(maxsize=1 << 14)
def split_time(ending: bytes) -> tuple[int, bytes] | None:
    """The time that the end of an MKL line starts with, and all that follows it."""
    time = _TIME.match(ending)
    if not time:
        return None
    time_ns = to_ns(time["whole"], time["fraction"], UNIT_NS[time["unit"]])
    return None if time_ns is None else (time_ns, ending[time.end() :])


def to_ns(whole: bytes, fraction: bytes | None, unit_ns: int) -> int | None:
    """Round a decimal number of units to nanoseconds. None beyond 64 bits, which is 292 years."""
    billionths = int((fraction or b"").ljust(9, b"0"))
    ns = int(whole) * unit_ns + (billionths * unit_ns + _BILLION // 2) // _BILLION
    return ns if ns < 2**63 else None


def drop_pointers(text: bytes) -> bytes:
    """Return the text with every pointer as a bare 0x."""
    if _ADDRESS.search(text):
        return without_addresses(text)
    return _WINDOWS_POINTER.sub(b"0x", text)


def without_addresses(text: bytes) -> bytes:
    return b"x".join(_ADDRESS.split(text))  # quicker than `sub`
