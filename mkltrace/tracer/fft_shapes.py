"""The shape of a transform, from the arguments that made its plan."""

import math
from enum import IntEnum

from mkltrace.model.shape import Args, Shape
from mkltrace.routines.fft import FFT_COMPUTE, FftRoutine

UNKNOWN_PLAN = FftRoutine.shape_of(FFT_COMPUTE, {})


class Code(IntEnum):
    """DFTI's numbers, FFTW's signs, and some of our own for what DFTI lacks."""

    FORWARD = -1
    BACKWARD = 1
    COMPLEX = 32
    REAL = 33
    SINGLE = 35
    DOUBLE = 36
    SPLIT = 42
    OUT_OF_PLACE = 44
    REAL_TO_REAL = 100
    LONG_DOUBLE = 101
    QUAD = 102


_WORDS: dict[int, str] = {
    Code.COMPLEX: "complex",
    Code.REAL: "real",
    Code.REAL_TO_REAL: "real-to-real",
    Code.SINGLE: "single",
    Code.DOUBLE: "double",
    Code.LONG_DOUBLE: "long double",
    Code.QUAD: "quad",
}


def fft_shape(values: dict[str, list[int]]) -> Shape:
    """UNKNOWN_PLAN if the tracer did not see the plan being made, or could not keep all its dimensions."""
    first = {name: numbers[0] for name, numbers in values.items()}
    lengths, batch_lengths = values.get("lengths", []), values.get("batch", [])
    is_cut = first.get("rank", 0) > len(lengths) or first.get("batch_rank", 0) > len(batch_lengths)
    if not first["has_plan"] or is_cut or not {first["precision"], first["domain"]} <= _WORDS.keys():
        return UNKNOWN_PLAN

    args: Args = {"precision": _WORDS[first["precision"]], "domain": _WORDS[first["domain"]]}
    if "sign" in first:
        args["direction"] = "forward" if first["sign"] == Code.FORWARD else "backward"
    is_in_place = first.get("in_place", first.get("placement") != Code.OUT_OF_PLACE)
    args["placement"] = "in-place" if is_in_place else "out-of-place"
    if first.get("storage") == Code.SPLIT and first["domain"] == Code.COMPLEX:
        args["split"] = True
    args["lengths"] = tuple(reversed(lengths) if "fortran" in first else lengths)  # a shape has the outermost first
    args["batch"] = math.prod(batch_lengths)
    return FftRoutine.shape_of(FFT_COMPUTE, args)
