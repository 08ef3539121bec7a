"""The source lines that made the calls, each with its function and its text."""

from collections.abc import Iterable
from heapq import nsmallest
from typing import NamedTuple

from mkltrace.analysis.fields import FieldValue
from mkltrace.analysis.ranking import costliest_value
from mkltrace.model.profile import Profile
from mkltrace.model.shape import Context
from mkltrace.model.tally import Group, Tally, group_by


class Site(NamedTuple):
    name: str  # "solve.py:12"
    function: str | None
    source_text: str | None
    calls: int
    time_ns: int
    via: str | None = None  # the line of a package through which most of that time went


def by_site(tally: Tally) -> str | None:
    """A key for `group_by`."""
    return tally.context.site


def costliest_sites(tallies: Iterable[Tally], profile: Profile, limit: int) -> list[Site]:
    """Return the `limit` sites of these calls with the most time, the costliest first."""
    groups = {site: group for site, group in group_by(tallies, by_site).items() if site}
    names = nsmallest(limit, groups, key=lambda site: (-groups[site].time_ns, -groups[site].calls, site))
    sites = []
    for name in names:
        group = groups[name]
        text = source_text_at(name, profile)
        sites.append(Site(name, main_function(group), text, group.calls, group.time_ns, _main_via(group)))
    return sites


def main_function(group: Group) -> str | None:
    """Return the function with most of the time. One line can lie in several: a lambda, and the function around it."""
    return costliest_value(group, lambda tally: tally.context.function)


def _main_via(group: Group) -> str | None:
    """Return None also where the site's own calls took more time than those through any line of a package."""
    site = group.tallies[0].context.site
    costliest = costliest_value(group, lambda tally: tally.context.via or site)
    return None if costliest == site else costliest


def source_text_at(site: FieldValue, profile: Profile) -> str | None:
    """Return the text at a site without its indentation, or None where it is unknown."""
    text = profile.source_lines.get(site, "") if isinstance(site, str) else ""
    return text.strip() or None


def frames_of(context: Context) -> tuple[str, ...]:
    """Return its stack, the outermost frame first, each as "function (site)". A baseline may have the site alone."""
    if context.stack or not context.site:
        return context.stack or ()
    return (f"{context.function} ({context.site})" if context.function else context.site,)


def regions_of(context: Context) -> tuple[str, ...]:
    """Return the names of its regions, the outermost first."""
    return tuple(context.region.split("/")) if context.region else ()
