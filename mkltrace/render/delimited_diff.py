"""A diff as CSV or TSV. Programs read these, so they have other tables than those for people."""

from collections.abc import Iterator

from mkltrace.analysis.diff.report import DiffReport
from mkltrace.analysis.diff.series import SeriesReport
from mkltrace.render import delimited


def render_csv(report: DiffReport | SeriesReport) -> Iterator[str]:
    return delimited.render_csv(report.flat_document())


def render_tsv(report: DiffReport | SeriesReport) -> Iterator[str]:
    return delimited.render_tsv(report.flat_document())
