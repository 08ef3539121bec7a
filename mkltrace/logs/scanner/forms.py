"""Read the regular forms of a line: a call, a marker, a call on several lines, and two calls on one.

This is the twin of c/forms, where each file shows its form.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple, TypeAlias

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


class TimedText(NamedTuple):
    """A call, reduced to its text and its time."""

    text: bytes
    time_ns: int
    stamp_ns: int = MISSING
    rest: bytes = b""  # of the line, after the call


def read_mkl(line: bytes) -> TimedText | None:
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
    return TimedText(call + state, time_ns, rest=after_time[len(state) :])


def _read_gpu_ending(call: bytes, ending: bytes) -> TimedText | None:
    """Read the end of a GPU's call. Its time is the device's, else the host's; one that was not measured reads 0."""
    parts = _GPU_ENDING.fullmatch(ending)
    if not parts:
        return None
    device_ns, host_ns = _gpu_time_ns(parts["device"]), _gpu_time_ns(parts["host"] or parts["only"])
    if device_ns is None or host_ns is None:
        return None
    return TimedText(_REAL.sub(b"0.0", call) + b" " + parts["name"], device_ns or host_ns or MISSING)


def _gpu_time_ns(printed: bytes | None) -> int | None:
    if printed in (None, b"nan", b"N/A"):
        return 0
    timed = split_time(b"%s CNR:" % printed)
    return timed[0] if timed else None


def read_onednn(line: bytes) -> TimedText | None:
    """Read a oneDNN call, given from `_verbose,` on. Its times are milliseconds."""
    parts = _ONEDNN.match(line)
    if not parts or parts["fields"] is None:
        return None
    time_ns = to_ns(parts["time"], parts["time_fraction"], UNIT_NS[b"m"])
    stamp_ns = to_ns(parts["stamp"], parts["stamp_fraction"], UNIT_NS[b"m"]) if parts["stamp"] else MISSING
    if time_ns is None or stamp_ns is None:
        return None
    return TimedText(parts["head"] + parts["fields"], time_ns, stamp_ns)


def tag_of(prefix: bytes) -> bytes:
    """Return the prefix with zeros for the digits that cannot be a rank, or nothing if none can.

    So the lines of one rank share a tag, though each has its own time stamp.
    """
    pieces = _POSSIBLE_RANK.split(prefix) if prefix else []
    if len(pieces) < 2:
        return b""
    pieces[::2] = [between.translate(_DIGITS_TO_ZEROS) for between in pieces[::2]]
    return b"".join(pieces)


@lru_cache(maxsize=1 << 14)
def split_time(ending: bytes) -> tuple[int, bytes] | None:
    """Split `5.06us CNR:...` into the time in ns and all that follows it."""
    time = _TIME.match(ending)
    if not time:
        return None
    time_ns = to_ns(time["whole"], time["fraction"], UNIT_NS[time["unit"]])
    return None if time_ns is None else (time_ns, ending[time.end() :])


def to_ns(whole: bytes, fraction: bytes | None, unit_ns: int) -> int | None:
    """Round a decimal number of units to nanoseconds. Return None beyond 64 bits, which is 292 years."""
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


HasKeyword: TypeAlias = Callable[[bytes], object]

_NOT_PLAIN = regex(rb"""[^ -~] | [&<>\\"!]  # it may have to be unwrapped, or hold the i! of another line""")
_MARKER = regex(rb"MKLTRACE_ (?: BEGIN | END ) (?: @ \d{1,10} )? (?P<name> (?: [ ] .* )? )")
_BEFORE_A_MARKER = regex(rb"(?s) | .* (?: [\]:] | \d Z? ) [ ]  # after other words it may be only mentioned")
_MARKER_STAMP = regex(rb"(?<= monotonic_ns= ) \d{1,18} \Z")
_SPARSE_BEGIN = regex(rb"MKL_VERBOSE [ ] BEGIN [ ] (?P<call> (?P<name> \w+ ) \( .* (?<= \) ) )")
_CHANGING_VALUE = regex(
    rb"""
      (?<= :0x ) (?<! dims:0x ) [0-9a-fA-F]+
    | (?<= [(,\[] mat_id: ) (?! 0x ) \d+
    | (?: (?<= [(,\[] alpha: ) | (?<= [(,\[] beta: ) ) (?! 0x ) [-+.\de]+
    """
)
_OWN_KEYWORD_OF_CUBLAS = regex(rb"B (?= LAS ) | ; (?= [ ]val= | [ ]Thread= )  # its first byte")


