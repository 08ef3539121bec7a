"""The lines of ONEDNN_VERBOSE, from MKL-DNN 0.x on."""

import math
import re
from itertools import zip_longest
from typing import ClassVar

from mkltrace.dialects.base import Damage, Dialect, Found, Meaning, NotACall, Sink, decoded
from mkltrace.model.profile import Banner
from mkltrace.model.shape import ONEDNN, Args, Context, Form, Value
from mkltrace.scanner.plain import read_onednn
from mkltrace.scanner.tags import read_rank

_PRIMITIVE = "primitive implementation prop_kind memory_descriptors"
_GRAPH = "engine partition_id partition_kind op_names data_formats logical_tensors fpmath_mode"
# The columns between the operation and the time, for logs without a template line.
_COLUMNS = (
    ("primitive", f"{_PRIMITIVE} auxiliary problem_desc"),
    ("primitive", f"engine {_PRIMITIVE} auxiliary problem_desc"),
    ("primitive", f"engine {_PRIMITIVE} attributes auxiliary problem_desc"),
    ("graph", f"{_GRAPH} backend"),
    ("graph", f"{_GRAPH} implementation backend"),
)

_EXECUTIONS = ("exec", "exec:external")

_START = re.compile(rb"(?:onednn|dnnl|mkldnn)(?=_verbose,)")
_HEAD = re.compile(r"_verbose,(?:v\d,)?(?:[\d.]+,)?(?:(primitive|graph|ukernel|common),)?([^,]*)(?:,(.*))?", re.DOTALL)
_VERSION = re.compile(r"(oneDNN|DNNL|MKL-DNN) v(\d+(?:\.\d+)*)")
_RECORD_END = re.compile(rb"\r|\\[rn]|&#010;")  # as terminals, JSON and XML have it
_TIMED = re.compile(rb"(.*,)(\d{1,13}(?:\.\d+)?(?:e[-+]\d\d)?)\s*")
_DATA_TYPE = re.compile(r"[_:](f64|f32|f16|bf16|s32|[su][48]|f[48]_e\dm\d|boolean)(?![a-z\d])")
_PRECISIONS = {"f64": "double", "f32": "single", "f16": "half"}


class OneDnnForm(Form):
    library = "onednn"
    section = family = ONEDNN

    def __init__(self, name: str, keys: tuple[str, ...]) -> None:
        super().__init__(name, keys)
        self.operation = name

    def precision(self, args: Args) -> str | None:
        first = str(args.get("dtypes", "")).split(":")[0]
        return _PRECISIONS.get(first, first or None)

    def flops(self, values: tuple[Value, ...]) -> int | None:
        """Two for each multiply-add of the direct algorithm. Padding and bias are ignored."""
        args = dict(zip(self.keys, values))
        problem = str(args.get("problem"))
        if "ops" in args or "-" in re.sub(r"p[dhw]-\d+", "", problem) or "*" in problem:  # sizes set at run time
            return None
        sizes = {key: int(size) for key, size in re.findall(r"([a-z]+)(\d{1,20})", problem)}
        if self.name in ("matmul", "gemm_api"):
            return _product(sizes, "m n k", "b") if "m" in sizes else _matmul_flops(problem)
        if self.name == "inner_product":
            return _product(sizes, "mb ic oc", "id ih iw")
        if self.name in ("convolution", "deconvolution"):
            positions = "od oh ow" if self.name == "convolution" else "id ih iw"
            ungrouped = _product(sizes, "mb ic oc", f"kd kh kw {positions}")
            return ungrouped and ungrouped // (sizes.get("g") or 1)
        return None


def _product(sizes: dict[str, int], required: str, optional: str) -> int | None:
    if not set(required.split()) <= set(sizes):
        return None
    return 2 * math.prod(sizes.get(key, 1) for key in f"{required} {optional}".split())


def _matmul_flops(problem: str) -> int | None:
    if not (operands := re.match(r"((?:\d{1,20}x){1,12}\d{1,20}):((?:\d{1,20}x){1,12}\d{1,20})", problem)):
        return None
    (k, m, *left), (n, _, *right) = ([int(size) for size in text.split("x")][::-1] for text in operands.groups())
    return 2 * m * n * k * math.prod(map(max, zip_longest(left, right, fillvalue=1)))


