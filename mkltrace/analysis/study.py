"""A profile with the things that many views and rules need, each worked out once."""

from collections import Counter
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple

from mkltrace.analysis.rates import Rates
from mkltrace.model.profile import Profile
from mkltrace.model.shape import SECTIONS, Context, Form
from mkltrace.model.tally import Group, Tally, partition


class Imbalance(NamedTuple):
    slowest_rank: int
    max_ns: int
    mean_ns: float


class Study:
    def __init__(self, profile: Profile, wall_ns: int | None = None) -> None:
        self.profile = profile
        self.by_form: dict[Form, list[Tally]] = partition(profile.tallies, attrgetter("shape.form"))
        self.sections = _routines_by_section(self.by_form)
        self.section_totals = {section: Group.union(its.values()) for section, its in self.sections.items()}
        self.total = Group.union(self.section_totals.values())
        self.rates = Rates(self.by_form, {failure.name for failure in profile.failures})
        # The time that the program had, over all ranks, where that is known.
        self.wall_ns = wall_ns * max(len(profile.rank_time_ns), 1) if wall_ns else None
        if not wall_ns and profile.runs and len(profile.runs) == len(profile.sources):
            self.wall_ns = sum(run.wall_ns for run in profile.runs)

    @cached_property
    def contexts(self) -> set[Context]:
        return self.profile.contexts

    @cached_property
    def failures(self) -> Counter[tuple[str, str]]:
        """By routine and what was wrong: `info`, or MKL's ERROR message."""
        counts = Counter({(name, f"ERROR: {text}"): count for (name, text), count in self.profile.failures.items()})
        if any(context.info for context in self.contexts):
            for tally in self.profile.tallies:
                if tally.context.info:
                    counts[tally.shape.name, f"info={tally.context.info}"] += tally.calls
        return counts

    @property
    def imbalance(self) -> Imbalance | None:
        times = self.profile.rank_time_ns
        if len(times) < 2 or not times.total():
            return None
        rank = min(times, key=lambda rank: (-times[rank], rank))
        return Imbalance(rank, times[rank], times.total() / len(times))

    @cached_property
    def floor_time_ns(self) -> int:
        return self.rates.floor_time_ns(self.profile.tallies) if self.rates.floor_ns else 0

    @cached_property
    def outside_ns(self) -> int | None:
        """None where the wall time is unknown, or less than the calls' because they overlap."""
        inside = self.total.time_ns + self.profile.left_out.time_ns
        return self.wall_ns - inside if self.wall_ns and self.wall_ns >= inside else None

    @property
    def whole_ns(self) -> int:
        """What shares are relative to."""
        return self.wall_ns or self.total.time_ns

    def share(self, time_ns: float) -> float | None:
        return 100 * time_ns / self.whole_ns if self.whole_ns else None


def _routines_by_section(by_form: dict[Form, list[Tally]]) -> dict[str, dict[str, Group]]:
    sections: dict[str, dict[str, list[Tally]]] = {section: {} for section in SECTIONS}
    for form, tallies in by_form.items():
        sections[form.section].setdefault(form.name, []).extend(tallies)
    return {section: {name: Group(its) for name, its in names.items()} for section, names in sections.items() if names}
