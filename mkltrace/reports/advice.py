"""The result of `mkltrace advise`."""

from mkltrace.analysis.advice import advise
from mkltrace.analysis.advice.finding import Finding
from mkltrace.analysis.advice.gains import Checked, Measure, check
from mkltrace.analysis.sites import Site
from mkltrace.analysis.stats import Stats
from mkltrace.model.profile import Profile
from mkltrace.reports import remarks
from mkltrace.reports.document import Column, Document, Row, Table, Unit

NO_FINDINGS = "No findings: nothing in these calls matches a known problem."
NO_TIMES = "these calls have no times, so only failures can be found"

_WHERE = Column("sites", "Where")
_SAVED = Column("saved_ns", "Saves", Unit.NS)
_SAVED_SHARE = Column("saved_percent", "% saved", Unit.PERCENT)
_COLUMNS = [
    Column("rule", "Rule"),
    Column("name", "About"),
    Column("time_ns", "At stake", Unit.NS),
    Column("share_percent", "%", Unit.PERCENT),
    Column("evidence", "Evidence"),
    Column("advice", "Try"),
    Column("gain", "Measured gain"),
    _WHERE,
    _SAVED,
    _SAVED_SHARE,
]


class AdviceReport:
    def __init__(self, profile: Profile) -> None:
        self._stats = stats = Stats(profile)
        self.profile = profile
        self.headline = remarks.headline(stats)
        self.findings = advise(stats)
        self.if_empty = NO_FINDINGS
        self.notes = list(remarks.filter_notes(profile))

    def check_by_replay(self, cores: int, measure: Measure) -> Checked:
        checked = check(self.findings, self._stats, cores, measure)
        if self.findings and not checked.findings:
            self.if_empty = "No finding is left: none of the changes gained anything."
        self.findings = checked.findings
        self.notes = [*checked.notes, *(f"Warning: {warning}." for warning in checked.warnings), *self.notes]
        return checked

    def document(self) -> Document:
        table = Table("findings", "Findings", _COLUMNS, [_row(finding) for finding in self.findings])
        notes = self.notes if self.findings else [self.if_empty, *self.notes]
        for column in _WHERE, _SAVED, _SAVED_SHARE:
            table = table.without_if_empty(column)
        return Document(self.headline, [table], notes)


def _row(found: Finding) -> Row:
    where = " | ".join(map(_with_its_text, found.sites)) or None
    stake: Row = [found.rule, found.name, found.time_ns, found.share_percent]
    return [*stake, found.evidence, found.remedy, found.gain, where, found.saved_ns, found.saved_percent]


def _with_its_text(site: Site) -> str:
    return f"{site.describe()}: {site.short_text()}" if site.source_text else site.describe()
