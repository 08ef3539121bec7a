"""oneDNN's primitives. Their sizes are one text, the problem: `mb8_ic3oc16_ih32oh32kh3` or `5x7:7x11`."""

import math
import re
from itertools import zip_longest

from mkltrace.model.sections import ONEDNN
from mkltrace.model.shape import Args, Routine, Value

_PRECISIONS = {"f64": "double", "f32": "single", "f16": "half"}

_NAMED_SIZE = r"([a-z]+)(\d{1,20})"  # ic3
_NEGATIVE_PADDING = r"p[dhw]-\d+"
_DIMENSIONS = r"(?:\d{1,20}x){1,12}\d{1,20}"  # 3x5x7


class OneDnnRoutine(Routine):
    library = "onednn"
    section = family = ONEDNN

    def __init__(self, name: str, arg_names: tuple[str, ...]) -> None:
        super().__init__(name, arg_names)
        self.operation = name

    def precision(self, args: Args) -> str | None:
        first_type = str(args.get("dtypes", "")).split(":")[0]
        return _PRECISIONS.get(first_type, first_type or None)

    def flops(self, values: tuple[Value, ...]) -> int | None:
        """Two for each multiply-add of the direct algorithm. Padding and bias are ignored."""
        args = dict(zip(self.arg_names, values))
        problem = str(args.get("problem"))
        is_graph_partition = "ops" in args
        if is_graph_partition or _has_run_time_sizes(problem):
            return None
        sizes = {name: int(size) for name, size in re.findall(_NAMED_SIZE, problem)}
        if self.name in ("matmul", "gemm_api"):
            return _flops(sizes, "m n k", optional="b") if "m" in sizes else _matmul_flops(problem)
        if self.name == "inner_product":
            return _flops(sizes, "mb ic oc", optional="id ih iw")
        if self.name == "convolution":
            return _convolution_flops(sizes, positions="od oh ow")
        if self.name == "deconvolution":
            return _convolution_flops(sizes, positions="id ih iw")
        return None


def _has_run_time_sizes(problem: str) -> bool:
    """Those print as a star, or as a huge negative number."""
    return "*" in problem or "-" in re.sub(_NEGATIVE_PADDING, "", problem)


def _flops(sizes: dict[str, int], required: str, optional: str) -> int | None:
    """Of nested loops over these sizes, with one multiply-add inside."""
    if any(name not in sizes for name in required.split()):
        return None
    return 2 * math.prod(sizes.get(name, 1) for name in required.split() + optional.split())


def _convolution_flops(sizes: dict[str, int], positions: str) -> int | None:
    ungrouped = _flops(sizes, "mb ic oc", optional=f"kd kh kw {positions}")
    groups = sizes.get("g") or 1
    return None if ungrouped is None else ungrouped // groups


def _matmul_flops(problem: str) -> int | None:
    """From `3x1x5x7:1x2x7x11`. The dimensions before the last two are batches, and broadcast."""
    operands = re.match(f"(?P<left>{_DIMENSIONS}):(?P<right>{_DIMENSIONS})", problem)
    if not operands:
        return None
    *left_batch, m, k = map(int, operands["left"].split("x"))
    *right_batch, _, n = map(int, operands["right"].split("x"))
    aligned = zip_longest(reversed(left_batch), reversed(right_batch), fillvalue=1)
    return 2 * m * n * k * math.prod(map(max, aligned))
