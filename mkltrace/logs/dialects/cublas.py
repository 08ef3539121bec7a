"""Read the records of CUBLAS_LOGINFO_DBG. They are untimed: `Time:` is a clock, not a duration.

    I! cuBLAS (v12.1) function cublasStatus_t cublasDdot_v2(cublasHandle_t, int, ...) called:
    i!  handle: type=cublasHandle_t; val=POINTER (IN HEX:0x0x5a00)
    i!  n: type=int; val=4096
    i! Time: 2026-01-01T00:00:07 elapsed from start 0.116667 minutes or 7.000000 seconds
    i!Process=9; Thread=1400; GPU=0; Handle=POINTER (IN HEX:0x0x5a00)

That is a header, arguments and a trailer. The text of the call is `cuBLAS cublasDdot_v2|n=4096|1400 GPU0`. Julia's
logger prints the lines without their `I!` and `i!`.
"""

import re
from collections import Counter, defaultdict
from typing import ClassVar

from mkltrace.logs.dialects.base import Dialect, Line, ParsedCall, Sink
from mkltrace.model.batch import MISSING
from mkltrace.model.events import Banner, Damage
from mkltrace.model.shape import Args, Context, Value
from mkltrace.patterns import regex
from mkltrace.routines.cublas import CublasRoutine

_TEXT_PREFIX = b"cuBLAS "
_MAX_LINE = 1 << 14
_NOT_IN_A_SHAPE = (b"alpha", b"beta", b"workspace")

