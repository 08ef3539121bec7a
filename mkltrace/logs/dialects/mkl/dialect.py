"""Read the MKL lines that are not regular: several calls on a line, banners, errors, and torn lines.

A line is cut at each MKL_VERBOSE into a prefix and segments. Here a launcher has cut rank 0's call
short and gone on with rank 1's, and the end of rank 0's call comes later:

    [0] MKL_VERBOSE DGEMM(N,N,12,1[1] MKL_VERBOSE DDOT(4,0x55d0,1,0x55e0,1) 5.06us CNR:OFF Dyn:1
    [0] 2,12,0x55d0,0x55e0,12,0x55f0,12,0x55d8,0x5600,12) 1.66ms CNR:OFF Dyn:1

No call may be lost silently, and none be reported twice. So both ends of every call are accounted for:

- A start that gives no call is kept as unfinished. If the next line does not finish it, it is damage.
- An ending (a time before `CNR:`) that gives no call belongs to such a start. If none is waiting, it is damage.
"""

from typing import ClassVar

from mkltrace.logs.dialects.base import Dialect, Sink
from mkltrace.logs.dialects.mkl import KEYWORD, parsing, segments
from mkltrace.logs.dialects.mkl.banner import read_banner
from mkltrace.logs.dialects.mkl.segments import MAX_SEGMENT
from mkltrace.logs.dialects.mkl.sparse import SparseCalls
from mkltrace.logs.dialects.mkl.wrapping import Unfinished
from mkltrace.logs.ranks import added_prefix_of, read_rank
from mkltrace.model.events import Banner, Damage, Failure
from mkltrace.patterns import regex
from mkltrace.text import decoded

_MAX_TAG = 80
_BANNER_STARTS = (b" oneMKL ", b" Intel(R) ")

_ERROR = regex(
    rb"""  # Intel MKL ERROR: Parameter 4 was incorrect on entry to DLASCL.
    MKL [ ] (?: INTERNAL [ ] | FATAL [ ] )? ERROR: [ ]
    (?P<message> (?: (?! Intel [ ] | MKL_VERBOSE ) [^\\\r] ){1,200} )  # the next one may follow with no newline
    """
)
_FAILED_ROUTINE = regex(rb"(?: entry [ ] to | function ) [ ] (?P<name> \w+ )")
_STARTS_A_CALL = regex(
    rb"""  # unlike a sentence that names the variable: MKL_VERBOSE is set
    [ ] (?! WARNING | [A-Z][a-z] )
    (?: [A-Z][A-Z\d_]* (?: [^\w ] | $ | [ ]\d )  # DGEMM(   DGE
      | FFT: [ ] | BEGIN [ ] | END [ ]
      | [\w:]+ [(\[]                             # any name with arguments
      | v[sdi][Rl] | oneapi                      # vdRng   vslNew   oneapi::
      | [ ]\d                                    # a ScaLAPACK call without a name
    )
    """
)
_ENDING = regex(
    rb"""  # 1.66ms CNR:      Starting at the s, and looking behind from there, is what keeps it quick.
    s (?: (?<= \d s ) | (?<= \d [num] s )  # a unit after a digit
        | (?<! \w s ) | (?<= \b [num] s )  # or after a cut
    ) \** \s+ CNR:
    """
)
_CALL_WITHOUT_KEYWORD = regex(rb"(?: ^ | \s ) (?P<call> \w+ \( .* )")
_TAG_AT_END = regex(rb"\[ [\d,]+ \] \S* [ ]? $  # [1]   [1,3]<stdout>:")


