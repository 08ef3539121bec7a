"""What a user can ask of a report. A command needs this before it reads its input, and the report only afterwards."""

from typing import NamedTuple

from mkltrace.analysis.figures import FIGURES
from mkltrace.reports.tables import DEFAULT_ROWS, TableOptions
from mkltrace.reports.views import DEFAULT_VIEWS, SECTION_VIEWS, WHOLE_VIEWS

VIEW_CHOICES = [view for view in (*WHOLE_VIEWS, *SECTION_VIEWS) if view != "by"]
SORT_CHOICES = [name for name in (*FIGURES, "name") if name != "cumulative"]
FINDINGS = "findings"  # a view of the default report, which is no table
NOTEBOOK_VIEWS = ("summary", "sites", "name", FINDINGS)


class ReportOptions(NamedTuple):
    limit: int | None
    views: tuple[str, ...]
    by: tuple[str, ...]
    columns: tuple[str, ...]
    sort: str
    wall_ns: int | None

    def rows(self) -> int:
        return DEFAULT_ROWS if self.limit is None else self.limit

    def chosen_views(self) -> tuple[str, ...]:
        if self.by:
            return (*(self.views or ["summary"]), "by")
        return self.views or (*DEFAULT_VIEWS, FINDINGS)

    def for_tables(self, may_be_brief: bool) -> TableOptions:
        """Return the options of its tables. They leave out what tells little, unless the user chose views or rows."""
        skips_repeats = may_be_brief and not self.views
        return TableOptions(
            self.rows(),
            self.sort,
            self.columns,
            self.by,
            skips_repeats=skips_repeats,
            is_brief=skips_repeats and self.limit is None and not self.by and self.sort == "time",
            has_all_outside="outside" in self.views and self.limit is None,
        )
