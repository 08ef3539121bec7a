"""What is kept of each origin in a job that is too large to keep the shapes of each.

A call's origin is its file, rank and process. A tally for every shape of every origin makes ranks times shapes.
Past an OriginLimit the tallies lose their origins, and subtotals tell what each routine took in each origin.
That makes ranks times routines, plus shapes. The TallyStore in merge.py decides when.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from mkltrace.model.shape import OTHER_SHAPES, QUERY, Args, Context, Routine, Shape
from mkltrace.model.tally import Group, Tally, by_context, by_shape, combine, contexts_of, flops_of, sum_of

ORIGIN_FIELDS = frozenset({"file", "rank", "process"})
SAVED_FIELDS = ORIGIN_FIELDS | {"library", "region"}  # --region needs the last
_CACHED_CONTEXTS = 1 << 15  # in one log, 10,000 ranks may take turns


class OriginLimit(NamedTuple):
    """Says when the tallies lose their origins, and what the subtotals must tell."""

    max_repeats: int  # tallies that differ from another only in their origin
    fields: frozenset[str] = SAVED_FIELDS  # of a Context


class Subtotal(NamedTuple):
    """The calls of one routine in one origin."""

    tally: Tally  # its shape stands for all of the routine's
    flops: int | None  # of all the calls that have a count


class Subtotals(NamedTuple):
    """These hold each call of a profile once more."""

    rows: list[Subtotal]
    fields: frozenset[str]  # that their contexts tell


class SubtotalGroup(Group):
    """A group whose tallies have no shapes to tell their work."""

    def __init__(self, subtotals: list[Subtotal]) -> None:
        super().__init__([subtotal.tally for subtotal in subtotals])
        self.subtotals = subtotals

    @cached_property
    def flops(self) -> int | None:
        known = [subtotal.flops for subtotal in self.subtotals if subtotal.flops is not None]
        return sum(known) if known else None


@lru_cache(maxsize=_CACHED_CONTEXTS)
def without_file_and_rank(context: Context) -> Context:
    """Return the context without file and rank. It keeps its process, which tells whether calls overlap."""
    return context._replace(file=None, rank=None)


@lru_cache(maxsize=_CACHED_CONTEXTS)
def without_origin(context: Context) -> Context:
    """Return the context that a tally has in a large job."""
    return context._replace(file=None, rank=None, process=None)


def count_repeats(tallies: list[Tally]) -> int:
    """Return how many of these combined tallies differ from an earlier one only in their origin.

    Sights do not count, so that a job keeps its origins whether or not its operands were looked at.
    """
    if any(context.sight for context in contexts_of(tallies)):
        tallies = combine(tallies, Context.without_sight)
    shapes_by_context: defaultdict[Context, set[Shape]] = defaultdict(set)
    for context, neighbours in groupby(tallies, by_context):
        shapes_by_context[without_origin(context)].update(map(by_shape, neighbours))
    return len(tallies) - sum(map(len, shapes_by_context.values()))


@cache
def all_shapes_of(routine: Routine) -> Shape:
    """Return the shape of a routine's subtotals. Workspace queries have their own, as means leave them out."""
    args: Args = {OTHER_SHAPES: True, QUERY: True} if routine.is_query else {OTHER_SHAPES: True}
    return routine.shape_of(routine.name, args)


def subtotals_of(tallies: Iterable[Tally], fields: frozenset[str]) -> Subtotals:
    parts: defaultdict[Context, defaultdict[Shape, list[Tally]]] = defaultdict(lambda: defaultdict(list))
    for context, neighbours in groupby(tallies, by_context):
        logged_by = None
        for tally in neighbours:
            routine = tally.shape.routine
            if routine.logged_by != logged_by:  # to hash a context takes longer than all the rest
                logged_by = routine.logged_by
                own = parts[_with_only(fields, context, logged_by)]
            own[all_shapes_of(routine)].append(tally)
    rows = [
        Subtotal(sum_of(part, shape, context), flops_of(part))
        for context, own in parts.items()
        for shape, part in own.items()
    ]
    return Subtotals(rows, fields)


def combine_subtotals(subtotals: Iterable[Subtotal]) -> list[Subtotal]:
    """Return one subtotal for each routine and context."""
    combined: defaultdict[Context, dict[Shape, Subtotal]] = defaultdict(dict)
    for context, neighbours in groupby(subtotals, attrgetter("tally.context")):
        own = combined[context]
        for subtotal in neighbours:
            shape = subtotal.tally.shape
            if earlier := own.get(shape):
                both = SubtotalGroup([earlier, subtotal])
                own[shape] = Subtotal(sum_of(both.tallies, shape, context), both.flops)
            else:
                own[shape] = subtotal
    return [subtotal for own in combined.values() for subtotal in own.values()]


@lru_cache(maxsize=_CACHED_CONTEXTS)
def _with_only(fields: frozenset[str], context: Context, logged_by: str) -> Context:
    """Return the context of a subtotal. It always names the library, as a saved one does."""
    kept = {field: getattr(context, field) for field in fields}
    return Context(**kept)._replace(library=context.library or logged_by)
