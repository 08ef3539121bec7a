"""The result of `mkltrace report`, and what can be asked of it."""

from collections.abc import Sequence
from functools import cached_property

from mkltrace.analysis.advice import find_all
from mkltrace.analysis.stats import Stats
from mkltrace.model.profile import Profile
from mkltrace.reports import remarks
from mkltrace.reports.advice import Advice, advise
from mkltrace.reports.document import Document, Table
from mkltrace.reports.lead import lead
from mkltrace.reports.report_options import FINDINGS, ReportOptions
from mkltrace.reports.running import about_running
from mkltrace.reports.tables import TableOptions
from mkltrace.reports.top_findings import TopFindings, pointer_to_advice, top_findings
from mkltrace.reports.views import tables_of


class Report:
    """A profile with the views to show. Nothing is worked out until a format asks: JSON needs only the profile."""

    def __init__(self, profile: Profile, views: Sequence[str], options: TableOptions, wall_ns: int | None = None):
        self.profile = profile
        self.views = views
        self.options = options
        self._wall_ns = wall_ns

    @classmethod
    def of(cls, profile: Profile, options: ReportOptions, may_be_brief: bool = True) -> "Report":
        return cls(profile, options.chosen_views(), options.for_tables(may_be_brief), options.wall_ns)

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

    @cached_property
    def findings(self) -> list[Advice]:
        return advise(self.stats_with_sights)

    @cached_property
    def top_findings(self) -> TopFindings | None:
        """None where the user chose the views, or the filters left no call."""
        has_them = FINDINGS in self.views and (self.stats.total.calls or self.findings)
        return top_findings(self.findings, self.stats_with_sights) if has_them else None

    def after_findings(self) -> list[str]:
        top = self.top_findings
        return [*pointer_to_advice(top.others, self.stats, "more finding"), *top.notes] if top else []

    def document(self) -> Document:
        tables = self.tables()
        notes = [*remarks.notes(self.stats), *remarks.notes_on_rates(self.stats, tables)]
        if self.options.has_all_outside and not self.stats.outside_lines:
            notes.insert(0, "There are no samples of the time outside calls: `mkltrace run` takes them.")
        if FINDINGS not in self.views:
            notes += pointer_to_advice(find_all(self.stats_with_sights), self.stats)
        return Document([*about_running(self.profile), *remarks.headline(self.stats), *self.lead()], tables, notes)
