"""The result of `mkltrace report`, and what can be asked of it."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from mkltrace.analysis.advice import find_all
from mkltrace.analysis.advice.finding import Finding
from mkltrace.analysis.figures import FIGURES
from mkltrace.analysis.stats import Stats
from mkltrace.model.profile import Profile
from mkltrace.reports import remarks
from mkltrace.reports.document import Document, Table
from mkltrace.reports.lead import lead
from mkltrace.reports.tables import DEFAULT_ROWS, TableOptions
from mkltrace.reports.views import DEFAULT_VIEWS, SECTION_VIEWS, WHOLE_VIEWS, tables_of
from mkltrace.text import first_few
from mkltrace.units import plural

VIEW_CHOICES = [view for view in (*WHOLE_VIEWS, *SECTION_VIEWS) if view != "by"]
SORT_CHOICES = [name for name in (*FIGURES, "name") if name != "cumulative"]
_NAMED_RULES = 2


class Report:
    """A profile with the views to show. Nothing is worked out until a format asks: JSON needs only the profile."""

    def __init__(self, profile: Profile, views: Sequence[str], options: TableOptions, wall_ns: int | None = None):
        self.profile = profile
        self.views = views
        self.options = options
        self._wall_ns = wall_ns

    @cached_property
    def stats_with_sights(self) -> Stats:
        """What the rules go by."""
        return Stats(self.profile, self._wall_ns)

    @property
    def stats(self) -> Stats:
        return self.stats_with_sights.plain

    def tables(self) -> list[Table]:
        return tables_of(self.stats, self.options, self.views)

    def lead(self) -> list[str]:
        """Return the first paragraph, which is part of the summary view."""
        return lead(self.stats) if "summary" in self.views else []

    def document(self) -> Document:
        tables = self.tables()
        notes = [*remarks.notes(self.stats), *remarks.notes_on_rates(self.stats, tables)]
        if findings := find_all(self.stats_with_sights):
            notes.append(_pointer_to_advice(findings, self.profile))
        return Document([*remarks.headline(self.stats), *self.lead()], tables, notes)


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
        return self.views or DEFAULT_VIEWS

    def report_on(self, profile: Profile, may_be_brief: bool = True) -> Report:
        """Return the report. It leaves out what tells little, unless the user chose its views or its rows."""
        skips_repeats = may_be_brief and not self.views
        is_brief = skips_repeats and self.limit is None and not self.by and self.sort == "time"
        table_options = TableOptions(
            self.rows(), self.sort, self.columns, self.by, skips_repeats=skips_repeats, is_brief=is_brief
        )
        return Report(profile, self.chosen_views(), table_options, self.wall_ns)


def _pointer_to_advice(findings: list[Finding], profile: Profile) -> str:
    rules = first_few(list(dict.fromkeys(finding.rule for finding in findings)), _NAMED_RULES)
    on_what = " on the profile (run -o NAME.json)" if profile.runs else ""  # a plain run leaves no file to name
    return f"Run mkltrace advise{on_what} for {plural(len(findings), 'finding')}: {', '.join(rules)}"
