"""Recognize the source lines that only have another number now, so that an edit above a call is no change."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from operator import attrgetter
from typing import NamedTuple

from mkltrace.aggregate.origins import with_calls_moved
from mkltrace.analysis.diff.pairing import Rule, in_order_if_equally_many, pair_up
from mkltrace.analysis.diff.sides import Side
from mkltrace.model.profile import Profile
from mkltrace.model.shape import Context, Shape
from mkltrace.model.stacks import frames_inside, function_and_site, has_a_file
from mkltrace.model.tally import group_by, partition
from mkltrace.patterns import regex
from mkltrace.tracer.frames import OUTSIDE
from mkltrace.tracer.redaction import redacted_source

_SITE = regex(r"(?s) (?P<file> .* ) (?: : (?P<line> \d+ ) | \+ (?P<offset> 0x [0-9a-f]+ ) )  # a.py:12, b.so+0x1a2b")
_MAX_DIGITS = 18  # a damaged file may hold more than `int` accepts


class _Site(NamedTuple):
    name: str
    file: str
    position: int
    functions: frozenset[str]  # one line can be in a lambda and in the function around it
    text: str
    calls: frozenset[tuple[Shape, int]]

    @property
    def statement(self) -> Hashable:
        """What stands on the line, as far as it is known."""
        return self.text or frozenset(shape.name for shape, _ in self.calls)


_SUREST_FIRST: list[Rule[_Site]] = [
    # The same statement, whatever it calls now.
    Rule(lambda site: (site.file, site.functions, site.statement), in_order_if_equally_many),
    # One of several lines that read alike: untouched, or moved within its file.
    Rule(lambda site: (site.file, site.position, site.functions, site.statement, site.calls)),
    Rule(lambda site: (site.file, site.functions, site.statement, site.calls)),
    # Moved to another file.
    Rule(lambda site: (site.functions, site.statement, site.calls) if site.functions else None),
    # Moved and reworded.
    Rule(lambda site: (site.file, site.functions, site.calls) if site.functions else None),
    # Edited in place.
    Rule(lambda site: (site.file, site.position)),
]


class SiteNames(NamedTuple):
    moved: dict[str, str]  # the new name of each site that has another now
    deleted: dict[str, str]  # a name for each site that is gone, and whose number another line has taken


def with_sites_as_in(other: Profile, profile: Profile, fields: Sequence[str]) -> Profile:
    """Return the profile with such sites as `<string>:3`, where an earlier release chose them for the other side."""
    if "site" not in fields and "function" not in fields:
        return profile
    place_of = attrgetter("site" if "site" in fields else "function")
    only_theirs = set(map(place_of, other.contexts)) - set(map(place_of, profile.contexts))

    def as_earlier(context: Context) -> Context:
        inside = map(function_and_site, frames_inside(context.site or "", context.stack or ()))
        skipped = (context._replace(site=site, function=function) for function, site in inside if not has_a_file(site))
        return next((each for each in skipped if place_of(each) in only_theirs), context)

    return with_calls_moved(profile, as_earlier)


def new_site_names(old: Side, new: Side) -> SiteNames:
    old_sites, new_sites = _comparable(_sites_of(old), _sites_of(new))
    paired = {before.name: after.name for before, after in pair_up(old_sites, new_sites, _SUREST_FIRST)}
    moved = {before: after for before, after in paired.items() if before != after}
    taken = {site.name for site in new_sites}
    deleted = [site.name for site in old_sites if site.name not in paired and site.name in taken]
    return SiteNames(moved, {name: f"{name} (before)" for name in deleted})


def _sites_of(side: Side) -> list[_Site]:
    """Return its sites in the order of their files and lines. Of reruns, the highest count of each shape is taken."""
    calls: defaultdict[str, Counter[Shape]] = defaultdict(Counter)
    for run in side.runs:
        for (name, shape), group in group_by(run, lambda tally: (tally.context.site or "", tally.shape)).items():
            calls[name][shape] = max(calls[name][shape], group.calls)

    sites = []
    for name, tallies in partition(side.profile.tallies, lambda tally: tally.context.site or "").items():
        parts = _SITE.fullmatch(name)
        if not parts:
            continue
        position = int(parts["line"][:_MAX_DIGITS]) if parts["line"] else int(parts["offset"], 16)
        functions = frozenset(tally.context.function for tally in tallies if tally.context.function)
        # An old baseline has whole lines, and the whole path of a file outside the project.
        file = parts["file"]
        text = redacted_source(side.profile.source_lines.get(name, "").strip(), file)
        if file.startswith(("/", OUTSIDE)):
            file = OUTSIDE + file.rpartition("/")[2]
        sites.append(_Site(name, file, position, functions, text, frozenset(calls[name].items())))
    return sorted(sites, key=lambda site: (site.file, site.position))


def _comparable(old: list[_Site], new: list[_Site]) -> tuple[list[_Site], list[_Site]]:
    """Return the sites of both sides without what only one side knows."""
    both_have_functions = all(any(site.functions for site in side) for side in (old, new))
    files_without_text = {site.file for site in old + new if not site.text}

    def common_part(site: _Site) -> _Site:
        functions = site.functions if both_have_functions else frozenset()
        return site._replace(functions=functions, text="" if site.file in files_without_text else site.text)

    return list(map(common_part, old)), list(map(common_part, new))
