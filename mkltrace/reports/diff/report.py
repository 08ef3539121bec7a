"""The result of `mkltrace diff`: a comparison in words."""

from collections.abc import Iterator
from functools import cached_property

from mkltrace.analysis.diff.changes import added_flops
from mkltrace.analysis.diff.compare import Comparison
from mkltrace.analysis.diff.import_checks import ImportChecks
from mkltrace.analysis.diff.pairing import Edit, edits_of
from mkltrace.analysis.diff.routine_calls import RoutineCalls
from mkltrace.analysis.diff.slowdowns import Slowdown
from mkltrace.analysis.diff.surplus import Surplus, seen_by
from mkltrace.analysis.diff.work import names_gated_by_count
from mkltrace.analysis.times.timing import Timing, timing_of
from mkltrace.model.diagnostics import FROM_BASELINE
from mkltrace.model.profile import LOG, TRACER
from mkltrace.reports import remarks
from mkltrace.reports.diff.changes_table import changes_table, describe_edit
from mkltrace.reports.diff.time_sentences import answer
from mkltrace.reports.diff.time_tables import time_tables
from mkltrace.reports.document import Column, Document, Row, ShellCommand, Table, Unit
from mkltrace.units import duration, plural, work

DEFAULT_DIFF_ROWS = 30
_STEADY_RUNS = 3
_NAMED_SURPLUSES = 5
_NAMED_ROUTINES = 8
_WAYS_OF_SEEING = {LOG: "MKL's log", TRACER: "the tracer"}

_SLOWDOWN_COLUMNS = [
    Column("name", "Routine"),
    Column("base_ns", "Before", Unit.NS),
    Column("new_ns", "After", Unit.NS),
    Column("percent", "+%", Unit.PERCENT),
]


