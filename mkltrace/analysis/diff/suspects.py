"""Where in the new run a change may come from. The base need not have sites for that."""

from collections import Counter
from typing import NamedTuple

from mkltrace.analysis.diff.sides import calls_by_shape
from mkltrace.model.shape import Shape
from mkltrace.model.tally import Tally


class Suspects(NamedTuple):
    shape: Shape | None = None  # that added most work
    calls_by_site: tuple[tuple[str, int], ...] = ()  # the likeliest first


NO_SUSPECTS = Suspects()


def suspects_of(before: list[Tally], after: list[Tally]) -> Suspects:
    """Of one row: the calls of the shapes that it has more of, or if there are none, all that are left."""
    added_calls = calls_by_shape(after) - calls_by_shape(before)
    tallies = [tally for tally in after if tally.shape in added_calls] or after
    shape = max(added_calls, key=lambda shape: (added_calls[shape] * _weight(shape), shape.sort_key()), default=None)

    calls: Counter[str] = Counter()
    weights: Counter[str] = Counter()
    for tally in tallies:
        if site := tally.context.site:
            calls[site] += tally.calls
            weights[site] += tally.calls * _weight(tally.shape)
    sites = sorted(calls, key=lambda site: (-weights[site], -calls[site], site))
    return Suspects(shape, tuple((site, calls[site]) for site in sites))


def _weight(shape: Shape) -> int:
    return shape.flops or shape.operand_bytes or 1
