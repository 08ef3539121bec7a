"""The source lines whose calls took most time."""

from collections.abc import Iterator

from mkltrace.analysis.sites import (
    FUNCTION,
    SITE,
    SOURCE_TEXT,
    by_site,
    costliest_value,
    function_cell,
    has_sites,
    source_cell,
)
from mkltrace.analysis.stats import Stats
from mkltrace.model.shape import value_order
from mkltrace.model.tally import by_name, group_by
from mkltrace.reports.document import Cell, Column, Table
from mkltrace.reports.tables import TableBuilder, TableOptions

NO_SITE = "(no site)"

_LABELS = [SITE, FUNCTION, SOURCE_TEXT, Column("name", "Mainly")]
_STATISTICS = ("calls", "time", "share")


def sites_view(stats: Stats, options: TableOptions) -> Iterator[Table]:
    if not has_sites(stats):
        return
    groups = group_by(stats.profile.tallies, by_site)

    def labels_of(site: str | None) -> list[Cell]:
        group = groups[site]
        main_routine = costliest_value(group, by_name)
        return [site or NO_SITE, function_cell(group), source_cell(site, stats.profile), main_routine]

    builder = TableBuilder(stats, options, _LABELS, _STATISTICS)
    builder.add_top(groups, stats.total, labels_of, tie_break=value_order)
    yield builder.table("sites", "Top sites").without_if_empty(FUNCTION, SOURCE_TEXT)
