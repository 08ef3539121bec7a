"""Find the shapes that took most time, without a Group or a sort key for each of a million."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from heapq import nlargest, nsmallest
from operator import attrgetter
from typing import NamedTuple

from mkltrace.model.shape import Routine, Shape
from mkltrace.model.tally import Group, Tally, by_shape, share_a_context, time_of


class Costliest(NamedTuple):
    tallies: list[Tally]  # of the top `limit` shapes, and perhaps of a few that tie with the last
    shape_count: int  # in all
    least_ns: int  # the time of the last of them; 0 where there are fewer than `limit`


def costliest_shapes(group: Group, limit: int, one_tally_each: bool = False) -> Costliest:
    """Where it is known that each shape has one tally, none needs to be hashed."""
    if not (one_tally_each or share_a_context(group.tallies)):
        return _costliest(group.tallies, *_shape_totals(group.tallies), limit)
    candidates = group.leaders if _leaders_hold_all_ties(group, limit) else group.tallies
    times_ns = list(map(time_of, candidates))
    return _costliest(candidates, times_ns, times_ns, limit)._replace(shape_count=len(group.tallies))


def costliest_of_union(union: Group, limit: int, search: Callable[[Group, int], Costliest]) -> Costliest:
    """No shape may be in two subgroups. One with less time than a shape needs to be shown is only counted."""
    candidates: list[Tally] = []
    shape_count = least_ns = 0
    for subgroup in sorted(union.subgroups, key=attrgetter("time_ns"), reverse=True):
        if subgroup.time_ns < least_ns:
            shape_count += _count_shapes(subgroup.tallies)
        else:
            found = search(subgroup, limit)
            candidates += found.tallies
            shape_count += found.shape_count
            least_ns = max(least_ns, found.least_ns)
    return costliest_shapes(Group(candidates), limit)._replace(shape_count=shape_count)


def _costliest(
    tallies: list[Tally], shape_totals_ns: list[int], totals_by_tally_ns: list[int], limit: int
) -> Costliest:
    top_ns = nlargest(limit, shape_totals_ns)
    least_ns = min(top_ns, default=0)
    above = [tally for tally, total_ns in zip(tallies, totals_by_tally_ns) if total_ns > least_ns]
    tied = [tally for tally, total_ns in zip(tallies, totals_by_tally_ns) if total_ns == least_ns]
    return Costliest(above + _winning_ties(tied, limit), len(shape_totals_ns), least_ns if len(top_ns) == limit else 0)


def _leaders_hold_all_ties(group: Group, limit: int) -> bool:
    leaders = group.leaders
    return limit < len(leaders) and leaders[-1].time_ns < leaders[limit - 1].time_ns


def _count_shapes(tallies: list[Tally]) -> int:
    return len(tallies) if share_a_context(tallies) else len(set(map(by_shape, tallies)))


def _shape_totals(tallies: list[Tally]) -> tuple[list[int], list[int]]:
    """The time of each shape, and for each tally the time of its shape. Each shape is hashed only once."""
    numbers: dict[Shape, int] = {}
    shape_numbers = [numbers.setdefault(tally.shape, len(numbers)) for tally in tallies]
    totals_ns = [0] * len(numbers)
    for number, tally in zip(shape_numbers, tallies):
        totals_ns[number] += tally.time_ns
    return totals_ns, [totals_ns[number] for number in shape_numbers]


def _winning_ties(tied: list[Tally], limit: int) -> list[Tally]:
    if len(tied) <= limit:
        return tied
    winners = set(_first_by_sort_key((tally.shape for tally in tied), limit))
    return [tally for tally in tied if tally.shape in winners]


def _first_by_sort_key(shapes: Iterable[Shape], count: int) -> list[Shape]:
    """Within one routine the values alone give that order, and they compare much faster."""
    shapes_by_routine: defaultdict[Routine, set[Shape]] = defaultdict(set)
    for shape in shapes:
        shapes_by_routine[shape.routine].add(shape)
    candidates: list[Shape] = []
    for own_shapes in shapes_by_routine.values():
        try:
            candidates += nsmallest(count, own_shapes, key=attrgetter("values"))
        except TypeError:  # one batch has a list where another has a number
            candidates += own_shapes
    return candidates if len(candidates) <= count else nsmallest(count, candidates, key=Shape.sort_key)
