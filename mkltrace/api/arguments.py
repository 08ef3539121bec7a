"""Check the keywords of the API as the command line checks its options, and the globs of `Profile.select`."""

import math
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import NamedTuple, TypeAlias

from mkltrace.errors import Error
from mkltrace.model.batch import Batch
from mkltrace.model.profile import Profile
from mkltrace.model.selection import Selection, in_region, matches
from mkltrace.routines.known_names import could_match
from mkltrace.text import first_few, split_at_commas, words_in

Words: TypeAlias = str | Iterable[str]  # each text may have several, with commas between them
_MAX_LISTED = 5


def as_list(one_or_more: object) -> list[object]:
    if isinstance(one_or_more, Iterable) and not isinstance(one_or_more, str):
        return list(one_or_more)
    return [one_or_more]


def checked_words(
    keyword: str, value: object, choices: Collection[str] = (), keep_case: bool = False
) -> tuple[str, ...]:
    given = as_list(value)
    texts = [each for each in given if isinstance(each, str)]
    if len(texts) < len(given):
        raise Error(f"{keyword} is a string or a list of strings, not {value!r}")
    try:
        return words_in(texts, choices, keep_case)
    except ValueError as error:
        raise Error(f"{keyword}: {error}") from None


def checked_choice(keyword: str, value: object, choices: Collection[str]) -> str:
    if not (isinstance(value, str) and value.lower() in choices):
        raise Error(f"{keyword}: {value!r} is not one of {', '.join(choices)}")
    return value.lower()


def checked_number(keyword: str, value: object, least: int) -> int:
    """Return the value as an int. It may also be one of NumPy's integers."""
    if not (isinstance(value, Integral) and int(value) >= least):
        raise Error(f"{keyword} is a whole number from {least} up, not {value!r}")
    return int(value)


def checked_time_ns(keyword: str, seconds: object, may_be_zero: bool) -> int:
    time_ns = float(seconds) * 1e9 if isinstance(seconds, Real) else math.nan
    if not (0 <= time_ns < math.inf and (may_be_zero or round(time_ns))):
        least = "0 or a positive" if may_be_zero else "a positive"
        raise Error(f"{keyword} is {least} number of seconds, not {seconds!r}")
    return round(time_ns)


class MarkedRegions:
    """Collects the names of all regions that a program marks, as its profile has only those with calls."""

    def __init__(self) -> None:
        self.names: set[str] = set()

    def collect(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            self.names.update(marker.name for marker in batch.markers.kinds)


class KnownNames(NamedTuple):
    """The routines and regions that a glob may name. A typing error must raise, or `.calls == 0` would always hold."""

    routines: set[str]
    region_paths: set[str]
    marked_names: set[str]

    @classmethod
    def of(cls, profile: Profile, marked_names: Iterable[str] = ()) -> "KnownNames":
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
        return f"this profile has {', '.join(first_few(regions, _MAX_LISTED)) or 'none'}"


def globs_in(texts: Iterable[str]) -> tuple[str, ...]:
    """Return the globs in these texts. As on the command line, one text may hold several, with commas between them."""
    globs = []
    for text in texts:
        if not isinstance(text, str):
            raise Error(f"a glob is a string such as '?gemm', not {text!r}")
        globs += split_at_commas(text)
    if "" in globs:
        raise Error("a glob is empty")
    return tuple(globs)
