"""`mkltrace.diff` and `mkltrace.compare`, which compare runs as `mkltrace diff` does."""

import json
import os
from collections.abc import Iterable, Sequence
from typing import TypeAlias, cast

from mkltrace.analysis.diff.blind_spots import BLIND_SPOT_CODES, RERUNS_UNDECLARED, accepting
from mkltrace.analysis.diff.gate import FAIL_ON, Gate, Tolerance
from mkltrace.analysis.noise import NOISE_FLOOR_NS
from mkltrace.api.arguments import Words, as_list, checked_choice, checked_time_ns, checked_words
from mkltrace.api.profiles import Profile, StrPath
from mkltrace.api.reading import raise_or_warn
from mkltrace.commands.diff import diff_runs, options_for_diff
from mkltrace.commands.ingest import ingest_paths
from mkltrace.errors import Error
from mkltrace.logs.threads import default_jobs
from mkltrace.model import profile as model
from mkltrace.model.options import IngestOptions
from mkltrace.render.diff_json import change_row, render_diff, slowdown_as_change_row
from mkltrace.reports.diff.notes import blind_spot_lines, codes_of
from mkltrace.reports.diff.report import DiffReport, SeriesReport
from mkltrace.reports.remarks import abridged
from mkltrace.storage.diff_schema import ChangeRow, DiffResult
from mkltrace.units import parse_percent

Run: TypeAlias = Profile | StrPath
Tolerances: TypeAlias = int | str | Iterable[int | str]  # 10 calls, "5%", or both
_SLOWDOWN_FLOOR_S = NOISE_FLOOR_NS / 1e9


def diff(
    base: Run,
    new: Run,
    *,
    by: Words = (),
    fail_on: str = "change",
    tolerance: Tolerances = (),
    max_slowdown: str | None = None,
    slowdown_floor_s: float = _SLOWDOWN_FLOOR_S,
    reruns: bool | None = None,
    accept: Words = (),
) -> list[ChangeRow]:
    """Return the differences that fail the gate: by default, every shape whose count differs. Empty if it holds.

    The keywords are the options of `mkltrace diff`; `reruns=True` is --reruns, and `reruns=False` is --one-run.
    Raises Error if it could not compare everything, as an empty list would pass for agreement.
    """
    gate = gate_of(by, fail_on, tolerance, max_slowdown, slowdown_floor_s, reruns, accept)
    comparison = cast("DiffReport", _report([base, new], gate)).comparison
    if not comparison.complete:
        reasons = abridged(blind_spot_lines(comparison.blind_spots))
        keywords = " (reruns=True or reruns=False)" if RERUNS_UNDECLARED.is_among(comparison.blind_spots) else ""
        if not keywords and (codes := codes_of(comparison.blind_spots)):
            keywords = f" (or accept={codes!r})"
        raise Error(f"cannot compare incomplete input: {reasons}{keywords}")
    rows = [change_row(change, gate) for change in comparison.changes if change.fails]
    return rows + list(map(slowdown_as_change_row, comparison.slowdowns))


def compare(
    base: Run,
    new: Run,
    *more: Run,
    by: Words = (),
    fail_on: str = "change",
    tolerance: Tolerances = (),
    max_slowdown: str | None = None,
    slowdown_floor_s: float = _SLOWDOWN_FLOOR_S,
    reruns: bool | None = None,
    accept: Words = (),
) -> DiffResult:
    """Return the JSON of `mkltrace diff`: the verdict, every change, and the times of two or more runs."""
    gate = gate_of(by, fail_on, tolerance, max_slowdown, slowdown_floor_s, reruns, accept)
    report = _report([base, new, *more], gate)
    return cast("DiffResult", json.loads("".join(render_diff(report))))


def gate_of(
    by: object = (),
    fail_on: object = "change",
    tolerance: object = (),
    max_slowdown: object = None,
    slowdown_floor_s: object = _SLOWDOWN_FLOOR_S,
    reruns: object = None,
    accept: object = (),
) -> Gate:
    """Return the gate for values that are spelled as on the command line."""
    if not (reruns is None or isinstance(reruns, bool)):
        raise Error(f"reruns is True, False or None, not {reruns!r}")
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
        reruns=reruns,
        accepted=frozenset(checked_words("accept", accept, BLIND_SPOT_CODES)),
    )
    return gate.allowing(tolerances)


def _report(runs: Sequence[Run], gate: Gate) -> DiffReport | SeriesReport:
    options = options_for_diff(IngestOptions(jobs=default_jobs()), gate)

    def read(files: list[str]) -> model.Profile:
        profile = ingest_paths(files, options)
        raise_or_warn(accepting(profile, gate.accepted), options, files[0])
        return profile

    return diff_runs([run._model if isinstance(run, Profile) else os.fspath(run) for run in runs], gate, read)