class DiffReport:
    def __init__(
        self, comparison: Comparison, title: str, limit: int | None = None, accept_command: str | None = None
    ) -> None:
        self.comparison = comparison
        self.title = title
        self.limit = limit  # of rows; 0 for no limit, and None for each table's own
        self._accept_command = accept_command
        self._sides = {"base": comparison.base, "new": comparison.new}

    @cached_property
    def routine_calls(self) -> RoutineCalls:
        return RoutineCalls.of(self.comparison)

    @cached_property
    def timing(self) -> Timing | None:
        """None unless both sides have times."""
        return timing_of([self.comparison], [self.routine_calls])

    @cached_property
    def edits(self) -> list[Edit]:
        return self._in_order(edits_of(self.comparison.changes, self.routine_calls.replacements))

    @cached_property
    def gated_by_count(self) -> list[str]:
        """The routines whose work the gate on work does not know."""
        return names_gated_by_count(self.comparison.base.profile.tallies + self.comparison.new.profile.tallies)

    def document(self) -> Document:
        headline = [self.verdict(), self.title, *self.lead()]
        return Document(headline, self.tables(), [self.totals(), *self.notes(), *self.how_to_accept()])

    def flat_document(self) -> Document:
        """For CSV, whose readers take each row for a change, and rely on the columns that its cells bring about."""
        return Document([], self.tables_of(self._in_order(edits_of(self.comparison.changes)), self.limit), [])

    def verdict(self) -> str:
        """FAILED: 3 changes in the calls, 1 slower routine"""
        return f"{self.comparison.outcome.value}: {self.summary()}"

    def summary(self) -> str:
        """3 changes in the calls, 1 slower routine"""
        comparison = self.comparison
        parts = [self._count_changes()]
        if comparison.gate.checks_time:
            parts.append(plural(len(comparison.slowdowns), "slower routine"))
        for label, side in self._sides.items():
            if side.profile.damaged:
                parts.append(f"{plural(side.profile.damaged, 'damaged line')} in {label} may hide calls")
        return ", ".join(parts)

    def describe(self, edit: Edit) -> str:
        return describe_edit(edit, self.comparison.gate)

    def lead(self) -> list[str]:
        """What differs between the runs, and whether it helped."""
        return [*self.differences(), *([answer(self.timing, 1, name="New")] if self.timing else [])]

    def differences(self) -> Iterator[str]:
        for fact, (before, after) in self.environment_changes().items():
            yield f"The {fact} differs: {before} -> {after}."
        ranks_before, ranks_after = (run.known_ranks for run in self.timing.runs) if self.timing else (None, None)
        if ranks_before and ranks_after and ranks_before != ranks_after:
            yield f"The number of ranks differs: {ranks_before:,} -> {ranks_after:,}."

    def tables(self) -> list[Table]:
        if not self.timing:
            return self.gate_tables()
        titled = [table._replace(title=table.title or "Changes") for table in self.gate_tables()]
        return time_tables(self.timing, self.limit) + titled

    def gate_tables(self) -> list[Table]:
        return self.tables_of(self.edits, self.limit)

    def totals(self) -> str:
        before, after = self.comparison.base.total, self.comparison.new.total
        parts = [f"Calls {before.calls:,} -> {after.calls:,}"]
        if before.flops and after.flops:
            parts.append(f"known work {work(before.flops)} -> {work(after.flops)}")
        if before.time_ns and after.time_ns:
            parts.append(f"time {duration(before.time_ns)} -> {duration(after.time_ns)}")
        return ", ".join(parts) + "."

    def notes(self) -> Iterator[str]:
        for label, side in self._sides.items():
            for note in remarks.filter_notes(side.profile):
                if note != FROM_BASELINE.template:  # a diff of counts does not miss the times
                    yield f"{label.capitalize()}: {note}"
        yield from self._about_ways_of_seeing()
        if self.comparison.gate.checks_work and self.gated_by_count:
            yield f"Gated by count, as their work is unknown: calls of {_list_names(self.gated_by_count)}."
        if moved := self.comparison.moved_sites:
            yield f"{plural(moved, 'site')} moved, which is no change. Lines are given as they are now."
        if "process" in self.comparison.gate.fields and self.comparison.changes:
            yield "The processes of each run are numbered from 1, in the order of their ids."
        if self.comparison.import_checks:
            yield from self._about_import_checks(self.comparison.import_checks)
        if self.comparison.gate.checks_time:
            yield self._about_runs()
        for blind_spot in self.comparison.blind_spots:
            yield f"Cannot pass: {blind_spot}."

    def how_to_accept(self) -> list[str]:
        counts_fail = any(change.fails for change in self.comparison.changes)
        if self._accept_command and counts_fail and self.comparison.complete:
            return ["If this is intended, accept it with", ShellCommand(self._accept_command)]
        return []

    def environment_changes(self) -> dict[str, tuple[str, str]]:
        """Of the facts that both sides tell."""
        if self.timing:  # it has been through the calls already
            before, after = (run.environment for run in self.timing.runs)
        else:
            before, after = (remarks.environment(side.profile, side.profile.contexts) for side in self._sides.values())
        return {fact: (before[fact], after[fact]) for fact in before if fact in after and before[fact] != after[fact]}

    def _count_changes(self) -> str:
        tolerated = self.comparison.tolerated
        beyond = f" beyond the tolerance ({tolerated:,} within it)" if tolerated else ""
        if self.comparison.gate.checks_work:
            increases = sum(map(_fails, self.edits))
            return f"{plural(increases, 'increase') if increases else 'no increase'} in work{beyond}"
        changes = plural(len(self.edits), "change") if self.edits else "no change"
        return changes + (beyond or " in the calls")

    def _in_order(self, edits: list[Edit]) -> list[Edit]:
        return sorted(edits, key=_most_added_work_first) if self.comparison.gate.checks_work else edits

    def tables_of(self, edits: list[Edit], limit: int | None) -> list[Table]:
        tables = []
        if edits:
            tables.append(changes_table(edits, self.comparison, DEFAULT_DIFF_ROWS if limit is None else limit))
        if slowdowns := self.comparison.slowdowns:
            tables.append(Table("slowdowns", "Slower", _SLOWDOWN_COLUMNS, list(map(_slowdown_row, slowdowns))))
        return tables

    def _about_ways_of_seeing(self) -> Iterator[str]:
        before, after = (_name_ways(seen_by(side.profile)) for side in self._sides.values())
        if before == after:
            return
        yield f"Base was seen by {before}, and new by {after}."
        for label in self._sides:
            surpluses = [surplus for surplus in self.comparison.surpluses if surplus.side == label]
            if surpluses:
                yield f"Not compared, as only {label} could see them: {_list_surpluses(surpluses)}."

    def _about_import_checks(self, checks: ImportChecks) -> Iterator[str]:
        fact = "NumPy calls SDOT n=2 once in each process that imports it"
        counts = f"{checks.base_calls:,} -> {checks.new_calls:,}"
        if checks.follows_processes:
            yield f"{fact}. Its count ({counts}) moved with the number of processes, so it is no change."
        elif any(change.name == "SDOT" for change in self.comparison.changes):
            yield f"{fact}. If its count ({counts}) follows the number of workers, fix that number or --exclude sdot."

    def _about_runs(self) -> str:
        base, new = self.comparison.base, self.comparison.new
        base_runs, new_runs = len(base.runs), len(new.runs)
        method = f"The time gate compared the best of {plural(base_runs, 'run')} with the best of {new_runs:,}."
        if any(len(side.runs) == 1 and len(side.profile.sources) > 1 for side in (base, new)):
            method += " Files that differ in their ranks or calls were added up as one run."
        if min(base_runs, new_runs) >= _STEADY_RUNS:
            return f"{method} Counts are those of single runs, unless only their sums differ."
        return f"{method} With fewer than {_STEADY_RUNS} a side, noise often fails it."


def _fails(edit: Edit) -> bool:
    return any(change.fails for change in edit.changes)


def _most_added_work_first(edit: Edit) -> tuple[bool, int]:
    return not _fails(edit), -abs(added_flops(edit.changes))


def _list_names(names: list[str]) -> str:
    others = len(names) - _NAMED_ROUTINES
    return ", ".join(names[:_NAMED_ROUTINES]) + (f" and {others:,} more" if others > 0 else "")


def _name_ways(ways: set[str]) -> str:
    return " with ".join(name for way, name in _WAYS_OF_SEEING.items() if way in ways)


def _list_surpluses(surpluses: list[Surplus]) -> str:
    """ILAENV (2 calls), workspace queries of DGEQRF (1 call)"""
    most_first = sorted(surpluses, key=lambda surplus: -surplus.calls)
    parts = []
    for surplus in most_first[:_NAMED_SURPLUSES]:
        what = f"workspace queries of {surplus.name}" if surplus.is_query else surplus.name
        parts.append(f"{what} ({plural(surplus.calls, 'call')})")
    if others := most_first[_NAMED_SURPLUSES:]:
        parts.append(f"and {len(others):,} more")
    return ", ".join(parts)


def _slowdown_row(slowdown: Slowdown) -> Row:
    percent = 100 * (slowdown.new_ns / slowdown.base_ns - 1) if slowdown.base_ns else None
    return [slowdown.name, slowdown.base_ns, slowdown.new_ns, percent]
