"""`mkltrace.capture`, which traces a block of this program."""

from collections.abc import Iterator
from contextlib import contextmanager

from mkltrace.analysis.diff.blind_spots import BLIND_SPOT_CODES, accepting
from mkltrace.api.arguments import KnownNames, MarkedRegions, Words, checked_words
from mkltrace.api.profiles import Profile
from mkltrace.errors import Error
from mkltrace.model.options import OPERAND_MODES
from mkltrace.reports.remarks import abridged
from mkltrace.system import require_linux


@contextmanager
def capture(*, accept: Words = (), operands: str = "auto") -> Iterator[Profile]:
    """Trace the BLAS, LAPACK and FFT calls of a block, and of the processes that it starts.

    The profile that it yields is filled in when the block ends. Raises Error then if calls may have gone unseen,
    unless `accept` has the codes of those blind spots. They stay in the profile, so a gate must accept them too.
    `operands` is "auto", "all" or "off", as for `mkltrace run`.
    """
    require_linux("capture")
    from mkltrace.commands.capture import Captured, capturing  # noqa: PLC0415

    accepted = checked_words("accept", accept, BLIND_SPOT_CODES)
    if operands not in OPERAND_MODES:
        raise Error(f"operands must be one of {', '.join(OPERAND_MODES)}, not {operands!r}")
    trace = Profile()
    trace._filled = None
    marked = MarkedRegions()

    def fill_in(captured: Captured) -> None:
        trace._filled = captured.profile
        trace._known = KnownNames.of(captured.profile, marked.names)

    with capturing([marked.collect], fill_in, operands=operands):
        yield trace
    # Not reached if the block raised, as its own error matters more.
    if problems := accepting(trace._model, accepted).problems:
        raise Error(abridged(problems))
