"""The values of the field `library`, and the class that knows a routine of each."""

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

UNKNOWN_LIBRARY = "unknown"  # a BLAS, LAPACK or FFT library that is none of the following
_LIBRARIES_BY_FIRST_WORD = {
    "oneMKL": "mkl",
    "MKL": "mkl",
    "OpenBLAS": "openblas",
    "BLIS": "blis",
    "FlexiBLAS": "flexiblas",
    "ATLAS": "atlas",
    "reference": "reference",
    "FFTW": "fftw",
}


def library_in(release: str) -> str:
    """Return "openblas" for "OpenBLAS 0.3.30", which is how the tracer names a release."""
    first_word, _, _ = release.partition(" ")
    return _LIBRARIES_BY_FIRST_WORD.get(first_word, UNKNOWN_LIBRARY)
