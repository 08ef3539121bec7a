"""Several runs, each set against the first. A speed-up is given only where both times measure the same thing."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from mkltrace.analysis.diff.blind_spots import was_read_in_part
from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.diff.replacements import Routines
from mkltrace.analysis.diff.rows import FieldValues
from mkltrace.analysis.diff.sides import Side
from mkltrace.analysis.noise import USUAL_NOISE
from mkltrace.analysis.times.runs import WholeRun
from mkltrace.model.shape import value_order
from mkltrace.model.tally import Group, Tally

_FIELDS_OF_ONE_RANK = {"rank", "process", "file"}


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
        """Calls that were added or removed have no speed-up, but their time is a real difference too."""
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
        """Each call goes to its routine, or to the one that it replaced. That may be so at some sizes only."""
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
