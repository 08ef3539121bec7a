"""What is true of a profile as a whole: its totals, its wall time, the base of its shares, and who made its calls."""

from collections.abc import Callable, Iterable, Set
from functools import cached_property, partial
from itertools import chain, groupby
from typing import NamedTuple

from mkltrace.aggregate.origins import with_calls_moved
from mkltrace.analysis.rates import Rates, timer_floor_ns
from mkltrace.analysis.start_up import find_start_ups
from mkltrace.model.diagnostics import STOPPED_READING
from mkltrace.model.outside import Line, lines_of
from mkltrace.model.profile import Profile, Run
from mkltrace.model.sections import SECTIONS
from mkltrace.model.shape import Context, Routine, Shape
from mkltrace.model.subtotals import without_file_and_rank
from mkltrace.model.tally import Group, Tally, by_context, by_routine, partition
from mkltrace.routines.errors import is_failure

_MIN_WAITING_SHARE = 0.3  # sharing one core with our own reader can give a quarter
_MIN_WAITING_NS = 200_000_000  # any program waits a little as it starts


class Imbalance(NamedTuple):
    """The time in calls of the slowest rank, and of the mean rank."""

    slowest_rank: int
    max_ns: int
    mean_ns: float

    @property
    def ratio(self) -> float:
        return self.max_ns / self.mean_ns


class Waiting(NamedTuple):
    """How long a program's threads had no core, as `mkltrace run` measured it."""

    waiting_ns: int
    ready_ns: int  # running or waiting


class Stats:
    """A profile, with the groups and figures that all views and rules share. Each is worked out once.

    Files and ranks are summed over, so a figure is the same whether or not the reader kept them apart.
    `by_origin` still has them. Sights split the calls of a shape differently in each run, so whatever does not
    ask for them uses `plain`.
    """

    def __init__(
        self, profile: Profile, wall_ns: int | None = None, keeps_origins: bool = False, keeps_sights: bool = True
    ) -> None:
        """`wall_ns` is the wall time of one rank, where the user has given it."""
        self._with = partial(Stats, profile, wall_ns, keeps_origins=keeps_origins, keeps_sights=keeps_sights)
        self.profile = profile
        self.contexts: set[Context] = profile.contexts
        self._sums_origins = not keeps_origins and len({(each.file, each.rank) for each in self.contexts}) > 1
        if self._sums_origins:
            self._move_calls(without_file_and_rank)
        self._before_joining: dict[tuple[Shape, Context], list[Tally]] = {}
        if not keeps_sights:
            plain = {context: context.plain() for context in self.contexts}
            seen = (tally for tally in self.profile.tallies if tally.context.sight)
            self._before_joining = partition(seen, lambda tally: (tally.shape, plain[tally.context]))
            self._move_calls(Context.plain)

        self.by_routine: dict[Routine, list[Tally]] = partition(self.profile.tallies, by_routine)
        self.routines = {routine: Group(tallies) for routine, tallies in self.by_routine.items()}
        # The sections that have calls, each with a group for every routine name.
        self.sections: dict[str, dict[str, Group]] = _by_section_and_name(self.routines)
        self.section_totals = {section: Group.union(groups.values()) for section, groups in self.sections.items()}
        self.total = Group.union(self.section_totals.values())

        self.start_ups = find_start_ups(self.profile, self.by_routine)
        self.rates = Rates(
            timer_floor_ns(self.profile, self.by_routine),
            [*self.start_ups, *self.plain.start_ups],  # so that the plain tallies have their rates too
            rejected_names={failure.name for failure in profile.failures} - _names_with_traced_errors(profile),
            all_did_their_work=all(context.is_ordinary for context in self.contexts),
        )
        self.wall_ns = _wall_time_of_all_ranks(profile, wall_ns)
        has_measured_wall = bool(self.wall_ns and not wall_ns)
        # Whether `outside` covers all the wall time.
        self.is_sampled = has_measured_wall and all(run.outside_ns is not None for run in profile.runs)

    @cached_property
    def by_origin(self) -> "Stats":
        """The same calls, with the files and ranks that the profile has."""
        return self._with(keeps_origins=True) if self._sums_origins else self

    @property
    def plain(self) -> "Stats":
        """The same calls, as if no operand had been looked at."""
        return self._plain or self

    def with_sights(self, group: Group) -> Group:
        """Return a group that has all the sights of these calls. It may lack the calls that have none."""
        if not (seen := self._before_joining):
            return group
        return Group([each for tally in group.tallies for each in seen.get((tally.shape, tally.context), ())])

    @cached_property
    def _plain(self) -> "Stats | None":
        return None if all(context.is_plain for context in self.contexts) else self._with(keeps_sights=False)

    def _move_calls(self, new_context_of: Callable[[Context], Context]) -> None:
        self.profile = with_calls_moved(self.profile, new_context_of)
        self.contexts = set(map(new_context_of, self.contexts))

    def in_contexts(self, tallies: list[Tally], contexts: Set[Context]) -> list[Tally]:
        """Return those of the profile's tallies that have one of these contexts."""
        if contexts >= self.contexts:  # the usual case, which needs no look at any
            return tallies
        runs = groupby(tallies, by_context)  # neighbours mostly share a context, which is slow to hash
        return list(chain.from_iterable(run for context, run in runs if context in contexts))

    # Shares and the time outside calls.

    @property
    def whole_ns(self) -> int:
        """The base of every share: the wall time where that is known, else the time in calls."""
        return self.wall_ns or self.total.time_ns

    def share_percent(self, time_ns: float) -> float | None:
        return 100 * time_ns / self.whole_ns if self.whole_ns else None

    @property
    def outside_ns(self) -> int | None:
        """The wall time of all ranks that is in no call. It is only a bound if calls overlap or lack their times."""
        in_calls_ns = self.total.time_ns + self.profile.left_out.time_ns + self.running_ns
        by_the_clock_ns = time_outside_ns(self.wall_ns, in_calls_ns)
        return self.profile.outside.total() if self.is_sampled and by_the_clock_ns is not None else by_the_clock_ns

    @cached_property
    def outside_lines(self) -> list[Line]:
        return lines_of(self.profile.outside)

    @property
    def running_ns(self) -> int:
        """The time so far of a snapshot's calls under way."""
        return sum(call.elapsed_ns for call in self.profile.running)

    @property
    def unreturned_ns(self) -> int:
        """The time of the calls that were under way when their process ended."""
        return sum(run.unreturned_ns for run in self.profile.runs)

    @property
    def lacks_times(self) -> bool:
        """Whether the program may have made calls whose time the profile does not have."""
        profile = self.profile
        was_read_in_part = STOPPED_READING.is_among(profile.diagnostics)
        return bool(self.total.untimed or profile.damaged or was_read_in_part or not profile.complete)

    @property
    def call_cost_ns(self) -> float | None:
        """What the tracer added to each call, if every run measured that."""
        costs_ns = [run.call_cost_ns for run in self.profile.runs if run.call_cost_ns is not None]
        return sum(costs_ns) / len(costs_ns) if costs_ns and len(costs_ns) == len(self.profile.runs) else None

    @cached_property
    def floor_time_ns(self) -> int:
        """How much of the time in calls could be the timer floor."""
        return self.rates.floor_time_ns(self.profile.tallies)

    # Who made the calls.

    @property
    def has_regions(self) -> bool:
        return any(context.region for context in self.contexts)

    @property
    def has_sites(self) -> bool:
        return any(context.site for context in self.contexts)

    @property
    def rank_count(self) -> int:
        return len(self.profile.rank_time_ns) or 1

    @property
    def thread_limit(self) -> int | None:
        return thread_limit(self.profile, self.contexts)

    @property
    def has_parallel_callers(self) -> bool:
        """Whether calls may have overlapped within one run's wall time."""
        return has_several_threads(self.contexts) or self.count_processes(self.contexts) > len(self.profile.runs)

    def count_processes(self, contexts: Iterable[Context]) -> int:
        """Count the processes that may have made such calls. A log does not say whose a call is, so there all may."""
        traced = {context.process for context in contexts} - {None}
        return len(traced) or max(self.profile.processes, len(self.profile.rank_time_ns))

    @property
    def imbalance(self) -> Imbalance | None:
        times_ns = self.profile.rank_time_ns
        if len(times_ns) < 2 or not times_ns.total():
            return None
        slowest_rank = min(times_ns, key=lambda rank: (-times_ns[rank], rank))
        return Imbalance(slowest_rank, times_ns[slowest_rank], mean_ns=times_ns.total() / len(times_ns))

    @cached_property
    def failed(self) -> list[Tally]:
        """The calls whose `info` tells of a failure."""
        with_info = self.in_contexts(self.profile.tallies, {context for context in self.contexts if context.info})
        return [tally for tally in with_info if is_failure(tally.shape, tally.context.info or 0)]


