"""The records of CUBLAS_LOGINFO_DBG. They are untimed: `Time:` is a clock, not a duration.

    I! cuBLAS (v12.1) function cublasStatus_t cublasDdot_v2(cublasHandle_t, int, ...) called:
    i!  handle: type=cublasHandle_t; val=POINTER (IN HEX:0x0x5a00)
    i!  n: type=int; val=4096
    i! Time: 2026-01-01T00:00:07 elapsed from start 0.116667 minutes or 7.000000 seconds
    i!Process=9; Thread=1400; GPU=0; Handle=POINTER (IN HEX:0x0x5a00)

The text of that call is `cuBLAS cublasDdot_v2|n=4096|1400 GPU0`.
"""

import re
from typing import ClassVar, NamedTuple

from mkltrace.logs.dialects.base import Dialect, ParsedCall, Sink
from mkltrace.logs.ranks import read_rank
from mkltrace.model.batch import MISSING
from mkltrace.model.events import Banner, Damage
from mkltrace.model.shape import Args, Context, Value
from mkltrace.patterns import regex
from mkltrace.routines.cublas import CublasRoutine

_MAX_HEADER = 1 << 14
_NOT_IN_A_SHAPE = (b"alpha", b"beta", b"workspace")

_LINE_START = regex(rb"(?P<header> I! [ ] cuBLAS [ ] \( ) | i! (?: [ ]{2} | Process= )")
_HEADER = regex(
    rb"""  # I! cuBLAS (v12.1) function cublasStatus_t cublasDdot_v2(cublasHandle_t, int) called:
    I! [ ] cuBLAS [ ] \(v (?P<version> [\d.]+ ) \) [ ] function [ ]
    .*? (?P<name> \w+ ) \( (?P<types> .* ) \) [ ] called:
    """
)
_ARGUMENT = regex(
    rb"""  # i!  transa: type=cublasOperation_t; val=CUBLAS_OP_T(1)
    i! [ ]{2} (?P<name> \w+ ): [ ] type= [^;]* ; [ ] val=
    (?: (?P<integer> -?\d{1,40} ) (?! [\d.] )
      | (?P<enumerator> \w+ ) \( -?\d+ \)
    )?  # else a pointer or a real number
    """
)
_TRAILER = regex(
    rb"""  # i!Process=9; Thread=1400; GPU=0
    i!Process= \d+ ; [ ] Thread= (?P<thread> \d{1,20} ) ; [ ] GPU= (?P<gpu> \d{1,9} )
    """
)
_OPTION = regex(r"CUBLAS_ (?: OP | SIDE | FILL_MODE | DIAG ) _ (?P<letter> \w ) \w*  # CUBLAS_SIDE_LEFT is L")


class _Record(NamedTuple):
    """A call whose lines are still coming."""

    number: int
    line: bytes
    name: bytes | None  # None if its header is missing or unreadable, so that it can only end as damage
    argument_count: int
    arguments: list[bytes]  # `name=value`, or empty for one that is no part of the shape


class Cublas(Dialect):
    keywords = (b"! cuBLAS (", b"!  ", b"!Process=")
    line_starts = (b"I! cuBLAS ", b"i!")
    line_pattern = rb"I! cuBLAS |i!(?:  \w+: type=| Time: |Process=| COMPILED WITH)"
    text_prefix = b"cuBLAS "
    environment: ClassVar = {"CUBLAS_LOGINFO_DBG": "1", "CUBLAS_LOGDEST_DBG": "stdout"}

    def __init__(self, sink: Sink) -> None:
        super().__init__(sink)
        self._open_by_rank: dict[int | None, _Record] = {}
        self._versions: set[bytes] = set()

    def read_line(self, number: int, line: bytes) -> None:
        start = _LINE_START.search(line) if b"!" in line else None
        if not start:
            return
        rank = read_rank(line[: start.start()])
        if start["header"]:
            self._close(rank)
            self._open_by_rank[rank] = self._read_header(number, line)
        elif trailer := _TRAILER.match(line, start.start()):
            self._close(rank, place=b"%s GPU%s" % (trailer["thread"], trailer["gpu"]))
        elif argument := _ARGUMENT.match(line, start.start()):
            record = self._open_by_rank.setdefault(rank, _Record(number, line, None, 0, []))
            if len(record.arguments) <= record.argument_count:  # one too many is enough to tell
                record.arguments.append(_spell_argument(argument))

    def end_source(self) -> None:
        for rank in list(self._open_by_rank):
            self._close(rank)
        self._versions.clear()

    def parse_text(self, text: bytes) -> ParsedCall:
        name, arguments, place = text.removeprefix(self.text_prefix).decode().split("|")
        args: Args = {}
        for argument in arguments.split():
            key, value = argument.split("=")
            args[key] = _parse_value(value)
        thread, _, device = place.partition(" ")
        context = Context(thread=int(thread) if thread else None, device=device or "GPU")
        return ParsedCall(CublasRoutine.shape_of(name, args), context)

    def _read_header(self, number: int, line: bytes) -> _Record:
        header = _HEADER.search(line[:_MAX_HEADER])
        if not header:
            return _Record(number, line, None, 0, [])
        if header["version"] not in self._versions:
            self._versions.add(header["version"])
            self.sink.add_event(number, Banner(f"cuBLAS {header['version'].decode()}"))
        return _Record(number, line, header["name"], _count_parameters(header["types"]), [])

    def _close(self, rank: int | None, place: bytes = b"") -> None:
        record = self._open_by_rank.pop(rank, None)
        if not record:
            return
        if record.name is None or len(record.arguments) != record.argument_count:
            self.sink.add_event(record.number, Damage(record.line, is_tear=False))
            return
        arguments = b" ".join(argument for argument in record.arguments if argument)
        text = self.text_prefix + b"|".join((record.name, arguments, place))
        self.sink.add_call(record.number, text, MISSING, rank)


def _count_parameters(types: bytes) -> int:
    types = re.sub(rb"\([^()]*\)", b"", types)  # a function pointer has commas of its own
    return 0 if types in (b"", b"void") else types.count(b",") + 1


def _spell_argument(argument: re.Match[bytes]) -> bytes:
    value = argument["integer"] or argument["enumerator"]
    if not value or argument["name"].startswith(_NOT_IN_A_SHAPE):
        return b""
    return argument["name"] + b"=" + value


def _parse_value(text: str) -> Value:
    if text.removeprefix("-").isdigit():
        return int(text)
    return _OPTION.sub(r"\g<letter>", text)
