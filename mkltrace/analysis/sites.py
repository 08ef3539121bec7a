"""The source lines that made the calls, each with its function and its text."""

from collections import Counter
from collections.abc import Callable, Iterable
from heapq import nsmallest
from typing import NamedTuple

from mkltrace.analysis.fields import FieldValue
from mkltrace.analysis.stats import Stats
from mkltrace.model.profile import Profile
from mkltrace.model.shape import Context
from mkltrace.model.tally import Group, Tally, group_by
from mkltrace.reports.document import Cell, Column, Unit
from mkltrace.text import shorten
from mkltrace.units import duration, plural

SITE = Column("site", "Site")
FUNCTION = Column("function", "Function")
SOURCE_TEXT = Column("source_text", "Source", Unit.CODE)

# Beside a site they only help to recognize it. A C++ name or a generated line can run to thousands of letters.
_FUNCTION_WIDTH = 32
_TEXT_WIDTH = 72


class Site(NamedTuple):
    name: str  # "solve.py:12"
    function: str | None
    source_text: str | None
    calls: int
    time_ns: int

    def describe(self) -> str:
        """solve.py:12 in fit (3 calls, 36.0 ms)"""
        place = f"{self.name} in {shorten(self.function, _FUNCTION_WIDTH)}" if self.function else self.name
        return f"{place} ({plural(self.calls, 'call')}, {duration(self.time_ns)})"

    def short_text(self) -> str | None:
        return self.source_text and shorten(self.source_text, _TEXT_WIDTH)


def has_sites(stats: Stats) -> bool:
    return any(context.site for context in stats.contexts)


def by_site(tally: Tally) -> str | None:
    """A key for `group_by`."""
    return tally.context.site


def frames_of(context: Context) -> tuple[str, ...]:
    """The outermost first, each as "function (site)". A baseline may have the site alone."""
    if context.stack or not context.site:
        return context.stack or ()
    return (f"{context.function} ({context.site})" if context.function else context.site,)


def regions_of(context: Context) -> tuple[str, ...]:
    """The outermost first."""
    return tuple(context.region.split("/")) if context.region else ()


def source_text_at(site: FieldValue, profile: Profile) -> str | None:
    """Without its indentation. None where it is unknown."""
    text = profile.source_lines.get(site, "") if isinstance(site, str) else ""
    return text.strip() or None


def source_cell(site: FieldValue, profile: Profile) -> Cell:
    text = source_text_at(site, profile)
    return text and shorten(text, _TEXT_WIDTH)


def function_cell(group: Group) -> Cell:
    function = main_function(group)
    return function and shorten(function, _FUNCTION_WIDTH)


def costliest_sites(tallies: Iterable[Tally], profile: Profile, limit: int) -> list[Site]:
    groups = {site: group for site, group in group_by(tallies, by_site).items() if site}
    names = nsmallest(limit, groups, key=lambda site: (-groups[site].time_ns, -groups[site].calls, site))
    sites = []
    for name in names:
        group = groups[name]
        sites.append(Site(name, main_function(group), source_text_at(name, profile), group.calls, group.time_ns))
    return sites


def costliest_value(group: Group, value_of: Callable[[Tally], str | None]) -> str | None:
    """The value that has most of the time, or among untimed calls most of the calls."""
    weights: Counter[str] = Counter()
    for tally in group.tallies:
        if value := value_of(tally):
            weights[value] += tally.time_ns if group.timed else tally.calls
    return min(weights, key=lambda value: (-weights[value], value), default=None)


def main_function(group: Group) -> str | None:
    """One line can lie in several: a lambda, and the function around it."""
    return costliest_value(group, lambda tally: tally.context.function)
