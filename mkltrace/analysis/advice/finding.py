"""What a rule returns, and how rules look for their calls."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from mkltrace.analysis.stats import Stats
from mkltrace.model.shape import Shape
from mkltrace.model.tally import Group, Tally, by_shape, partition, share_a_context

_MIN_SHARE = 0.01


class Finding(NamedTuple):
    name: str  # of the routine, or of what else it is about
    time_ns: int  # at stake
    calls: Group  # that it is about
    evidence: tuple[object, ...] = ()  # what the rule saw, where the calls themselves do not show it
    rule: str = ""  # `find_all` fills it in


def findings_about(calls_by_name: dict[str, Group]) -> list[Finding]:
    """Return a finding for each routine, with all the time of those calls at stake."""
    return [Finding(name, calls.time_ns, calls) for name, calls in calls_by_name.items() if calls.calls]


def least_time_ns(stats: Stats) -> float:
    """Return what must be at stake for a finding to be shown.

    It goes by the time in calls, never by the wall time. A log has none, and must get the same findings as the
    profile of its run.
    """
    return max(_MIN_SHARE * stats.total.time_ns, 1)


def calls_of(
    stats: Stats, operations: Collection[str], where: Callable[[Shape], object] | None = None
) -> dict[str, Group]:
    """Return for each routine of these operations its calls that pass `where` and whose time means something."""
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
    """Return the calls of those shapes that ran at least so often."""
    if share_a_context(group.tallies):
        return Group([tally for tally in group.tallies if tally.calls >= min_calls])
    kept = []
    for tallies in partition(group.tallies, by_shape).values():
        if sum(tally.calls for tally in tallies) >= min_calls:
            kept += tallies
    return Group(kept)


def with_operation(name: str, old: str, new: str) -> str:
    """Return such as DGETRS for DGETRI. A GPU routine keeps its lower case."""
    return name.replace(old.upper(), new.upper()).replace(old, new)


def is_batched(name: str) -> bool:
    return "batch" in name.lower()
