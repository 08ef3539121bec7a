"""The result of `mkltrace diff` for three or more runs: each later one against the first, and all side by side."""

from collections.abc import Iterator
from functools import cached_property

from mkltrace.analysis.diff.compare import Comparison, Outcome, compare
from mkltrace.analysis.diff.moved_sites import follow_moved_sites
from mkltrace.analysis.diff.routine_calls import RoutineCalls
from mkltrace.analysis.times.records import record_tables
from mkltrace.analysis.times.timing import Timing, timing_of
from mkltrace.reports.diff.report import DiffReport
from mkltrace.reports.diff.time_sentences import answer
from mkltrace.reports.diff.time_tables import time_tables
from mkltrace.reports.document import Document, Table

_WORST_FIRST = (Outcome.INCOMPLETE, Outcome.FAILED, Outcome.PASSED)  # as their exit codes


class SeriesReport:
    def __init__(self, comparisons: list[Comparison], labels: list[str], limit: int | None = None) -> None:
        """There is a label for the first run, which is the base of every comparison, and one for each later run."""
        self.labels = labels
        self.reports = [
            DiffReport(comparison, f"{labels[0]} -> {label}", limit)
            for comparison, label in zip(comparisons, labels[1:])
        ]
        self.limit = limit

    @property
    def outcome(self) -> Outcome:
        return min((report.comparison.outcome for report in self.reports), key=_WORST_FIRST.index)

    @cached_property
    def timing(self) -> Timing | None:
        """None unless every run has times."""
        comparisons = [report.comparison for report in self.reports]
        first, *others = comparisons
        if "site" not in first.gate.fields:
            return timing_of(comparisons, [report.routine_calls for report in self.reports])
        renumbered = [first, *(_with_sites_as_in(first, other) for other in others)]
        return timing_of(renumbered, list(map(RoutineCalls.of, renumbered)))

    def document(self) -> Document:
        return Document([self.verdict(), *self.lead()], self.tables(), list(self.notes()))

    def flat_document(self) -> Document:
        """For CSV: a row for each run as a whole, and one for each routine in each run."""
        return Document([], record_tables(self.timing) if self.timing else [], [])

    def verdict(self) -> str:
        """FAILED: 1 of 2 runs passed against run 1"""
        passed = sum(report.comparison.passed for report in self.reports)
        return f"{self.outcome.value}: {passed:,} of {len(self.reports):,} runs passed against run 1"

    def lead(self) -> Iterator[str]:
        """A paragraph for each run."""
        yield f"Run 1, {self.labels[0]}: the base."
        for index, report in enumerate(self.reports, 1):
            sentences = [f"Run {index + 1}, {self.labels[index]}: {report.verdict()}.", *report.differences()]
            if self.timing:
                sentences.append(answer(self.timing, index, name="It"))
            yield " ".join(sentences)

    def tables(self) -> list[Table]:
        tables = time_tables(self.timing, self.limit) if self.timing else []
        for number, report in enumerate(self.reports, 2):
            for table in report.gate_tables():
                tables.append(table._replace(title=f"{table.title or 'Changes'} in run {number}"))
        return tables

    def notes(self) -> Iterator[str]:
        """Those of each comparison. One that all have is given once."""
        if not self.timing:
            yield "Times are not compared, as a run has none: use logs or profiles, not a baseline."
        notes_by_run = [list(report.notes()) for report in self.reports]
        shared = [note for note in notes_by_run[0] if all(note in notes for notes in notes_by_run)]
        yield from shared
        for number, notes in enumerate(notes_by_run, 2):
            yield from (f"Run {number} against run 1: {note}" for note in notes if note not in shared)


def _with_sites_as_in(model: Comparison, comparison: Comparison) -> Comparison:
    """Each comparison numbers the lines as its own new side does, but one table needs one numbering."""
    renamed, _ = follow_moved_sites(comparison.new.profile, model.base.profile)
    return compare(model.base.profile, renamed, model.gate)
