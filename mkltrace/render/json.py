"""The JSON of `report`, `advise`, `replay` and `tune`. The Python API returns the same rows."""

from collections.abc import Iterator
from operator import itemgetter
from typing import cast

from mkltrace.analysis.sites import Site
from mkltrace.model.replay import CandidateResult, LoggedShape
from mkltrace.model.tuning import Compared, Tuned, Tuning
from mkltrace.reports.advice import Advice, AdviceReport
from mkltrace.reports.replay import ReplayReport
from mkltrace.reports.report import Report
from mkltrace.reports.tune import TuneReport
from mkltrace.routines.fft import PLANNER
from mkltrace.routines.libraries import name_and_version
from mkltrace.storage import SCHEMA, result_schema, schema
from mkltrace.storage.layout import json_text
from mkltrace.storage.save import profile_json


def render_report(report: Report) -> Iterator[str]:
    return profile_json(report.profile)


def render_advice(report: AdviceReport) -> Iterator[str]:
    document: result_schema.AdviceResult = {
        "schema": SCHEMA,
        "kind": "advise",
        "complete": report.profile.complete,
        "findings": list(map(finding_row, report.findings)),
        "notes": report.notes,
    }
    return json_text(document)


def finding_row(finding: Advice) -> result_schema.FindingRow:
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


def _site_row(site: Site) -> result_schema.SiteRow:
    return {
        "site": site.name,
        "function": site.function,
        "source_text": site.source_text,
        "via": site.via,
        "calls": site.calls,
        "time_ns": site.time_ns,
    }


def render_replay(report: ReplayReport) -> Iterator[str]:
    return json_text(replay_document(report))


def replay_document(report: ReplayReport) -> result_schema.ReplayResult:
    replay = report.replay
    candidates = [
        _candidate_row(candidate, comparison.shapes, number)
        for number, comparison in enumerate(replay.comparisons)
        for candidate in comparison.candidates
    ]
    return {
        "schema": SCHEMA,
        "kind": "replay",
        "complete": report.complete,
        "covered_percent": replay.covered_percent,
        "answer": report.answer(),
        "warnings": replay.warnings,
        "candidates": sorted(candidates, key=itemgetter("comparison", "time_ns")),  # rounding may have swapped two
        "left_out": [{**_logged_row(logged), "reason": reason} for logged, reason in replay.left_out],
    }


def _candidate_row(
    candidate: CandidateResult, shapes: list[LoggedShape], comparison: int
) -> result_schema.CandidateRow:
    rows = [_shape_row(logged, candidate) for logged in shapes]
    peaks = candidate.peaks
    return {
        "library": candidate.library,
        "version": candidate.version,
        "threads": candidate.threads,
        "own": candidate.is_own,
        "as_is": candidate.is_as_is,
        "comparison": comparison,
        # These add up the rounded times, so that they agree exactly with the rows.
        "time_ns": sum(row["calls"] * row["time_ns"] for row in rows),
        "low_ns": sum(row["calls"] * row["low_ns"] for row in rows),
        "high_ns": sum(row["calls"] * row["high_ns"] for row in rows),
        "path": candidate.path,
        "lapack_path": candidate.lapack_path,
        "setting": candidate.setting,
        "selection": candidate.selection,
        "attainable": {"gflops": peaks.gflops, "gbs": peaks.gbs} if peaks else None,
        "shapes": rows,
    }


def _shape_row(logged: LoggedShape, candidate: CandidateResult) -> result_schema.ReplayedRow:
    timing = candidate.timings[logged.shape]
    return {
        **_logged_row(logged),
        "time_ns": round(timing.time_ns),
        "low_ns": round(timing.low_ns),
        "high_ns": round(timing.high_ns),
        "borrowed": logged.shape in candidate.borrowed,
    }


def _logged_row(logged: LoggedShape) -> result_schema.LoggedRow:
    args = cast("schema.Args", logged.shape.args)
    logged_ns = round(logged.time_ns / logged.calls)
    row: result_schema.LoggedRow = {
        "name": logged.shape.name,
        "args": args,
        "calls": logged.calls,
        "logged_ns": logged_ns,
    }
    if planner := args.pop(PLANNER, None):  # so that the arguments are those of the profile
        row["planner"] = str(planner)
    return row


def render_tune(report: TuneReport) -> Iterator[str]:
    return json_text(tune_document(report))


def tune_document(report: TuneReport) -> result_schema.TuneResult:
    tuning, comparison = report.tuning, report.tuning.comparison
    return {
        "schema": SCHEMA,
        "kind": "tune",
        "complete": tuning.complete,
        "verdict": tuning.verdict.value,
        "answer": list(map(str, report.answer())),
        "warnings": list(tuning.warnings),
        "blas_percent": tuning.blas_percent,
        "compared": comparison and _compared(comparison),
        "candidates": [_tuned_row(candidate, tuning) for candidate in tuning.candidates],
        "left_out": [{"candidate": label, "reason": reason} for label, reason in tuning.left_out],
    }


def _compared(comparison: Compared) -> result_schema.Compared:
    relative, absolute = comparison.tolerance
    return {"numbers": comparison.numbers, "relative": relative, "absolute": absolute}


def _tuned_row(candidate: Tuned, tuning: Tuning) -> result_schema.TunedRow:
    libraries, timing = candidate.libraries, candidate.timing
    name, version = name_and_version(libraries[0].release if libraries else "")
    return {
        "library": name,
        "version": version,
        "threads": libraries[0].threads if libraries else None,
        "as_is": candidate.as_is,
        "runs": len(candidate.samples_ns),
        "wall_ns": timing and round(timing.time_ns),
        "low_ns": timing and round(timing.low_ns),
        "high_ns": timing and round(timing.high_ns),
        "same_result": False if candidate.problem else tuning.is_checked or None,
        "command": candidate.command,
        "winner": candidate == tuning.winner,
        "problem": candidate.problem and candidate.problem.text,
        "libraries": [cast("result_schema.UsedLibraryRow", library._asdict()) for library in libraries],
    }