class Mkl(Dialect):
    # Besides whole lines, these find errors, the ends of torn calls, and UTF-16 in mid-file.
    keywords = (KEYWORD, b"MKL ", b"CNR:", b"MM:", b"M\0K\0L\0")
    line_starts = (KEYWORD,)
    line_pattern = rb"""(?x:
        MKL_VERBOSE [ ]
        (?: [\w:\[\],<>]+ \( | vsl \w+ [ ] | FFT: [ ] | BEGIN [ ] | END [ ] | [ ]\d  # a call
          | Detected [ ] GPU | oneMKL [ ] \d                                         # a banner
        )
        (?: [^\n]* (?<= [(,] ) \r?\n (?= [,)] ) )?  # a newline can be an argument
    )"""
    text_prefix = KEYWORD
    environment: ClassVar = {"MKL_VERBOSE": "1"}
    parse_text = staticmethod(parsing.parse_text)  # a text means the same whatever came before it

    def __init__(self, sink: Sink) -> None:
        super().__init__(sink)
        self._sparse_calls = SparseCalls(sink)
        self._unfinished: Unfinished | None = None
        self._awaited_endings = 0  # of starts that were reported as damage

    def read_line(self, number: int, line: bytes) -> None:
        if not (self._unfinished or b"MKL" in line or b"CNR:" in line or b"MM:" in line):
            return
        if KEYWORD not in line and self._continue_unfinished(number, line):
            return
        self._give_up_unfinished()
        if b"ERROR" in line:
            self._read_errors(number, line)
        calls_before = len(self.sink.calls)
        self._read_segments(number, line)
        self._account_for_endings(number, line, calls_read=len(self.sink.calls) - calls_before)

    def end_chunk(self, next_number: int) -> None:
        if self._unfinished and self._unfinished.next_number < next_number:
            self._give_up_unfinished()

    def end_source(self) -> None:
        self._give_up_unfinished()
        self._sparse_calls.end_source()
        self._awaited_endings = 0

    def _read_errors(self, number: int, line: bytes) -> None:
        for error in _ERROR.finditer(line):
            routine = _FAILED_ROUTINE.search(error["message"])
            name = decoded(routine["name"]) if routine else ""
            self.sink.add_event(number, Failure(name, decoded(error["message"].rstrip(b' ."'))))

    def _read_segments(self, number: int, line: bytes) -> None:
        prefix, *line_segments = line.split(KEYWORD)
        rank = read_rank(prefix)
        if not line_segments and read_banner(line):  # it lost its keyword
            line_segments = [b" " + line]
        elif b" CNR:" in prefix:
            self._read_call_without_keyword(number, prefix, rank)

        for segment in line_segments:
            self._give_up_unfinished()  # a segment that another follows cannot go on in the next line
            self._read_segment(number, line, segment[:MAX_SEGMENT], rank)
            if next_tag := _TAG_AT_END.search(segment[-_MAX_TAG:]):
                rank = read_rank(next_tag[0])

    def _read_segment(self, number: int, line: bytes, segment: bytes, rank: int | None) -> None:
        if segment.startswith(_BANNER_STARTS):  # first, so that an ordinary log needs none of the forms of a call
            self._read_other_segment(number, line, segment, rank)
        elif begin := segments.SPARSE_BEGIN.match(segment):
            self._sparse_calls.begin(number, line[:MAX_SEGMENT], rank, begin["name"], begin["arguments"])
        elif (end := segments.SPARSE_END.match(segment)) and (time_ns := segments.time_of(end)) is not None:
            self._sparse_calls.end(number, rank, end["name"], time_ns, end["state"])
        elif call := segments.read_call(segment):
            self.sink.add_call(number, call.text, call.time_ns, rank)
        else:
            self._read_other_segment(number, line, segment, rank)

    def _read_other_segment(self, number: int, line: bytes, segment: bytes, rank: int | None) -> None:
        banner = read_banner(segment)
        if banner and banner.threading:
            self.sink.add_event(number, banner)
        elif banner or _STARTS_A_CALL.match(segment) or (not segment.strip() and _is_bare_keyword(line)):
            self._unfinished = Unfinished(number, line, segment, rank)

    def _read_call_without_keyword(self, number: int, text: bytes, rank: int | None) -> None:
        if self._awaited_endings:  # then it may have lost the start of its name too
            return
        found = _CALL_WITHOUT_KEYWORD.search(text[-MAX_SEGMENT:])
        call = segments.read_call(b" " + found["call"]) if found else None
        if call and parsing.is_sound(call.text):
            self.sink.add_call(number, call.text, call.time_ns, rank)

    def _continue_unfinished(self, number: int, line: bytes) -> bool:
        """Whether the line was taken as the middle or the end of the unfinished segment."""
        unfinished = self._unfinished
        if not unfinished or not unfinished.can_go_on_in(number, line):
            return False
        finished = unfinished.finished_by(line)
        if finished is None:
            return unfinished.extend(line)
        if isinstance(finished, Banner):
            self.sink.add_event(unfinished.number, finished)
        else:
            self.sink.add_call(unfinished.number, finished.text, finished.time_ns, unfinished.rank)
        self._unfinished = None
        return True

    def _give_up_unfinished(self) -> None:
        unfinished, self._unfinished = self._unfinished, None
        if not unfinished:
            return
        if banner := read_banner(unfinished.segment):  # a part of one is better than none
            self.sink.add_event(unfinished.number, banner)
            return
        self._awaited_endings += 1
        its_begin_will_be_reported = unfinished.segment.startswith(b" END ") and self._sparse_calls.are_open
        if not its_begin_will_be_reported:
            self.sink.add_event(unfinished.number, Damage(unfinished.line))

    def _account_for_endings(self, number: int, line: bytes, calls_read: int) -> None:
        stray_endings = max(len(_ENDING.findall(line)) - calls_read, 0)
        if stray_endings:
            self._give_up_unfinished()  # its own ending may be among them
        # A crash can leave zeros in a file, in place of all of a call but its last words.
        is_zeroed = b"\0" in line and b"FastMM:" in line and KEYWORD not in line and not calls_read
        if stray_endings > self._awaited_endings or is_zeroed:
            self.sink.add_event(number, Damage(line))
        self._awaited_endings = max(self._awaited_endings - stray_endings, 0)


def _is_bare_keyword(line: bytes) -> bool:
    """Whether the line was cut right after its keyword, unlike a sentence that ends with that word."""
    prefix = line.rstrip().removesuffix(KEYWORD)
    return prefix == added_prefix_of(prefix)
