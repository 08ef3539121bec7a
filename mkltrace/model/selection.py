"""Choose calls by the name of their routine and by their region: --only, --exclude and --region."""

from collections import Counter
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from mkltrace.model.diagnostics import REGION_OF_WORKERS, REGION_PAST_LIMIT
from mkltrace.model.profile import Profile, Totals
from mkltrace.model.tally import group_by

OTHER_REGIONS = "(other regions)"  # stands for all those past the limit
MIXED_REGIONS = "(mixed regions)"  # stands for those that worker processes were in at once


class Selection(NamedTuple):
    """Each field holds globs."""

    only: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    regions: tuple[str, ...] = ()

    @property
    def keeps_all(self) -> bool:
        return not (self.only or self.exclude or self.regions)

    def left_out_by(self, name: str, region: str | None) -> str | None:
        """The option that leaves such a call out, as the user wrote it; None if the call stays."""
        return _left_out_by(self, name, region)

    def apply(self, profile: Profile) -> Profile:
        """Select from a finished profile. A log is filtered as it is read, in `aggregate.filters`."""
        if self.keeps_all:
            return profile
        chosen = replace(profile, tallies=[], left_out=Totals(), diagnostics=set(profile.diagnostics))
        chosen.floor_tallies = profile.tallies_for_floor
        chosen.offered = _names_and_regions(profile)
        chosen.left_out.update(profile.left_out)
        for tally in profile.tallies:
            if option := self.left_out_by(tally.shape.name, tally.context.region):
                chosen.left_out.add(option, tally.calls, tally.time_ns)
            else:
                chosen.tallies.append(tally)
        if subtotals := profile.subtotals:
            rows = [
                row for row in subtotals.rows if not self.left_out_by(row.tally.shape.name, row.tally.context.region)
            ]
            chosen.subtotals = subtotals._replace(rows=rows)
        chosen.recount_rank_times()
        chosen.slowest = [call for call in profile.slowest if not self.left_out_by(call.shape.name, call.region)]
        chosen.first_calls = {
            (shape, context): first
            for (shape, context), first in profile.first_calls.items()
            if not self.left_out_by(shape.name, context.region)
        }
        chosen.slowest_limit = _known_slowest(chosen)
        self.note_unselectable_regions(chosen)
        return chosen

    def note_unselectable_regions(self, selected: Profile) -> None:
        regions = {region for _, region in selected.offered if region} if self.regions else set()
        if OTHER_REGIONS in regions:
            selected.diagnostics.add(REGION_PAST_LIMIT.of())
        if any(region.endswith(MIXED_REGIONS) for region in regions):
            selected.diagnostics.add(REGION_OF_WORKERS.of())

    def unmatched(self, *profiles: Profile) -> list[str]:
        """The globs that match no call of these results, kept or left out: most likely typing errors."""
        if self.keeps_all:
            return []
        offered: set[tuple[str, str | None]] = set()
        for profile in profiles:
            offered |= profile.offered or _names_and_regions(profile)
        names = {name for name, _ in offered}
        regions = {region for _, region in offered}

        unmatched = []
        for option, globs in ("--only", self.only), ("--exclude", self.exclude):
            for glob in globs:
                if not any(matches(glob, name) for name in names):
                    unmatched.append(f"{option} {glob}")
        for glob in self.regions:
            if not any(in_region(glob, region) for region in regions):
                unmatched.append(f"--region {glob}")
        return unmatched


def _names_and_regions(profile: Profile) -> set[tuple[str, str | None]]:
    return {(tally.shape.name, tally.context.region) for tally in profile.tallies}


def matches(glob: str, name: str) -> bool:
    """In any letter case. A name such as `gemm[float]` also matches itself."""
    return glob.lower() == name.lower() or fnmatchcase(name.lower(), glob.lower())


def in_region(glob: str, region: str | None) -> bool:
    """Whether the glob matches the region or one around it, by its own name or by its path."""
    names = region.split("/") if region else []
    paths = ["/".join(names[:depth]) for depth in range(1, len(names) + 1)]
    return any(matches(glob, candidate) for candidate in names + paths)


@lru_cache(maxsize=1 << 14)
def _left_out_by(selection: Selection, name: str, region: str | None) -> str | None:
    if selection.only and not any(matches(glob, name) for glob in selection.only):
        return f"--only {','.join(selection.only)}"
    if selection.regions and not any(in_region(glob, region) for glob in selection.regions):
        return f"--region {','.join(selection.regions)}"
    for glob in selection.exclude:
        if matches(glob, name):
            return f"--exclude {glob}"
    return None


def _known_slowest(profile: Profile) -> int:
    """How many slowest calls can still be named. Past the saved ones that are left, the next is unknown."""
    limit = profile.slowest_limit
    left = Counter(call.shape.routine.section for call in profile.slowest)
    for section, group in group_by(profile.tallies, lambda tally: tally.shape.routine.section).items():
        if left[section] < min(group.timed, limit):
            limit = left[section]
    return limit
