"""Read the MKL lines that are not regular: rare forms of a call, banners, errors, and torn lines.

Here a launcher has cut rank 0's call short and gone on with rank 1's, and the end of rank 0's call comes later:

    [0] MKL_VERBOSE DGEMM(N,N,12,1[1] MKL_VERBOSE DDOT(4,0x55d0,1,0x55e0,1) 5.06us CNR:OFF Dyn:1
    [0] 2,12,0x55d0,0x55e0,12,0x55f0,12,0x55d8,0x5600,12) 1.66ms CNR:OFF Dyn:1

No call may be lost silently, and none be reported twice. So both ends of every call are accounted for:

- A start that gives no call is damage.
- An ending (a time before `CNR:`) that gives no call belongs to such a start. If none is waiting, it is damage.
"""

import re
from typing import ClassVar

from mkltrace.logs.dialects.base import Dialect, Line, Sink, instruction_sets
from mkltrace.logs.dialects.mkl import KEYWORD, grammar
from mkltrace.logs.dialects.mkl import shapes as parsing
from mkltrace.logs.dialects.mkl.grammar import MAX_BODY
from mkltrace.logs.dialects.mkl.sparse import SparseCalls, text_of_pair
from mkltrace.logs.ranks import added_prefix_of
from mkltrace.model.events import Banner, Failure
from mkltrace.patterns import regex
from mkltrace.text import decoded

_BANNER_STARTS = (b" oneMKL ", b" Intel(R) ")

_ERROR = regex(
    rb"""  # Intel MKL ERROR: Parameter 4 was incorrect on entry to DLASCL.
    MKL [ ] (?: INTERNAL [ ] | FATAL [ ] )? ERROR: [ ]
    (?P<message> (?: (?! Intel [ ] | MKL_VERBOSE ) [^\\\r] ){1,200} )  # the next one may follow with no newline
    """
)
_FAILED_ROUTINE = regex(rb"(?: entry [ ] to | function ) [ ] (?P<name> \w+ )")
_LAPACKE_ERROR = regex(rb"Wrong [ ] parameter [ ] \d{1,3} [ ] in [ ] (?P<name> LAPACKE_ \w{1,80} )")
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
_CALL_WITHOUT_KEYWORD = regex(rb"(?: ^ | \s ) (?P<call> \w+ \( .* )  # OSE DDOT(4,0x55d0,1,0x55e0,1) 5.06us CNR:OFF")


class Mkl(Dialect):
    keywords = (
        KEYWORD,
        b"MKL ",  # an error, or a banner that lost its keyword
        b"CNR:",  # the end of a torn call
        b"Wrong parameter ",  # an error of LAPACKE
        b"MM:",  # FastMM: the very end of one
        b"M\0K\0L\0",  # UTF-16 in mid-file
    )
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
    parse_similar = staticmethod(parsing.parse_similar)
    text_of_record = staticmethod(text_of_pair)

    def __init__(self, sink: Sink) -> None:
        super().__init__(sink)
        self._sparse_calls = SparseCalls(sink)
        self._awaited_endings = 0  # of starts that were reported as damage

    def read_line(self, line: Line) -> None:
        text = line.text
        if b"Wrong parameter " in text and (error := _LAPACKE_ERROR.search(text)):
            self.sink.add_event(line, Failure(decoded(error["name"]), decoded(error[0])))
        if not (b"MKL" in text or b"CNR:" in text or b"MM:" in text):
            return
        if b"ERROR" in text:
            self._read_errors(line)

        calls_before = len(self.sink.calls)
        prefix, keyword, body = text.partition(KEYWORD)
        if b" CNR:" in prefix:
            self._read_call_without_keyword(line, prefix)
        if keyword:
            self._read_body(line, body[:MAX_BODY])
        elif banner := _read_banner(text):
            self.sink.add_event(line, banner)
        if b"CNR:" in text or b"\0" in text:
            self._account_for_endings(line, calls_read=len(self.sink.calls) - calls_before)

    def is_cut_short(self, text: bytes) -> bool:
        _, keyword, body = text.partition(KEYWORD)
        if banner := b"MKL " in text and _read_banner(text):
            return not banner.threading
        return bool(keyword) and not _has_ending(body) and not grammar.SPARSE_BEGIN.match(body)

    def is_whole(self, text: bytes) -> bool:
        _, _, body = text.partition(KEYWORD)
        if banner := _read_banner(text):
            return bool(banner.threading) and b"\n" not in text
        if grammar.SPARSE_BEGIN.match(body) or grammar.SPARSE_END.match(body):
            return True
        call = grammar.read_call(body) if _has_ending(body) else None
        return call is not None and parsing.is_valid(call.text)

    @property
    def has_open_record(self) -> bool:
        return self._sparse_calls.are_open

    def end_source(self) -> None:
        self._sparse_calls.end_source()
        self._awaited_endings = 0

    def _read_errors(self, line: Line) -> None:
        for error in _ERROR.finditer(line.text):
            routine = _FAILED_ROUTINE.search(error["message"])
            name = decoded(routine["name"]) if routine else ""
            self.sink.add_event(line, Failure(name, decoded(error["message"].rstrip(b' ."'))))

    def _read_body(self, line: Line, body: bytes) -> None:
        if body.startswith(_BANNER_STARTS):  # first, so that an ordinary log needs none of the forms of a call
            self._read_other_body(line, body)
        elif begin := grammar.SPARSE_BEGIN.match(body):
            self._sparse_calls.begin(line, begin["name"], begin["arguments"])
        elif (end := grammar.SPARSE_END.match(body)) and (time_ns := grammar.time_of(end)) is not None:
            self._sparse_calls.end(line, end["name"], time_ns, end["state"])
        elif self._awaited_endings and body[1:2].isdigit():  # a torn call's time; a nameless call has two spaces
            self.sink.add_damage(line)
        elif call := grammar.read_call(body):
            self.sink.add_call(line, call.text, call.time_ns)
        else:
            self._read_other_body(line, body)

    def _read_other_body(self, line: Line, body: bytes) -> None:
        if banner := _read_banner(body):  # a part of one is better than none
            self.sink.add_event(line, banner)
        elif _STARTS_A_CALL.match(body) or (not body.strip() and _is_bare_keyword(line)):
            self._awaited_endings += 1
            its_begin_will_be_reported = body.startswith(b" END ") and self._sparse_calls.are_open
            if not its_begin_will_be_reported:
                self.sink.add_damage(line)

    def _read_call_without_keyword(self, line: Line, text: bytes) -> None:
        if self._awaited_endings:  # then it may have lost the start of its name too
            return
        found = _CALL_WITHOUT_KEYWORD.search(text[-MAX_BODY:])
        call = grammar.read_call(b" " + found["call"]) if found else None
        if call and parsing.is_valid(call.text):
            self.sink.add_call(line, call.text, call.time_ns)

    def _account_for_endings(self, line: Line, calls_read: int) -> None:
        stray_endings = max(len(_ENDING.findall(line.text)) - calls_read, 0)
        # A crash can leave zeros in a file, in place of all of a call but its last words.
        is_zeroed = b"\0" in line.text and b"FastMM:" in line.text and KEYWORD not in line.text and not calls_read
        if stray_endings > self._awaited_endings or is_zeroed:
            self.sink.add_damage(line)
        self._awaited_endings = max(self._awaited_endings - stray_endings, 0)


