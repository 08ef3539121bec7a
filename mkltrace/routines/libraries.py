"""The values of the field `library`, and the class that knows a routine of each."""

from mkltrace.model.shape import Routine
from mkltrace.routines import mkl
from mkltrace.routines.cublas import CublasRoutine
from mkltrace.routines.onednn import OneDnnRoutine

MKL = "mkl"
PYTHON_FFTS = ("pocketfft", "ducc")  # which are compiled into NumPy and SciPy
UNKNOWN_LIBRARY = "unknown"  # a BLAS, LAPACK or FFT library that is none of the following, or that a file does not tell
_LIBRARIES_BY_FIRST_WORD = {
    "oneMKL": MKL,
    "MKL": MKL,
    "OpenBLAS": "openblas",
    "BLIS": "blis",
    "FlexiBLAS": "flexiblas",
    "ATLAS": "atlas",
    "reference": "reference",
    "FFTW": "fftw",
    **{name: name for name in PYTHON_FFTS},
}
_CLASSES_BY_LIBRARY = {routine.logged_by: routine for routine in (OneDnnRoutine, CublasRoutine, Routine)}


def routine_class(library: str, name: str) -> type[Routine]:
    """Return the class of that library's routine. Every BLAS, LAPACK and FFT library has the routines of MKL."""
    return _CLASSES_BY_LIBRARY.get(library) or mkl.routine_class(name)


def library_in(release: str) -> str:
    """Return "openblas" for "OpenBLAS 0.3.30", which is how the tracer names a release."""
    first_word, _, _ = release.partition(" ")
    return _LIBRARIES_BY_FIRST_WORD.get(first_word, UNKNOWN_LIBRARY)


def name_and_version(release: str) -> tuple[str, str]:
    name, _, version = release.rpartition(" ")
    return (name, version) if name and version[:1].isdigit() else (release, "")
