"""The result of `mkltrace diff`: a comparison of two runs, or a series of them against one base."""

from collections.abc import Iterator
from functools import cached_property

from mkltrace.analysis.diff.changes import names_gated_by_count
from mkltrace.analysis.diff.compare import Comparison, Outcome
from mkltrace.analysis.diff.edits import Edit, Routines, edits_of
from mkltrace.analysis.times.timing import Timing, have_times
from mkltrace.model.diagnostics import Diagnostic
from mkltrace.reports.diff.changes_table import changes_table, describe_edit, slowdowns_table
from mkltrace.reports.diff.notes import codes_of, lines_of, notes_of
from mkltrace.reports.diff.times import answer, time_tables
from mkltrace.reports.document import Bad, Document, Good, ShellCommand, Table
from mkltrace.reports.remarks import environment
from mkltrace.units import duration, plural, work

DEFAULT_DIFF_ROWS = 30


class DiffReport:
    def __init__(self, comparison: Comparison, title: str, limit: int | None = None) -> None:
        self.comparison = comparison
        self.title = title
        self.limit = limit  # of rows; 0 for no limit, and None for each table's own
        self.accept_command: str | None = None  # that makes the new side the baseline, in the caller's own syntax
        self._sides = comparison.base, comparison.new

    @property
    def comparisons(self) -> list[Comparison]:
        return [self.comparison]

    @property
    def outcome(self) -> Outcome:
        return self.comparison.outcome

    @cached_property
    def timing(self) -> Timing | None:
        """The comparison of times; None unless both sides have them."""
        return Timing(self._sides, self._routines, self.comparison.gate) if have_times(self._sides) else None

    @cached_property
    def edits(self) -> list[Edit]:
        return self._in_order(edits_of(self.comparison.changes, self._routines))

    @cached_property
    def gated_by_count(self) -> list[str]:
        """The routines whose work the gate on work does not know."""
        base, new = (side.profile for side in self._sides)
        return names_gated_by_count(base.tallies + new.tallies) if self.comparison.gate.checks_work else []

    @cached_property
    def environments(self) -> list[dict[str, str]]:
        return [environment(side.profile, side.profile.contexts) for side in self._sides]

    @cached_property
    def diagnostics(self) -> list[Diagnostic]:
        return [*notes_of(self.comparison, self.gated_by_count), *self.comparison.blind_spots]

    def document(self) -> Document:
        headline = [self.verdict(), self.title, *self.lead()]
        return Document(headline, self.tables(), [self.totals(), *self.notes(), *self.how_to_accept()])

    def verdict(self) -> str:
        return _verdict(self.outcome, self.summary())

    def summary(self) -> str:
        """Return a phrase such as "3 changes in the calls, 1 slower routine"."""
        parts = [self._count_changes()]
        if self.comparison.gate.checks_time:
            parts.append(plural(len(self.comparison.slowdowns), "slower routine"))
        for label, side in zip(("base", "new"), self._sides):
            if side.profile.damaged:
                parts.append(f"{plural(side.profile.damaged, 'damaged line')} in {label} may hide calls")
        return ", ".join(parts) + _in_spite_of(self.comparisons)

    def describe(self, edit: Edit) -> str:
        return describe_edit(edit, self.comparison.gate)

    def lead(self) -> list[str]:
        """Return what differs between the runs, and whether it helped."""
        return [*self.differences(), *([answer(self.timing, 1, name="New")] if self.timing else [])]

    def differences(self) -> Iterator[str]:
        for fact, (before, after) in self.environment_changes().items():
            yield f"The {fact} differs: {before} -> {after}."
        ranks_before, ranks_after = (run.known_ranks for run in self.timing.runs) if self.timing else (None, None)
        if ranks_before and ranks_after and ranks_before != ranks_after:
            yield f"The number of ranks differs: {ranks_before:,} -> {ranks_after:,}."

    def environment_changes(self) -> dict[str, tuple[str, str]]:
        """Return the facts that both sides tell, and that differ."""
        before, after = self.environments
        return {fact: (before[fact], after[fact]) for fact in before if fact in after and before[fact] != after[fact]}

    def tables(self) -> list[Table]:
        tables = self.gate_tables(self.limit)
        if not self.timing:
            return tables
        titled = [table._replace(title=table.title or "Changes") for table in tables]
        return time_tables(self.timing, self.limit) + titled

    def gate_tables(self, limit: int | None, pairs_replacements: bool = True) -> list[Table]:
        """Return the changes and the slowdowns. Without replacements, routines pair only with equal arguments."""
        edits = self.edits if pairs_replacements else self._in_order(edits_of(self.comparison.changes))
        tables = []
        if edits:
            tables.append(changes_table(edits, self.comparison, DEFAULT_DIFF_ROWS if limit is None else limit))
        if self.comparison.slowdowns:
            tables.append(slowdowns_table(self.comparison.slowdowns))
        return tables

    def totals(self) -> str:
        before, after = (side.fastest for side in self._sides)
        parts = [f"Calls {before.calls:,} -> {after.calls:,}"]
        if before.flops and after.flops:
            parts.append(f"known work {work(before.flops)} -> {work(after.flops)}")
        if before.time_ns and after.time_ns:
            parts.append(f"time {duration(before.time_ns)} -> {duration(after.time_ns)}")
        return ", ".join(parts) + "."

    def notes(self) -> list[str]:
        return lines_of(self.diagnostics)

    def how_to_accept(self) -> list[str]:
        counts_fail = any(change.fails for change in self.comparison.changes)
        if self.accept_command and counts_fail and self.comparison.complete:
            return ["If this is intended, accept it with", ShellCommand(self.accept_command)]
        return []

    @cached_property
    def _routines(self) -> Routines:
        return Routines(self._sides, self.comparison.gate.fields)

    def _count_changes(self) -> str:
        tolerated = self.comparison.tolerated
        beyond = f" beyond the tolerance ({tolerated:,} within it)" if tolerated else ""
        if self.comparison.gate.checks_work:
            increases = sum(edit.fails for edit in self.edits)
            return f"{plural(increases, 'increase') if increases else 'no increase'} in work{beyond}"
        changes = plural(len(self.edits), "change") if self.edits else "no change"
        return changes + (beyond or " in the calls")

    def _in_order(self, edits: list[Edit]) -> list[Edit]:
        """Return the edits as they are shown. For the gate on work: what fails first, then what changes most work."""
        if not self.comparison.gate.checks_work:
            return edits
        return sorted(edits, key=lambda edit: (not edit.fails, -abs(edit.added_flops)))


