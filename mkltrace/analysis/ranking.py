"""Order groups of calls by a figure, and find the costliest among a million shapes."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from heapq import nlargest
from typing import Any, NamedTuple, TypeVar

from mkltrace.analysis.figures import FIGURES
from mkltrace.analysis.stats import Stats
from mkltrace.model.shape import Shape, sorted_with_shapes, value_order
from mkltrace.model.tally import Group, Tally, by_shape, group_by, partition, share_a_context, time_of
from mkltrace.patterns import regex

Key = TypeVar("Key")

NUMBER_IN_TEXT = regex(r"( \d+ (?: \. \d+ )? )")


class TopShapes(NamedTuple):
    groups: dict[Shape, Group]  # in order
    total_count: int  # of all shapes, shown or not


def label_order(label: object) -> tuple[int, object]:
    """Return a sort key for a row's labels, by which `step 9` comes before `step 10`."""
    if isinstance(label, tuple):
        return 2, tuple(map(label_order, label))
    if isinstance(label, str):
        parts = [float(part) if index % 2 else part for index, part in enumerate(NUMBER_IN_TEXT.split(label))]
        return 1, (parts, label)
    return value_order(label)


def top_keys(
    groups: Mapping[Key, Group], stats: Stats, sort: str = "time", limit: int = 0, tie_break: Callable[[Key], Any] = str
) -> list[Key]:
    """Return the keys of the `limit` groups with the largest figure `sort`, in that order. A limit of 0 is none."""
    if sort == "name":
        return sorted(groups, key=tie_break)[: limit or None]

    weights = {key: _weight(group, stats, sort) for key, group in groups.items()}
    candidates = list(weights)
    if 0 < limit < len(candidates):  # spares most keys the slow tie-break
        least_shown = nlargest(limit, weights.values())[-1]
        candidates = [key for key in candidates if weights[key] >= least_shown]
    candidates.sort(key=tie_break)
    candidates.sort(key=lambda key: weights[key], reverse=True)
    return candidates[: limit or None]


def top_shapes(calls: Group, stats: Stats, sort: str = "time", limit: int = 0) -> TopShapes:
    """Return the shapes of these calls that `top_keys` would choose."""
    if sort == "time" and limit and not calls.untimed:
        groups, count = _candidates_by_time(calls, limit)
    else:
        groups = group_by(calls.tallies, by_shape)
        count = len(groups)
    return TopShapes({shape: groups[shape] for shape in top_keys(groups, stats, sort, limit, Shape.sort_key)}, count)


def costliest_shape(calls: Group, stats: Stats) -> Group:
    """Return the calls of the one shape that took most time."""
    [group] = top_shapes(calls, stats, limit=1).groups.values()
    return group


def costliest_value(calls: Group, value_of: Callable[[Tally], str | None]) -> str | None:
    """Return the value that has most of the time, or among untimed calls most of the calls."""
    weights: Counter[str] = Counter()
    for tally in calls.tallies:
        if value := value_of(tally):
            weights[value] += tally.time_ns if calls.timed else tally.calls
    return min(weights, key=lambda value: (-weights[value], value), default=None)


def _weight(group: Group, stats: Stats, sort: str) -> tuple[Any, ...]:
    """Groups that lack the figure come last, and among themselves go by time, work and calls."""
    value = FIGURES[sort](group, stats)
    if value is None:
        return False, group.time_ns, group.flops or 0, group.calls
    return True, value


def _candidates_by_time(calls: Group, limit: int) -> tuple[dict[Shape, Group], int]:
    """Return the `limit` shapes with most time, and the count of all. A Group for each of a million is too slow."""
    if _has_one_tally_per_shape(calls.tallies):
        likely = _likely_longest(calls.tallies, limit)
        winners = _longest(list(map(by_shape, likely)), list(map(time_of, likely)), limit)
        return {likely[index].shape: Group([likely[index]]) for index in winners}, len(calls.tallies)

    parts = partition(calls.tallies, by_shape)
    shapes = list(parts)
    winners = _longest(shapes, [sum(map(time_of, tallies)) for tallies in parts.values()], limit)
    return {shapes[index]: Group(parts[shapes[index]]) for index in winners}, len(shapes)


def _has_one_tally_per_shape(tallies: list[Tally]) -> bool:
    """The first test is enough for most logs, and hashes no shape."""
    return share_a_context(tallies) or len(set(map(by_shape, tallies))) == len(tallies)


def _likely_longest(tallies: list[Tally], limit: int) -> list[Tally]:
    """Return a few that include the `limit` longest. Those have at least the time of a sample's `limit` longest."""
    stride = max(math.isqrt(len(tallies) // limit), 1)  # the sample is then about as long as the result
    least_ns = min(nlargest(limit, map(time_of, tallies[::stride])), default=0)
    return [tally for tally in tallies if tally.time_ns >= least_ns]


def _longest(shapes: list[Shape], times_ns: list[int], limit: int) -> list[int]:
    """Return the indexes of the `limit` longest times. Of equal times, the first shapes in their order win."""
    least_ns = min(sorted(times_ns)[-limit:], default=0)
    above = [index for index, time_ns in enumerate(times_ns) if time_ns > least_ns]
    tied = [index for index, time_ns in enumerate(times_ns) if time_ns == least_ns]
    return above + sorted_with_shapes(tied, lambda index, shape_key: shape_key(shapes[index]), limit - len(above))
