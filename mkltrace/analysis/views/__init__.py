"""The tables of a report. To add a view, add its function to this table."""

from collections.abc import Callable, Iterable

from mkltrace.analysis.columns import Settings
from mkltrace.analysis.document import Table
from mkltrace.analysis.study import Study
from mkltrace.analysis.views import breakdown, durations, merged, summary

# Views of the whole profile, and views that make a table for each section.
WHOLE_VIEWS: dict[str, Callable[[Study, Settings], Iterable[Table]]] = {
    "summary": summary.summary,
    "by": breakdown.by_fields,
    "tree": breakdown.tree,
    "hist": durations.histograms,
}
SECTION_VIEWS: dict[str, Callable[[Study, Settings, str], Iterable[Table]]] = {
    "name": merged.by_name,
    "args": merged.by_arguments,
    "raw": durations.slowest,
}
DEFAULT_VIEWS = ("summary", "name", "args", "raw")


def tables_of(study: Study, settings: Settings, views: Iterable[str]) -> list[Table]:
    chosen = list(dict.fromkeys(views))
    whole = [table for view in chosen if view in WHOLE_VIEWS for table in WHOLE_VIEWS[view](study, settings)]
    return whole + [
        table
        for section in study.sections
        for view in chosen
        if view in SECTION_VIEWS
        for table in SECTION_VIEWS[view](study, settings, section)
    ]