class SeriesReport:
    """Three or more runs: each later one against the first, and all side by side."""

    def __init__(self, comparisons: list[Comparison], labels: list[str], limit: int | None = None) -> None:
        self.comparisons = comparisons
        self.labels = labels  # of the base, and of each later run
        self.limit = limit
        self.reports = [
            DiffReport(each, f"{labels[0]} -> {label}", limit) for each, label in zip(comparisons, labels[1:])
        ]

    @property
    def outcome(self) -> Outcome:
        return max((report.outcome for report in self.reports), key=list(Outcome).index)

    @cached_property
    def timing(self) -> Timing | None:
        """The comparison of times; None unless every run has them."""
        first = self.comparisons[0]
        sides = [first.base, *(comparison.new for comparison in self.comparisons)]
        return Timing(sides, Routines(sides, first.gate.fields), first.gate) if have_times(sides) else None

    @property
    def environments(self) -> list[dict[str, str]]:
        return [self.reports[0].environments[0], *(report.environments[1] for report in self.reports)]

    def document(self) -> Document:
        return Document([self.verdict(), *self.lead()], self.tables(), list(self.notes()))

    def verdict(self) -> str:
        passed = sum(comparison.passed for comparison in self.comparisons)
        summary = f"{passed:,} of {len(self.reports):,} runs passed against run 1"
        return _verdict(self.outcome, summary + _in_spite_of(self.comparisons))

    def lead(self) -> Iterator[str]:
        """Yield a paragraph for each run."""
        yield f"Run 1, {self.labels[0]}: the base."
        for index, report in enumerate(self.reports, 1):
            sentences = [f"Run {index + 1}, {self.labels[index]}: {report.verdict()}.", *report.differences()]
            if self.timing:
                sentences.append(answer(self.timing, index, name="It"))
            yield " ".join(sentences)

    def tables(self) -> list[Table]:
        tables = time_tables(self.timing, self.limit) if self.timing else []
        for number, report in enumerate(self.reports, 2):
            for table in report.gate_tables(self.limit):
                tables.append(table._replace(title=f"{table.title or 'Changes'} in run {number}"))
        return tables

    def notes(self) -> Iterator[str]:
        """Yield the notes of each comparison. One that all have is given once."""
        if not self.timing:
            yield "Times are not compared, as a run has none: use logs or profiles, not a baseline."
        shared = set.intersection(*(set(report.diagnostics) for report in self.reports))
        yield from lines_of(each for each in self.reports[0].diagnostics if each in shared)
        for number, report in enumerate(self.reports, 2):
            for line in lines_of(each for each in report.diagnostics if each not in shared):
                yield f"Run {number} against run 1: {line}"


def _in_spite_of(comparisons: list[Comparison]) -> str:
    """Return the end of a verdict, which names the blind spots that were accepted."""
    codes = codes_of(each for comparison in comparisons for each in comparison.accepted)
    return f" (accepted: {codes})" if codes else ""


def _verdict(outcome: Outcome, summary: str) -> str:
    tone = Good if outcome is Outcome.PASSED else Bad
    return tone(f"{outcome.value}: {summary}")
