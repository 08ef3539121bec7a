"""The JSON of each command. docs/formats.md describes it, and `storage` has what is read back."""

from collections.abc import Iterator
from typing import Any

from mkltrace.analysis.diff.changes import Change
from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.diff.sides import Side
from mkltrace.analysis.diff.slowdowns import Slowdown
from mkltrace.analysis.diff.surplus import Surplus
from mkltrace.analysis.sites import Site
from mkltrace.analysis.times.records import routine_records, run_records
from mkltrace.analysis.times.timing import Timing
from mkltrace.reports.advice import Advice, AdviceReport
from mkltrace.reports.diff.report import DiffReport
from mkltrace.reports.diff.series import SeriesReport
from mkltrace.reports.report import Report
from mkltrace.storage import SCHEMA
from mkltrace.storage.layout import json_text, nested
from mkltrace.storage.save import profile_json


def render_report(report: Report) -> Iterator[str]:
    return profile_json(report.profile)


def render_advice(report: AdviceReport) -> Iterator[str]:
    findings = [_finding_row(finding) for finding in report.findings]
    head = {"schema": SCHEMA, "kind": "advise", "complete": report.profile.complete}
    return json_text({**head, "findings": findings, "notes": report.notes})


def render_diff(report: DiffReport | SeriesReport) -> Iterator[str]:
    gate_keys = _series_keys(report) if isinstance(report, SeriesReport) else _comparison_keys(report)
    return json_text({"schema": SCHEMA, "kind": "diff", **gate_keys, **_time_keys(report.timing)})


def _time_keys(timing: Timing | None) -> dict[str, object]:
    return {"runs": run_records(timing), "times": routine_records(timing)} if timing else {}


def _series_keys(series: SeriesReport) -> dict[str, object]:
    numbered = enumerate(series.reports, 2)
    return {
        "complete": all(report.comparison.complete for report in series.reports),
        "passed": all(report.comparison.passed for report in series.reports),
        "inputs": series.labels,
        "comparisons": (nested({"run": number, **_comparison_keys(report)}) for number, report in numbered),
    }


def _comparison_keys(report: DiffReport) -> dict[str, object]:
    comparison = report.comparison
    changes = (change for edit in report.edits for change in edit.changes)
    document = {
        "complete": comparison.complete,
        "passed": comparison.passed,
        "blind_spots": comparison.blind_spots,
        "base": _side_row(comparison.base),
        "new": _side_row(comparison.new),
        "summary": (f"{edit.label}: {report.describe(edit)}" for edit in report.edits),
        "changes": (change_row(change, comparison.gate) for change in changes),
        "tolerated": comparison.tolerated,
        "slowdowns": [_slowdown_row(slowdown) for slowdown in comparison.slowdowns],
        "environment": report.environment_changes(),
    }
    if comparison.gate.checks_work:
        document["gated_by_count"] = report.gated_by_count
    if "site" in comparison.gate.fields:
        document["moved_sites"] = comparison.moved_sites
    if comparison.surpluses:
        document["not_compared"] = [_surplus_row(surplus) for surplus in comparison.surpluses]
    return document


def change_row(change: Change, gate: Gate) -> dict[str, Any]:
    row: dict[str, Any] = {
        "change": change.direction,
        "name": change.name,
        "library": change.library,
        "args": change.shape.args if change.shape else None,
        **dict(zip(gate.fields, change.field_values)),
        "base_calls": change.base.calls,
        "base_time_ns": change.base.time_ns,
        "base_flops": change.base.flops,
        "new_calls": change.new.calls,
        "new_time_ns": change.new.time_ns,
        "new_flops": change.new.flops,
        "fails": change.fails,
    }
    if growth := change.growth:
        row |= {"measure": growth.measure.value, "base_work": growth.base, "new_work": growth.new}
    if change.suspects.calls_by_site:
        row["sites"] = [{"site": site, "calls": calls} for site, calls in change.suspects.calls_by_site]
    return row


def _finding_row(finding: Advice) -> dict[str, Any]:
    return {
        "rule": finding.rule,
        "name": finding.name,
        "time_ns": finding.time_ns,
        "share_percent": finding.share_percent,
        "evidence": finding.evidence,
        "advice": finding.remedy,
        "gain": finding.gain,
        "saved_ns": finding.saved_ns,
        "saved_percent": finding.saved_percent,
        "sites": [_site_row(site) for site in finding.sites],
    }


def _site_row(site: Site) -> dict[str, Any]:
    return {
        "site": site.name,
        "function": site.function,
        "source_text": site.source_text,
        "calls": site.calls,
        "time_ns": site.time_ns,
    }


def _surplus_row(surplus: Surplus) -> dict[str, Any]:
    return {"side": surplus.side, "name": surplus.name, "query": surplus.is_query, "calls": surplus.calls}


def _side_row(side: Side) -> dict[str, Any]:
    total = side.total
    return {
        "sources": side.profile.sources,
        "runs": len(side.runs),
        "damaged": side.profile.damaged,
        "calls": total.calls,
        "time_ns": total.time_ns,
        "flops": total.flops,
    }


def _slowdown_row(slowdown: Slowdown) -> dict[str, Any]:
    return {"name": slowdown.name, "base_ns": slowdown.base_ns, "new_ns": slowdown.new_ns}