def time_outside_ns(wall_ns: int | None, in_calls_ns: int) -> int | None:
    """Return the rest of a wall time; None where that is unknown, or less than the calls took as they overlapped."""
    return wall_ns - in_calls_ns if wall_ns and wall_ns >= in_calls_ns else None


def long_waiting(runs: list[Run]) -> Waiting | None:
    """Return how long threads waited for a core, if that was measured and is enough to have slowed the run."""
    measured = [run for run in runs if run.cpu_ns and run.waiting_ns is not None]
    waiting_ns = sum(run.waiting_ns or 0 for run in measured)
    ready_ns = waiting_ns + sum(run.cpu_ns or 0 for run in measured)
    wall_ns = sum(run.wall_ns for run in measured)
    is_long = waiting_ns >= max(_MIN_WAITING_NS, _MIN_WAITING_SHARE * max(ready_ns, wall_ns))
    return Waiting(waiting_ns, ready_ns) if is_long else None


def thread_limit(profile: Profile, contexts: Iterable[Context]) -> int | None:
    """Return the most threads that a library was allowed."""
    limits = [context.threads for context in contexts] + [banner.threads for banner in profile.banners]
    return max(filter(None, limits), default=None)


def has_several_threads(contexts: Iterable[Context]) -> bool:
    """Tell whether any one process made such calls from more than one thread."""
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
    """Return the time that the program had: as the user says, or as `run` measured if it made every source."""
    rank_count = len(profile.rank_time_ns) or 1
    if given_ns:
        return given_ns * rank_count
    if not profile.runs or len(profile.runs) != len(profile.sources):
        return None
    stood_around_the_ranks = all(run.rank is None for run in profile.runs)  # as in `run -- mpirun`
    return sum(run.wall_ns for run in profile.runs) * (rank_count if stood_around_the_ranks else 1)


def _names_with_traced_errors(profile: Profile) -> set[str]:
    """The tracer tells which of their calls were rejected, where MKL's ERROR line has only the routine."""
    tallies = profile.tallies if profile.failures else []
    return {tally.shape.name for tally in tallies if tally.context.library and (tally.context.info or 0) < 0}