_HEADER_START = regex(rb"I! [ ] cuBLAS [ ] \( | cuBLAS [ ] \(v [\d.]+ \) [ ] function")
_HEADER = regex(
    rb"""  # I! cuBLAS (v12.1) function cublasStatus_t cublasDdot_v2(cublasHandle_t, int) called:
    cuBLAS [ ] \(v (?P<version> [\d.]{1,20} ) \) [ ] function [ ]
    [^(]{0,200}? [ *] (?P<name> \w+ ) \( (?P<types> .* ) \) [ ]? called:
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
    text_prefix = _TEXT_PREFIX
    environment: ClassVar = {"CUBLAS_LOGINFO_DBG": "1", "CUBLAS_LOGDEST_DBG": "stdout"}

    def __init__(self, sink: Sink) -> None:
        super().__init__(sink)
        self._records_by_rank: defaultdict[int | None, _OpenRecords] = defaultdict(lambda: _OpenRecords(sink))
        self._active_ranks: set[int | None] = set()  # that may have an open record, among thousands that have none
        self._versions: set[bytes] = set()

    def read_line(self, line: Line) -> None:
        text = line.text[:_MAX_LINE]
        if b"; val=" in text:
            if (argument := _ARGUMENT.search(text)) and _is_ours(line, self._records_by_rank):
                self._active_ranks.add(line.rank)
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
        return b"cuBLAS (" in text and bool(_header_in(text[:_MAX_LINE]))

    def text_of_record(self, text: bytes) -> bytes:
        """Return the text that these lines give when they are read as a log of their own."""
        alone = Cublas(Sink())
        for line in text.split(b"\n"):
            alone.read_line(Line(0, line, prefix=b"", rank=None, in_file=line, has_record=True, lacks_newline=False))
        alone.end_source()
        calls, events = alone.sink.take_all()
        is_valid = len(calls) == 1 and not any(isinstance(event, Damage) for _, event in events)
        return calls[0].text if is_valid else text

    @property
    def has_open_record(self) -> bool:
        self._active_ranks = {rank for rank in self._active_ranks if self._records_by_rank[rank].has_any}
        return bool(self._active_ranks)

    def end_source(self) -> None:
        for records in self._records_by_rank.values():
            records.close_all()
        self._records_by_rank.clear()
        self._active_ranks.clear()
        self._versions.clear()

    def _read_header(self, line: Line, text: bytes) -> None:
        records = self._records_by_rank[line.rank]
        self._active_ranks.add(line.rank)
        header = _header_in(text)
        if not header:
            records.begin_nameless(line)
            return
        if header["version"] not in self._versions and len(self._versions) < _MAX_KNOWN:
            self._versions.add(header["version"])
            self.sink.add_event(line, Banner(f"cuBLAS {header['version'].decode()}"))
        records.begin(line, header["name"], _count_parameters(header["types"]))


def _header_in(text: bytes) -> re.Match[bytes] | None:
    return _HEADER.match(text, max(text.rfind(b"cuBLAS (v"), 0))


def _is_ours(line: Line, records_by_rank: "dict[int | None, _OpenRecords]") -> bool:
    """Tell an argument from a line of the program. Without its `i!`, only an earlier header shows which it is."""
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


_MAX_OPEN = 64  # beyond that, the oldest has surely lost its lines
_MAX_ARGUMENTS = 64
_MAX_KNOWN = 1 << 16


class _Record:
    def __init__(self, line: Line, function: bytes | None, argument_count: int) -> None:
        self.line = line
        self.function = function  # None if its header is missing or unreadable, so that it can only end as damage
        self.argument_count = argument_count
        self.arguments: dict[bytes, bytes] = {}  # `name=value`, or empty if no part of the shape
        self.had_a_rival = False  # a line would also have fitted another record
        self.was_interrupted = False  # by a line of another record

    @property
    def is_full(self) -> bool:
        return len(self.arguments) >= self.argument_count


class _OpenRecords:
    """The unfinished records of one rank. It decides which of them each line belongs to.

    Threads print their records line by line into one stream, and only the trailer names the thread. But each record has
    its arguments in order, so a line usually fits just one. Where it fits several, the thread that printed last is
    likely to be printing still. If such a guess may have been wrong, the call counts but its shape is unknown, which is
    damage.

        header, m=100, n=100, header, m=200, k=100, n=200, k=200      only the first record can take k=100
        header, m=100, header, m=200, n=100, n=200, k=100, k=200      either could take n=100
    """

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._open: list[_Record] = []  # the one that got the last line is last
        self._has_trailers = False
        self._argument_names: dict[bytes | None, list[bytes]] = {}  # by function, in order
        self._sure_shapes: set[tuple[bytes, bytes]] = set()

    @property
    def has_any(self) -> bool:
        return bool(self._open)

    def begin(self, line: Line, function: bytes | None, argument_count: int) -> None:
        for record in list(self._open):
            waits_in_vain = record.is_full and not self._has_trailers
            if waits_in_vain or record.function is None or len(self._open) >= _MAX_OPEN:
                self._close(record)
        self._open.append(_Record(line, function, argument_count))

    def begin_nameless(self, line: Line) -> None:
        self.begin(line, None, _MAX_ARGUMENTS)

    def add_argument(self, line: Line, name: bytes, spelled: bytes) -> None:
        fitting = self._records_that_fit(name)
        if not fitting:
            self.begin_nameless(line)
            fitting = self._open[-1:]
        record = fitting[-1]
        if any((rival.function, rival.arguments) != (record.function, record.arguments) for rival in fitting[:-1]):
            for rival in fitting:
                rival.had_a_rival = True
        if record is not self._open[-1]:
            record.was_interrupted = True
            self._open.remove(record)
            self._open.append(record)
        record.arguments[name] = spelled

    def end(self, place: bytes) -> None:
        """Close the record that a trailer belongs to. There may be none, if its lines were lost."""
        self._has_trailers = True
        for record in reversed(self._open):
            if record.is_full or record.function is None:
                self._close(record, place)
                return

    def close_all(self) -> None:
        for record in list(self._open):
            self._close(record)

    def _records_that_fit(self, name: bytes) -> list[_Record]:
        lacking = [record for record in self._open if name not in record.arguments and not record.is_full]
        if len(lacking) < 2:
            return lacking
        # Of the records of one function, those behind the furthest have other arguments to print first.
        furthest: Counter[bytes | None] = Counter()
        for record in lacking:
            furthest[record.function] = max(furthest[record.function], len(record.arguments))
        leading = [record for record in lacking if len(record.arguments) == furthest[record.function]]
        return [record for record in leading if self._may_be_next(name, record)] or leading

    def _may_be_next(self, name: bytes, record: _Record) -> bool:
        names = self._argument_names.get(record.function, [])
        position = len(record.arguments)
        return position >= len(names) or names[position] == name

    def _close(self, record: _Record, place: bytes = b"") -> None:
        self._open.remove(record)
        if record.function is None or not record.is_full:
            self._sink.add_damage(record.line, is_tear=False)
            return

        arguments = b" ".join(filter(None, record.arguments.values()))
        is_a_guess = record.had_a_rival and record.was_interrupted
        if not is_a_guess:
            self._argument_names.setdefault(record.function, list(record.arguments))
            if len(self._sure_shapes) < _MAX_KNOWN:
                self._sure_shapes.add((record.function, arguments))
        elif (record.function, arguments) not in self._sure_shapes:
            self._sink.add_damage(record.line, is_tear=False)
            arguments = b""
        self._sink.add_call(record.line, _TEXT_PREFIX + b"|".join((record.function, arguments, place)), MISSING)
