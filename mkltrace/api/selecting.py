"""Check what `Profile.select` is asked for. A typing error must raise, or `.calls == 0` would always hold."""

from collections.abc import Iterable
from typing import NamedTuple

from mkltrace.errors import Error
from mkltrace.model.batch import Batch
from mkltrace.model.profile import Profile
from mkltrace.model.selection import Selection, in_region, matches
from mkltrace.routines.known_names import could_match
from mkltrace.text import split_at_commas

_MAX_LISTED = 5


class MarkedRegions:
    """A profile has only the regions with calls. This collects the names of all."""

    def __init__(self) -> None:
        self.names: set[str] = set()

    def collect(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            self.names.update(marker.name for marker in batch.markers.kinds)


class Known(NamedTuple):
    """The names that a profile shows to exist."""

    routines: set[str]
    region_paths: set[str]
    marked_names: set[str]

    @classmethod
    def of(cls, profile: Profile, marked_names: Iterable[str] = ()) -> "Known":
        routines = {tally.shape.name for tally in profile.tallies}
        region_paths = {context.region for context in profile.contexts if context.region}
        return cls(routines, region_paths, set(marked_names))

    def check(self, selection: Selection) -> None:
        for glob in *selection.only, *selection.exclude:
            if not self._has_routine(glob):
                raise Error(f"{glob!r} matches no known routine{self._hint_for(glob)}")
        for glob in selection.regions:
            if not self._has_region(glob):
                raise Error(f"{glob!r} matches no region; {self._list_regions()}")

    def _has_routine(self, glob: str) -> bool:
        return any(matches(glob, name) for name in self.routines) or could_match(glob)

    def _hint_for(self, glob: str) -> str:
        for guess in f"?{glob}", glob.removeprefix("cblas_").removeprefix("LAPACKE_").rstrip("_"), f"*{glob}*":
            if self._has_routine(guess):
                return f": did you mean {guess!r}?"
        return ""

    def _has_region(self, glob: str) -> bool:
        if any(in_region(glob, path) for path in self.region_paths | self.marked_names):
            return True
        return all(any(matches(step, name) for name in self.marked_names) for step in glob.split("/"))

    def _list_regions(self) -> str:
        regions = sorted(self.region_paths or self.marked_names)
        if not regions:
            return "this profile has none"
        more = ["..."] if len(regions) > _MAX_LISTED else []
        return f"this profile has {', '.join(regions[:_MAX_LISTED] + more)}"


def globs_in(texts: Iterable[str]) -> tuple[str, ...]:
    """As on the command line, a text may hold several."""
    globs = []
    for text in texts:
        if not isinstance(text, str):
            raise Error(f"a glob is a string such as '?gemm', not {text!r}")
        globs += split_at_commas(text)
    if "" in globs:
        raise Error("a glob is empty")
    return tuple(globs)
