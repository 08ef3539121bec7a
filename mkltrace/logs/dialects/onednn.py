"""Read the lines of ONEDNN_VERBOSE, from MKL-DNN 0.x on.

onednn_verbose,v1,primitive,exec,cpu,matmul,brg:avx2,undef,src:f32::blocked:ab::f0 ...,,,32x64:64x16,0.052
                  component operation, then fields that differ by version,             and milliseconds

The scanner reads such lines. `read_line` gets the others: the header, rare spellings of a time, and torn lines.
"""

import re
from collections import Counter
from typing import ClassVar, NamedTuple

from mkltrace.logs.dialects.base import Dialect, Line, NotACall, ParsedCall, Sink, instruction_sets
from mkltrace.logs.scanner.forms import TimedText, read_onednn
from mkltrace.model.diagnostics import ONEDNN_REFUSALS
from mkltrace.model.events import Banner
from mkltrace.model.shape import Args, Context
from mkltrace.patterns import regex
from mkltrace.routines.onednn import OneDnnRoutine
from mkltrace.text import decoded, shorten

_MAX_RECORD = 1 << 16
_MAX_NAME = 80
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
    rb"""  # bose,v1,primitive, before exec,cpu      Another tool's xft_verbose,exec,cpu has a name that is not ours.
    (?<! \w ) (?P<word> \w* ) ,? (?: v\d, )? (?: [\d.]+, )? (?: [a-z]+, )? \Z
    """
)
_EXECUTION = regex(rb"\b exec, [cg]pu (?: :\d+ )? , \w+ ,")
_MAX_START = 80  # bytes from a line's first word to its operation
_RUN_TOGETHER = regex(rb"\b (?: alg | direction ) : \w+ :  # alg:eltwise_relualpha:0")

_VERSION = regex(r"(?P<product> oneDNN | DNNL | MKL-DNN ) [ ] v (?P<number> \d+ (?: \.\d+ )* )")
_RUNTIME = regex(r"cpu,runtime: (?P<name> \w+ ) (?: ,nthr: (?P<threads> \d{1,9} ) )?")
_TEMPLATE = regex(r"template: (?: timestamp, )? operation, (?P<names> [\w,]+ ) ,exec_time")
_CREATION = regex(r"(?: create | compile ) (?: : (?! check | dispatch ) \w+ )?  # create:cache_miss")

_DISPATCH = "create:dispatch"
_REMARKS = ("error", "create:check", _DISPATCH, "exec:check")  # the gravest first
_REFUSAL = regex(
    r"""  # matmul,cpu,matmul,gemm:jit:f32,undef,src:f32...,,,24x320:320x80,unsupported isa,src/cpu/gemm.cpp:95
    (?P<subject> [^,]{1,80} ) ,
    (?: [cg]pu [^,]* , (?: [^,]* , ){7} )?  # the kernel and its problem
    (?P<reason> .+? ) (?: , [^,]* \. [ch]pp : \d+ )? \s?
    """
)
_MAX_REASON = 120  # characters
_MAX_REASONS = 1000
_SHOWN_REASONS = 4


class _Reason(NamedTuple):
    gravity: int  # its place in _REMARKS
    subject: str
    text: str


