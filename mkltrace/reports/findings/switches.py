"""What to call each library, and how its threads are set."""

from typing import NamedTuple

from mkltrace.analysis.advice.threads import threading_layers
from mkltrace.analysis.stats import Stats
from mkltrace.model.tally import Group, time_of
from mkltrace.routines.libraries import PYTHON_FFTS


class _Library(NamedTuple):
    """What to call a library, and how its threads are set."""

    name: str
    more_threads: str  # how to get them, as a sentence without its full stop
    one_thread: str = "OMP_NUM_THREADS=1"
    threaded_build: str = "Link a build of the library that has threads"  # likewise, where this one is sequential


MKL = _Library("MKL", "Raise MKL_NUM_THREADS or OMP_NUM_THREADS", "MKL_NUM_THREADS=1", "Link a threaded layer")
_OPENBLAS = _Library("OpenBLAS", "Raise OPENBLAS_NUM_THREADS or OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS=1")
_OPENBLAS_WITH_OPENMP = _Library("OpenBLAS", "Raise OMP_NUM_THREADS")  # it ignores its own variable
_ANOTHER_BLAS = "Link a threaded BLAS, such as OpenBLAS"
_UNKNOWN = _Library("The library", "Raise OMP_NUM_THREADS, or link a threaded BLAS")

_LIBRARIES = {
    "mkl": MKL,
    "openblas": _OPENBLAS,
    "blis": _Library("BLIS", "Raise BLIS_NUM_THREADS or OMP_NUM_THREADS", "BLIS_NUM_THREADS=1"),
    "fftw": _Library("FFTW", "Call fftw_plan_with_nthreads before planning"),
    **{name: _Library(name, "Call scipy.fft with workers=-1", "workers=1") for name in PYTHON_FFTS},
    "reference": _Library("The reference library", _ANOTHER_BLAS, threaded_build=_ANOTHER_BLAS),
}


def main_library(calls: Group, stats: Stats) -> _Library:
    """Return the library that ran the costliest of these calls. Without calls it is MKL, for its ERROR lines."""
    if not calls.tallies:
        return MKL
    costliest = max(calls.tallies, key=time_of)
    if costliest.library == "openblas" and threading_layers(costliest.context, stats.profile) == {"openmp"}:
        return _OPENBLAS_WITH_OPENMP
    return _LIBRARIES.get(costliest.library, _UNKNOWN)
