"""Choose calls by the name of their routine and by their region."""

from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from mkltrace.model.profile import Profile, Totals
from mkltrace.model.tally import group_by


def matches(glob: str, name: str) -> bool:
    """In any letter case. A name such as `gemm[float]` also matches itself."""
    return glob.lower() == name.lower() or fnmatchcase(name.lower(), glob.lower())


def in_region(glob: str, region: str | None) -> bool:
    """Whether the glob matches the region or one around it, by its own name or by its path."""
    names = region.split("/") if region else []
    return any(matches(glob, name) for name in (*names, *accumulate(names, "{}/{}".format)))


class Selection(NamedTuple):
    only: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    regions: tuple[str, ...] = ()

    def left_out_by(self, name: str, region: str | None) -> str | None:
        """The option that leaves such a call out, as the user wrote it."""
        return _left_out_by(self, name, region)

    def apply(self, profile: Profile) -> Profile:
        if not any(self):
            return profile
        chosen = replace(profile, tallies=[], left_out=Totals())
        chosen.left_out.update(profile.left_out)
        for tally in profile.tallies:
            if option := self.left_out_by(tally.shape.name, tally.context.region):
                chosen.left_out.add(option, tally.calls, tally.time_ns)
            else:
                chosen.tallies.append(tally)
        chosen.total_ranks()
        chosen.slowest = [call for call in profile.slowest if not self.left_out_by(call.shape.name, call.region)]
        # Past the saved calls that are left, the next slowest is unknown.
        for section, group in group_by(chosen.tallies, lambda tally: tally.shape.form.section).items():
            known = sum(call.shape.form.section == section for call in chosen.slowest)
            if known < min(group.timed, chosen.slowest_limit):
                chosen.slowest_limit = known
        return chosen

    def unmatched(self, *profiles: Profile) -> list[str]:
        """The options that had no effect on any of these results, most likely for a typing error."""
        if not any(self):
            return []
        names = {tally.shape.name for profile in profiles for tally in profile.tallies}
        regions = {context.region for profile in profiles for context in profile.contexts}
        used = {option for profile in profiles for option in profile.left_out.by_label}
        return [
            *(f"--only {glob}" for glob in self.only if not any(matches(glob, name) for name in names)),
            *(f"--exclude {glob}" for glob in self.exclude if f"--exclude {glob}" not in used),
            *(f"--region {glob}" for glob in self.regions if not any(in_region(glob, name) for name in regions)),
        ]


@lru_cache(maxsize=1 << 14)
def _left_out_by(selection: Selection, name: str, region: str | None) -> str | None:
    if selection.only and not any(matches(glob, name) for glob in selection.only):
        return f"--only {','.join(selection.only)}"
    if selection.regions and not any(in_region(glob, region) for glob in selection.regions):
        return f"--region {','.join(selection.regions)}"
    return next((f"--exclude {glob}" for glob in selection.exclude if matches(glob, name)), None)
