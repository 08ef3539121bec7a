"""Folded stacks, for speedscope and flamegraph.pl: a line for each stack, with its time in nanoseconds.

solve;<module> (solve.py:30);fit (solve.py:12);DGEMM 36000000
"""

from collections import Counter
from collections.abc import Iterator
from functools import cache

from mkltrace.analysis.sites import frames_of, regions_of
from mkltrace.model.profile import Profile
from mkltrace.model.shape import Context
from mkltrace.text import printable


def render_folded(profile: Profile) -> Iterator[str]:
    callers_of = cache(_callers)  # many shapes share a context
    times_ns: Counter[str] = Counter()
    for tally in profile.tallies:
        if tally.timed:
            times_ns[callers_of(tally.context) + _frame(tally.shape.name)] += tally.time_ns
    for spot, time_ns in profile.outside.items():
        names = [*spot.frames, "(waiting)" if spot.is_waiting else "(outside calls)"]
        times_ns[";".join(map(_frame, names))] += time_ns
    yield from sorted(f"{stack} {time_ns}\n" for stack, time_ns in times_ns.items())


def _callers(context: Context) -> str:
    """Return the frames above the routine, each followed by a semicolon."""
    return "".join(f"{_frame(name)};" for name in regions_of(context) + frames_of(context))


def _frame(name: str) -> str:
    """Return the name without semicolons, as the format has no way to quote its separator."""
    return printable(name).replace(";", ",").strip() or "(unnamed)"
