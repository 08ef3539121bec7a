"""What a rule returns, and how rules look for their calls."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from mkltrace.analysis.study import Study
from mkltrace.model.shape import QUERY, Shape
from mkltrace.model.tally import Group, Tally, by_shape, costliest_shapes, partition
from mkltrace.units import duration, plural

MIN_SHARE = 0.01


class Advice(NamedTuple):
    name: str  # of the routine, or of what else it is about
    time_ns: int  # at stake
    evidence: str
    advice: str  # a question where the log cannot prove it
    gain: str | None = None  # only what was measured: see docs/advice.md


class Finding(NamedTuple):
    rule: str
    name: str
    time_ns: int
    share_percent: float | None
    evidence: str
    advice: str
    gain: str | None


def routines(
    study: Study, operations: Collection[str], where: Callable[[Tally], object] | None = None
) -> Iterator[tuple[str, Group]]:
    """For each routine of these operations, its calls that pass `where` and whose time means something."""
    found: dict[str, list[Tally]] = {}
    for form, tallies in study.by_form.items():
        if form.operation in operations and QUERY not in form.keys:
            routine = study.sections[form.section][form.name]
            if routine.time_ns >= MIN_SHARE * study.whole_ns:
                found.setdefault(form.name, []).extend(study.rates.measurable(filter(where, tallies)))
    return ((name, Group(tallies)) for name, tallies in found.items() if tallies)


def repeated(group: Group, min_calls: int) -> Group:
    """The calls of those shapes that ran at least so often."""
    shapes = partition(group.tallies, by_shape).values()
    return Group([tally for tallies in shapes if sum(t.calls for t in tallies) >= min_calls for tally in tallies])


def costliest(group: Group) -> tuple[Shape, Group]:
    tallies, _ = costliest_shapes(group.tallies, 1)
    return tallies[0].shape, Group(tallies)


def sample(group: Group) -> str:
    """Say how many calls these are, and show the shape that took longest."""
    shape, its = costliest(group)
    amount = f"{plural(group.calls, 'call')} in {duration(group.time_ns)}"
    return f"{amount}, {'with' if its.calls == group.calls else 'led by'} {shape.describe()}"
