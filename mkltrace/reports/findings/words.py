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
    return f"{plural(calls.calls, 'call')} in {duration(calls.time_ns)}, {describe_top_shape(calls, stats)}"


def describe_top_shape(calls: Group, stats: Stats) -> str:
    """Return such as `led by uplo=U n=600 lda=600`, or `with ...` if they have no other."""
    top = costliest_shape(calls, stats)
    link = "with" if top.calls == calls.calls else "led by"
    return f"{link} {top.tallies[0].shape.describe()}"


def describe_work(calls: Group, stats: Stats) -> str:
    """Return such as `300 calls in 126 ms, led by DPOTRF uplo=U n=600 lda=600`, for calls of any routines."""
    shape = costliest_shape(calls, stats).tallies[0].shape
    return f"{plural(calls.calls, 'call')} in {duration(calls.time_ns)}, led by {shape.name} {shape.describe()}"


def short_path(file: str) -> str:
    """Return a library's file with its folder, which tells whose copy it is: `numpy.libs/libopenblas.so`."""
    return "/".join(file.split("/")[-2:])
