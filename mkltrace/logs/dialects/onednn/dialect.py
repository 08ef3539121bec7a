"""Read the oneDNN lines that are not regular: the header, rare spellings of a time, and torn lines."""

from typing import ClassVar

from mkltrace.logs.dialects.base import Dialect, Line, NotACall, ParsedCall, Sink
from mkltrace.logs.dialects.isa import instruction_sets
from mkltrace.logs.dialects.onednn.fields import FieldNames, call_of, name_in
from mkltrace.logs.scanner.regular import RegularCall, read_onednn
from mkltrace.model.events import Banner
from mkltrace.patterns import regex
from mkltrace.text import decoded

_MAX_RECORD = 1 << 16
_DIGITS_PRINTED = 6  # of a time; it has fewer only if the last are zeros, or were wrapped onto the next line

_LIBRARY_NAME = regex(rb"(?: onednn | dnnl | mkldnn ) (?= _verbose, )")
_RECORD = regex(
    r"""(?s)  # _verbose,v1,1700000000123.45,primitive,exec,cpu,matmul,...
    _verbose, (?: v\d, )? (?: \d+ (?: [.,] \d+ )? , )?
    (?: (?P<component> primitive | graph | ukernel | common ) , )?
    (?P<operation> [^,]* )
    (?: , (?P<fields> .* ) )?
    """
)
_TIMED = regex(
    rb"""  # ...,32x64:64x16,5.2e-02
    (?P<untimed> .* , ) (?P<milliseconds> \d{1,13} (?: \.\d+ )? (?: e[-+]\d\d )? ) \s*
    """
)
_COMMA_IN_TIME = regex(rb"(?P<before> ,\d{1,13} ) , (?= \d+ (?: e[-+]\d\d )? \s* \Z )  # ,0,052")
_COMMA_IN_STAMP = regex(rb"\A (?P<before> _verbose, (?: v\d, )? \d+ ) , (?= \d+ , )")
_TORN_START = regex(
    rb"""  # bose,v1,primitive,exec,cpu,matmul,...      Another tool's xft_verbose,exec,cpu has a name that is not ours.
    (?<! \w ) (?P<word> \w* ) ,? (?: v\d, )? (?: [\d.]+, )? (?: [a-z]+, )? \b exec, [cg]pu (?: :\d+ )? , \w+ , .* :
    """
)
_RUN_TOGETHER = regex(rb"\b (?: alg | direction ) : \w+ :  # alg:eltwise_relualpha:0")

_VERSION = regex(r"(?P<product> oneDNN | DNNL | MKL-DNN ) [ ] v (?P<number> \d+ (?: \.\d+ )* )")
_RUNTIME = regex(r"cpu,runtime: (?P<name> \w+ ) (?: ,nthr: (?P<threads> \d{1,9} ) )?")
_TEMPLATE = regex(r"template: (?: timestamp, )? operation, (?P<names> [\w,]+ ) ,exec_time")
_CREATION = regex(r"(?: create | compile ) (?: : (?! check | dispatch ) \w+ )?  # create:cache_miss")