class FormMatch(NamedTuple):
    """A line, or the first of several, that has one of the regular forms."""

    prefix: bytes
    text: bytes
    time_ns: int = MISSING
    stamp_ns: int = MISSING
    more_lines: int = 0


def read_marker(prefix: bytes, line: bytes, has_keyword: HasKeyword) -> FormMatch | None:
    marker = _MARKER.fullmatch(line)
    if not marker or _NOT_PLAIN.search(marker["name"]) or has_keyword(marker["name"]):
        return None
    if not _BEFORE_A_MARKER.fullmatch(prefix):
        return None
    if stamp := _MARKER_STAMP.search(line):
        return FormMatch(prefix, line[: stamp.start()] + b"0", stamp_ns=int(stamp[0]))
    return None if b"monotonic_ns=" in line else FormMatch(prefix, line)  # markers.py knows more spellings of a stamp


def read_glued_calls(prefix: bytes, line: bytes) -> list[FormMatch]:
    """Return the two calls of a line that lost the newline between them, or none unless both are regular."""
    joint = line.find(b"MKL_VERBOSE ", 1)
    first, second = line[:joint], line[joint:]
    may_follow_a_tag = first.endswith(b" ")
    if joint < 0 or may_follow_a_tag or _NOT_PLAIN.search(line):
        return []
    matches = [FormMatch(prefix, call.text, call.time_ns) for call in map(read_mkl, (first, second)) if call]
    return matches if len(matches) == 2 else []


def read_sparse(prefix: bytes, line: bytes, later_lines: Sequence[bytes], has_keyword: HasKeyword) -> FormMatch | None:
    begin = _SPARSE_BEGIN.fullmatch(line)
    if not begin or _NOT_PLAIN.search(line) or has_keyword(begin["call"]):
        return None
    second = next(_lines_of_record(prefix, line, later_lines), b"")
    end = b"MKL_VERBOSE END %s() " % begin["name"]
    timed = split_time(second.removeprefix(end)) if second.startswith(end) else None
    if not timed or _NOT_PLAIN.search(second):
        return None
    time_ns, state = timed
    return FormMatch(prefix, _CHANGING_VALUE.sub(b"0", line) + b"\n" + state, time_ns, more_lines=1)


def read_cublas(before: bytes, line: bytes, later_lines: Sequence[bytes], has_keyword: HasKeyword) -> FormMatch | None:
    """Read a cuBLAS record. `line` starts at its first keyword, which is the BLAS of the word cuBLAS."""

    def is_whole(line: bytes) -> bool:
        rest = line[len(b"i!") :]
        return not _NOT_PLAIN.search(rest) and not has_keyword(_OWN_KEYWORD_OF_CUBLAS.sub(b"?", rest))

    prefix, header = before.removesuffix(b"I! cu"), b"I! cu" + line
    if prefix == before or not (line.startswith(b"BLAS (v") and line.endswith(b"called:") and is_whole(header)):
        return None
    kept = [header.removeprefix(b"I! ")]
    for count, each in enumerate(_lines_of_record(prefix, header, later_lines), 1):
        if not (each.startswith((b"i!  ", b"i! Time: ", b"i!Process=")) and is_whole(each)):
            return None
        if not each.startswith(b"i! Time: "):
            kept.append(b"".join(each.partition(b"=POINTER")[:2]))
        elif has_keyword(each):
            return None
        if each.startswith(b"i!Process="):
            return FormMatch(prefix, b"\n".join(kept), more_lines=count)
    return None


def _lines_of_record(prefix: bytes, first: bytes, later_lines: Sequence[bytes]) -> Iterator[bytes]:
    """Yield the next lines without their prefix, while they have it and fit in MAX_REGULAR with their newlines."""
    size = len(prefix) + len(first) + 1
    for line in later_lines:
        size += len(line) + 1
        if size > MAX_REGULAR or not line.startswith(prefix):
            return
        yield line[len(prefix) :]
