"""Which of a profile's calls can be made again, and as what."""

from mkltrace.model.shape import Shape, stopped_early
from mkltrace.model.tally import Tally
from mkltrace.routines.fft import FFT_COMPUTE, FFTW, PLANNER, UNKNOWN_PLANNER, FftRoutine
from mkltrace.routines.libraries import MKL, PYTHON_FFTS


def why_not_replayable(tally: Tally) -> str | None:
    if stopped_early(tally.shape, tally.context):
        return "it failed, and may have stopped early"
    if not tally.context.is_on_a_cpu:
        return "it ran on a GPU"
    if tally.library in PYTHON_FFTS:
        return "it ran inside NumPy or SciPy, whose FFT no other library replaces"
    if tally.shape.name == FFT_COMPUTE and tally.library not in (MKL, FFTW):
        return "it is not known to have run on MKL or FFTW"
    return None


def replayed_shape(tally: Tally) -> Shape:
    """Return the shape under which replay times these calls.

    A transform of FFTW's gets its planner's flags as an argument. That keeps it apart from the same transform on MKL,
    or with another plan, and a shape without that argument is for MKL.
    """
    shape = tally.shape
    if shape.name != FFT_COMPUTE or tally.library != FFTW or shape.is_other_shapes:
        return shape
    return FftRoutine.shape_of(shape.name, shape.args | {PLANNER: tally.context.planner or UNKNOWN_PLANNER})
