"""Make one profile of many. Their order does not matter."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from mkltrace.model.options import IngestOptions
from mkltrace.model.ordering import sorted_with_shapes
from mkltrace.model.origins import trade_origins_for_subtotals
from mkltrace.model.profile import DAMAGE_SAMPLES, Call, Profile
from mkltrace.model.shape import Shape
from mkltrace.model.subtotals import OriginLimit, Subtotals, count_repeats
from mkltrace.model.tally import Tally, combine

# New tallies pile up until they are eight times as many as those that were combined, or pass one of these bounds.
_PILE_RATIO = 8
_MIN_PILE = 40_000  # each combining costs as much again for every shape and its histogram
_MAX_PILE = 250_000


class Merger:
    """Takes profiles one by one, so that thousands need not be in memory together."""

    def __init__(self, options: IngestOptions | None = None) -> None:
        """With options, it keeps to their limits on shapes and origins."""
        self._max_shapes = options.max_shapes if options else None
        self._origin_limit = options.origin_limit if options else None
        self._merged = Profile()
        self._combined_count = 0  # how many tallies there were when none needed combining
        self._combined_floor_count = 0

    def add(self, profile: Profile) -> None:
        if profile.subtotals or self._merged.subtotals:
            profile = self._add_subtotals(profile)
        self._add_floor_tallies(profile)
        self._add_calls(profile)
        self._add_input(profile)
        self._merged.diagnostics |= profile.diagnostics
        if _is_piled_up(self._merged.tallies, self._combined_count):
            self._combine_tallies()

    def result(self) -> Profile:
        self._combine_tallies()
        self._merged.sources.sort()
        self._merged.runs.sort(key=lambda run: (run.rank or 0, run.command, run.wall_ns))
        return self._merged

    def _add_subtotals(self, profile: Profile) -> Profile:
        """They must hold every call, so if one side has them, both need them. Return the profile without origins."""
        merged = self._merged
        limit = self._origin_limit or OriginLimit(max_repeats=0)
        profile = replace(profile, tallies=list(profile.tallies))
        own = trade_origins_for_subtotals(profile, limit)
        so_far = self._give_up_origins(limit)
        so_far.rows.extend(own.rows)
        merged.subtotals = so_far._replace(fields=so_far.fields & own.fields)
        return profile

    def _give_up_origins(self, limit: OriginLimit) -> Subtotals:
        if self._merged.subtotals:
            return self._merged.subtotals
        subtotals = trade_origins_for_subtotals(self._merged, limit)
        self._merged.tallies = combine(self._merged.tallies)
        self._combined_count = len(self._merged.tallies)
        return subtotals

    def _add_floor_tallies(self, profile: Profile) -> None:
        """Before the calls are added, as a profile that was never filtered gives its own tallies."""
        merged = self._merged
        if merged.floor_tallies is None:
            if profile.floor_tallies is None:
                return
            merged.floor_tallies = list(merged.tallies)
        merged.floor_tallies += profile.tallies_for_floor
        if _is_piled_up(merged.floor_tallies, self._combined_floor_count):
            merged.floor_tallies = combine(merged.floor_tallies)
            self._combined_floor_count = len(merged.floor_tallies)

    def _add_calls(self, profile: Profile) -> None:
        merged = self._merged
        if not merged.tallies:
            self._combined_count = len(profile.tallies)
        merged.tallies += profile.tallies
        merged.slowest_limit = min(merged.slowest_limit, profile.slowest_limit)
        merged.slowest = _slowest_of_each_section(merged.slowest + profile.slowest, merged.slowest_limit)
        for (shape, context), first in profile.first_calls.items():
            merged.add_first_calls(shape, context, first)
        merged.rank_time_ns.update(profile.rank_time_ns)
        merged.left_out.update(profile.left_out)
        merged.offered |= profile.offered

    def _add_input(self, profile: Profile) -> None:
        merged = self._merged
        if profile.sources:
            all_were_baselines = merged.is_baseline or not merged.sources
            merged.is_baseline = all_were_baselines and profile.is_baseline
        merged.sources += profile.sources
        merged.baseline_processes += profile.baseline_processes
        merged.lines += profile.lines
        merged.damaged += profile.damaged
        merged.damage = sorted(merged.damage + profile.damage)[:DAMAGE_SAMPLES]
        merged.banners.update(profile.banners)
        merged.failures.update(profile.failures)
        merged.creation.update(profile.creation)
        merged.runs += profile.runs
        merged.attainable |= profile.attainable
        merged.seen_by |= profile.seen_by
        merged.region_wall_ns.update(profile.region_wall_ns)
        for site, text in profile.source_lines.items():
            was_edited = merged.source_lines.get(site, text) != text
            merged.source_lines[site] = "" if was_edited else text

    def _combine_tallies(self) -> None:
        """The limits apply only here, so that a profile which is merged with no other stays whole."""
        merged, limit = self._merged, self._origin_limit
        if len(merged.tallies) == self._combined_count:
            return
        merged.tallies = combine(merged.tallies)
        if limit and not merged.subtotals and _has_too_many_repeats(merged.tallies, limit):
            trade_origins_for_subtotals(merged, limit)
        if self._max_shapes and len(merged.tallies) > self._max_shapes:
            merged.tallies = with_first_shapes_apart(merged.tallies, self._max_shapes)
        self._combined_count = len(merged.tallies)


def merge(profiles: Iterable[Profile], options: IngestOptions | None = None) -> Profile:
    merger = Merger(options)
    for profile in profiles:
        merger.add(profile)
    return merger.result()


def with_first_shapes_apart(tallies: list[Tally], count: int) -> list[Tally]:
    apart: set[Shape] = set()
    limited = []
    for tally in tallies:
        if len(apart) < count and not tally.shape.is_other_shapes:
            apart.add(tally.shape)
        limited.append(tally if tally.shape in apart else tally._replace(shape=tally.shape.as_other_shapes()))
    return combine(limited)


def _is_piled_up(tallies: list[Tally], combined_count: int) -> bool:
    max_new = min(max(_PILE_RATIO * combined_count, _MIN_PILE), _MAX_PILE)
    return len(tallies) > combined_count + max_new


def _has_too_many_repeats(tallies: list[Tally], limit: OriginLimit) -> bool:
    return len(tallies) > limit.max_repeats and count_repeats(tallies) > limit.max_repeats


def _slowest_of_each_section(calls: Iterable[Call], limit: int) -> list[Call]:
    kept = []
    kept_by_section: Counter[str] = Counter()
    for call in sorted_with_shapes(calls, Call.slowest_first):
        section = call.shape.routine.section
        if kept_by_section[section] < limit:
            kept_by_section[section] += 1
            kept.append(call)
    return kept
