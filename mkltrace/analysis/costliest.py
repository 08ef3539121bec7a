"""Find the shapes that took most time, without a Group or a sort key for each of a million."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import nlargest, nsmallest
from typing import NamedTuple

from mkltrace.model.shape import Routine, Shape, Value
from mkltrace.model.tally import Tally


class Costliest(NamedTuple):
    tallies: list[Tally]  # of the top `limit` shapes, and perhaps of a few that tie with the last
    shape_count: int  # in all


def costliest_shapes(tallies: list[Tally], limit: int, one_tally_each: bool = False) -> Costliest:
    if one_tally_each:
        shape_totals_ns = totals_by_tally_ns = [tally.time_ns for tally in tallies]
    else:
        shape_totals_ns, totals_by_tally_ns = _shape_totals(tallies)
    least_ns = min(nlargest(limit, shape_totals_ns), default=0)
    above = [tally for tally, total_ns in zip(tallies, totals_by_tally_ns) if total_ns > least_ns]
    tied = [tally for tally, total_ns in zip(tallies, totals_by_tally_ns) if total_ns == least_ns]
    winning_ties = set(_first_by_sort_key((tally.shape for tally in tied), limit))
    return Costliest(above + [tally for tally in tied if tally.shape in winning_ties], len(shape_totals_ns))


def _shape_totals(tallies: list[Tally]) -> tuple[list[int], list[int]]:
    """The time of each shape, and for each tally the time of its shape. Each shape is hashed only once."""
    numbers: dict[Shape, int] = {}
    shape_numbers = [numbers.setdefault(tally.shape, len(numbers)) for tally in tallies]
    totals_ns = [0] * len(numbers)
    for number, tally in zip(shape_numbers, tallies):
        totals_ns[number] += tally.time_ns
    return totals_ns, [totals_ns[number] for number in shape_numbers]


def _first_by_sort_key(shapes: Iterable[Shape], count: int) -> list[Shape]:
    """Within one routine the values alone give that order, and they compare much faster."""
    values_by_routine: defaultdict[Routine, set[tuple[Value, ...]]] = defaultdict(set)
    for shape in shapes:
        values_by_routine[shape.routine].add(shape.values)
    candidates: list[Shape] = []
    for routine, all_values in values_by_routine.items():
        try:
            first_values = nsmallest(count, all_values)
        except TypeError:  # one batch has a list where another has a number
            first_values = list(all_values)
        candidates += map(routine.shape, first_values)
    return nsmallest(count, candidates, key=Shape.sort_key)
