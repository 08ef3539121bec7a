"""What went wrong in a profile, in words: calls whose `info` tells of a failure, and MKL's ERROR lines."""

from collections import Counter

from mkltrace.analysis.stats import Stats
from mkltrace.model.events import Failure
from mkltrace.model.tally import Tally
from mkltrace.patterns import regex
from mkltrace.routines.errors import parameter_at, rejected_by_info

_NUMBERED = regex(
    r"""
      [Pp]arameter [ ] (?P<parameter> \d{1,4} ) \b  # Parameter 5 was incorrect on entry to DGEMM
    | Condition [ ] (?P<info> -\d{1,4} ) \b         # Condition -5 detected in function DGEMM
    """
)


def count_failures(stats: Stats) -> Counter[tuple[str, str]]:
    """Count them by the routine's name and what was wrong: `info`, or MKL's ERROR message."""
    counts: Counter[tuple[str, str]] = Counter()
    for failure, count in stats.profile.failures.items():
        counts[failure.name, f"ERROR: {describe_error(failure)}"] = count
    for tally in stats.failed:
        counts[tally.shape.name, _describe_info(tally)] += tally.calls
    return counts


def _describe_info(tally: Tally) -> str:
    """Return such as `info=-4: bad lda`."""
    info = tally.context.info or 0
    return _with_parameter(f"info={info}", rejected_by_info(tally.shape.name, info))


def describe_error(error: Failure) -> str:
    """Return such as `Parameter 5 was incorrect on entry to DGEMM: bad k`."""
    numbered = _NUMBERED.search(error.message)
    if not numbered:
        return error.message
    if numbered["info"]:
        return _with_parameter(error.message, rejected_by_info(error.name, int(numbered["info"])))
    return _with_parameter(error.message, parameter_at(error.name, int(numbered["parameter"])))


def is_about_an_argument(error: Failure) -> bool:
    """Tell whether it is. MKL also reports a library that it cannot load, or memory that it cannot get."""
    return _NUMBERED.search(error.message) is not None


def _with_parameter(text: str, parameter: str | None) -> str:
    return f"{text}: bad {parameter}" if parameter else text
