"""What the fields of a oneDNN line mean."""

import re

from mkltrace.logs.dialects.base import ParsedCall
from mkltrace.model.shape import Args, Context
from mkltrace.patterns import regex
from mkltrace.routines.onednn import OneDnnRoutine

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


class FieldNames:
    """A log's template line may add to the known ones."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, int], list[str]] = {}  # by component and number of fields
        for component, names in _FIELD_NAMES:
            self.learn(component, names.split())

    def learn(self, component: str, names: list[str]) -> None:
        self._names[component, len(names)] = names

    def read(self, component: str | None, text: str) -> dict[str, str]:
        """Nothing if no version has that many fields."""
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


def name_in(fields: dict[str, str]) -> str:
    return fields.get("primitive") or fields.get("partition_kind") or ""


def call_of(fields: dict[str, str]) -> ParsedCall | None:
    name, engine = name_in(fields), fields.get("engine", "cpu")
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
    """One name if all tensors share it, else each in turn."""
    types: list[str] = _DATA_TYPE.findall(tensors)
    return types[0] if len(set(types)) == 1 else ":".join(types)
