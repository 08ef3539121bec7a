"""The JSON of `mkltrace diff`, as storage/diff_schema.py declares it."""

from collections.abc import Iterator, Sequence
from typing import TypeVar, cast

from mkltrace.analysis.diff.changes import Change, Slowdown
from mkltrace.analysis.diff.compare import Outcome
from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.diff.rows import FieldValues
from mkltrace.analysis.diff.sides import Side
from mkltrace.analysis.times.timing import RoutineTimes, Timing, all_flops, reason_for
from mkltrace.model.diagnostics import Diagnostic
from mkltrace.model.tally import Group, group_by
from mkltrace.reports.diff.changes_table import label_edit
from mkltrace.reports.diff.notes import blind_spot_lines, by_side_and_code
from mkltrace.reports.diff.report import DiffReport, SeriesReport
from mkltrace.reports.diff.times import describe_reason
from mkltrace.storage import SCHEMA
from mkltrace.storage import diff_schema as schema
from mkltrace.storage.layout import json_text, nested
from mkltrace.storage.schema import DiagnosticRow

_Row = TypeVar("_Row")


def render_diff(report: DiffReport | SeriesReport) -> Iterator[str]:
    result: schema.DiffResult = {
        "schema": SCHEMA,
        "kind": "diff",
        "complete": all(comparison.complete for comparison in report.comparisons),
        "passed": report.outcome is Outcome.PASSED,
    }
    if isinstance(report, SeriesReport):
        result["inputs"] = report.labels
        if report.comparisons[0].gate.accepted:
            result["accepted"] = accepted_rows(report)
        result["comparisons"] = _nested(report.reports)
    else:
        result.update(_comparison(report))
    if report.timing:
        result["runs"] = list(run_rows(report.timing, report.environments))
        result["times"] = _streamed(time_rows(report.timing))
    return json_text(result)


def change_row(change: Change, gate: Gate) -> schema.ChangeRow:
    details = cast("schema.ChangeDetails", _place(gate.fields, change.field_values))
    row = _row(change.direction(gate), change, details)
    row["args"] = dict(change.shape.args) if change.shape else None
    row["fails"] = change.fails
    if gate.checks_work:
        row["measure"] = change.difference.measure.value
        row["base_work"] = change.difference.base
        row["new_work"] = change.difference.new
    if sites := change.calls_by_site():
        row["sites"] = [{"site": site, "calls": calls} for site, calls in sites.items()]
    return row


def slowdown_as_change_row(slowdown: Slowdown) -> schema.ChangeRow:
    row = _row("slower", slowdown, details={})
    row["base_time_ns"] = slowdown.base.time_ns  # 0 for a new routine, as in `slowdowns`
    return row


def _row(direction: schema.Direction, calls: Change | Slowdown, details: schema.ChangeDetails) -> schema.ChangeRow:
    base, new = calls.base, calls.new
    return {
        "change": direction,
        "name": calls.name,
        "library": _library_of(new if new.calls else base),
        "args": None,
        **details,
        "base_calls": base.calls,
        "base_time_ns": _time_ns(base),
        "base_flops": base.flops,
        "new_calls": new.calls,
        "new_time_ns": _time_ns(new),
        "new_flops": new.flops,
        "fails": True,
    }


def run_rows(timing: Timing, environments: list[dict[str, str]]) -> Iterator[schema.RunRow]:
    """Yield a row for each run. They are numbered from 1, which is the base."""
    for index, run in enumerate(timing.runs):
        wall, kernel = timing.wall_gain(index), timing.kernel_gain(index)
        yield {
            "run": index + 1,
            "version": environments[index].get("version"),
            "threads": run.threads,
            "ranks": run.known_ranks,
            "callers": run.callers.total,
            "launches": run.usage.launches or None,
            "wall_ns": run.usage.wall_ns,
            "cpu_ns": run.usage.cpu_ns,
            "kernel_ns": run.kernel_ns,
            "left_out_ns": run.left_out_ns,
            "outside_ns": run.outside_ns,
            "tracing_ns": run.tracing_ns,
            "peak_memory_bytes": run.usage.peak_memory_bytes,
            "wall_speed_up": wall.speed_up,
            "wall_efficiency_percent": wall.efficiency_percent,
            "kernel_speed_up": kernel.speed_up,
            "kernel_efficiency_percent": kernel.efficiency_percent,
        }


