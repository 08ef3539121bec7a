"""A profile with the things that many views and rules need, each worked out once."""

from collections import Counter
from collections.abc import Iterable, Set
from functools import cached_property
from typing import NamedTuple

from mkltrace.analysis.costliest import Costliest, costliest_of_union, costliest_shapes
from mkltrace.analysis.failures import describe_error, describe_info, failed
from mkltrace.analysis.rates import Rates, timer_floor_ns
from mkltrace.analysis.start_up import find_start_ups
from mkltrace.model.profile import Profile
from mkltrace.model.sections import SECTIONS
from mkltrace.model.shape import Context, Routine
from mkltrace.model.tally import Group, Tally, by_routine, partition


class Imbalance(NamedTuple):
    slowest_rank: int
    max_ns: int
    mean_ns: float

    @property
    def ratio(self) -> float:
        return self.max_ns / self.mean_ns


class Stats:
    def __init__(self, profile: Profile, wall_ns: int | None = None) -> None:
        self.profile = profile
        self.by_routine: dict[Routine, list[Tally]] = partition(profile.tallies, by_routine)
        self.routines = {routine: Group(tallies) for routine, tallies in self.by_routine.items()}
        # The sections that have calls, each with a group for every routine name.
        self.sections: dict[str, dict[str, Group]] = _by_section_and_name(self.routines)
        self.section_totals = {section: Group.union(groups.values()) for section, groups in self.sections.items()}
        self.total = Group.union(self.section_totals.values())
        self.start_ups = find_start_ups(profile, self.by_routine)
        self.contexts: set[Context] = profile.contexts
        self.rates = Rates(
            timer_floor_ns(profile, self.by_routine),
            self.start_ups,
            rejected_names={failure.name for failure in profile.failures},
            all_did_their_work=all(context.did_its_work for context in self.contexts),
        )
        self.wall_ns = _wall_time_of_all_ranks(profile, wall_ns)
        self._costliest: dict[tuple[Group, int], Costliest] = {}

    def costliest(self, group: Group, limit: int) -> Costliest:
        """The shapes in it that took most time. Of a union, no two subgroups may have the same shape."""
        if (group, limit) not in self._costliest:
            if group.subgroups:
                found = costliest_of_union(group, limit, search=self.costliest)
            else:
                found = costliest_shapes(group, limit, one_tally_each=len(self.contexts) == 1)
            self._costliest[group, limit] = found
        return self._costliest[group, limit]

    def in_contexts(self, tallies: list[Tally], contexts: Set[Context]) -> list[Tally]:
        """Of the profile's tallies. Most often they all are, and then none needs a look."""
        if contexts >= self.contexts:
            return tallies
        return [tally for tally in tallies if tally.context in contexts]

    @property
    def has_regions(self) -> bool:
        return any(context.region for context in self.contexts)

    @property
    def has_parallel_callers(self) -> bool:
        """Whether calls may have overlapped within one run's wall time."""
        return has_several_threads(self.contexts) or self.count_processes(self.contexts) > len(self.profile.runs)

    def count_processes(self, contexts: Iterable[Context]) -> int:
        """That may have made these calls. A log does not say whose a call is, so there all of them may have."""
        traced = {context.process for context in contexts} - {None}
        return len(traced) or max(self.profile.processes, len(self.profile.rank_time_ns))

    @cached_property
    def failures(self) -> Counter[tuple[str, str]]:
        """By routine name and what was wrong: `info`, or MKL's ERROR message."""
        counts: Counter[tuple[str, str]] = Counter()
        for failure, count in self.profile.failures.items():
            counts[failure.name, f"ERROR: {describe_error(failure)}"] = count
        if any(context.info for context in self.contexts):
            for tally in failed(self.profile.tallies):
                counts[tally.shape.name, describe_info(tally)] += tally.calls
        return counts

    @property
    def imbalance(self) -> Imbalance | None:
        times_ns = self.profile.rank_time_ns
        if len(times_ns) < 2 or not times_ns.total():
            return None
        slowest_rank = min(times_ns, key=lambda rank: (-times_ns[rank], rank))
        return Imbalance(slowest_rank, times_ns[slowest_rank], mean_ns=times_ns.total() / len(times_ns))

    @cached_property
    def floor_time_ns(self) -> int:
        """How much of the total could be the timer floor."""
        return self.rates.floor_time_ns(self.profile.tallies)

    @property
    def outside_ns(self) -> int | None:
        """The time outside all calls. None where the wall time is unknown, or less than theirs because they overlap."""
        inside_ns = self.total.time_ns + self.profile.left_out.time_ns
        return self.wall_ns - inside_ns if self.wall_ns and self.wall_ns >= inside_ns else None

    @property
    def whole_ns(self) -> int:
        """What shares are relative to."""
        return self.wall_ns or self.total.time_ns

    @property
    def whole_name(self) -> str:
        if not self.wall_ns:
            return "the time in calls"
        return "the wall time of all ranks" if len(self.profile.rank_time_ns) > 1 else "the wall time"

    def share_percent(self, time_ns: float) -> float | None:
        return 100 * time_ns / self.whole_ns if self.whole_ns else None


def has_several_threads(contexts: Iterable[Context]) -> bool:
    """In any one process."""
    threads = {(context.process, context.thread) for context in contexts if context.thread is not None}
    return len(threads) > len({process for process, _ in threads})


def _by_section_and_name(routines: dict[Routine, Group]) -> dict[str, dict[str, Group]]:
    sections = {}
    for section in SECTIONS:
        by_name: dict[str, list[Group]] = {}
        for routine, group in routines.items():
            if routine.section == section:
                by_name.setdefault(routine.name, []).append(group)
        if by_name:
            sections[section] = {name: Group.union(groups) for name, groups in by_name.items()}
    return sections


def _wall_time_of_all_ranks(profile: Profile, given_ns: int | None) -> int | None:
    """The time that the program had: as the user says, or as `run` measured if it made every source."""
    if given_ns:
        return given_ns * max(len(profile.rank_time_ns), 1)
    if profile.runs and len(profile.runs) == len(profile.sources):
        return sum(run.wall_ns for run in profile.runs)
    return None
