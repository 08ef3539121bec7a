"""The times of several runs, each set against the first, and why a routine's time changed.

A speed-up is given only where both times measure the same thing.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from enum import Enum
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from mkltrace.analysis.diff.blind_spots import was_read_in_part
from mkltrace.analysis.diff.edits import Routines, without_queries
from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.diff.rows import FieldValues
from mkltrace.analysis.diff.sides import Side
from mkltrace.analysis.noise import USUAL_NOISE, is_about_equal
from mkltrace.analysis.times.runs import WholeRun
from mkltrace.model.shape import Shape, did_its_work, value_order
from mkltrace.model.tally import Group, Tally, by_shape, group_by

_FIELDS_OF_ONE_RANK = {"rank", "process", "file"}
_OUTLIER_SHARE = 0.75  # of a difference, from which one call is its cause
_MIN_CALLS_FOR_AN_OUTLIER = 3


class Gain(NamedTuple):
    speed_up: float | None = None  # the first run's time over this one's
    efficiency_percent: float | None = None  # that speed-up over the ratio of the cores


class RoutineTimes(NamedTuple):
    """The calls of one routine in each run. Routines that replaced one another count as one."""

    name: str  # where it was replaced, that of the old one
    replaced_by: tuple[str, ...]
    field_values: FieldValues
    groups: list[Group]
    times_ns: list[int]  # the mean of a rank, unless the fields keep ranks apart

    @property
    def change_ns(self) -> int:
        """The change from the first run to the last."""
        return self.times_ns[-1] - self.times_ns[0]

    @property
    def weight_ns(self) -> int:
        """What makes it worth showing: of two runs the difference, and of more the longest time."""
        return abs(self.change_ns) if len(self.times_ns) == 2 else max(self.times_ns)


class Timing:
    """The times of several runs. They are known by their index, and run 0 is the base."""

    def __init__(self, sides: Sequence[Side], routines: Routines, gate: Gate) -> None:
        self.runs = [WholeRun(side, gate.reruns) for side in sides]
        self.later = range(1, len(sides))
        self.fields = gate.fields
        self.keeps_ranks_apart = not _FIELDS_OF_ONE_RANK.isdisjoint(gate.fields)
        self._routines = routines

    @cached_property
    def routines(self) -> list[RoutineTimes]:
        """The routines that have a time, the weightiest first."""
        found = []
        for (name, is_replaced, field_values), by_run in self._tallies_by_routine().items():
            groups = list(map(Group, by_run))
            successors = self._routines.successors_of(name, field_values) if is_replaced else ()
            if any(group.timed for group in groups):
                found.append(RoutineTimes(name, successors, field_values, groups, self.times_ns(groups)))
        found.sort(key=lambda each: (-each.weight_ns, each.name, each.replaced_by, value_order(each.field_values)))
        return found

    def times_ns(self, groups: list[Group]) -> list[int]:
        """Return the time to show for some calls of each run."""
        return [group.time_ns // (1 if self.keeps_ranks_apart else run.ranks) for group, run in zip(groups, self.runs)]

    def is_whole(self, index: int) -> bool:
        """Return whether this run and the first were both seen to the same end."""
        return self._are_whole[index]

    def has_equal_launches(self, index: int) -> bool:
        """Return False only if they are known to differ: a log does not tell how often its program was started."""
        first, other = self.runs[0].usage.launches, self.runs[index].usage.launches
        return first == other or not (first and other)

    def has_equal_callers(self, routine: RoutineTimes, index: int) -> bool:
        """Return False if one time is a sum over more threads, processes or launches than the other."""
        return self.runs[0].callers_of(routine.groups[0]) == self.runs[index].callers_of(routine.groups[index])

    def can_time(self, routine: RoutineTimes, index: int) -> bool:
        return all(self.runs[each].can_time(routine.groups[each]) for each in (0, index))

    def wall_gain(self, index: int) -> Gain:
        return self._gain(index, self.runs[0].usage.wall_ns, self.runs[index].usage.wall_ns)

    def kernel_gain(self, index: int) -> Gain:
        first, other = self.runs[0], self.runs[index]
        if first.callers != other.callers or first.total.untimed != other.total.untimed:
            return Gain()
        return self._gain(index, first.kernel_ns, other.kernel_ns)

    def gain_of(self, routine: RoutineTimes, index: int) -> Gain:
        first, other = routine.groups[0], routine.groups[index]
        if first.untimed or other.untimed or not (first.calls and other.calls):
            return Gain()
        if not (self.has_equal_callers(routine, index) and self.can_time(routine, index)):
            return Gain()
        return self._gain(index, routine.times_ns[0], routine.times_ns[index])

    def differs_clearly(self, routine: RoutineTimes, index: int) -> bool:
        """Tell whether the difference exceeds the noise. Added or removed calls count, though they have no speed-up."""
        is_in_one_run_only = not (routine.groups[0].calls and routine.groups[index].calls) and self.is_whole(index)
        is_comparable = is_in_one_run_only or self.gain_of(routine, index).speed_up is not None
        return is_comparable and not USUAL_NOISE.explains(routine.times_ns[0], routine.times_ns[index])

    @cached_property
    def _are_whole(self) -> list[bool]:
        first = self.runs[0]
        return [
            not (first.is_cut_short or run.is_cut_short)
            and was_read_in_part(first.profile) == was_read_in_part(run.profile)
            for run in self.runs
        ]

    def _gain(self, index: int, first_ns: int | None, other_ns: int | None) -> Gain:
        if not (index and first_ns and other_ns and self.is_whole(index) and self.has_equal_launches(index)):
            return Gain()
        speed_up = first_ns / other_ns
        core_ratio = _core_ratio(self.runs[0], self.runs[index])
        return Gain(speed_up, 100 * speed_up / core_ratio if core_ratio else None)

    def _tallies_by_routine(self) -> dict[tuple[str, bool, FieldValues], list[list[Tally]]]:
        """Return each run's calls under their routine, or under the one that they replaced, if only at some sizes."""
        by_routine: dict[tuple[str, bool, FieldValues], list[list[Tally]]] = defaultdict(
            lambda: [[] for _ in self.runs]
        )
        for row in self._routines.rows:
            for index, (tallies,) in enumerate(row.sides):
                for tally in tallies:
                    replacement = self._routines.replacement_of(row.name, tally.shape, row.field_values)
                    name = replacement.old if replacement else row.name
                    by_routine[name, replacement is not None, row.field_values][index].append(tally)
        return by_routine


def have_times(sides: Sequence[Side]) -> bool:
    return all(side.fastest.timed and not side.profile.includes_a_baseline for side in sides)


def _core_ratio(first: WholeRun, other: WholeRun) -> float | None:
    """Return the other run's threads times ranks, over the first's. It is None where that is unknown or 1."""
    if not (first.known_ranks and other.known_ranks) or bool(first.threads) != bool(other.threads):
        return None
    first_cores, other_cores = (run.ranks * (run.threads or 1) for run in (first, other))
    return other_cores / first_cores if other_cores != first_cores else None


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
    unknown = (
        tally for tally in group.tallies if tally.shape.flops is None or not did_its_work(tally.shape, tally.context)
    )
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
