"""`mkltrace.capture`, which traces a block of this program."""

from collections.abc import Iterator
from contextlib import contextmanager

from mkltrace.api.arguments import KnownNames, MarkedRegions
from mkltrace.api.profiles import Profile
from mkltrace.commands.capture import Captured, capturing
from mkltrace.errors import Error
from mkltrace.reports.remarks import abridged


@contextmanager
def capture() -> Iterator[Profile]:
    """Trace the BLAS, LAPACK and FFT calls of a block, and of the processes that it starts.

    The profile that it yields is filled in when the block ends. Raises Error then if calls may have gone unseen.
    """
    trace = Profile()
    trace._filled = None
    marked = MarkedRegions()

    def fill_in(captured: Captured) -> None:
        trace._filled = captured.profile
        trace._known = KnownNames.of(captured.profile, marked.names)

    with capturing([marked.collect], fill_in):
        yield trace
    if not trace.complete:  # not reached if the block raised, as its own error matters more
        raise Error(abridged(trace._model.problems))