def _describe(reasons: Counter[_Reason]) -> str:
    if not reasons:
        return "They give no reason for a refusal"
    ordered = sorted(reasons, key=lambda reason: (reason.gravity, -reasons[reason], reason))
    named = [f"{reason.text} ({reason.subject})" for reason in ordered[:_SHOWN_REASONS]]
    more = f"; and {len(ordered) - len(named):,} more" if len(ordered) > len(named) else ""
    return f"They give these reasons: {'; '.join(named)}{more}"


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
        self._field_names = _FieldNames()
        self._open_banners: dict[int | None, tuple[Line, Banner]] = {}  # by rank; a header takes several lines
        self._reasons: Counter[_Reason] = Counter()
        self._last_remark: Line | None = None
        self._awaited_ends = 0  # of torn lines that were reported as damage

    def read_line(self, line: Line) -> None:
        record = _record_in(line.text)
        parts = _RECORD.match(decoded(record)) if record else None
        if not parts:
            self._read_torn_end(line)
        elif parts["operation"] == "info":
            self._read_info(line, parts["component"] or "primitive", parts["fields"] or "")
        elif parts["operation"] in _REMARKS:
            self._read_remark(line, parts["component"], parts["operation"], parts["fields"] or "")
        elif not line.lacks_newline and len(record) <= _MAX_RECORD and (call := self._read_timed(record)):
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
            return _call_of(fields)
        # That includes exec:external, which times a kernel inside the next primitive.
        return NotACall(creates=_name_in(fields)[:_MAX_NAME] if _CREATION.fullmatch(parts["operation"]) else None)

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
        return call is not None and self._is_valid(call)

    def end_source(self) -> None:
        for rank in list(self._open_banners):
            self._close_banner(rank)
        if self._last_remark:
            self.sink.add_event(self._last_remark, ONEDNN_REFUSALS.of(reasons=_describe(self._reasons)))
        self._reasons, self._last_remark, self._awaited_ends = Counter(), None, 0

    def _read_timed(self, record: bytes) -> TimedText | None:
        """Read a call with its time. Under some locales the decimal point is a comma, which also parts the fields."""
        record = _COMMA_IN_STAMP.sub(rb"\g<before>.", record)
        with_point, had_comma = _COMMA_IN_TIME.subn(rb"\g<before>.", record)
        if had_comma and (call := _as_regular(with_point)) and self._is_valid(call):
            return call
        return _as_regular(record)

    def _is_valid(self, call: TimedText) -> bool:
        parsed = self.parse_text(call.text)
        return isinstance(parsed, ParsedCall) or (parsed is not None and bool(parsed.creates))

    def _read_torn_end(self, line: Line) -> None:
        """Report the rest of a line that was cut before its operation as damage, unless its start was reported.

        [0] onednn_ver[1] ...           This start shows nothing, where `onednn_verbose,v1` would.
        [0] bose,v1,primitive,exec,cpu,matmul,...
        """
        execution = _EXECUTION.search(line.text) if b"exec," in line.text and not line.has_record else None
        if not execution or line.text.find(b":", execution.end()) < 0:
            return
        torn = _TORN_START.search(line.text[: execution.start()][-_MAX_START:])
        word = torn["word"] + b"," if torn else b""
        is_another_tools = word.endswith(b"_verbose,") and not any(start.endswith(word) for start in self.line_starts)
        if is_another_tools:
            return
        if self._awaited_ends:
            self._awaited_ends -= 1
        else:
            self.sink.add_damage(line)

    def _read_remark(self, line: Line, component: str | None, operation: str, fields: str) -> None:
        """Count the reason for which oneDNN turned down a kernel or a request. A graph's dispatch lines give none."""
        self._last_remark = line
        refusal = _REFUSAL.fullmatch(fields[:_MAX_RECORD])
        if refusal and not (component == "graph" and operation == _DISPATCH):
            reason = _Reason(_REMARKS.index(operation), refusal["subject"], shorten(refusal["reason"], _MAX_REASON))
            if reason in self._reasons or len(self._reasons) < _MAX_REASONS:
                self._reasons[reason] += 1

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
    """Return the line from `_verbose,` on, or nothing if it is not oneDNN's."""
    name = _LIBRARY_NAME.search(text) if b"_verbose," in text else None
    return text[name.end() :] if name else b""


def _digits_in_time(record: bytes) -> int:
    mantissa, _, _ = record.rpartition(b",")[2].partition(b"e")
    return len(mantissa.strip().replace(b".", b"").lstrip(b"0"))


def _as_regular(record: bytes) -> TimedText | None:
    """Write the time as a regular line has it, so that the scanner's grammar gives the text."""
    timed = _TIMED.fullmatch(record)
    if not timed:
        return None
    return read_onednn(timed["untimed"] + b"%.9f" % float(timed["milliseconds"]))


_PRIMITIVE = "primitive implementation prop_kind memory_descriptors"
_GRAPH = "engine partition_id partition_kind op_names data_formats logical_tensors fpmath_mode"
# Each version's fields, for logs without a template line. Their number tells the versions apart.
_FIELD_NAMES = (
    ("primitive", f"{_PRIMITIVE} auxiliary problem_desc"),
    ("primitive", f"engine {_PRIMITIVE} auxiliary problem_desc"),
    ("primitive", f"engine {_PRIMITIVE} attributes auxiliary problem_desc"),
    ("graph", f"{_GRAPH} backend"),
    ("graph", f"{_GRAPH} implementation backend"),
)

