"""The JSON of `mkltrace replay`, which is also what the Python API returns. docs/formats.md describes it."""

from collections.abc import Iterator
from typing import cast

from mkltrace.model.replay import CandidateResult, LoggedShape
from mkltrace.reports.replay import ReplayReport
from mkltrace.storage import SCHEMA, schema
from mkltrace.storage.layout import json_text


def render_replay(report: ReplayReport) -> Iterator[str]:
    return json_text(replay_document(report))


def replay_document(report: ReplayReport) -> schema.ReplayResult:
    replay = report.replay
    return {
        "schema": SCHEMA,
        "kind": "replay",
        "complete": report.complete,
        "covered_percent": replay.covered_percent,
        "answer": report.answer(),
        "warnings": replay.warnings,
        "candidates": [_candidate_row(candidate, replay.shapes) for candidate in replay.candidates if replay.shapes],
        "left_out": [{**_logged_row(logged), "reason": reason} for logged, reason in replay.left_out],
    }


def _candidate_row(candidate: CandidateResult, shapes: list[LoggedShape]) -> schema.CandidateRow:
    rows = [_shape_row(logged, candidate) for logged in shapes]
    peaks = candidate.peaks
    return {
        "library": candidate.library,
        "version": candidate.version,
        "threads": candidate.threads,
        # These add up the rounded times, so that they agree exactly with the rows.
        "time_ns": sum(row["calls"] * row["time_ns"] for row in rows),
        "low_ns": sum(row["calls"] * row["low_ns"] for row in rows),
        "high_ns": sum(row["calls"] * row["high_ns"] for row in rows),
        "path": candidate.path,
        "lapack_path": candidate.lapack_path,
        "selection": candidate.selection,
        "attainable": {"gflops": peaks.gflops, "gbs": peaks.gbs} if peaks else None,
        "shapes": rows,
    }


def _shape_row(logged: LoggedShape, candidate: CandidateResult) -> schema.ReplayedRow:
    timing = candidate.timings[logged.shape]
    return {
        **_logged_row(logged),
        "time_ns": round(timing.time_ns),
        "low_ns": round(timing.low_ns),
        "high_ns": round(timing.high_ns),
        "borrowed": logged.shape in candidate.borrowed,
    }


def _logged_row(logged: LoggedShape) -> schema.LoggedRow:
    args = cast("schema.Args", logged.shape.args)
    logged_ns = round(logged.time_ns / logged.calls)
    return {"name": logged.shape.name, "args": args, "calls": logged.calls, "logged_ns": logged_ns}
