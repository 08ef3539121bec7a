"""Which calls a library shares among its threads."""

from mkltrace.model.shape import Shape

LONGEST_SPIN_NS = 200_000_000  # of idle threads, by default: those of Intel's OpenMP. OpenBLAS's take half of that.

_THREADED_FLOPS = 2_000_000  # OpenBLAS keeps a product of less on one thread, at least on some processors
# Band and tridiagonal routines go row by row, so a large count does not mean work for more threads.
_NARROW_MATRICES = ("gb", "pb", "sb", "hb", "tb", "gt", "pt", "ste")


def is_dense(shape: Shape) -> bool:
    return shape.routine.is_blas_lapack_or_fft and not shape.routine.operation.startswith(_NARROW_MATRICES)


def has_work_for_threads(shape: Shape) -> bool:
    return (shape.flops or 0) >= _THREADED_FLOPS and is_dense(shape)