_SCRATCHPAD = regex(r", scratchpad: [^,]*  # oneDNN 3.13 prints it in a graph line, but not in the template")
_GRAPH_OPERATION = regex(
    r"""  # gpu,_gen_index(_gen_index),17,attrs:{axis:2},inputs:{f32:40:strided:undef:1x4:4x1},outputs:{...}
    (?P<engine> [^,]* ) , (?P<name> \w+ ) \( [^,]* \) , \d+ , .*? (?P<tensors> inputs: \{ .* outputs: \{ .* \} )
    """
)
_PROBLEM = regex(r"[a-z]{0,3} -? [\d*] [\w:*. -]*  # 32x64:64x16   mb8_ic3oc16_ih32oh32kh3   mb2ic96ls5beta0.75")
_DATA_TYPE = regex(
    r"""  # src_f32::blocked:ab:f0   src:f32::blocked:ab::f0   in:f32_nc   {f32:40
    [_:{ ] (?P<name> f64 | f32 | f16 | bf16 | s32 | [su][48] | f[48]_e\dm\d | boolean ) (?! [a-z\d] )
    """
)
_DIMENSIONS = regex(r"[a-z]\w* : \d+ : [a-z]+ : [a-z_]+ : (?P<dimensions> [^: ]* )  # in0_f16:1:strided:undef:4x8:8s1")
# A convolution's algorithm can be the library's choice, which varies with the CPU.
_ALGORITHM = regex(r"alg: (?! (?:de)? convolution ) (?P<name> \w+ )")
_DIRECTION = regex(r"direction: (?P<name> \w+ )")  # of an RNN
_BATCH = regex(r"\b bs: (?P<size> \d{1,18} )")  # of a brgemm


class _FieldNames:
    """Knows the names of a line's fields in each version of oneDNN. A log's template line may add to them."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, int], list[str]] = {}  # by component and number of fields
        for component, names in _FIELD_NAMES:
            self.learn(component, names.split())

    def learn(self, component: str, names: list[str]) -> None:
        self._names[component, len(names)] = names

    def read(self, component: str | None, text: str) -> dict[str, str]:
        """Return the fields by name, or none if no version has that many."""
        if component != "graph":
            return self._by_position("primitive", text)
        if operation := _GRAPH_OPERATION.fullmatch(text):
            return {"engine": operation["engine"], "primitive": operation["name"], "tensors": operation["tensors"]}
        return self._by_position("graph", _SCRATCHPAD.sub("", text)) or self._by_position("graph", text)

    def _by_position(self, component: str, text: str) -> dict[str, str]:
        values = text.split(",")
        names = self._names.get((component, len(values)), [])
        if "scratchpad" in names and "scratchpad:" not in text:
            return {}
        return dict(zip(names, values))


def _name_in(fields: dict[str, str]) -> str:
    return fields.get("primitive") or fields.get("partition_kind") or ""


def _call_of(fields: dict[str, str]) -> ParsedCall | None:
    name, engine = _name_in(fields), fields.get("engine", "cpu")
    if "partition_kind" in fields:
        operations = fields.get("op_names", "").split(";")
        args: Args | None = _tensor_args(fields.get("logical_tensors", "")) | {"ops": len(operations)}
    elif "tensors" in fields:
        args = _tensor_args(fields["tensors"])
    else:
        args = _primitive_args(fields)
    if args is None or not re.fullmatch(r"\w{1,80}", name) or not re.fullmatch(r"[cg]pu[\w:]*", engine):
        return None
    context = Context(device=engine.upper().replace(":", ""), implementation=fields.get("implementation") or None)
    return ParsedCall(OneDnnRoutine.shape_of(name, args), context)


def _primitive_args(fields: dict[str, str]) -> Args | None:
    problem, auxiliary = fields.get("problem_desc", ""), fields.get("auxiliary", "")
    # A line that is cut in its problem has one field fewer and a size as its time, much like an old form.
    is_whole = _PROBLEM.fullmatch(problem) if problem else "attributes" in fields
    if not is_whole:
        return None

    args: Args = {
        "problem": problem,
        "dtypes": _data_types(fields.get("memory_descriptors", "")),
        "prop": fields.get("prop_kind", ""),
    }
    if algorithm := _ALGORITHM.search(auxiliary):
        args["alg"] = algorithm["name"]
    if direction := _DIRECTION.search(auxiliary):
        args["direction"] = direction["name"]
    if batch := _BATCH.search(auxiliary):
        args["batch"] = int(batch["size"])
    return {key: value for key, value in args.items() if value not in ("", "undef")}


def _tensor_args(tensors: str) -> Args:
    return {"problem": ":".join(_DIMENSIONS.findall(tensors)), "dtypes": _data_types(tensors)}


def _data_types(tensors: str) -> str:
    """Return the data type that all tensors share, or else that of each in turn."""
    types: list[str] = _DATA_TYPE.findall(tensors)
    return types[0] if len(set(types)) == 1 else ":".join(types)
