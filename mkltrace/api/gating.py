"""mkltrace.diff and mkltrace.compare."""

import json
import os
from collections.abc import Iterable, Sequence
from typing import TypeAlias, cast

from mkltrace.analysis.diff import compare as comparing
from mkltrace.analysis.diff.double_counting import check_counted_once
from mkltrace.analysis.diff.gate import FAIL_ON, SLOWDOWN_FLOOR_NS, Gate, Tolerance
from mkltrace.analysis.diff.slowdowns import Slowdown
from mkltrace.api import inputs
from mkltrace.api.arguments import Words, as_list, checked_choice, checked_time_ns, checked_words
from mkltrace.api.diff_rows import ChangeRow, DiffResult
from mkltrace.api.profiles import Profile, StrPath, checked_fields
from mkltrace.commands.ingest import ingest_paths
from mkltrace.errors import Error
from mkltrace.files.folders import input_files
from mkltrace.logs.threads import default_jobs
from mkltrace.model import profile as model
from mkltrace.model.options import IngestOptions
from mkltrace.render.json import change_row, render_diff
from mkltrace.reports.diff.report import DiffReport
from mkltrace.reports.diff.series import SeriesReport
from mkltrace.reports.remarks import abridged, label_of
from mkltrace.units import parse_percent

Run: TypeAlias = Profile | StrPath
Tolerances: TypeAlias = int | str | Iterable[int | str]  # 10 calls, "5%", or both
_SLOWDOWN_FLOOR_S = SLOWDOWN_FLOOR_NS / 1e9


def diff(
    base: Run,
    new: Run,
    *,
    by: Words = (),
    fail_on: str = "change",
    tolerance: Tolerances = (),
    max_slowdown: str | None = None,
    slowdown_floor_s: float = _SLOWDOWN_FLOOR_S,
) -> list[ChangeRow]:
    """The differences that fail the gate: by default, every shape whose count differs. Empty if it holds.

    The keywords are the options of `mkltrace diff`.
    Raises Error if it could not compare everything, as an empty list would pass for agreement.
    """
    gate = gate_of(by, fail_on, tolerance, max_slowdown, slowdown_floor_s)
    (comparison,) = _comparisons([base, new], gate)
    if not comparison.complete:
        raise Error(f"cannot compare incomplete input: {abridged(comparison.blind_spots)}")
    rows = [cast("ChangeRow", change_row(change, gate)) for change in comparison.changes if change.fails]
    return rows + [_slowdown_row(slowdown, comparison) for slowdown in comparison.slowdowns]


def compare(
    base: Run,
    new: Run,
    *more: Run,
    by: Words = (),
    fail_on: str = "change",
    tolerance: Tolerances = (),
    max_slowdown: str | None = None,
    slowdown_floor_s: float = _SLOWDOWN_FLOOR_S,
) -> DiffResult:
    """The JSON of `mkltrace diff`: the verdict, every change, and the times of two or more runs side by side."""
    runs = [base, new, *more]
    comparisons = _comparisons(runs, gate_of(by, fail_on, tolerance, max_slowdown, slowdown_floor_s))
    labels = [label_of(run._model) if isinstance(run, Profile) else os.fspath(run) for run in runs]
    report = SeriesReport(comparisons, labels) if more else DiffReport(comparisons[0], title="")
    return cast("DiffResult", json.loads("".join(render_diff(report))))


def gate_of(
    by: object = (),
    fail_on: object = "change",
    tolerance: object = (),
    max_slowdown: object = None,
    slowdown_floor_s: object = _SLOWDOWN_FLOOR_S,
) -> Gate:
    """From values that are spelled as on the command line."""
    try:
        tolerances = [Tolerance.parse(str(each)) for each in as_list(tolerance)]
        max_slowdown_percent = None if max_slowdown is None else parse_percent(str(max_slowdown))
    except ValueError as error:
        raise Error(str(error)) from None
    gate = Gate(
        by=checked_words("by", by),
        fail_on=checked_choice("fail_on", fail_on, FAIL_ON),
        max_slowdown_percent=max_slowdown_percent,
        slowdown_floor_ns=checked_time_ns("slowdown_floor_s", slowdown_floor_s, may_be_zero=True),
    )
    return gate.allowing(tolerances)


def _comparisons(runs: Sequence[Run], gate: Gate) -> list[comparing.Comparison]:
    base, *others = map(_model_of, runs)
    if gate.by:
        checked_fields(gate.by, [tally for profile in (base, *others) for tally in profile.tallies])
    return [comparing.compare(base, other, gate) for other in others]


def _model_of(run: Run) -> model.Profile:
    if isinstance(run, Profile):
        return run._model
    path = os.fspath(run)
    options = IngestOptions(jobs=default_jobs(), for_diff=True)
    profile = ingest_paths([path], options)
    inputs.raise_or_warn(profile, profile.regions, options, path)
    check_counted_once(profile, input_files([path]))
    return profile


def _slowdown_row(slowdown: Slowdown, comparison: comparing.Comparison) -> ChangeRow:
    before, after = (side.amount_of(slowdown.name) for side in (comparison.base, comparison.new))
    tallies = comparison.new.profile.tallies
    return ChangeRow(
        change="slower",
        name=slowdown.name,
        library=next(tally.library for tally in tallies if tally.shape.name == slowdown.name),
        args=None,
        base_calls=before.calls,
        base_time_ns=slowdown.base_ns,
        base_flops=before.flops,
        new_calls=after.calls,
        new_time_ns=slowdown.new_ns,
        new_flops=after.flops,
        fails=True,
    )
