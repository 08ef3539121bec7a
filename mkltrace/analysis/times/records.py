"""The figures as flat rows, for JSON and for pandas. docs/formats.md describes the keys."""

from collections.abc import Iterator
from typing import Any

from mkltrace.analysis.times.reasons import flops_of, reason_for
from mkltrace.analysis.times.shares import Share
from mkltrace.analysis.times.timing import Gain, Timing
from mkltrace.reports.document import Column, Table

Record = dict[str, Any]


def run_records(timing: Timing) -> Iterator[Record]:
    """One for each run. They are numbered from 1, which is the base."""
    for index, run in enumerate(timing.runs):
        wall, kernel = (timing.wall_gain(index), timing.kernel_gain(index)) if index else (Gain(), Gain())
        yield {
            "run": index + 1,
            "version": run.environment.get("version"),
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


def routine_records(timing: Timing) -> Iterator[Record]:
    """One for each row of the table and each run, in the table's order."""
    for share in timing.shares:
        for index in range(len(timing.runs)):
            yield _routine_record(timing, share, index)


def record_tables(timing: Timing) -> list[Table]:
    return [_table("runs", list(run_records(timing))), _table("times", list(routine_records(timing)))]


def _table(view: str, records: list[Record]) -> Table:
    columns = [Column(key, key) for key in records[0]]
    return Table(view, "", columns, [list(record.values()) for record in records])


def _routine_record(timing: Timing, share: Share, index: int) -> Record:
    part = share.parts[index]
    gain = timing.gain_of(share, index) if index else Gain()
    reason = reason_for(timing, share, index) if index else None
    return {
        "run": index + 1,
        "name": share.name,
        "replaced_by": ", ".join(share.replaced_by) or None,
        **dict(zip(timing.fields, share.field_values)),
        "calls": part.calls,
        "flops": flops_of(part),
        "time_ns": None if part.calls and part.untimed == part.calls else part.time_ns,
        "change_ns": part.time_ns - share.parts[0].time_ns if index else None,
        "speed_up": gain.speed_up,
        "efficiency_percent": gain.efficiency_percent,
        "cause": reason.cause if reason else None,
        "why": reason.text if reason else None,
    }
