"""The result of `mkltrace advise`."""

from mkltrace.analysis import remarks
from mkltrace.analysis.advice import advise
from mkltrace.analysis.document import Column, Document, Row, Table, Unit
from mkltrace.analysis.study import Study
from mkltrace.model.profile import Profile

NO_FINDINGS = "No findings: nothing in this log matches a known problem."

_COLUMNS = [
    Column("rule", "Rule"),
    Column("name", "About"),
    Column("time_ns", "At stake", Unit.NS),
    Column("share_percent", "%", Unit.PERCENT),
    Column("evidence", "Evidence"),
    Column("advice", "Try"),
    Column("gain", "Measured gain"),
]


class AdviceReport:
    def __init__(self, profile: Profile) -> None:
        study = Study(profile)
        self.profile = profile
        self.headline = remarks.headline(study)
        self.findings = advise(study)
        self.notes = list(remarks.filter_notes(profile))

    def document(self) -> Document:
        rows: list[Row] = [
            [found.rule, found.name, found.time_ns, found.share_percent, found.evidence, found.remedy, found.gain]
            for found in self.findings
        ]
        notes = self.notes if self.findings else [NO_FINDINGS, *self.notes]
        return Document(self.headline, [Table("findings", "Findings", _COLUMNS, rows)], notes)
