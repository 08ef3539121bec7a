"""Recognize the source lines that only have another number now, so that an edit above a call is no change.

Each site of the base is paired with at most one of the new side, by the surest evidence first, and takes its name.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from mkltrace.analysis.diff.sides import calls_by_shape
from mkltrace.model.profile import Profile
from mkltrace.model.shape import Context, Shape
from mkltrace.model.tally import partition
from mkltrace.patterns import regex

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


class _Evidence(NamedTuple):
    key: Callable[[_Site], Hashable]  # equal for sites that may be the same; None where it does not apply
    needs_equally_many: bool = False  # of the sites with one key; if not, the order could mislead


def _same_statement(site: _Site) -> Hashable:
    return site.file, site.functions, site.statement


def _untouched(site: _Site) -> Hashable:
    """For one of several lines that read alike."""
    return site.name, site.functions, site.statement, site.calls


def _moved_within_its_file(site: _Site) -> Hashable:
    return site.file, site.functions, site.statement, site.calls


def _moved_to_another_file(site: _Site) -> Hashable:
    return (site.functions, site.statement, site.calls) if site.functions else None


def _moved_and_reworded(site: _Site) -> Hashable:
    return (site.file, site.functions, site.calls) if site.functions else None


def _edited_in_place(site: _Site) -> Hashable:
    return site.name


_SUREST_FIRST = (
    _Evidence(_same_statement, needs_equally_many=True),
    _Evidence(_untouched),
    _Evidence(_moved_within_its_file),
    _Evidence(_moved_to_another_file),
    _Evidence(_moved_and_reworded),
    _Evidence(_edited_in_place),
)


def follow_moved_sites(base: Profile, new: Profile) -> tuple[Profile, int]:
    """The base with its sites named as on the new side, and how many of them moved."""
    base_sites, new_sites = _comparable(_sites_of(base), _sites_of(new))
    new_names = _pair_up(base_sites, new_sites)
    moved = sum(old_name != new_name for old_name, new_name in new_names.items())

    taken = {site.name for site in new_sites}
    for site in base_sites:
        if site.name not in new_names and site.name in taken:  # it is gone, and another line has its number
            new_names[site.name] = f"{site.name} (before)"
    return (_renamed(base, new_names) if moved else base), moved


def _sites_of(profile: Profile) -> list[_Site]:
    """In the order of their files and lines."""
    sites = []
    for name, tallies in partition(profile.tallies, lambda tally: tally.context.site or "").items():
        parts = _SITE.fullmatch(name)
        if not parts:
            continue
        position = int(parts["line"][:_MAX_DIGITS]) if parts["line"] else int(parts["offset"], 16)
        functions = frozenset(tally.context.function for tally in tallies if tally.context.function)
        text = profile.source_lines.get(name, "").strip()
        calls = frozenset(calls_by_shape(tallies).items())
        sites.append(_Site(name, parts["file"], position, functions, text, calls))
    return sorted(sites, key=lambda site: (site.file, site.position))


def _comparable(base: list[_Site], new: list[_Site]) -> tuple[list[_Site], list[_Site]]:
    """Without what only one side knows."""
    both_have_functions = all(any(site.functions for site in side) for side in (base, new))
    files_without_text = {site.file for site in base + new if not site.text}

    def common_part(site: _Site) -> _Site:
        functions = site.functions if both_have_functions else frozenset()
        return site._replace(functions=functions, text="" if site.file in files_without_text else site.text)

    return list(map(common_part, base)), list(map(common_part, new))


def _pair_up(base: list[_Site], new: list[_Site]) -> dict[str, str]:
    new_names: dict[str, str] = {}
    for evidence in _SUREST_FIRST:
        new_names.update(_pairs(base, new, evidence))
        paired = set(new_names.values())
        base = [site for site in base if site.name not in new_names]
        new = [site for site in new if site.name not in paired]
    return new_names


def _pairs(base: list[_Site], new: list[_Site], evidence: _Evidence) -> Iterator[tuple[str, str]]:
    new_groups = _names_by_key(new, evidence)
    for key, old_names in _names_by_key(base, evidence).items():
        new_names = new_groups.get(key, [])
        if len(old_names) == len(new_names) or not evidence.needs_equally_many:
            yield from zip(old_names, new_names)


def _names_by_key(sites: Iterable[_Site], evidence: _Evidence) -> dict[Hashable, list[str]]:
    names = defaultdict(list)
    for site in sites:
        if (key := evidence.key(site)) is not None:
            names[key].append(site.name)
    return names


def _renamed(profile: Profile, new_names: dict[str, str]) -> Profile:
    @cache
    def moved(context: Context) -> Context:
        return context._replace(site=new_names.get(context.site or "", context.site))

    return replace(
        profile,
        tallies=[tally._replace(context=moved(tally.context)) for tally in profile.tallies],
        first_calls={(shape, moved(context)): first for (shape, context), first in profile.first_calls.items()},
        source_lines={new_names.get(site, site): text for site, text in profile.source_lines.items()},
    )
