"""The grammar of cuBLAS's lines. Julia's logger prints them without their `I!` and `i!`."""

import re
from collections import defaultdict
from typing import ClassVar

from mkltrace.logs.dialects.base import Dialect, Line, ParsedCall, Sink
from mkltrace.logs.dialects.cublas import TEXT_PREFIX
from mkltrace.logs.dialects.cublas.records import OpenRecords
from mkltrace.model.events import Banner, Damage
from mkltrace.model.shape import Args, Context, Value
from mkltrace.patterns import regex
from mkltrace.routines.cublas import CublasRoutine

_MAX_LINE = 1 << 14
_NOT_IN_A_SHAPE = (b"alpha", b"beta", b"workspace")

_HEADER_START = regex(rb"I! [ ] cuBLAS [ ] \( | cuBLAS [ ] \(v [\d.]+ \) [ ] function")
_HEADER = regex(
    rb"""  # I! cuBLAS (v12.1) function cublasStatus_t cublasDdot_v2(cublasHandle_t, int) called:
    cuBLAS [ ] \(v (?P<version> [\d.]+ ) \) [ ] function [ ]
    .*? [ *] (?P<name> \w+ ) \( (?P<types> .* ) \) [ ]? called:
    """
)
_ARGUMENT = regex(
    rb"""  # i!  transa: type=cublasOperation_t; val=CUBLAS_OP_T(1)
    [ ]{2} (?P<name> \w+ ): [ ] type= [^;]* ; [ ] val=
    (?: (?P<integer> -?\d{1,40} ) (?! [\d.] )
      | (?P<enumerator> \w+ ) \( -?\d+ \)
    )?  # else a pointer or a real number
    """
)
_CUT_ARGUMENT = regex(rb"; [ ] val= (?: CU \w* (?: \( -?\d* )? )? \Z  # val=CUBLAS_GEMM_DEFA")
_TRAILER = regex(
    rb"""  # i!Process=9; Thread=1400; GPU=0
    Process= \d+ ; [ ] Thread= (?P<thread> \d{1,20} ) ; [ ] GPU= (?P<gpu> \d{1,9} )
    """
)
_OPTION = regex(r"CUBLAS_ (?: OP | SIDE | FILL_MODE | DIAG ) _ (?P<letter> \w ) \w*  # CUBLAS_SIDE_LEFT is L")


class Cublas(Dialect):
    keywords = (b"BLAS", b"; val=", b"; Thread=")
    line_starts = (b"I! cuBLAS ", b"i!  ", b"i! Time: ", b"i!Process=")
    line_pattern = rb"I! cuBLAS |i!(?:  \w+: type=| Time: |Process=| COMPILED WITH)"
    text_prefix = TEXT_PREFIX
    environment: ClassVar = {"CUBLAS_LOGINFO_DBG": "1", "CUBLAS_LOGDEST_DBG": "stdout"}

    def __init__(self, sink: Sink) -> None:
        super().__init__(sink)
        self._records_by_rank: defaultdict[int | None, OpenRecords] = defaultdict(lambda: OpenRecords(sink))
        self._versions: set[bytes] = set()

    def read_line(self, line: Line) -> None:
        text = line.text[:_MAX_LINE]
        if b"; val=" in text:
            if (argument := _ARGUMENT.search(text)) and _is_ours(line, self._records_by_rank):
                self._records_by_rank[line.rank].add_argument(line, argument["name"], _spell_argument(argument))
        elif b"; Thread=" in text:
            if trailer := _TRAILER.search(text):
                self._records_by_rank[line.rank].end(place=b"%s GPU%s" % (trailer["thread"], trailer["gpu"]))
        elif b"cuBLAS (" in text and _HEADER_START.search(text):
            self._read_header(line, text)

    def parse_text(self, text: bytes) -> ParsedCall | None:
        if b"\n" in text:
            return None  # a record that gave no text
        name, arguments, place = text.removeprefix(self.text_prefix).decode().split("|")
        args: Args = {}
        for argument in arguments.split():
            key, value = argument.split("=")
            args[key] = _parse_value(value)
        thread, _, device = place.partition(" ")
        context = Context(thread=int(thread) if thread else None, device=device or "GPU")
        return ParsedCall(CublasRoutine.shape_of(name, args), context)

    def is_cut_short(self, text: bytes) -> bool:
        if b"; val=" in text:
            return bool(_CUT_ARGUMENT.search(text))
        return (b"cuBLAS (" in text and b"called:" not in text) or b"i!  " in text

    def is_whole(self, text: bytes) -> bool:
        if b"; val=" in text:
            return bool(_ARGUMENT.search(text)) and not _CUT_ARGUMENT.search(text)
        return b"cuBLAS (" in text and bool(_HEADER.search(text[:_MAX_LINE]))

    def text_of_record(self, text: bytes) -> bytes:
        """Its lines are read as if they were all of a log."""
        alone = Cublas(Sink())
        for line in text.split(b"\n"):
            alone.read_line(Line(0, line, prefix=b"", rank=None, in_file=line, has_record=True, lacks_newline=False))
        alone.end_source()
        calls, events = alone.sink.take_all()
        is_sound = len(calls) == 1 and not any(isinstance(event, Damage) for _, event in events)
        return calls[0].text if is_sound else text

    @property
    def has_open_record(self) -> bool:
        return any(records.has_any for records in self._records_by_rank.values())

    def end_source(self) -> None:
        for records in self._records_by_rank.values():
            records.close_all()
        self._records_by_rank.clear()
        self._versions.clear()

    def _read_header(self, line: Line, text: bytes) -> None:
        records = self._records_by_rank[line.rank]
        header = _HEADER.search(text)
        if not header:
            records.begin_nameless(line)
            return
        if header["version"] not in self._versions:
            self._versions.add(header["version"])
            self.sink.add_event(line, Banner(f"cuBLAS {header['version'].decode()}"))
        records.begin(line, header["name"], _count_parameters(header["types"]))


def _is_ours(line: Line, records_by_rank: dict[int | None, OpenRecords]) -> bool:
    """Without its `i!`, only a header before it tells an argument from a line of the program."""
    return line.has_record or line.rank in records_by_rank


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
