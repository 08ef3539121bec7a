"""Choose calls by the name of their routine and by their region: --only, --exclude and --region."""

from collections import Counter
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from mkltrace.model.profile import Profile, Totals
from mkltrace.model.tally import group_by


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
        """Select from a finished profile. A log is filtered as it is read, in `stream.filters`."""
        if self.keeps_all:
            return profile
        chosen = replace(profile, tallies=[], left_out=Totals())
        chosen.left_out.update(profile.left_out)
        for tally in profile.tallies:
            if option := self.left_out_by(tally.shape.name, tally.context.region):
                chosen.left_out.add(option, tally.calls, tally.time_ns)
            else:
                chosen.tallies.append(tally)
        chosen.recount_rank_times()
        chosen.slowest = [call for call in profile.slowest if not self.left_out_by(call.shape.name, call.region)]
        chosen.slowest_limit = _known_slowest(chosen)
        return chosen

    def unmatched(self, *profiles: Profile) -> list[str]:
        """The options that had no effect on any of these results, most likely for a typing error."""
        if self.keeps_all:
            return []
        names: set[str] = set()
        regions: set[str | None] = set()
        effective: set[str] = set()
        for profile in profiles:
            names.update(tally.shape.name for tally in profile.tallies)
            regions.update(context.region for context in profile.contexts)
            effective.update(profile.left_out.by_label)

        unmatched = []
        for glob in self.only:
            if not any(matches(glob, name) for name in names):
                unmatched.append(f"--only {glob}")
        for glob in self.exclude:
            if f"--exclude {glob}" not in effective:
                unmatched.append(f"--exclude {glob}")
        for glob in self.regions:
            if not any(in_region(glob, region) for region in regions):
                unmatched.append(f"--region {glob}")
        return unmatched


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
