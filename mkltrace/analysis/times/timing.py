"""Several runs, each set against the first. A speed-up is given only where both times measure the same thing."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from mkltrace.analysis.diff.blind_spots import was_read_in_part
from mkltrace.analysis.diff.compare import Comparison
from mkltrace.analysis.diff.replacements import Replacements
from mkltrace.analysis.diff.routine_calls import RoutineCalls
from mkltrace.analysis.times.runs import WholeRun
from mkltrace.analysis.times.shares import Share, shares_of
from mkltrace.model.shape import value_order


class Gain(NamedTuple):
    speed_up: float | None = None  # the first run's time over this one's
    efficiency_percent: float | None = None  # that speed-up over the ratio of the cores


class Timing:
    """Runs are known by their index, and run 0 is the base."""

    def __init__(self, runs: list[WholeRun], replacements: Replacements, fields: Sequence[str]) -> None:
        self.runs = runs
        self.fields = fields
        self._replacements = replacements

    @property
    def later(self) -> range:
        return range(1, len(self.runs))

    @cached_property
    def shares(self) -> list[Share]:
        """Of two runs the largest difference comes first, and of more the longest time."""
        shares = shares_of(self.runs, self._replacements, self.fields)
        shares.sort(key=lambda share: (share.label, value_order(share.field_values)))
        if len(self.runs) == 2:
            return sorted(shares, key=lambda share: -abs(share.change_ns))
        return sorted(shares, key=lambda share: -max(part.time_ns for part in share.parts))

    def is_whole(self, index: int) -> bool:
        """Whether this run and the first were both seen to the same end."""
        return self._are_whole[index]

    def has_equal_launches(self, index: int) -> bool:
        """As far as is known: a log does not tell how often its program was started."""
        first, other = self.runs[0].usage.launches, self.runs[index].usage.launches
        return first == other or not (first and other)

    def wall_gain(self, index: int) -> Gain:
        return self._gain(index, self.runs[0].usage.wall_ns, self.runs[index].usage.wall_ns)

    def kernel_gain(self, index: int) -> Gain:
        first, other = self.runs[0], self.runs[index]
        if first.callers != other.callers or first.total.untimed != other.total.untimed:
            return Gain()
        return self._gain(index, first.kernel_ns, other.kernel_ns)

    def gain_of(self, share: Share, index: int) -> Gain:
        first, other = share.parts[0], share.parts[index]
        if first.untimed or other.untimed or not (first.calls and other.calls):
            return Gain()
        if not (self.has_equal_callers(share, index) and self.can_time(share, index)):
            return Gain()
        return self._gain(index, first.time_ns, other.time_ns)

    def can_time(self, share: Share, index: int) -> bool:
        return all(self.runs[each].can_time(share.parts[each].tallies) for each in (0, index))

    def has_equal_callers(self, share: Share, index: int) -> bool:
        """If not, one time is a sum over more threads, processes or reruns than the other."""
        first_callers = self.runs[0].callers_of(share.parts[0].tallies)
        return first_callers == self.runs[index].callers_of(share.parts[index].tallies)

    @cached_property
    def core_ratios(self) -> list[float | None]:
        """Each run's threads times ranks, over the first's. None where that is unknown or 1."""
        return [_core_ratio(self.runs[0], run) for run in self.runs]

    @cached_property
    def _are_whole(self) -> list[bool]:
        first = self.runs[0]
        return [
            not (first.is_cut_short or run.is_cut_short)
            and was_read_in_part(first.profile) == was_read_in_part(run.profile)
            for run in self.runs
        ]

    def _gain(self, index: int, first_ns: int | None, other_ns: int | None) -> Gain:
        if not (first_ns and other_ns and self.is_whole(index) and self.has_equal_launches(index)):
            return Gain()
        speed_up = first_ns / other_ns
        core_ratio = self.core_ratios[index]
        return Gain(speed_up, 100 * speed_up / core_ratio if core_ratio else None)


def timing_of(comparisons: Sequence[Comparison], routine_calls: Sequence[RoutineCalls]) -> Timing | None:
    """The comparisons share their base. None unless every side has times."""
    sides = [comparisons[0].base, *(comparison.new for comparison in comparisons)]
    if any(side.profile.includes_a_baseline for side in sides):
        return None
    if not all(any(tally.timed for tally in side.fastest_run) for side in sides):
        return None
    calls = [routine_calls[0].base, *(each.new for each in routine_calls)]
    replacements = Replacements([replacement for each in routine_calls for replacement in each.replacements.found])
    return Timing(list(map(WholeRun, sides, calls)), replacements, comparisons[0].gate.fields)


def _core_ratio(first: WholeRun, other: WholeRun) -> float | None:
    if not (first.known_ranks and other.known_ranks) or bool(first.threads) != bool(other.threads):
        return None
    first_cores, other_cores = (run.ranks * (run.threads or 1) for run in (first, other))
    return other_cores / first_cores if other_cores != first_cores else None
