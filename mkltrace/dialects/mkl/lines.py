"""Find the calls, banners, errors and damage in lines that are not one plain call."""

import re
from typing import ClassVar, NamedTuple

from mkltrace.dialects.base import Damage, Dialect, Found, Sink, decoded
from mkltrace.dialects.mkl import segments
from mkltrace.dialects.mkl.banner import read_banner
from mkltrace.dialects.mkl.calls import MARKER, form_class, interpret
from mkltrace.dialects.mkl.sparse import without_varying
from mkltrace.model.profile import Failure
from mkltrace.scanner.tags import ADDED_PREFIX, read_rank

_MAX_SEGMENT = 1 << 14
_MAX_WRAPS = 2

_ERROR = re.compile(rb"MKL (?:INTERNAL |FATAL )?ERROR: ((?:(?!Intel |MKL_VERBOSE)[^\\\r]){1,200})")
_FAILED_ROUTINE = re.compile(rb"(?:entry to|function) (\w+)")
# Unlike a sentence that names the variable, or a banner.
_STARTS_A_CALL = re.compile(
    rb" (?!WARNING|[A-Z][a-z])"
    rb"(?:[A-Z][A-Z\d_]*(?:[^\w ]|$| \d)|FFT: |BEGIN |END |[\w:]+[(\[]|v[sdi][Rl]| \d|oneapi)"
)
# A unit before the state, after a digit or after a cut. Looking behind from the "s" is what keeps it quick.
_TIMED_ENDING = re.compile(rb"s(?:(?<=\ds)|(?<=\d[num]s)|(?<!\ws)|(?<=\b[num]s))\**\s+CNR:")
_UNMARKED_CALL = re.compile(rb"(?:^|\s)(\w+\(.*)")
_ADDED = re.compile(ADDED_PREFIX)
_TAG_AT_END = re.compile(rb"(?:\[[\d,]+\]\S* ?)$")


class _Unfinished(NamedTuple):
    """The end of a line, which the next one may continue."""

    number: int
    line: bytes
    segment: bytes
    rank: int | None
    wraps: int = 0


