"""Make one profile of many. Their order does not matter."""

from collections import Counter
from collections.abc import Iterable, Sized

from mkltrace.aggregate.origins import move_first_calls
from mkltrace.model.options import IngestOptions
from mkltrace.model.profile import DAMAGE_SAMPLES, Call, Profile, RunningCall
from mkltrace.model.shape import Shape, sorted_with_shapes
from mkltrace.model.subtotals import (
    OriginLimit,
    Subtotals,
    combine_subtotals,
    count_repeats,
    subtotals_of,
    without_origin,
)
from mkltrace.model.tally import Tally, combine

_MIN_GROWTH = 50_000  # of a list, before its rows are combined again


class TallyStore:
    """Adds tallies to a profile, and keeps their number within limits. Subtotals are made only here."""

    def __init__(self, profile: Profile, limit: OriginLimit | None, max_shapes: int | None = None) -> None:
        self._profile = profile
        self._limit = limit
        self._fields = (limit or OriginLimit(max_repeats=0)).fields
        self._max_shapes = max_shapes
        self._combined_tallies = 0  # how many there were when none needed combining
        self._combined_subtotals = 0

    def add(self, tallies: list[Tally], subtotals: Subtotals | None = None) -> None:
        """Take tallies that are combined among themselves, with their subtotals if they have lost their origins."""
        profile = self._profile
        if subtotals and not profile.subtotals:  # they must hold every call, so the calls so far need them too
            self._start_subtotals()
        if profile.subtotals:
            subtotals = subtotals or subtotals_of(tallies, self._fields)  # their origins go when they are combined
            profile.subtotals.rows.extend(subtotals.rows)
            profile.subtotals = profile.subtotals._replace(fields=profile.subtotals.fields & subtotals.fields)

        if not profile.tallies:
            self._combined_tallies = len(tallies)
        profile.tallies += tallies
        if _has_doubled(profile.tallies, self._combined_tallies):
            self._combine_tallies()
        if profile.subtotals and _has_doubled(profile.subtotals.rows, self._combined_subtotals):
            self._combine_subtotals(profile.subtotals)

    def finish(self) -> None:
        """Leave one tally for each shape and context, within the limits."""
        profile = self._profile
        self._combine_tallies()
        if profile.subtotals:
            self._combine_subtotals(profile.subtotals)
            contexts = profile.contexts
            move_first_calls(profile, lambda context: context if context in contexts else without_origin(context))

    def _combine_tallies(self) -> None:
        profile = self._profile
        if len(profile.tallies) > self._combined_tallies:
            profile.tallies = combine(profile.tallies, without_origin if profile.subtotals else None)
        if not profile.subtotals and self._has_too_many_repeats():
            self._start_subtotals()
        if self._max_shapes and len(profile.tallies) > self._max_shapes:
            profile.tallies = with_first_shapes_apart(profile.tallies, self._max_shapes)
        self._combined_tallies = len(profile.tallies)

    def _has_too_many_repeats(self) -> bool:
        tallies = self._profile.tallies
        if not self._limit or len(tallies) <= self._limit.max_repeats:
            return False
        origins = {(context.file, context.rank, context.process) for context in self._profile.contexts}
        return len(origins) > 1 and count_repeats(tallies) > self._limit.max_repeats

    def _start_subtotals(self) -> None:
        profile = self._profile
        profile.subtotals = subtotals_of(profile.tallies, self._fields)
        profile.tallies = combine(profile.tallies, without_origin)
        self._combined_tallies = len(profile.tallies)

    def _combine_subtotals(self, subtotals: Subtotals) -> None:
        subtotals.rows[:] = combine_subtotals(subtotals.rows)
        self._combined_subtotals = len(subtotals.rows)


class Merger:
    """Takes profiles one by one, so that thousands need not be in memory together."""

    def __init__(self, options: IngestOptions | None = None) -> None:
        """With options, it keeps to their limits on shapes and origins."""
        self._merged = Profile()
        limits = (options.origin_limit, options.max_shapes) if options else (None, None)
        self._store = TallyStore(self._merged, *limits)
        self._profiles_with_calls = 0
        self._combined_floor_count = 0

    def add(self, profile: Profile) -> None:
        self._add_floor_tallies(profile)
        self._add_calls(profile)
        self._add_input(profile)
        self._merged.diagnostics |= profile.diagnostics

    def result(self) -> Profile:
        if self._profiles_with_calls > 1:  # a profile that is merged with no other stays whole, whatever the limits
            self._store.finish()
        self._merged.sources.sort()
        self._merged.runs.sort(key=lambda run: (run.rank or 0, run.command, run.wall_ns))
        self._merged.running.sort(key=RunningCall.longest_first)
        return self._merged

    def _add_floor_tallies(self, profile: Profile) -> None:
        """Add the calls that tell the timer floor. It precedes `_add_calls`, as unfiltered tallies may be needed."""
        merged = self._merged
        if merged.floor_tallies is None:
            if profile.floor_tallies is None:
                return
            merged.floor_tallies = list(merged.tallies)
        merged.floor_tallies += profile.tallies_for_floor
        if _has_doubled(merged.floor_tallies, self._combined_floor_count):
            merged.floor_tallies = combine(merged.floor_tallies)
            self._combined_floor_count = len(merged.floor_tallies)

    def _add_calls(self, profile: Profile) -> None:
        merged = self._merged
        self._store.add(profile.tallies, profile.subtotals)
        self._profiles_with_calls += bool(profile.tallies)
        merged.slowest_limit = min(merged.slowest_limit, profile.slowest_limit)
        merged.slowest = _slowest_of_each_section(merged.slowest + profile.slowest, merged.slowest_limit)
        for (shape, context), first in profile.first_calls.items():
            merged.add_first_calls(shape, context, first)
        merged.running += profile.running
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
        merged.outside.update(profile.outside)
        merged.attainable |= profile.attainable
        merged.seen_by |= profile.seen_by
        merged.predates_python_ffts |= profile.predates_python_ffts
        merged.region_wall_ns.update(profile.region_wall_ns)
        for site, text in profile.source_lines.items():
            was_edited = merged.source_lines.get(site, text) != text
            merged.source_lines[site] = "" if was_edited else text


def merge(profiles: Iterable[Profile], options: IngestOptions | None = None) -> Profile:
    merger = Merger(options)
    for profile in profiles:
        merger.add(profile)
    return merger.result()


def with_first_shapes_apart(tallies: list[Tally], count: int) -> list[Tally]:
    """Return tallies in which all shapes but the first `count` share one "(other shapes)" for each routine."""
    apart: set[Shape] = set()
    limited = []
    for tally in tallies:
        if len(apart) < count and not tally.shape.is_other_shapes:
            apart.add(tally.shape)
        limited.append(tally if tally.shape in apart else tally._replace(shape=tally.shape.as_other_shapes()))
    return combine(limited)


def _has_doubled(rows: Sized, combined_count: int) -> bool:
    """Return whether the rows are due to be combined. To wait until they double keeps the total work linear."""
    return len(rows) > 2 * combined_count + _MIN_GROWTH


def _slowest_of_each_section(calls: Iterable[Call], limit: int) -> list[Call]:
    kept = []
    kept_by_section: Counter[str] = Counter()
    for call in sorted_with_shapes(calls, Call.slowest_first):
        section = call.shape.routine.section
        if kept_by_section[section] < limit:
            kept_by_section[section] += 1
            kept.append(call)
    return kept
