"""The calls that do next to nothing. What a log shows for them is its timer floor."""

from collections.abc import Iterable

from mkltrace.model.sections import BLAS1, BLAS2, FFT
from mkltrace.model.shape import TRIVIAL_FLOPS, Context, Routine, Shape
from mkltrace.model.tally import Group, Tally

ALL_TRIVIAL = Routine.shape_of("(trivial calls)", {})  # the shape of a tally that holds any of them together

_LIGHT_FAMILIES = (BLAS1, BLAS2, FFT)  # the others do more than their FLOPs even on tiny input
_SCALAR_OPERATIONS = {"lartg", "lartgp", "rotg", "rotmg", "lamch", "lapy2", "laev2", "ilaenv"}
_TRIVIAL_ELEMENTS = 100  # of a routine that only moves data, perhaps with a stride


def can_show_the_floor(routine: Routine) -> bool:
    """Tell whether any call of this routine can show the timer floor. It spares a look at each of a million shapes."""
    is_light = routine.family in _LIGHT_FAMILIES or routine.operation in _SCALAR_OPERATIONS
    return is_light or routine is ALL_TRIVIAL.routine


def shows_the_floor(shape: Shape, context: Context) -> bool:
    return can_show_the_floor(shape.routine) and is_trivial(shape, context)


def is_trivial(shape: Shape, context: Context) -> bool:
    if shape.flops is None:
        return shape.routine.operation in _SCALAR_OPERATIONS or shape == ALL_TRIVIAL
    if shape.flops > TRIVIAL_FLOPS or context.device != "CPU":
        return False
    if shape.flops > 0:
        return True
    vector_length = shape.arg("n") if shape.routine.family == BLAS1 else None
    return isinstance(vector_length, int) and vector_length <= _TRIVIAL_ELEMENTS


def is_too_small_to_rate(shape: Shape, context: Context) -> bool:
    """Tell whether a call is so small that its logged time is only the timer's, or a wait for a core."""
    return shape.flops <= TRIVIAL_FLOPS if shape.flops else is_trivial(shape, context)


def floor_calls(tallies: Iterable[Tally]) -> Group:
    small = (tally for tally in tallies if (tally.shape.flops or 0) <= TRIVIAL_FLOPS)  # spares the others three calls
    return Group([tally for tally in small if shows_the_floor(tally.shape, tally.context)])