class OneDnn(Dialect):
    keywords = (
        b"_verbose",
        b"exec,",  # a line whose first word is torn or coloured
        b"_\0v\0e\0r\0",  # UTF-16 in mid-file
    )
    line_starts = (b"onednn_verbose,", b"dnnl_verbose,", b"mkldnn_verbose,")
    line_pattern = b"|".join(line_starts)
    text_prefix = b"_verbose,"
    environment: ClassVar = {"ONEDNN_VERBOSE": "1", "DNNL_VERBOSE": "1", "MKLDNN_VERBOSE": "1"}

    def __init__(self, sink: Sink) -> None:
        super().__init__(sink)
        self._field_names = FieldNames()
        self._open_banners: dict[int | None, tuple[Line, Banner]] = {}  # by rank; a header takes several lines
        self._awaited_ends = 0  # of torn lines that were reported as damage

    def read_line(self, line: Line) -> None:
        record = _record_in(line.text)
        parts = _RECORD.match(decoded(record)) if record else None
        if not parts:
            self._read_torn_end(line)
        elif parts["operation"] == "info":
            self._read_info(line, parts["component"] or "primitive", parts["fields"] or "")
        elif not line.lacks_newline and (call := self._read_timed(record)):
            self.sink.add_call(line, call.text, call.time_ns, call.stamp_ns)
        elif parts["operation"] == "exec" or parts["fields"] is None:
            self.sink.add_damage(line)
            was_cut_before_operation = parts["operation"] != "exec"
            if was_cut_before_operation:
                self._awaited_ends += 1

    def parse_text(self, text: bytes) -> ParsedCall | NotACall | None:
        parts = _RECORD.match(decoded(text))
        if not parts:
            return None
        fields = self._field_names.read(parts["component"], parts["fields"] or "")
        if parts["operation"] == "exec":
            return call_of(fields)
        # That includes exec:external, which times a kernel inside the next primitive.
        return NotACall(creates=name_in(fields) if _CREATION.fullmatch(parts["operation"]) else None)

    def is_cut_short(self, text: bytes) -> bool:
        if self.text_prefix not in text or not _LIBRARY_NAME.search(text):
            return False
        if b",info," in text:
            return b",template:" in text and not self.is_whole(text)
        return _digits_in_time(text) < _DIGITS_PRINTED or not self.is_whole(text)

    def is_whole(self, text: bytes) -> bool:
        record = _record_in(text)
        if b",template:" in record:
            return bool(_TEMPLATE.search(decoded(record)))
        if not record or b"\n" in record or _RUN_TOGETHER.search(record) or _digits_in_time(record) > _DIGITS_PRINTED:
            return False
        call = self._read_timed(record)
        return call is not None and self._is_sound(call)

    def end_source(self) -> None:
        for rank in list(self._open_banners):
            self._close_banner(rank)
        self._awaited_ends = 0

    def _read_timed(self, record: bytes) -> RegularCall | None:
        """Under some locales the decimal point is a comma, which also parts the fields."""
        record = _COMMA_IN_STAMP.sub(rb"\g<before>.", record)
        with_point, had_comma = _COMMA_IN_TIME.subn(rb"\g<before>.", record)
        if had_comma and (call := _as_regular(with_point)) and self._is_sound(call):
            return call
        return _as_regular(record)

    def _is_sound(self, call: RegularCall) -> bool:
        parsed = self.parse_text(call.text)
        return isinstance(parsed, ParsedCall) or (parsed is not None and bool(parsed.creates))

    def _read_torn_end(self, line: Line) -> None:
        """The rest of a line that was cut before its operation. It is damage, unless its start has been.

        [0] onednn_ver[1] ...           This start shows nothing, where `onednn_verbose,v1` would.
        [0] bose,v1,primitive,exec,cpu,matmul,...
        """
        torn = _TORN_START.search(line.text[:_MAX_RECORD]) if b"exec," in line.text else None
        if not torn or line.has_record:
            return
        word = torn["word"] + b","
        is_another_tools = word.endswith(b"_verbose,") and not any(start.endswith(word) for start in self.line_starts)
        if is_another_tools:
            return
        if self._awaited_ends:
            self._awaited_ends -= 1
        else:
            self.sink.add_damage(line)

    def _read_info(self, line: Line, component: str, info: str) -> None:
        if template := _TEMPLATE.search(info):
            self._field_names.learn(component, template["names"].split(","))
        if version := _VERSION.search(info):
            self._close_banner(line.rank)
            self._open_banners[line.rank] = line, Banner(f"{version['product']} {version['number']}")
        if line.rank not in self._open_banners:
            return

        _, banner = self._open_banners[line.rank]
        if runtime := _RUNTIME.match(info):
            threads = int(runtime["threads"]) if runtime["threads"] else None
            banner = banner._replace(threading=runtime["name"], threads=threads)
        self._open_banners[line.rank] = line, banner._replace(isa=instruction_sets(line.text))
        if info.startswith("cpu,isa:") or instruction_sets(line.text):  # the last that is told of the processor
            self._close_banner(line.rank)

    def _close_banner(self, rank: int | None) -> None:
        if open_banner := self._open_banners.pop(rank, None):
            self.sink.add_event(*open_banner)


def _record_in(text: bytes) -> bytes:
    """From `_verbose,` on, or nothing."""
    name = _LIBRARY_NAME.search(text) if b"_verbose," in text else None
    return text[name.end() :] if name else b""


def _digits_in_time(record: bytes) -> int:
    mantissa, _, _ = record.rpartition(b",")[2].partition(b"e")
    return len(mantissa.strip().replace(b".", b"").lstrip(b"0"))


def _as_regular(record: bytes) -> RegularCall | None:
    """Write the time as a regular line has it, so that the scanner's grammar gives the text."""
    timed = _TIMED.fullmatch(record)
    if not timed:
        return None
    return read_onednn(timed["untimed"] + b"%.9f" % float(timed["milliseconds"]))
