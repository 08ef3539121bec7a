"""Which class knows a routine, given only the library and the name that a saved profile holds."""

from collections.abc import Callable

from mkltrace.model.shape import Routine
from mkltrace.routines import mkl
from mkltrace.routines.cublas import CublasRoutine
from mkltrace.routines.onednn import OneDnnRoutine

ROUTINE_CLASSES: dict[str, Callable[[str], type[Routine]]] = {
    "mkl": mkl.routine_class,
    "onednn": lambda name: OneDnnRoutine,
    "cublas": lambda name: CublasRoutine,
    "other": lambda name: Routine,
}