def _has_ending(body: bytes) -> bool:
    return b" CNR:" in body or body.rstrip(b"0123456789").endswith(b" GPU")


def _is_bare_keyword(line: Line) -> bool:
    """Tell whether the line was cut right after its keyword, unlike a sentence that ends with that word."""
    prefix = line.in_file.rstrip().removesuffix(KEYWORD)
    return prefix == added_prefix_of(prefix)


# MKL prints a banner before its first call:
#   MKL_VERBOSE oneMKL 2025 Update 3 Product build 20251007 for Intel(R) 64 architecture Intel(R) Advanced
#   Vector Extensions 2 (Intel(R) AVX2) enabled processors, Lnx 2.60GHz lp64 intel_thread
_VERSION = regex(
    rb"""  # oneMKL 2024.0 Update 2 Patch 1 Product build 20240722
    (?P<product> oneMKL | MKL ) [ ] (?P<major> \d{2,4} ) (?: \. (?P<minor> \d+ ) )?
    (?: [ ] Update [ ] (?P<update> \d+ ) )?
    (?: [ ] Patch [ ] (?P<patch> \d+ ) )?
    (?: [ ] Beta | [ ] Product )? [ ] build [ ] \d
    """
)
_BANNER_ENDING = regex(
    rb"""  # 2.60GHz lp64 intel_thread
    GHz \s+ (?: (?P<interface> i?lp64 | cdecl | stdcall ) \s* )? (?P<threading> [a-z]+_thread | sequential )?
    """
)


def _read_banner(line: bytes) -> Banner | None:
    """Return the banner in a line, if any. One that was cut or wrapped lacks `threading`, which comes last."""
    version = _VERSION.search(line)
    if not version:
        return None
    rest, _, _ = line[version.end() :].partition(KEYWORD)
    ending = _BANNER_ENDING.search(rest)
    return Banner(
        version=f"{version['product'].decode()} {_release(version)}",
        isa=instruction_sets(rest),
        threading=ending["threading"].decode() if ending and ending["threading"] else None,
        interface=ending["interface"].decode() if ending and ending["interface"] else None,
    )


def _release(version: re.Match[bytes]) -> str:
    major, minor, update, patch = version.group("major", "minor", "update", "patch")
    is_year = len(major) == 4  # "2021.0 Update 1" is what Intel calls 2021.1
    numbers = (major, update or minor or b"0", patch) if is_year else (major, minor, update, patch)
    return b".".join(number for number in numbers if number).decode()
