"""Why a row's time changed: other calls, other work, or the same at another rate."""

from operator import attrgetter
from typing import NamedTuple

from mkltrace.analysis.diff.sides import calls_by_shape
from mkltrace.analysis.times.noise import is_about_equal, is_usual_noise
from mkltrace.analysis.times.shares import Part, Share
from mkltrace.analysis.times.timing import Timing
from mkltrace.units import work

_ONE_CALLS_SHARE = 0.75  # of a difference, from which that call is its cause
_MIN_CALLS_FOR_AN_OUTLIER = 3


class Reason(NamedTuple):
    cause: str  # one of a few words, which docs/formats.md lists
    text: str


def reason_for(timing: Timing, share: Share, index: int) -> Reason:
    """Of the difference between the first run and this one."""
    before, after = share.parts[0], share.parts[index]
    if not (before.calls or after.calls):
        return Reason("absent", "in neither run")
    if not before.calls:
        return Reason("added", "added")
    if not after.calls:
        return Reason("removed", "removed")
    if share.replaced_by and (replaced := _replaced(share.name, before, after)):
        return replaced
    if before.untimed or after.untimed:
        return Reason("untimed", "some calls have no time")

    before_flops, after_flops = flops_of(before), flops_of(after)
    if before_flops and after_flops:
        if (before.calls, before_flops) == (after.calls, after_flops):
            return _same_work(timing, share, index)
        return _other_work(timing, share, index, before_flops, after_flops)
    if before.calls != after.calls:
        return _other_calls(before, after)
    if calls_by_shape(before.tallies) != calls_by_shape(after.tallies):
        return Reason("shapes", "other shapes, of unknown work")
    return _same_work(timing, share, index)


def flops_of(part: Part) -> int | None:
    """None unless the work of each call is known. A workspace query has none."""
    total = 0
    for tally in part.tallies:
        if tally.shape.flops is not None and tally.context.did_its_work:
            total += tally.shape.flops * tally.calls
        elif not tally.shape.routine.is_query:
            return None
    return total


def _replaced(old_name: str, before: Part, after: Part) -> Reason | None:
    """None for one of several runs that kept the old routine."""
    old_before, old_after = _real_calls(before, old_name), _real_calls(after, old_name)
    all_before, all_after = _real_calls(before), _real_calls(after)
    successors_before, successors_after = all_before - old_before, all_after - old_after
    if not (old_after < old_before and successors_after > successors_before):
        return None
    text = f"{old_before - old_after:,} of {old_before:,} calls replaced" if old_after else "replaced"
    if all_before != all_after:
        text += f", {_other_counts(all_before, all_after)}"
    return Reason("replaced", text)


def _real_calls(part: Part, name: str | None = None) -> int:
    real = (tally for tally in part.tallies if not tally.shape.routine.is_query)
    return sum(tally.calls for tally in real if name in (None, tally.shape.name))


def _other_calls(before: Part, after: Part) -> Reason:
    return Reason("calls", _other_counts(before.calls, after.calls))


def _other_counts(before: int, after: int) -> str:
    return f"{'more' if after > before else 'fewer'} calls ({before:,} -> {after:,})"


def _other_work(timing: Timing, share: Share, index: int, before_flops: int, after_flops: int) -> Reason:
    before, after = share.parts[0], share.parts[index]
    are_calls_alike = is_about_equal(before_flops / before.calls, after_flops / after.calls)
    prints_alike = work(before_flops) == work(after_flops)  # "more work (1.20 GFLOP -> 1.20 GFLOP)" would tell nothing
    if before.calls != after.calls and (are_calls_alike or prints_alike):
        reason = _other_calls(before, after)
    elif prints_alike:
        return _same_work(timing, share, index)
    else:
        direction = "more" if after_flops > before_flops else "less"
        reason = Reason("work", f"{direction} work ({work(before_flops)} -> {work(after_flops)})")

    at_the_old_rate_ns = before.time_ns * after_flops / before_flops
    are_times_comparable = timing.gain_of(share, index).speed_up is not None
    if not are_times_comparable or is_usual_noise(at_the_old_rate_ns, after.time_ns):
        return reason
    is_slower = after.time_ns > at_the_old_rate_ns
    if is_about_equal(before_flops, after_flops):  # then the rate is the cause, and not the few calls that differ
        return Reason("rate", f"about the same work {_at_another_rate(is_slower)}")
    return reason._replace(text=f"{reason.text} {_at_another_rate(is_slower)}")


def _same_work(timing: Timing, share: Share, index: int) -> Reason:
    before, after = share.parts[0], share.parts[index]
    if not timing.has_equal_callers(share, index):
        return Reason("callers", "same work, from another number of callers")
    if not timing.can_time(share, index):
        return Reason("floor", "same work, in calls too small to time")
    if is_usual_noise(before.time_ns, after.time_ns):
        return Reason("noise", "same work, within noise")
    is_slower = after.time_ns > before.time_ns
    if _is_due_to_one_call(timing, share, index):
        return Reason("outlier", f"same work, one slow call {'after' if is_slower else 'before'}")
    return Reason("rate", f"same work {_at_another_rate(is_slower)}")


def _is_due_to_one_call(timing: Timing, share: Share, index: int) -> bool:
    """Such as the one that started the library, or that lost its core."""
    before, after = share.parts[0], share.parts[index]
    if before.calls < _MIN_CALLS_FOR_AN_OUTLIER or max(timing.runs[0].ranks, timing.runs[index].ranks) > 1:
        return False
    # If one large call does most of the work, it is the rate that changed.
    slower = max(before, after, key=attrgetter("time_ns"))
    slowest = max(slower.tallies, key=attrgetter("max_ns"))
    if slowest.calls < _MIN_CALLS_FOR_AN_OUTLIER:
        return False
    usual_ns = (slowest.time_ns - slowest.max_ns) / (slowest.calls - 1)
    return slowest.max_ns - usual_ns >= _ONE_CALLS_SHARE * abs(after.time_ns - before.time_ns)


def _at_another_rate(is_lower: bool) -> str:
    return f"at a {'lower' if is_lower else 'higher'} rate"
