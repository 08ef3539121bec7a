"""Hold the calls of one test to its limits, and to its entry in the baseline."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from mkltrace.analysis.diff.compare import compare
from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.fields import absent_fields
from mkltrace.api.selecting import Known, globs_in
from mkltrace.errors import Error
from mkltrace.model.profile import Profile
from mkltrace.model.selection import Selection
from mkltrace.model.tally import Group, Tally, group_by
from mkltrace.pytest_plugin.settings import BaselineFile
from mkltrace.render.screen import Screen
from mkltrace.render.terminal import render_terminal
from mkltrace.reports.columns import source_cell
from mkltrace.reports.diff.report import DiffReport
from mkltrace.reports.remarks import abridged
from mkltrace.text import printable
from mkltrace.units import plural

_LISTED_SITES = 5


class Difference(NamedTuple):
    fails: bool
    explanation: str  # its first line is a summary


def exceeded_limits(profile: Profile, limits: dict[str, int]) -> Iterator[str]:
    """A paragraph for each. Raises Error for a pattern that no routine could match."""
    known = Known.of(profile)
    for pattern, limit in limits.items():
        selection = Selection(only=globs_in([pattern]))
        known.check(selection)
        tallies = [tally for tally in selection.apply(profile).tallies if not tally.shape.routine.is_query]
        calls = Group(tallies).calls
        if calls > limit:
            allowed = f"at most {limit:,}" if limit else "none"
            heading = f"{plural(calls, 'call')} of {pattern}, and {allowed} allowed"
            yield "\n".join(map(printable, [heading, *_where(tallies, profile)]))


def difference_from_baseline(
    profile: Profile, test: str, baseline: BaselineFile, gate: Gate, arguments: list[str]
) -> Difference | None:
    """With `arguments` pytest runs this test alone. Raises Error if the two cannot be compared."""
    expected = baseline.content.profile_of(test, baseline.name)
    if expected.tallies and (absent := absent_fields(gate.fields, expected.contexts)):
        raise Error(f"{baseline.name} has no {absent[0]} for this test: update it with --mkltrace-by={absent[0]}")

    comparison = compare(expected, profile, gate)
    if not (expected.tallies and profile.tallies):  # a program without calls is suspect, but a test is not
        comparison = comparison._replace(blind_spots=[])
    if not comparison.complete:
        raise Error(abridged(comparison.blind_spots))
    if not comparison.changes:
        return None

    report = DiffReport(comparison, title="", accept_command=_accept_command(baseline, gate, arguments))
    document = report.document()._replace(headline=[f"{report.summary()} against {baseline.name}"])
    return Difference(comparison.failed, "".join(render_terminal(document, Screen())).rstrip())


def _where(tallies: list[Tally], profile: Profile) -> Iterator[str]:
    groups = group_by(tallies, lambda tally: (tally.shape.name, tally.context.site or ""))
    most_first = sorted(groups, key=lambda key: (-groups[key].calls, key))
    for name, site in most_first[:_LISTED_SITES]:
        place = f"{name} at {site}" if site else name
        line = f"  {place} ({plural(groups[name, site].calls, 'call')})"
        source_text = source_cell(site, profile)
        yield f"{line}: {source_text}" if source_text else line
    if others := most_first[_LISTED_SITES:]:
        yield f"  and {len(others):,} more"


def _accept_command(baseline: BaselineFile, gate: Gate, arguments: list[str]) -> str:
    words = ["pytest", *arguments, f"--mkltrace-baseline={baseline.name}", "--mkltrace-update"]
    if gate.fields:
        words.append(f"--mkltrace-by={','.join(gate.fields)}")
    return shlex.join(words)
