"""What is kept of each file and rank in a job that has too many to keep the shapes of each.

A tally for every shape in every rank is ranks times shapes. Past an `OriginLimit`, the tallies of a profile lose their
origins, and `Subtotals` tell what each routine took in each origin: that is ranks times routines, plus shapes.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from itertools import groupby
from typing import NamedTuple

from mkltrace.model.shape import OTHER_SHAPES, QUERY, TRIVIAL_FLOPS, Args, Context, Routine, Shape
from mkltrace.model.tally import Group, Tally, by_context, sum_of

ORIGIN_FIELDS = frozenset({"file", "rank"})  # a subtotal has both, as start-up is judged for each process
SAVED_FIELDS = ORIGIN_FIELDS | {"region"}  # --region needs that
_CACHED_CONTEXTS = 1 << 14  # in one log, 10,000 ranks may take turns


class OriginLimit(NamedTuple):
    """When to give up the origins of tallies, and what to keep in their place."""

    max_repeats: int  # tallies that differ from another only in their origin
    fields: frozenset[str] = SAVED_FIELDS  # of a Context
    keeps_histograms: bool = True


class Subtotal(NamedTuple):
    """A routine has up to two in an origin: of the large calls that did their work, and of the rest."""

    tally: Tally  # its shape stands for all of the routine's
    flops: int | None  # of all the calls that have a count
    is_ratable: bool


class Subtotals(NamedTuple):
    """They hold each call of the profile once more. Several may be of the same routine and origin."""

    rows: list[Subtotal]
    fields: frozenset[str]  # that their contexts tell


class SubtotalGroup(Group):
    """Its tallies have no shapes to tell their work."""

    def __init__(self, subtotals: list[Subtotal]) -> None:
        super().__init__([subtotal.tally for subtotal in subtotals])
        self.subtotals = subtotals

    @cached_property
    def flops(self) -> int | None:
        known = [subtotal.flops for subtotal in self.subtotals if subtotal.flops is not None]
        return sum(known) if known else None


class RepeatCounter:
    """Counts the tallies that differ from an earlier one only in their origin. Each is to be added once."""

    def __init__(self) -> None:
        self.count = 0
        self._shapes: defaultdict[Context, set[Shape]] = defaultdict(set)

    def add(self, shape: Shape, context: Context) -> None:
        known = self._shapes[without_origin(context)]
        if shape in known:
            self.count += 1
        else:
            known.add(shape)


def count_repeats(tallies: Iterable[Tally]) -> int:
    counter = RepeatCounter()
    for tally in tallies:
        counter.add(tally.shape, tally.context)
    return counter.count


def is_large(shape: Shape) -> bool:
    """Enough for a rate."""
    return (shape.flops or 0) > TRIVIAL_FLOPS


@lru_cache(maxsize=_CACHED_CONTEXTS)
def without_origin(context: Context) -> Context:
    return context._replace(file=None, rank=None)


@lru_cache(maxsize=_CACHED_CONTEXTS)
def with_only(fields: frozenset[str], context: Context) -> Context:
    return Context(**{field: getattr(context, field) for field in fields})


@cache
def all_shapes_of(routine: Routine) -> Shape:
    """The shape of a subtotal. Workspace queries have their own, as means and medians leave them out."""
    args: Args = {OTHER_SHAPES: True, QUERY: True} if routine.is_query else {OTHER_SHAPES: True}
    return routine.shape_of(routine.name, args)


def subtotals_of(tallies: Iterable[Tally], limit: OriginLimit) -> list[Subtotal]:
    # By the context to keep and whether the calls did their work, then by routine and whether that work is enough.
    parts: dict[tuple[Context, bool], dict[tuple[Routine, bool], list[Tally]]] = defaultdict(lambda: defaultdict(list))
    for context, neighbours in groupby(tallies, by_context):
        by_routine = parts[with_only(limit.fields, context), context.did_its_work]
        for tally in neighbours:
            by_routine[tally.shape.routine, is_large(tally.shape)].append(tally)

    subtotals = []
    for (context, did_its_work), by_routine in parts.items():
        for (routine, are_large), own in by_routine.items():
            whole = sum_of(own, all_shapes_of(routine), context, limit.keeps_histograms)
            flops = _flops_of(own) if did_its_work else None
            subtotals.append(Subtotal(whole, flops, is_ratable=did_its_work and are_large))
    return subtotals


def combine_subtotals(subtotals: Iterable[Subtotal]) -> list[Subtotal]:
    """Leave one for each routine, context and kind."""
    parts: defaultdict[tuple[Shape, Context, bool], list[Subtotal]] = defaultdict(list)
    for subtotal in subtotals:
        parts[subtotal.tally.shape, subtotal.tally.context, subtotal.is_ratable].append(subtotal)
    return [own[0] if len(own) == 1 else _sum_of_alike(own) for own in parts.values()]


def _sum_of_alike(subtotals: list[Subtotal]) -> Subtotal:
    first, group = subtotals[0], SubtotalGroup(subtotals)
    return Subtotal(group.as_tally(first.tally.shape, first.tally.context), group.flops, first.is_ratable)


def _flops_of(tallies: list[Tally]) -> int | None:
    total = None
    for tally in tallies:
        flops = tally.shape.flops
        if flops is not None:
            total = (total or 0) + flops * tally.calls
    return total
