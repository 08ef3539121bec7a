"""What the words of all rules share."""

from typing import TypeAlias

from mkltrace.analysis.ranking import costliest_shape
from mkltrace.analysis.stats import Stats
from mkltrace.model.tally import Group
from mkltrace.units import duration, plural

Words: TypeAlias = tuple[str, str]  # the evidence and the remedy

NAMED = 3  # of the failures or lengths of one finding


def describe_calls(calls: Group, stats: Stats) -> str:
    """Return such as `300 calls in 126 ms, led by uplo=U n=600 lda=600`."""
    top = costliest_shape(calls, stats)
    link = "with" if top.calls == calls.calls else "led by"
    return f"{plural(calls.calls, 'call')} in {duration(calls.time_ns)}, {link} {top.tallies[0].shape.describe()}"
