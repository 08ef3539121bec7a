"""What the files of earlier releases held, as today's model has it."""

from mkltrace.model.diagnostics import Diagnostic, Severity
from mkltrace.storage.checked import Row, as_text

_SEVERITIES = {"notes": Severity.NOTE, "warnings": Severity.WARNING, "problems": Severity.BLIND_SPOT}
# Version 1 kept only sentences. These words tell the ones that a gate must know.
_CODES_BY_WORDS = {
    "A baseline holds counts only": ("from-baseline", Severity.NOTE),
    "stopped reading at": ("stopped-reading", Severity.NOTE),
    "left a process running": ("left-running", Severity.BLIND_SPOT),
    "only calls that reach the program's stdout": ("log-elsewhere", Severity.BLIND_SPOT),
    "too many regions to keep apart, so --region": ("region-past-limit", Severity.BLIND_SPOT),
    "in different regions at once, so --region": ("region-of-workers", Severity.BLIND_SPOT),
}


def diagnostics_in(document: Row) -> set[Diagnostic]:
    return {diagnostic_of(as_text(text), severity) for key, severity in _SEVERITIES.items() for text in document[key]}


def diagnostic_of(text: str, severity: Severity) -> Diagnostic:
    known = (typed for words, typed in _CODES_BY_WORDS.items() if words in text)
    return Diagnostic(*next(known, ("untyped", severity)), text)
