"""Notes, warnings and blind spots: what a user must be told about a result.

Code decides on a diagnostic's code or severity, never on its message, so a message can be reworded freely.
A code is part of the interface and never changes. docs/reference.md lists them all.
"""

from collections.abc import Iterable
from enum import Enum
from typing import NamedTuple


class Severity(str, Enum):
    NOTE = "note"  # stands under the tables of a report
    WARNING = "warning"  # goes to stderr
    BLIND_SPOT = "blind-spot"  # calls may be missing, so the result is incomplete and no gate passes


class Diagnostic(NamedTuple):
    code: str
    severity: Severity
    text: str
    source: str | None = None  # the input or the command that it is about

    @property
    def message(self) -> str:
        return f"{self.source}: {self.text}" if self.source else self.text


class DiagnosticType(NamedTuple):
    """A code, with its severity and the template of its sentence."""

    code: str
    severity: Severity
    template: str

    def of(self, source: str | None = None, /, **facts: object) -> Diagnostic:
        """Return the diagnostic that has these facts in its sentence."""
        return Diagnostic(self.code, self.severity, self.template.format(**facts), source)

    def is_among(self, diagnostics: Iterable[Diagnostic]) -> bool:
        return any(diagnostic.code == self.code for diagnostic in diagnostics)


def note(code: str, template: str) -> DiagnosticType:
    return DiagnosticType(code, Severity.NOTE, template)


def warning(code: str, template: str) -> DiagnosticType:
    return DiagnosticType(code, Severity.WARNING, template)


def blind_spot(code: str, template: str) -> DiagnosticType:
    return DiagnosticType(code, Severity.BLIND_SPOT, template)


def messages(diagnostics: Iterable[Diagnostic], severity: Severity) -> list[str]:
    """Return the messages of that severity, sorted."""
    return sorted({diagnostic.message for diagnostic in diagnostics if diagnostic.severity is severity})


# Those of reading and filtering. The recorder and the gate declare theirs beside the code that finds them.

UNREADABLE_INPUT = blind_spot("unreadable-input", "{reason}")
INTERRUPTED = blind_spot("interrupted", "interrupted")
KILLED = blind_spot("ended-by-signal", "ended by a signal: {name}")
PROGRAM_FAILED = blind_spot(
    "program-failed", "the program ended with exit code {exit_codes}, so it may not have made all its calls"
)
SNAPSHOT = blind_spot("snapshot", "a snapshot after {elapsed}, taken at {moment}")  # nobody can accept this one
SAVED_INCOMPLETE = blind_spot("saved-incomplete", "it was saved from incomplete input")
REGION_PAST_LIMIT = blind_spot(
    "region-past-limit", "there are too many regions to keep apart, so --region may have missed calls"
)
REGION_OF_WORKERS = blind_spot(
    "region-of-workers", "worker processes were in different regions at once, so --region may have missed calls"
)

TOO_MANY_SHAPES = warning(
    "too-many-shapes", "more than {limit:,} shapes: the rest share one row for each routine (see --max-shapes)"
)
TOO_MANY_ORIGINS = warning(
    "too-many-origins",
    "too many files and ranks to save the shapes of each: `parts` are summed over them, and `subtotals` has the "
    "routines of each (see --max-shapes)",
)
TOO_MANY_REGIONS = warning("too-many-regions", "regions past the first {limit:,} are counted as {name}")
MIXED_WORKER_REGIONS = warning(
    "mixed-regions",
    "worker processes were in different regions at once, and a call does not say whose it is: "
    "those calls are counted as {name}",
)
UNBALANCED_MARKERS = warning("unbalanced-markers", "{count}: {first}")
PHASE_IGNORED = warning("phase-ignored", "--phase has no effect on {name}, which is a saved profile")
NO_ATTAINABLE_RATES = warning(
    "no-attainable-rates", "{name} holds no attainable rates, so rates are compared within the log"
)

COUNTED_ONCE = note("counted-once", "Left out, as other inputs hold the same calls: {names}.")
FROM_BASELINE = note("from-baseline", "A baseline holds counts only, so its calls are untimed.")
STOPPED_READING = note("stopped-reading", "{option} stopped reading at {place}, after {calls}.")

# What the lines of a log tell besides their calls.

UNREAD_LINES = warning("unread-lines", "the log has lines of {library}, whose calls mkltrace does not read")
ONEDNN_REFUSALS = note("onednn-refusals", "oneDNN logged dispatch, check or error lines. {reasons}.")
SIDE_BY_SIDE = note(
    "side-by-side", "The primitives inside oneDNN's {name} ran side by side on several threads. {consequence}."
)

# These name no source, as each of a job's thousands of logs would repeat them.
CODES_OF_THE_WHOLE_JOB = frozenset(each.code for each in (UNREAD_LINES, ONEDNN_REFUSALS, SIDE_BY_SIDE))
