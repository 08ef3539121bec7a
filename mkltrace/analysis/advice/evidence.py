"""How rules look for their calls, and how they describe them."""

from collections.abc import Callable, Collection

from mkltrace.analysis.advice.finding import least_time_ns
from mkltrace.analysis.advice.libraries import MKL, Library, library_of
from mkltrace.analysis.costliest import costliest_shapes
from mkltrace.analysis.stats import Stats
from mkltrace.model.shape import Shape
from mkltrace.model.tally import Group, Tally, by_shape, partition, share_a_context, time_of
from mkltrace.units import duration, plural


def calls_of(
    stats: Stats, operations: Collection[str], where: Callable[[Shape], object] | None = None
) -> dict[str, Group]:
    """For each routine of these operations, its calls that pass `where` and whose time means something."""
    by_name: dict[str, list[Tally]] = {}
    for routine, tallies in stats.by_routine.items():
        if routine.operation not in operations or routine.is_query:
            continue
        if stats.sections[routine.section][routine.name].time_ns < least_time_ns(stats):
            continue
        if where:
            tallies = [tally for tally in tallies if where(tally.shape)]
        by_name.setdefault(routine.name, []).extend(stats.rates.measurable(tallies))
    return {name: Group(tallies) for name, tallies in by_name.items() if tallies}


def repeated(group: Group, min_calls: int) -> Group:
    """The calls of those shapes that ran at least so often."""
    if share_a_context(group.tallies):
        return Group([tally for tally in group.tallies if tally.calls >= min_calls])
    kept = []
    for tallies in partition(group.tallies, by_shape).values():
        if sum(tally.calls for tally in tallies) >= min_calls:
            kept += tallies
    return Group(kept)


def costliest(group: Group) -> Group:
    """The calls of the shape that took most time."""
    return Group(costliest_shapes(group, limit=1).tallies)


def main_library(tallies: list[Tally], stats: Stats) -> Library:
    """The one that ran the costliest of them."""
    if not any(context.traced_library for context in stats.contexts):
        return MKL
    costliest_tally = max(tallies, key=time_of)
    return library_of(costliest_tally.context, stats.profile)


def describe(group: Group) -> str:
    """300 calls in 126 ms, led by uplo=U n=600 lda=600"""
    top = costliest(group)
    link = "with" if top.calls == group.calls else "led by"
    return f"{plural(group.calls, 'call')} in {duration(group.time_ns)}, {link} {top.tallies[0].shape.describe()}"


def with_operation(name: str, old: str, new: str) -> str:
    """DGETRS for DGETRI, and the like for a GPU routine's lower case."""
    return name.replace(old.upper(), new.upper()).replace(old, new)


def is_batched(name: str) -> bool:
    return "batch" in name.lower()
