"""Why a routine's time changed: other calls, other work, or the same at another rate."""

import math
from enum import Enum
from operator import attrgetter
from typing import NamedTuple

from mkltrace.analysis.diff.replacements import without_queries
from mkltrace.analysis.noise import USUAL_NOISE, is_about_equal
from mkltrace.analysis.times.timing import RoutineTimes, Timing
from mkltrace.model.shape import Shape
from mkltrace.model.tally import Group, by_shape, group_by

_OUTLIER_SHARE = 0.75  # of a difference, from which one call is its cause
_MIN_CALLS_FOR_AN_OUTLIER = 3


class Cause(Enum):
    """The values are those of `cause` in the JSON."""

    ABSENT = "absent"
    ADDED = "added"
    REMOVED = "removed"
    REPLACED = "replaced"
    UNTIMED = "untimed"
    CALLS = "calls"
    WORK = "work"
    SHAPES = "shapes"
    CALLERS = "callers"
    FLOOR = "floor"
    NOISE = "noise"
    OUTLIER = "outlier"
    RATE = "rate"


class Reason(NamedTuple):
    cause: Cause
    amounts: tuple[int, int] | None = None  # the calls or FLOPs before and after, where they differ
    is_slower: bool | None = None  # for the same work; None where the rate did not clearly change
    replaced_calls: tuple[int, int] | None = None  # how many of how many, unless all were replaced


def reason_for(timing: Timing, routine: RoutineTimes, index: int) -> Reason:
    """Return the reason for the difference between the first run and this one."""
    before, after = routine.groups[0], routine.groups[index]
    if not before.calls:
        return Reason(Cause.ADDED if after.calls else Cause.ABSENT)
    if not after.calls:
        return Reason(Cause.REMOVED)
    if routine.replaced_by and (replaced := _replaced(routine.name, before, after)):
        return replaced
    if before.untimed or after.untimed:
        return Reason(Cause.UNTIMED)

    before_flops, after_flops = all_flops(before), all_flops(after)
    if before_flops and after_flops:
        if before.calls != after.calls or _rounded(before_flops) != _rounded(after_flops):
            return _other_work(timing, routine, index, before_flops, after_flops)
    elif before.calls != after.calls:
        return Reason(Cause.CALLS, (before.calls, after.calls))
    elif _calls_by_shape(before) != _calls_by_shape(after):
        return Reason(Cause.SHAPES)
    return _same_work(timing, routine, index)


def all_flops(group: Group) -> int | None:
    """Return the group's FLOPs, or None unless those of each call are known. A workspace query has none."""
    unknown = (tally for tally in group.tallies if tally.shape.flops is None or not tally.context.did_its_work)
    return (group.flops or 0) if all(tally.shape.routine.is_query for tally in unknown) else None


def _calls_by_shape(group: Group) -> dict[Shape, int]:
    return {shape: each.calls for shape, each in group_by(group.tallies, by_shape).items()}


def _rounded(flops: int) -> int:
    """Return three significant digits. A smaller difference in work explains no difference in time."""
    return round(flops, 2 - int(math.log10(flops)))


def _replaced(old_name: str, before: Group, after: Group) -> Reason | None:
    """Return None for one of several runs that kept the old routine."""
    real = [without_queries(group.tallies) for group in (before, after)]
    all_before, all_after = (group.calls for group in real)
    old_before, old_after = (sum(each.calls for each in group.tallies if each.shape.name == old_name) for group in real)
    if not (old_after < old_before and all_after - old_after > all_before - old_before):
        return None
    amounts = (all_before, all_after) if all_before != all_after else None
    return Reason(Cause.REPLACED, amounts, replaced_calls=(old_before - old_after, old_before) if old_after else None)


def _other_work(timing: Timing, routine: RoutineTimes, index: int, before_flops: int, after_flops: int) -> Reason:
    before, after = routine.groups[0], routine.groups[index]
    are_calls_alike = is_about_equal(before_flops / before.calls, after_flops / after.calls)
    if before.calls != after.calls and (are_calls_alike or _rounded(before_flops) == _rounded(after_flops)):
        reason = Reason(Cause.CALLS, (before.calls, after.calls))
    else:
        reason = Reason(Cause.WORK, (before_flops, after_flops))

    at_the_old_rate_ns, after_ns = routine.times_ns[0] * after_flops / before_flops, routine.times_ns[index]
    if timing.gain_of(routine, index).speed_up is None or USUAL_NOISE.explains(at_the_old_rate_ns, after_ns):
        return reason
    if is_about_equal(before_flops, after_flops):  # then the rate is the cause, and not the few calls that differ
        reason = Reason(Cause.RATE, (before_flops, after_flops))
    return reason._replace(is_slower=after_ns > at_the_old_rate_ns)


def _same_work(timing: Timing, routine: RoutineTimes, index: int) -> Reason:
    before_ns, after_ns = routine.times_ns[0], routine.times_ns[index]
    if not timing.has_equal_callers(routine, index):
        return Reason(Cause.CALLERS)
    if not timing.can_time(routine, index):
        return Reason(Cause.FLOOR)
    if USUAL_NOISE.explains(before_ns, after_ns):
        return Reason(Cause.NOISE)
    is_one_rank = timing.runs[0].ranks == timing.runs[index].ranks == 1
    is_outlier = is_one_rank and _is_due_to_one_call(routine.groups[0], routine.groups[index])
    return Reason(Cause.OUTLIER if is_outlier else Cause.RATE, is_slower=after_ns > before_ns)


def _is_due_to_one_call(before: Group, after: Group) -> bool:
    """Return whether one call made the difference, such as the one that started the library or lost its core."""
    slower = max(before, after, key=attrgetter("time_ns"))
    slowest = max(slower.tallies, key=attrgetter("max_ns"))
    if slowest.calls < _MIN_CALLS_FOR_AN_OUTLIER:  # one large call does most of the work, so the rate changed
        return False
    usual_ns = (slowest.time_ns - slowest.max_ns) / (slowest.calls - 1)
    return slowest.max_ns - usual_ns >= _OUTLIER_SHARE * abs(after.time_ns - before.time_ns)
