"""The JSON of `mkltrace replay`, which is also what the Python API returns. docs/formats.md describes it."""

from collections.abc import Iterator
from typing import Any

from mkltrace.model.replay import CandidateResult, LoggedShape
from mkltrace.reports.replay import ReplayReport
from mkltrace.storage import SCHEMA
from mkltrace.storage.layout import json_text


def render_replay(report: ReplayReport) -> Iterator[str]:
    return json_text(replay_document(report))


def replay_document(report: ReplayReport) -> dict[str, Any]:
    replay = report.replay
    return {
        "schema": SCHEMA,
        "kind": "replay",
        "complete": report.complete,
        "covered_percent": replay.covered_percent,
        "answer": report.answer(),
        "warnings": replay.warnings,
        "candidates": [_candidate_row(candidate, replay.shapes) for candidate in replay.candidates if replay.shapes],
        "left_out": [_logged_row(logged) | {"reason": reason} for logged, reason in replay.left_out],
    }


def _candidate_row(candidate: CandidateResult, shapes: list[LoggedShape]) -> dict[str, Any]:
    rows = [_shape_row(logged, candidate) for logged in shapes]
    totals = {key: sum(row["calls"] * row[key] for row in rows) for key in ("time_ns", "low_ns", "high_ns")}
    peaks = candidate.peaks
    return {
        "library": candidate.library,
        "version": candidate.version,
        "threads": candidate.threads,
        **totals,  # of the rounded times, so that they add up exactly
        "path": candidate.path,
        "lapack_path": candidate.lapack_path,
        "selection": candidate.selection,
        "attainable": {"gflops": peaks.gflops, "gbs": peaks.gbs} if peaks else None,
        "shapes": rows,
    }


def _shape_row(logged: LoggedShape, candidate: CandidateResult) -> dict[str, Any]:
    timing = candidate.timings[logged.shape]
    times = {"time_ns": round(timing.time_ns), "low_ns": round(timing.low_ns), "high_ns": round(timing.high_ns)}
    return _logged_row(logged) | times | {"borrowed": logged.shape in candidate.borrowed}


def _logged_row(logged: LoggedShape) -> dict[str, Any]:
    logged_ns = round(logged.time_ns / logged.calls)
    return {"name": logged.shape.name, "args": logged.shape.args, "calls": logged.calls, "logged_ns": logged_ns}
