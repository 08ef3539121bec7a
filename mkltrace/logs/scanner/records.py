"""The regular forms of a marker, a call on several lines, and two calls on one. Twin: c/forms, which shows each."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from mkltrace.logs.scanner.regular import MAX_REGULAR, read_mkl, split_time
from mkltrace.model.batch import MISSING
from mkltrace.patterns import regex

HasKeyword: TypeAlias = Callable[[bytes], object]

_NOT_PLAIN = regex(rb"""[^ -~] | [&<>\\"!]  # it may have to be unwrapped, or hold the i! of another line""")
_MARKER = regex(rb"MKLTRACE_ (?: BEGIN | END ) (?: @ \d{1,10} )? (?P<name> (?: [ ] .* )? )")
_BEFORE_A_MARKER = regex(rb"(?s) | .* (?: [\]:] | \d Z? ) [ ]  # after other words it may be only spoken of")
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


class Reading(NamedTuple):
    prefix: bytes
    text: bytes
    time_ns: int = MISSING
    stamp_ns: int = MISSING
    more_lines: int = 0


def read_marker(prefix: bytes, line: bytes, has_keyword: HasKeyword) -> Reading | None:
    marker = _MARKER.fullmatch(line)
    if not marker or _NOT_PLAIN.search(marker["name"]) or has_keyword(marker["name"]):
        return None
    if not _BEFORE_A_MARKER.fullmatch(prefix):
        return None
    if stamp := _MARKER_STAMP.search(line):
        return Reading(prefix, line[: stamp.start()] + b"0", stamp_ns=int(stamp[0]))
    return None if b"monotonic_ns=" in line else Reading(prefix, line)  # markers.py knows more spellings of a stamp


def read_glued_calls(prefix: bytes, line: bytes) -> list[Reading]:
    """Both, or none."""
    joint = line.find(b"MKL_VERBOSE ", 1)
    first, second = line[:joint], line[joint:]
    may_follow_a_tag = first.endswith(b" ")
    if joint < 0 or may_follow_a_tag or _NOT_PLAIN.search(line):
        return []
    readings = [Reading(prefix, call.text, call.time_ns) for call in map(read_mkl, (first, second)) if call]
    return readings if len(readings) == 2 else []


def read_sparse(prefix: bytes, line: bytes, later_lines: Sequence[bytes], has_keyword: HasKeyword) -> Reading | None:
    begin = _SPARSE_BEGIN.fullmatch(line)
    if not begin or _NOT_PLAIN.search(line) or has_keyword(begin["call"]):
        return None
    second = next(_lines_of_record(prefix, line, later_lines), b"")
    end = b"MKL_VERBOSE END %s() " % begin["name"]
    timed = split_time(second.removeprefix(end)) if second.startswith(end) else None
    if not timed or _NOT_PLAIN.search(second):
        return None
    time_ns, state = timed
    return Reading(prefix, _CHANGING_VALUE.sub(b"0", line) + b"\n" + state, time_ns, more_lines=1)


def read_cublas(before: bytes, line: bytes, later_lines: Sequence[bytes], has_keyword: HasKeyword) -> Reading | None:
    """The line's first keyword is the end of the word cuBLAS."""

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
            return Reading(prefix, b"\n".join(kept), more_lines=count)
    return None


def _lines_of_record(prefix: bytes, first: bytes, later_lines: Sequence[bytes]) -> Iterator[bytes]:
    """Without their prefix, as long as they have it and fit. Each of `later_lines` had a newline."""
    size = len(prefix) + len(first) + 1
    for line in later_lines:
        size += len(line) + 1
        if size > MAX_REGULAR or not line.startswith(prefix):
            return
        yield line[len(prefix) :]
