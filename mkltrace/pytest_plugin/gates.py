"""The verdict on one test: its limits first, then whether all was seen, then the baseline."""

import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import pytest

from mkltrace.analysis.diff.blind_spots import NO_CALLS
from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.diff.rows import missing_fields
from mkltrace.api.arguments import KnownNames, globs_in
from mkltrace.commands.diff import diff_runs
from mkltrace.errors import Error
from mkltrace.model.profile import Profile
from mkltrace.model.selection import Selection
from mkltrace.model.tally import Group, Tally, group_by
from mkltrace.pytest_plugin import asks_for_a_trace
from mkltrace.pytest_plugin.names import arguments_to_run
from mkltrace.pytest_plugin.recorder import Recorder
from mkltrace.pytest_plugin.results import Standing, by_name_and_site
from mkltrace.pytest_plugin.settings import BaselineFile, Settings, limits_for
from mkltrace.render.screen import Screen
from mkltrace.render.terminal import render_terminal
from mkltrace.reports.columns import describe_calls_at
from mkltrace.reports.diff.notes import blind_spot_lines
from mkltrace.reports.diff.report import DiffReport
from mkltrace.reports.document import cut
from mkltrace.reports.remarks import abridged
from mkltrace.storage.save import baseline_rows
from mkltrace.text import printable
from mkltrace.tracer.diagnostics import NO_LIBRARY
from mkltrace.units import plural

_LISTED_SITES = 5


class Unchecked(pytest.fail.Exception):  # type: ignore[name-defined, misc]
    """The test is gated, and could not be checked."""


class Verdict(NamedTuple):
    failure: BaseException | None = None  # what the test is to raise
    standing: Standing | None = None  # None if it was not compared
    rows: list[dict[str, Any]] | None = None  # its new entry, under --mkltrace-update


class _Entry(NamedTuple):
    """The result of comparing a test with its entry in the baseline."""

    standing: Standing | None = None
    explanation: str = ""  # of a failure
    rows: list[dict[str, Any]] | None = None


def judge(item: pytest.Item, test: str, recorder: Recorder, settings: Settings) -> Verdict:
    """Return the verdict on a test that has run. `test` is its name in the baseline."""
    try:
        return _verdict(item, test, recorder, settings)
    except Error as error:
        return Verdict(Unchecked(f"mkltrace cannot check this test: {printable(str(error))}", pytrace=False))


def _verdict(item: pytest.Item, test: str, recorder: Recorder, settings: Settings) -> Verdict:
    paragraphs = list(_exceeded_limits(recorder.profile, limits_for(item)))
    baseline, gate = settings.baseline, settings.gate_for(item)
    if not paragraphs:  # a limit that is exceeded stays so, whatever else went unseen
        _check_all_was_seen(item, recorder, is_gated=gate is not None)

    entry = _Entry()
    if baseline and gate and recorder.profile.complete:
        entry = _hold_to_entry(item, test, recorder, baseline, gate)
    if entry.explanation:
        paragraphs.append(entry.explanation)

    if paragraphs:
        return Verdict(pytest.fail.Exception("\n\n".join(paragraphs), pytrace=False), entry.standing)
    return Verdict(None, entry.standing, entry.rows)


def _check_all_was_seen(item: pytest.Item, recorder: Recorder, is_gated: bool) -> None:
    """Raise Error if a check could miss calls. A baseline needs no BLAS to be loaded: a partial run may load none."""
    if not recorder.profile.complete and (is_gated or asks_for_a_trace(item)):
        raise Error(recorder.why_incomplete)
    if not recorder.has_library and asks_for_a_trace(item):
        raise Error(NO_LIBRARY.of().message)


def _hold_to_entry(item: pytest.Item, test: str, recorder: Recorder, baseline: BaselineFile, gate: Gate) -> _Entry:
    recorded_rows = baseline.content.rows_by_test.get(test)
    if baseline.is_updated:
        rows = list(baseline_rows(recorder.profile, gate.fields))
        return _Entry("new" if recorded_rows is None else None, rows=rows)
    if recorded_rows is None:
        return _Entry("new")
    if recorded_rows and not recorder.has_library:
        raise Error(NO_LIBRARY.of().message)

    report = _diff(baseline.content.profile_of(test, baseline.name), recorder.profile, baseline, gate)
    if not report.comparison.failed:
        return _Entry("allowed" if report.comparison.changes else "same")
    report.accept_command = _accept_command(baseline, gate, arguments_to_run(item))
    document = report.document()._replace(headline=[f"{report.summary()} against {baseline.name}"])
    return _Entry("fails", "".join(render_terminal(document, Screen())).rstrip())


def _diff(expected: Profile, actual: Profile, baseline: BaselineFile, gate: Gate) -> DiffReport:
    """Return the comparison of a test with its entry. Raises Error if the two cannot be compared."""
    if missing := missing_fields(expected, gate.fields):
        raise Error(f"{baseline.name} has no {missing[0]} for this test: update it with --mkltrace-by={missing[0]}")
    # A program without calls is suspect, but a test is not.
    report = cast("DiffReport", diff_runs([expected, actual], gate._replace(accepted=gate.accepted | {NO_CALLS.code})))
    if not report.comparison.complete:
        raise Error(abridged(blind_spot_lines(report.comparison.blind_spots)))
    return report


def _accept_command(baseline: BaselineFile, gate: Gate, arguments: list[str]) -> str:
    words = ["pytest", *arguments, f"--mkltrace-baseline={baseline.name}", "--mkltrace-update"]
    if gate.fields:
        words.append(f"--mkltrace-by={','.join(gate.fields)}")
    return shlex.join(words)


def _exceeded_limits(profile: Profile, limits: dict[str, int]) -> Iterator[str]:
    """Yield a paragraph for each limit that is exceeded. Raises Error for a pattern that no routine could match."""
    known = KnownNames.of(profile)
    for pattern, limit in limits.items():
        selection = Selection(only=globs_in([pattern]))
        known.check(selection)
        tallies = [tally for tally in selection.apply(profile).tallies if not tally.shape.routine.is_query]
        calls = Group(tallies).calls
        if calls > limit:
            allowed = f"at most {limit:,}" if limit else "none"
            heading = f"{plural(calls, 'call')} of {pattern}, and {allowed} allowed"
            yield "\n".join(map(printable, [heading, *_where(tallies, profile)]))


def _where(tallies: list[Tally], profile: Profile) -> Iterator[str]:
    groups = group_by(tallies, by_name_and_site)
    shown, others = cut(sorted(groups, key=lambda key: (-groups[key].calls, key)), _LISTED_SITES)
    for name, site in shown:
        yield f"  {describe_calls_at(site, name, groups[name, site].calls, profile)}"
    if others:
        yield f"  and {len(others):,} more"
