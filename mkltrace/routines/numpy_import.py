"""NumPy checks its BLAS with one tiny SDOT on import, so each Python process logs that call once."""

from collections.abc import Iterable

from mkltrace.model.shape import Shape
from mkltrace.model.tally import Tally

_ARGS = {"n": 2, "incx": 1, "incy": 1}


def is_import_check(shape: Shape) -> bool:
    return shape.routine.name == "SDOT" and shape.args == _ARGS


def count_import_checks(tallies: Iterable[Tally]) -> int:
    return sum(tally.calls for tally in tallies if is_import_check(tally.shape))
