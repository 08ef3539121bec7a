"""NumPy checks its BLAS with one tiny SDOT on import, so each Python process makes that call once."""

from collections.abc import Iterable

from mkltrace.model.shape import Shape
from mkltrace.model.tally import Tally

_ARGS = {"n": 2, "incx": 1, "incy": 1}


def is_import_check(shape: Shape) -> bool:
    return shape.routine.name == "SDOT" and shape.args == _ARGS


def count_importers(tallies: Iterable[Tally]) -> int:
    """Return how many traced processes made the call. Those of two runs or two machines may have the same id."""
    traced = [tally for tally in tallies if tally.context.process is not None]
    contexts = [tally.context for tally in traced if is_import_check(tally.shape)]
    return len({(context.file, context.rank, context.process) for context in contexts})


def count_import_checks(tallies: Iterable[Tally]) -> int:
    return sum(tally.calls for tally in tallies if is_import_check(tally.shape))
