"""A diff as CSV or TSV. Programs read these, so they have other tables than those for people."""

from collections.abc import Iterator

from mkltrace.render import delimited
from mkltrace.reports.diff.report import DiffReport
from mkltrace.reports.diff.series import SeriesReport


def render_csv(report: DiffReport | SeriesReport) -> Iterator[str]:
    return delimited.render_csv(report.flat_document())


def render_tsv(report: DiffReport | SeriesReport) -> Iterator[str]:
    return delimited.render_tsv(report.flat_document())