class Mkl(Dialect):
    keywords = (MARKER, b"MKL ", b"CNR:", b"MM:", b"M\0K\0L\0")
    starts = (MARKER,)
    line_pattern = (
        rb"MKL_VERBOSE (?:[\w:\[\],<>]+\(|vsl\w+ |FFT: |BEGIN |END |Detected GPU|oneMKL \d| \d)"
        rb"(?:[^\n]*(?<=[(,])\r?\n(?=[,)]))?"  # a newline can be an argument
    )
    text_prefix = MARKER
    environment: ClassVar = {"MKL_VERBOSE": "1"}
    interpret = staticmethod(interpret)
    form_class = staticmethod(form_class)

    def __init__(self, sink: Sink) -> None:
        super().__init__(sink)
        self._unfinished: _Unfinished | None = None
        self._begun: dict[tuple[int | None, bytes], tuple[int, bytes, bytes]] = {}
        self._torn = 0  # calls counted as damaged whose ends are still to come

    def read(self, number: int, line: bytes) -> None:
        if not (self._unfinished or b"MKL" in line or b"CNR:" in line or b"MM:" in line):
            return
        prefix, *marked = line.split(MARKER)
        if self._unfinished and not marked and self._continues(self._unfinished, number, line):
            return
        self._give_up()
        if b"ERROR" in line:
            self._read_errors(number, line)
        rank, calls = read_rank(prefix), 0
        if not marked and read_banner(line):
            marked = [b" " + line]
        elif b" CNR:" in prefix:
            calls += self._read_unmarked(number, prefix, rank)
        for index, segment in enumerate(marked):
            if index and (tag := _TAG_AT_END.search(marked[index - 1][-80:])):
                rank = read_rank(tag[0])
            self._give_up()
            found = len(self.sink.calls)
            self._read_segment(number, line, segment[:_MAX_SEGMENT], rank)
            calls += len(self.sink.calls) - found
        self._account_for_endings(number, line, calls)

    def reached(self, number: int | None) -> None:
        unfinished = self._unfinished
        if unfinished and (number is None or number > unfinished.number + unfinished.wraps + 1):
            self._give_up()
        if number is None:
            for begin_number, line, _ in self._begun.values():
                self.sink.events.append((begin_number, Damage(line, is_tear=False)))
            self._begun, self._torn = {}, 0

    def _read_errors(self, number: int, line: bytes) -> None:
        for message in _ERROR.findall(line):
            routine = _FAILED_ROUTINE.search(message)
            failure = Failure(decoded(routine[1]) if routine else "", decoded(message.rstrip(b' ."')))
            self.sink.events.append((number, failure))

    def _read_segment(self, number: int, line: bytes, segment: bytes, rank: int | None) -> None:
        if begin := segments.BEGIN.match(segment):
            if overtaken := self._begun.get((rank, begin[1])):
                self.sink.events.append((overtaken[0], Damage(overtaken[1], is_tear=False)))
            self._begun[rank, begin[1]] = number, line[:_MAX_SEGMENT], without_varying(begin[2])
        elif end := segments.frame_end(segment):
            name, state, time_ns = end
            if begun := self._begun.pop((rank, name), None):
                self.sink.calls.append(Found(number, segments.text_of(name, begun[2], state), time_ns, rank))
        elif framed := segments.frame(segment):
            self.sink.calls.append(Found(number, *framed, rank))
        elif (banner := read_banner(segment)) and banner.threading:
            self.sink.events.append((number, banner))
        elif banner or _STARTS_A_CALL.match(segment) or (not segment.strip() and _is_only_marker(line)):
            self._unfinished = _Unfinished(number, line[-_MAX_SEGMENT:], segment, rank)

    def _read_unmarked(self, number: int, text: bytes, rank: int | None) -> bool:
        """Count a call that lost its MKL_VERBOSE, unless it may have lost the start of its name too."""
        call = None if self._torn else _UNMARKED_CALL.search(text[-_MAX_SEGMENT:])
        framed = call and segments.frame(b" " + call[1])
        if not (framed and _is_sound(framed[0])):
            return False
        self.sink.calls.append(Found(number, *framed, rank))
        return True

    def _continues(self, start: _Unfinished, number: int, line: bytes) -> bool:
        """Join a line that was wrapped, or broken by a newline as an argument."""
        if number != start.number + start.wraps + 1 or read_rank(line[:80]) not in (None, start.rank):
            return False
        added = _ADDED.match(line) if start.rank is not None else None
        rest = line[added.end() if added else 0 : _MAX_SEGMENT]
        quoted = rest.lstrip(b"#> \t")
        for joined in (start.segment + glue for glue in (b"\n" + rest, quoted, b" " + quoted)):
            if b" CNR:" in joined and (framed := segments.frame(joined)) and _is_sound(framed[0]):
                self.sink.calls.append(Found(start.number, *framed, start.rank))
            elif b"\n" not in joined and (banner := read_banner(joined)) and banner.threading:
                self.sink.events.append((start.number, banner))
            else:
                continue
            self._unfinished = None
            return True
        if start.wraps + 1 == _MAX_WRAPS or b"CNR:" in line or b"MKL" in line:
            return False
        self._unfinished = start._replace(
            segment=start.segment + (quoted if rest[:1] in b"#>" else rest), wraps=start.wraps + 1
        )
        return True

    def _give_up(self) -> None:
        if start := self._unfinished:
            self._unfinished = None
            if banner := read_banner(start.segment):
                self.sink.events.append((start.number, banner))
                return
            self._torn += 1
            if not start.segment.startswith(b" END ") or not self._begun:  # else its BEGIN will be reported
                self._damaged(start.number, start.line)

    def _account_for_endings(self, number: int, line: bytes, calls: int) -> None:
        """The end of a call that was not counted is the rest of a damaged line, or else is damage."""
        strays = len(_TIMED_ENDING.findall(line)) - calls
        if strays > 0:
            self._give_up()
        if strays > self._torn or (b"\0" in line and b"FastMM:" in line and not calls and MARKER not in line):
            self._damaged(number, line)
        self._torn = max(self._torn - max(strays, 0), 0)

    def _damaged(self, number: int, line: bytes) -> None:
        self.sink.events.append((number, Damage(line)))


def _is_only_marker(line: bytes) -> bool:
    return bool(_ADDED.fullmatch(line.rstrip().removesuffix(MARKER)))


def _is_sound(text: bytes) -> bool:
    _, _, doubtful = interpret(text) or (None, None, True)
    return not doubtful
