"""Put a report together."""

from collections.abc import Iterable

from mkltrace.analysis import remarks
from mkltrace.analysis.advice import advise
from mkltrace.analysis.columns import Settings
from mkltrace.analysis.document import Document
from mkltrace.analysis.study import Study
from mkltrace.analysis.views import tables_of
from mkltrace.units import plural


def report(study: Study, settings: Settings, views: Iterable[str]) -> Document:
    notes = list(remarks.notes(study))
    if findings := advise(study):
        rules = list(dict.fromkeys(finding.rule for finding in findings))
        named = ", ".join(rules[:2]) + (", ..." if rules[2:] else "")
        notes.append(f"Run mkltrace advise for {plural(len(findings), 'finding')}: {named}")
    return Document(remarks.headline(study), tables_of(study, settings, views), notes)
