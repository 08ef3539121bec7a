"""The judgement on the calls of one entry: a test's limits first, then whether all was seen, then the baseline."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple, cast

import pytest

from mkltrace.analysis.diff.blind_spots import NO_CALLS
from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.diff.rows import missing_fields
from mkltrace.analysis.diff.uncompared import has_python_ffts
from mkltrace.api.arguments import KnownNames, globs_in
from mkltrace.commands.diff import diff_runs
from mkltrace.errors import Error
from mkltrace.model.profile import Profile
from mkltrace.model.selection import Selection
from mkltrace.model.tally import Group, Tally, group_by
from mkltrace.pytest_plugin import asks_for_a_trace
from mkltrace.pytest_plugin.mocks import without_mocks
from mkltrace.pytest_plugin.names import HOOKS, Names, arguments_to_run
from mkltrace.pytest_plugin.recorder import Recorder, check_has_library, why_incomplete
from mkltrace.pytest_plugin.results import Result, Standing, by_name_and_site, costliest
from mkltrace.pytest_plugin.settings import BaselineFile, Node, Settings, limits_for
from mkltrace.render.screen import Screen
from mkltrace.render.terminal import render_terminal
from mkltrace.reports.columns import describe_calls_at
from mkltrace.reports.diff.notes import acceptance_notes, blind_spot_lines
from mkltrace.reports.diff.report import DiffReport
from mkltrace.reports.document import cut
from mkltrace.reports.remarks import abridged
from mkltrace.storage.save import baseline_rows
from mkltrace.storage.suite_baseline import Rows
from mkltrace.text import printable
from mkltrace.units import plural

_LISTED_SITES = 5


class Unchecked(pytest.fail.Exception):  # type: ignore[name-defined, misc]
    """The test is gated, and could not be checked."""


class Judgement(NamedTuple):
    """What the limits and the baseline say to the calls of one entry."""

    standing: Standing | None = None  # None if it was not compared
    rows: Rows | None = None  # its entry, if it is new or is to be written
    explanation: str = ""  # of why it does not pass
    failure: BaseException | None = None  # what a test is to raise; without one, the end of the run tells of it


class Judge:
    """Holds recorded calls to their limits and their entry, and makes the results that the end of the run needs."""

    def __init__(self, settings: Settings, names: Names) -> None:
        self._settings = settings
        self._names = names

    def judge_test(self, item: pytest.Item, name: str, recorder: Recorder) -> Judgement:
        """Return the judgement on a test that has passed so far."""
        try:
            with without_mocks():
                return self._hold_to_limits_and_entry(item, name, recorder)
        except Error as error:
            return Judgement(
                failure=Unchecked(f"mkltrace cannot check this test: {printable(str(error))}", pytrace=False)
            )

    def judge_skipped_test(self, item: pytest.Item, name: str, recorder: Recorder) -> Judgement:
        """Return the judgement on a test that was skipped midway or failed as expected, and so cannot fail itself."""
        return self._judge_without_report(name, item, recorder.profile, may_be_partial=True)

    def result_of_test(self, item: pytest.Item, name: str, recorder: Recorder, judgement: Judgement) -> Result:
        result = self._result(name, item, recorder.profile, judgement)
        result.update({"is_test": True, "has_library": recorder.has_library, "import_calls": recorder.import_calls})
        return result

    def results_outside_tests(self, entry_names: list[str], node: Node | None, profile: Profile) -> list[Result]:
        """Return a result for each entry that holds these calls, unless they have nothing to tell."""
        if profile.complete and not profile.tallies:
            return []
        results = []
        for name in entry_names:
            judgement = self._judge_without_report(name, node, profile, may_be_partial=name == HOOKS)
            results.append(self._result(name, node, profile, judgement))
        for result in results[1:]:
            result["calls"] = 0  # the summary counts them once
        return results

    def results_of_imports(self, node: Node | None, recorder: Recorder) -> list[Result]:
        """Return the results of the imports that it saw. Markers hold only for their own file, as any may import."""
        results = []
        for file, profile in recorder.imports if self._settings.baseline else []:
            is_its_own = isinstance(node, pytest.File) and self._names.name_of(node) == file
            results += self.results_outside_tests([self._names.of_import(file)], node if is_its_own else None, profile)
        return results

    def _hold_to_limits_and_entry(self, item: pytest.Item, name: str, recorder: Recorder) -> Judgement:
        paragraphs = list(_exceeded_limits(recorder.profile, limits_for(item)))
        baseline, gate = self._settings.baseline, self._settings.gate_for(item)
        accepted = self._settings.accepted_for(item)
        reason = why_incomplete(recorder.profile, accepted)
        if not paragraphs:  # a limit that is exceeded stays so, whatever else went unseen
            if reason and (gate or asks_for_a_trace(item)):
                raise Error(reason)
            if asks_for_a_trace(item):  # a baseline needs no BLAS to be loaded: a partial run may load none
                check_has_library(recorder, accepted)

        judgement = Judgement()
        if baseline and gate and not reason:
            if baseline.content.rows_of(name) and not baseline.is_updated:
                check_has_library(recorder, accepted)
            judgement = _hold_to_entry(name, recorder.profile, baseline, gate, arguments_to_run(item))
        if judgement.explanation:
            paragraphs.append(judgement.explanation)
        if paragraphs:
            return Judgement(judgement.standing, failure=pytest.fail.Exception("\n\n".join(paragraphs), pytrace=False))
        return judgement

    def _judge_without_report(self, name: str, node: Node | None, profile: Profile, may_be_partial: bool) -> Judgement:
        """Return the judgement on calls that no report can fail for. Of partial ones, only more is a change."""
        baseline = self._settings.baseline
        if not baseline or (profile.complete and not profile.tallies):
            return Judgement()
        has_entry = baseline.content.rows_of(name) is not None
        if not (has_entry or baseline.is_updated or baseline.content.rows_outside is not None):
            return Judgement("unrecorded")
        try:
            with without_mocks():
                gate = self._settings.gate_for(node)
                if not gate:
                    return Judgement()
                if reason := why_incomplete(profile, gate.accepted):
                    raise Error(reason)
                if may_be_partial and gate.fail_on == "change":
                    gate = gate._replace(fail_on="increase")
                if may_be_partial and has_entry and baseline.is_updated and _fits(name, profile, baseline, gate):
                    return Judgement("same")  # the entry may be of a run that got further
                return _hold_to_entry(name, profile, baseline, gate)
        except Error as error:
            return Judgement(explanation=f"It cannot be checked: {printable(str(error))}")

    def _result(self, name: str, node: Node | None, profile: Profile, judgement: Judgement) -> Result:
        try:
            accepted = self._settings.accepted_for(node)
        except Error:  # the judgement tells of the marker's mistake
            accepted = frozenset()
        notes = acceptance_notes(each._replace(source=None) for each in profile.blind_spots if each.code in accepted)
        total, baseline = profile.total, self._settings.baseline
        is_older = baseline is not None and name in baseline.content.predates_python_ffts
        return Result(
            name=name,
            is_test=False,
            calls=total.calls,
            flops=total.flops or 0,
            time_ns=total.time_ns,
            costliest=costliest(profile),
            import_calls=0,
            has_library=bool(total.calls),
            why_incomplete=why_incomplete(profile, accepted),
            accepted=[note.message for note in notes],
            standing=judgement.standing,
            explanation=judgement.explanation,
            rows=judgement.rows,
            seen_by=sorted(profile.seen_by),
            has_unchecked_ffts=is_older and has_python_ffts(profile),
        )


def _hold_to_entry(
    name: str, profile: Profile, baseline: BaselineFile, gate: Gate, arguments: list[str] | None = None
) -> Judgement:
    """Compare the calls with their entry, or return a new one. With the `arguments`, pytest runs only them."""
    is_new = baseline.content.rows_of(name) is None
    if is_new or baseline.is_updated:
        return Judgement("new" if is_new else "same", list(baseline_rows(profile, gate.fields)))

    report = _diff(baseline.content.profile_of(name, baseline.name), profile, baseline, gate)
    if not report.comparison.failed:
        return Judgement("allowed" if report.comparison.changes else "same")
    if arguments:
        report.accept_command = update_command(baseline, gate, arguments)
    document = report.document()._replace(headline=[f"{report.summary()} against {baseline.name}"])
    return Judgement("fails", explanation="".join(render_terminal(document, Screen())).rstrip())


def _fits(name: str, profile: Profile, baseline: BaselineFile, gate: Gate) -> bool:
    entry = baseline.content.profile_of(name, baseline.name)
    return not (missing_fields(entry, gate.fields) or _diff(entry, profile, baseline, gate).comparison.failed)


def _diff(expected: Profile, actual: Profile, baseline: BaselineFile, gate: Gate) -> DiffReport:
    """Return the comparison of calls with their entry. Raises Error if the two cannot be compared."""
    if missing := missing_fields(expected, gate.fields):
        raise Error(f"{baseline.name} has no {missing[0]} for this test: update it with --mkltrace-by={missing[0]}")
    report = cast("DiffReport", diff_runs([expected, actual], gate))
    # A program without calls is suspect, but a test is not.
    blind_spots = [each for each in report.comparison.all_blind_spots if each.code != NO_CALLS.code]
    report.comparison = report.comparison._replace(all_blind_spots=blind_spots)
    if not report.comparison.complete:
        raise Error(abridged(blind_spot_lines(report.comparison.blind_spots)))
    return report


def update_command(baseline: BaselineFile, gate: Gate, arguments: list[str]) -> str:
    words = ["pytest", *arguments, f"--mkltrace-baseline={baseline.name}", "--mkltrace-update"]
    if gate.fields:
        words.append(f"--mkltrace-by={','.join(gate.fields)}")
    if gate.accepted:
        words.append(f"--mkltrace-accept={','.join(sorted(gate.accepted))}")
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