def time_rows(timing: Timing) -> Iterator[schema.TimeRow]:
    """Yield a row for each routine in each run, in the table's order."""
    return (_time_row(timing, routine, index) for routine in timing.routines for index in range(len(timing.runs)))


def _time_row(timing: Timing, routine: RoutineTimes, index: int) -> schema.TimeRow:
    group, time_ns = routine.groups[index], routine.times_ns[index]
    gain = timing.gain_of(routine, index)
    reason = reason_for(timing, routine, index) if index else None
    return {
        "run": index + 1,
        "name": routine.name,
        "replaced_by": ", ".join(routine.replaced_by) or None,
        **_place(timing.fields, routine.field_values),
        "calls": group.calls,
        "flops": all_flops(group),
        "time_ns": None if group.calls and not group.timed else time_ns,
        "change_ns": time_ns - routine.times_ns[0] if index else None,
        "speed_up": gain.speed_up,
        "efficiency_percent": gain.efficiency_percent,
        "cause": reason.cause.value if reason else None,
        "why": describe_reason(reason) if reason else None,
    }


def _comparison(report: DiffReport) -> schema.DiffResult:
    comparison, gate = report.comparison, report.comparison.gate
    result: schema.DiffResult = {
        "complete": comparison.complete,
        "passed": comparison.passed,
        "blind_spots": blind_spot_lines(comparison.blind_spots),
        "diagnostics": _diagnostic_rows(report.diagnostics),
        "base": _side_row(comparison.base),
        "new": _side_row(comparison.new),
        "summary": _streamed(f"{label_edit(edit, gate)}: {report.describe(edit)}" for edit in report.edits),
        "changes": _streamed(change_row(change, gate) for edit in report.edits for change in edit.changes),
        "tolerated": comparison.tolerated,
        "slowdowns": [
            {"name": name, "base_ns": base.time_ns, "new_ns": new.time_ns} for name, base, new in comparison.slowdowns
        ],
        "environment": {fact: list(values) for fact, values in report.environment_changes().items()},
    }
    if gate.accepted:
        result["accepted"] = accepted_rows(report)
    if gate.checks_work:
        result["gated_by_count"] = report.gated_by_count
    if "site" in gate.fields:
        result["moved_sites"] = comparison.moved_sites
    if comparison.one_sided_calls:
        result["not_compared"] = [
            {"side": each.side, "name": each.name, "query": each.is_query, "calls": each.calls}
            for each in comparison.one_sided_calls
        ]
    return result


def accepted_rows(report: DiffReport | SeriesReport) -> list[DiagnosticRow]:
    accepted = dict.fromkeys(each for comparison in report.comparisons for each in comparison.accepted)
    return _diagnostic_rows(by_side_and_code(accepted))


def _diagnostic_rows(diagnostics: list[Diagnostic]) -> list[DiagnosticRow]:
    return [{"code": each.code, "severity": each.severity.value, "message": each.message} for each in diagnostics]


def _side_row(side: Side) -> schema.SideRow:
    return {
        "sources": side.profile.sources,
        "runs": len(side.runs),
        "damaged": side.profile.damaged,
        "calls": side.fastest.calls,
        "time_ns": _time_ns(side.fastest),
        "flops": side.fastest.flops,
    }


def _time_ns(group: Group) -> int | None:
    return group.time_ns if group.timed else None


def _library_of(group: Group) -> str:
    """Return the library that ran most of these calls. NumPy and SciPy may each bring their own."""
    by_library = group_by(group.tallies, lambda tally: tally.library)
    return max(sorted(by_library), key=lambda library: by_library[library].calls)


def _place(fields: Sequence[str], values: FieldValues) -> schema.Place:
    return cast("schema.Place", dict(zip(fields, values)))


def _streamed(rows: Iterator[_Row]) -> list[_Row]:
    """`json_text` writes an iterator as a list, so a million rows need not be in memory together."""
    return cast("list[_Row]", rows)


def _nested(reports: list[DiffReport]) -> list[schema.Comparison]:
    """Return the comparisons of a series, each laid out as a document of its own."""
    documents = ({"run": number, **_comparison(report)} for number, report in enumerate(reports, 2))
    return cast("list[schema.Comparison]", map(nested, documents))
