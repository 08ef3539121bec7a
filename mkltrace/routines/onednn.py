"""oneDNN's primitives. Their sizes are one text, the problem: `mb8_ic3oc16_ih32oh32kh3` or `5x7:7x11`."""

import math
import re
from collections.abc import Sequence
from itertools import zip_longest

from mkltrace.model.sections import ONEDNN
from mkltrace.model.shape import Args, Routine, Value

_PRECISIONS = {"f64": "double", "f32": "single", "f16": "half"}
_GATES = {"rnn": 1, "gru": 3, "augru": 3, "lstm": 4}  # by the last word of the algorithm: vanilla_lstm

_NAMED_SIZE = r"([a-z]+)(\d{1,20})"  # ic3
_NEGATIVE_PADDING = r"p[dhw]-\d+"
_DIMENSIONS = r"(?:\d{1,20}x){1,12}\d{1,20}"  # 3x5x7


class OneDnnRoutine(Routine):
    logged_by = "onednn"
    section = family = ONEDNN

    def __init__(self, name: str, arg_names: tuple[str, ...]) -> None:
        super().__init__(name, arg_names)
        self.operation = name

    @classmethod
    def arg_order(cls, name: str, arg_names: tuple[str, ...]) -> Sequence[str]:
        return "problem", "dtypes", "prop", "alg", "direction", "batch", "ops"

    @property
    def is_partition(self) -> bool:
        """Tell whether this is a partition of a graph, as opposed to a primitive."""
        return "ops" in self.arg_names

    def precision(self, values: tuple[Value, ...]) -> str | None:
        args = dict(zip(self.arg_names, values))
        first_type = str(args.get("dtypes", "")).split(":")[0]
        return _PRECISIONS.get(first_type, first_type or None)

    def flops(self, values: tuple[Value, ...]) -> int | None:
        """Count two FLOPs for each multiply-add of the direct algorithm. Padding, bias and masks are ignored."""
        args = dict(zip(self.arg_names, values))
        problem = str(args.get("problem"))
        if _has_run_time_sizes(problem):
            return None
        is_backward = str(args.get("prop")).startswith("backward")
        if self.name in ("sdp", "sdpa") and not is_backward:
            return _attention_flops(problem)
        if self.is_partition:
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
        if self.name == "brgemm" and isinstance(batch := args.get("batch"), int):
            return _times(batch, _matmul_flops(problem))
        if self.name == "rnn":  # going back takes a product for the inputs and one for the weights
            return _times(2 if is_backward else 1, _rnn_flops(sizes, args))
        return None


def _has_run_time_sizes(problem: str) -> bool:
    """Tell whether a size was left open until run time. It then prints as a star or a huge negative number."""
    return "*" in problem or "-" in re.sub(_NEGATIVE_PADDING, "", problem)


def _times(factor: int, flops: int | None) -> int | None:
    return None if flops is None else factor * flops


def _flops(sizes: dict[str, int], required: str, optional: str) -> int | None:
    """Count nested loops over these sizes, with one multiply-add inside."""
    if any(name not in sizes for name in required.split()):
        return None
    return 2 * math.prod(sizes.get(name, 1) for name in required.split() + optional.split())


def _convolution_flops(sizes: dict[str, int], positions: str) -> int | None:
    ungrouped = _flops(sizes, "mb ic oc", optional=f"kd kh kw {positions}")
    groups = sizes.get("g") or 1
    return None if ungrouped is None else ungrouped // groups


def _matmul_flops(problem: str) -> int | None:
    """Count a product such as `3x1x5x7:1x2x7x11`. The dimensions before the last two are batches, and broadcast."""
    operands = re.match(f"(?P<left>{_DIMENSIONS}):(?P<right>{_DIMENSIONS})", problem)
    if not operands:
        return None
    *left_batch, m, k = map(int, operands["left"].split("x"))
    *right_batch, _, n = map(int, operands["right"].split("x"))
    is_grouped = right_batch and not left_batch  # each row of the left takes just one of the right's matrices
    if is_grouped:
        return 2 * m * n * k
    aligned = zip_longest(reversed(left_batch), reversed(right_batch), fillvalue=1)
    return 2 * m * n * k * math.prod(map(max, aligned))


def _rnn_flops(sizes: dict[str, int], args: Args) -> int | None:
    """Count the forward pass of `l1t25mb32sic256slc256dhc256dic256`: layers, steps, batch, then the channels."""
    gates = _GATES.get(str(args.get("alg")).rpartition("_")[2])
    if not gates or "direction" not in args or not {"l", "t", "mb", "sic", "slc", "dhc", "dic"} <= sizes.keys():
        return None
    directions = 2 if str(args["direction"]).startswith("bidirectional") else 1
    cells = directions * sizes["l"] * sizes["t"] * sizes["mb"]
    gate_weights = gates * sizes["dhc"] * (sizes["slc"] + sizes["sic"])
    projection_weights = sizes["dhc"] * sizes["dic"] if sizes["dic"] != sizes["dhc"] else 0
    return 2 * cells * (gate_weights + projection_weights)


def _attention_flops(problem: str) -> int | None:
    """Count the product of queries and keys, and that of the result and the values.

    The problem starts with the first two, either way round. A primitive's ends with the values, and a partition's with
    the result, which is as wide.
    """
    operands = problem.split(":")
    if len(operands) < 3 or not all(re.fullmatch(_DIMENSIONS, operands[index]) for index in (0, 1, -1)):
        return None
    queries, keys, values = ([int(size) for size in operands[index].split("x")] for index in (0, 1, -1))
    head_size = queries[-1]
    if not head_size or head_size not in keys[-2:] or not len(queries) == len(keys) == len(values):
        return None
    key_count = keys[-2] * keys[-1] // head_size
    return 2 * math.prod(queries[:-1]) * key_count * (head_size + values[-1])
