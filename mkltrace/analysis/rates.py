"""GFLOP/s and GB/s, for the calls whose logged time can support them.

MKL's timer adds microseconds to every call, so it logs a 15 ns call as 5 us. That is the timer
floor. Each log has its own, which shows in the calls that do next to nothing.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from enum import Enum
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from mkltrace.analysis.start_up import StartUp
from mkltrace.model.profile import Profile
from mkltrace.model.sections import BLAS1, BLAS2, BLAS_EXTENSION
from mkltrace.model.shape import TRIVIAL_FLOPS, Routine, did_its_work, stopped_early
from mkltrace.model.tally import Group, Tally
from mkltrace.routines.trivial import can_show_the_floor, floor_calls, is_too_small_to_rate, is_trivial

NEAR_FLOOR = 3  # times the floor; beyond it the floor is less than a third of the time
_MEMORY_BOUND = (BLAS1, BLAS2, BLAS_EXTENSION)
_MIN_TRIVIAL_CALLS = 20
_MIN_COVERED = 0.5  # a rate from less of a group's time would not describe the group


class NoRate(Enum):
    """Why some calls have no GFLOP/s. A page shows the value in place of the rate."""

    UNTIMED = "untimed"
    QUERY = "query"
    FAILED = "failed"
    ENCLOSING = "nested"
    TOO_SHORT = "too short"
    NO_WORK = "no FLOPs"
    NO_COUNT = "no formula"
    START_UP = "start-up"
    NO_SHAPES = "no shapes"


class Rate(NamedTuple):
    per_ns: float  # which is GFLOP/s or GB/s
    covered: float  # the share of the group's time behind it, start-up aside
    is_nominal: bool = False  # some of its work is counted by convention

    @property
    def is_representative(self) -> bool:
        return self.covered >= _MIN_COVERED


class AboveFloor(NamedTuple):
    """The calls that are large enough to be timed, start-up aside."""

    time_ns: int
    rated_ns: int  # of those that have a GFLOP/s or a GB/s


class _RatedWork(NamedTuple):
    flops: int
    time_ns: int
    is_nominal: bool
    start_up_ns: int
    others: list[Tally]  # that are measurable too, but have no FLOPs


def is_memory_bound(routine: Routine) -> bool:
    return routine.family in _MEMORY_BOUND


def timer_floor_ns(profile: Profile, by_routine: Mapping[Routine, list[Tally]]) -> int | None:
    """Return the median of the trivial calls, also of those that a filter left out; None if there are too few."""
    candidates: Iterable[Tally] | None = profile.floor_tallies
    if candidates is None:
        candidates = chain.from_iterable(by_routine[routine] for routine in filter(can_show_the_floor, by_routine))
    group = floor_calls(candidates)
    if group.timed < _MIN_TRIVIAL_CALLS:
        return None
    return group.median_ns or None


class Rates:
    """The rates of any group of a profile's calls."""

    def __init__(
        self, floor_ns: int | None, start_ups: list[StartUp], rejected_names: set[str], all_did_their_work: bool
    ) -> None:
        """`rejected_names` get no rate: such a call returned at once, and MKL's ERROR line names only the routine."""
        self.floor_ns = floor_ns
        self._near_ns = NEAR_FLOOR * (floor_ns or 0)
        self._rejected_names = rejected_names
        self._all_did_their_work = all_did_their_work
        self._start_ups = {start_up.tally: start_up for start_up in start_ups}
        self._start_up_times_ns = {tally.time_ns for tally in self._start_ups}  # quicker to look up than tallies
        self._rated_work: dict[Group, _RatedWork] = {}

    def floor_time_ns(self, tallies: Iterable[Tally]) -> int:
        """Return how much of their time could be the floor."""
        floor_ns = self.floor_ns
        if not floor_ns:
            return 0
        total_ns = 0
        for tally in tallies:
            floors_ns = floor_ns * (tally.calls - tally.untimed)
            total_ns += floors_ns if floors_ns < tally.time_ns else tally.time_ns
        return total_ns

    def is_near_floor(self, tally: Tally) -> bool:
        return tally.timed > 0 and tally.time_ns <= self._near_ns * tally.calls

    def _without_start_up(self, tallies: list[Tally]) -> tuple[list[Tally], int]:
        """Return the tallies less their first calls that held start-up, and the time of those."""
        times_ns = self._start_up_times_ns
        suspects = [tally for tally in tallies if tally.time_ns in times_ns] if times_ns else []
        start_ups = [self._start_ups[tally] for tally in suspects if tally in self._start_ups]
        if not start_ups:
            return tallies, 0
        kept = [tally for tally in tallies if tally.time_ns not in times_ns or tally not in self._start_ups]
        kept += [start_up.other_calls() for start_up in start_ups]
        return kept, sum(start_up.first.time_ns for start_up in start_ups)

    def near_floor(self, tallies: Iterable[Tally]) -> list[Tally]:
        near_ns = self._near_ns
        return [tally for tally in tallies if tally.time_ns <= near_ns * tally.calls and tally.untimed < tally.calls]

    def measurable(self, tallies: Iterable[Tally]) -> list[Tally]:
        """Return those that did their work and took clearly longer than the floor."""
        near_ns = self._near_ns
        return [tally for tally in self._at_work(tallies) if tally.time_ns > near_ns * tally.calls]

    def gflops(self, group: Group) -> Rate | None:
        work = self._work_of(group)
        if not work.flops:
            return None
        covered = work.time_ns / (group.time_ns - work.start_up_ns)
        return Rate(work.flops / work.time_ns, covered, work.is_nominal)

    def gigabytes(self, group: Group) -> Rate | None:
        """Return its GB/s. Each operand counts once, so this is a lower bound on the traffic."""
        tallies, start_up_ns = self._without_start_up(group.tallies)
        moved_bytes = time_ns = 0
        for tally in self.measurable(tallies):
            if each := _moved_bytes(tally):
                moved_bytes += each * tally.timed
                time_ns += tally.time_ns
        return Rate(moved_bytes / time_ns, covered=time_ns / (group.time_ns - start_up_ns)) if moved_bytes else None

    def above_floor(self, group: Group) -> AboveFloor:
        work = self._work_of(group)
        others = [tally for tally in work.others if not is_too_small_to_rate(tally.shape, tally.context)]
        above_floor_ns = work.time_ns + sum(tally.time_ns for tally in others)
        rated_ns = work.time_ns + sum(tally.time_ns for tally in others if _moved_bytes(tally))
        return AboveFloor(above_floor_ns, rated_ns)

    def why_none(self, group: Group) -> NoRate:
        """Return the reason that holds for most of the group's time."""
        if not group.timed:
            return NoRate.UNTIMED
        tallies, start_up_ns = self._without_start_up(group.tallies)
        times_ns: Counter[NoRate] = Counter({NoRate.START_UP: start_up_ns} if start_up_ns else {})
        for tally in tallies:
            if reason := self._why_unrated(tally):
                times_ns[reason] += tally.time_ns
        reasons = sorted(times_ns, key=attrgetter("value"))
        return max(reasons, key=times_ns.__getitem__, default=NoRate.TOO_SHORT)

    def _why_unrated(self, tally: Tally) -> NoRate | None:
        shape, context = tally.shape, tally.context
        if shape.is_other_shapes:
            return NoRate.NO_SHAPES
        if shape.routine.is_query:
            return NoRate.QUERY
        if context.encloses:
            return NoRate.ENCLOSING
        if stopped_early(shape, context) or shape.name in self._rejected_names:
            return NoRate.FAILED
        if shape.flops == 0:
            return NoRate.NO_WORK
        if self.is_near_floor(tally) or is_too_small_to_rate(shape, context):
            return NoRate.TOO_SHORT
        return NoRate.NO_COUNT if shape.flops is None else None

    def _at_work(self, tallies: Iterable[Tally]) -> Iterable[Tally]:
        """Leave out the calls that failed or that only enclose others. Most runs have none."""
        if not self._all_did_their_work:
            tallies = (tally for tally in tallies if did_its_work(tally.shape, tally.context))
        if self._rejected_names:
            tallies = (tally for tally in tallies if tally.shape.name not in self._rejected_names)
        return tallies

    def _work_of(self, group: Group) -> _RatedWork:
        """Return the work and time behind its GFLOP/s. A union reuses those of its subgroups."""
        if group not in self._rated_work:
            parts = [self._work_of(subgroup) for subgroup in group.subgroups]
            self._rated_work[group] = _all_work(parts) if parts else self._add_up_work(group.tallies)
        return self._rated_work[group]

    def _add_up_work(self, all_tallies: list[Tally]) -> _RatedWork:
        tallies, start_up_ns = self._without_start_up(all_tallies)
        near_ns = self._near_ns
        flops = time_ns = 0
        is_nominal = False
        others = []
        for tally in self._at_work(tallies):
            shape, calls, own_ns = tally.shape, tally.calls, tally.time_ns
            if own_ns <= near_ns * calls:  # as in `measurable`, which would be a pass and a list more
                continue
            each = shape.flops
            if not each:
                others.append(tally)
            elif each > TRIVIAL_FLOPS:
                timed = calls - tally.untimed
                flops += each * timed
                time_ns += own_ns
                if shape.routine.has_nominal_flops and timed:
                    is_nominal = True
        return _RatedWork(flops, time_ns, is_nominal, start_up_ns, others)


def _all_work(parts: list[_RatedWork]) -> _RatedWork:
    return _RatedWork(
        flops=sum(part.flops for part in parts),
        time_ns=sum(part.time_ns for part in parts),
        is_nominal=any(part.is_nominal for part in parts),
        start_up_ns=sum(part.start_up_ns for part in parts),
        others=list(chain.from_iterable(part.others for part in parts)),
    )


def _moved_bytes(tally: Tally) -> int | None:
    """Return the bytes of one call, if its GB/s would mean something."""
    shape = tally.shape
    return shape.operand_bytes if is_memory_bound(shape.routine) and not is_trivial(shape, tally.context) else None
