"""The lines of ONEDNN_VERBOSE, from MKL-DNN 0.x on.

onednn_verbose,v1,primitive,exec,cpu,matmul,brg:avx2,undef,src:f32::blocked:ab::f0 ...,,,32x64:64x16,0.052
                  component operation, then the fields that `_FIELD_NAMES` lists,  and milliseconds
"""

import re
from typing import ClassVar

from mkltrace.logs.dialects.base import Dialect, NotACall, ParsedCall, Sink
from mkltrace.logs.ranks import read_rank
from mkltrace.logs.scanner.regular import RegularCall, read_onednn
from mkltrace.model.events import Banner, Damage
from mkltrace.model.shape import Args, Context
from mkltrace.patterns import regex
from mkltrace.routines.onednn import OneDnnRoutine
from mkltrace.text import decoded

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
_EXECUTIONS = ("exec", "exec:external")

_LIBRARY_NAME = regex(rb"(?: onednn | dnnl | mkldnn ) (?= _verbose, )")
_RECORD_END = regex(rb"\r | \\[rn] | &\#010;  # as terminals, JSON and XML have it")
_RECORD = regex(
    r"""(?s)  # _verbose,v1,1700000000123.45,primitive,exec,cpu,matmul,...
    _verbose, (?: v\d, )? (?: [\d.]+, )?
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
_VERSION = regex(r"(?P<product> oneDNN | DNNL | MKL-DNN ) [ ] v (?P<number> \d+ (?: \.\d+ )* )")
_TEMPLATE = regex(r"template: (?: timestamp, )? operation, (?P<names> [\w,]+ ) ,exec_time")
_CREATION = regex(r"(?: create | compile ) (?: : (?! check | dispatch ) \w+ )?  # create:cache_miss")
_PROBLEM = regex(r"[a-z]{0,3} -? [\d*] [\w:* -]*  # 32x64:64x16, mb8_ic3oc16_ih32oh32kh3")
_DATA_TYPE = regex(
    r"""  # src_f32::blocked:ab:f0, src:f32::blocked:ab::f0
    [_:] (?P<name> f64 | f32 | f16 | bf16 | s32 | [su][48] | f[48]_e\dm\d | boolean ) (?! [a-z\d] )
    """
)
# A convolution's algorithm can be the library's choice, which varies with the CPU.
_ALGORITHM = regex(r"alg: (?! (?:de)? convolution ) (?P<name> \w+ )")


class OneDnn(Dialect):
    keywords = (b"_verbose,", b"_\0v\0e\0r\0")  # the second finds UTF-16 in mid-file
    line_starts = (b"onednn_verbose,", b"dnnl_verbose,", b"mkldnn_verbose,")
    line_pattern = b"|".join(line_starts)
    text_prefix = b"_verbose,"
    environment: ClassVar = {"ONEDNN_VERBOSE": "1", "DNNL_VERBOSE": "1", "MKLDNN_VERBOSE": "1"}

    def __init__(self, sink: Sink) -> None:
        super().__init__(sink)
        self._field_names: dict[tuple[str, int], list[str]] = {}  # by component and number of fields
        for component, names in _FIELD_NAMES:
            self._learn_fields(component, names.split())

    def read_line(self, number: int, line: bytes) -> None:
        if self.text_prefix not in line:
            return
        prefix, *segments = _LIBRARY_NAME.split(line)
        for position, segment in enumerate(segments, 1):
            record, *after_record = _RECORD_END.split(segment, maxsplit=1)
            parts = _RECORD.match(decoded(record))
            if not parts:
                continue
            is_whole = after_record or position == len(segments)  # else the next record may have cut its last digits
            if parts["operation"] == "info":
                self._read_info(number, parts["component"] or "primitive", parts["fields"] or "")
            elif is_whole and (call := _read_timed(record)):
                self.sink.add_call(number, call.text, call.time_ns, read_rank(prefix), call.stamp_ns)
            elif parts["operation"] in _EXECUTIONS or parts["fields"] is None:
                self.sink.add_event(number, Damage(line))

    def parse_text(self, text: bytes) -> ParsedCall | NotACall | None:
        parts = _RECORD.match(decoded(text))
        if not parts:
            return None
        is_graph = parts["component"] == "graph"
        values = (parts["fields"] or "").split(",")
        names = self._field_names.get(("graph" if is_graph else "primitive", len(values)), [])
        fields = dict(zip(names, values))
        name = fields.get("primitive") or fields.get("partition_kind") or ""
        if parts["operation"] not in _EXECUTIONS:
            return NotACall(creates=name if _CREATION.fullmatch(parts["operation"]) else None)

        args = _graph_args(fields) if is_graph else _primitive_args(fields)
        engine = fields.get("engine", "cpu")
        if args is None or not re.fullmatch(r"\w{1,80}", name) or not re.fullmatch(r"[cg]pu[\w:]*", engine):
            return None
        context = Context(device=engine.upper().replace(":", ""), implementation=fields.get("implementation") or None)
        return ParsedCall(OneDnnRoutine.shape_of(name, args), context)

    def _read_info(self, number: int, component: str, info: str) -> None:
        if version := _VERSION.search(info):
            self.sink.add_event(number, Banner(f"{version['product']} {version['number']}"))
        elif template := _TEMPLATE.search(info):
            self._learn_fields(component, template["names"].split(","))

    def _learn_fields(self, component: str, names: list[str]) -> None:
        self._field_names[component, len(names)] = names


def _read_timed(record: bytes) -> RegularCall | None:
    """Write the time as a regular line has it, so that the scanner's grammar gives the text."""
    timed = _TIMED.fullmatch(record)
    if not timed:
        return None
    return read_onednn(timed["untimed"] + b"%.9f" % float(timed["milliseconds"]))


def _primitive_args(fields: dict[str, str]) -> Args | None:
    problem = fields.get("problem_desc", "")
    # A line that is cut in its problem has one field fewer and a size as its time, much like an old form.
    is_sound = _PROBLEM.fullmatch(problem) if problem else "attributes" in fields
    if not is_sound:
        return None
    algorithm = _ALGORITHM.search(fields.get("auxiliary", ""))
    args = {
        "problem": problem,
        "dtypes": _data_types(fields.get("memory_descriptors", "")),
        "prop": fields.get("prop_kind"),
        "alg": algorithm["name"] if algorithm else None,
    }
    return {key: value for key, value in args.items() if value and value != "undef"}


def _graph_args(fields: dict[str, str]) -> Args:
    tensors = fields.get("logical_tensors", "")
    descriptions = [tensor.split(":") for tensor in tensors.split()]  # in0_f16:1:strided:undef:4x8:8s1
    dimensions = [description[4] for description in descriptions if len(description) > 4]
    operations = fields.get("op_names", "").split(";")
    return {"problem": ":".join(dimensions), "dtypes": _data_types(tensors), "ops": len(operations)}


def _data_types(tensors: str) -> str:
    """One name if all tensors share it, else each in turn."""
    matches = [_DATA_TYPE.search(tensor) for tensor in tensors.split()]
    types = [match["name"] for match in matches if match]
    return types[0] if len(set(types)) == 1 else ":".join(types)