class OneDnn(Dialect):
    keywords = (b"_verbose,", b"_\0v\0e\0r\0")
    starts = (b"onednn_verbose,", b"dnnl_verbose,", b"mkldnn_verbose,")
    line_pattern = b"|".join(starts)
    text_prefix = b"_verbose,"
    environment: ClassVar = {"ONEDNN_VERBOSE": "1", "DNNL_VERBOSE": "1", "MKLDNN_VERBOSE": "1"}

    def __init__(self, sink: Sink) -> None:
        super().__init__(sink)
        self._columns = {(component, len(names.split())): names.split() for component, names in _COLUMNS}

    @staticmethod
    def form_class(name: str) -> type[Form]:
        return OneDnnForm

    def read(self, number: int, line: bytes) -> None:
        if self.text_prefix not in line:
            return
        prefix, *segments = _START.split(line)
        for index, segment in enumerate(segments, 1):
            record, *rest = _RECORD_END.split(segment, 1)
            if not (head := _HEAD.match(decoded(record))):
                continue
            component, operation, fields = head.groups()
            is_whole = rest or index == len(segments)  # else the next record may have cut its last digits
            timed = is_whole and _TIMED.fullmatch(record)
            if operation == "info":
                self._read_info(number, component or "primitive", fields or "")
            elif timed and (plain := read_onednn(timed[1] + b"%.9f" % float(timed[2]))):
                text, time_ns, stamp_ns, _ = plain
                self.sink.calls.append(Found(number, text, time_ns, read_rank(prefix), stamp_ns))
            elif operation in _EXECUTIONS or fields is None:
                self.sink.events.append((number, Damage(line)))

    def _read_info(self, number: int, component: str, info: str) -> None:
        if version := _VERSION.search(info):
            self.sink.events.append((number, Banner(f"{version[1]} {version[2]}")))
        elif template := re.search(r"template:(?:timestamp,)?operation,([\w,]+),exec_time", info):
            names = template[1].split(",")
            self._columns[component, len(names)] = names

    def interpret(self, text: bytes) -> Meaning | NotACall | None:
        if not (head := _HEAD.match(decoded(text))):
            return None
        component, operation, fields = head[1], head[2], (head[3] or "").split(",")
        names = self._columns.get(("graph" if component == "graph" else "primitive", len(fields)), ())
        row = dict(zip(names, fields))
        name = row.get("primitive") or row.get("partition_kind") or ""
        if operation not in _EXECUTIONS:
            return NotACall(name if re.fullmatch(r"(create|compile)(:(?!check|dispatch)\w+)?", operation) else None)
        args = _graph_args(row) if component == "graph" else _primitive_args(row)
        engine = row.get("engine", "cpu")
        if args is None or not re.fullmatch(r"\w{1,80}", name) or not re.fullmatch(r"[cg]pu[\w:]*", engine):
            return None
        context = Context(device=engine.upper().replace(":", ""), implementation=row.get("implementation") or None)
        return OneDnnForm.shape_of(name, args), context, False


def _data_types(tensors: str) -> str:
    """One name if all tensors share it, else each in turn."""
    types = [found[1] for found in map(_DATA_TYPE.search, tensors.split()) if found]
    return types[0] if len(set(types)) == 1 else ":".join(types)


def _primitive_args(row: dict[str, str]) -> Args | None:
    problem = row.get("problem_desc", "")
    # A line cut in its problem has one field fewer and a size as its time, much like an old form.
    if not (re.fullmatch(r"[a-z]{0,3}-?[\d*][\w:* -]*", problem) or (not problem and "attributes" in row)):
        return None
    args = {"problem": problem, "dtypes": _data_types(row.get("memory_descriptors", "")), "prop": row.get("prop_kind")}
    # A convolution's algorithm can be the library's choice, which varies with the CPU.
    if algorithm := re.search(r"alg:(?!(?:de)?convolution)(\w+)", row.get("auxiliary", "")):
        args["alg"] = algorithm[1]
    return {key: value for key, value in args.items() if value and value != "undef"}


def _graph_args(row: dict[str, str]) -> Args:
    tensors = row.get("logical_tensors", "")
    problem = ":".join(tensor.split(":")[4] for tensor in tensors.split() if tensor.count(":") >= 4)
    return {"problem": problem, "dtypes": _data_types(tensors), "ops": row.get("op_names", "").count(";") + 1}
