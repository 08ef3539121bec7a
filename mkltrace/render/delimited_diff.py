"""A diff as CSV or TSV. Programs read these, so they have other tables than those for people."""

from collections.abc import Iterator, Mapping, Sequence
from typing import cast

from mkltrace.errors import Error
from mkltrace.render import delimited
from mkltrace.render.diff_json import accepted_rows, run_rows, time_rows
from mkltrace.reports.diff.report import DiffReport, SeriesReport
from mkltrace.reports.document import Column, Document, Row, Table


def render_csv(report: DiffReport | SeriesReport) -> Iterator[str]:
    return delimited.render_csv(_flat_document(report, "csv"))


def render_tsv(report: DiffReport | SeriesReport) -> Iterator[str]:
    return delimited.render_tsv(_flat_document(report, "tsv"))


def _flat_document(report: DiffReport | SeriesReport, format_name: str) -> Document:
    """Return the changes between two runs, or the JSON's `runs` and `times` of more, and what was accepted."""
    accepted = [_table("accepted", rows)] if (rows := accepted_rows(report)) else []
    if isinstance(report, DiffReport):
        return Document([], report.gate_tables(report.limit, pairs_replacements=False) + accepted, [])
    if not report.timing:
        raise Error(f"{format_name} of three or more runs holds their times, and a run has none: use --format json")
    runs, times = list(run_rows(report.timing, report.environments)), list(time_rows(report.timing))
    return Document([], [_table("runs", runs), _table("times", times), *accepted], [])


def _table(view: str, rows: Sequence[Mapping[str, object]]) -> Table:
    columns = [Column(key, key) for key in rows[0]]
    return Table(view, "", columns, [cast("Row", list(row.values())) for row in rows])
