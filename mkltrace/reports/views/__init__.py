"""The tables of a report. To add a view, add its function to one of these two tables."""

from collections.abc import Callable, Iterable

from mkltrace.analysis.fields import needs_origin
from mkltrace.analysis.stats import Stats
from mkltrace.reports.columns import with_base_named
from mkltrace.reports.document import Table
from mkltrace.reports.tables import TableOptions
from mkltrace.reports.views import calls, outside, summary, tree

# Views of the whole profile. They come first.
WHOLE_VIEWS: dict[str, Callable[[Stats, TableOptions], Iterable[Table]]] = {
    "summary": summary.summary_view,
    "sites": calls.sites_view,
    "outside": outside.outside_view,
    "by": calls.breakdown_view,  # chosen by --by, not by --view
    "tree": tree.tree_view,
    "hist": calls.histogram_view,
}
# Views that are made for each section, whose name they get.
SECTION_VIEWS: dict[str, Callable[[Stats, TableOptions, str], Iterable[Table]]] = {
    "name": calls.name_view,
    "args": calls.arguments_view,
    "raw": calls.slowest_view,
}
DEFAULT_VIEWS = ("summary", "sites", "outside", "name", "args", "raw")


def tables_of(stats: Stats, options: TableOptions, views: Iterable[str]) -> list[Table]:
    chosen = list(dict.fromkeys(views))
    tables: list[Table] = []
    for view in chosen:
        if view in WHOLE_VIEWS:
            shows_origins = view == "by" and needs_origin(options.by)
            tables += WHOLE_VIEWS[view](stats.by_origin if shows_origins else stats, options)
    for section in stats.sections:
        for view in chosen:
            if view in SECTION_VIEWS:
                tables += SECTION_VIEWS[view](stats, options, section)
    return [with_base_named(table, stats) for table in tables]
