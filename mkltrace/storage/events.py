"""The events of a call log, to and from JSON."""

from mkltrace.model.diagnostics import Diagnostic, Severity
from mkltrace.model.events import Banner, Creation, Damage, Event, Failure, Marker, SeenBy, SourceLine
from mkltrace.model.profile import LOG, TRACER
from mkltrace.storage.checked import Row, as_banner, as_count, as_failure, as_text, optional_count
from mkltrace.storage.migrations import diagnostic_of
from mkltrace.storage.save import banner_row
from mkltrace.text import decoded


def event_row(event: Event) -> Row:
    match event:
        case Banner():
            return {"event": "banner", **banner_row(event, count=1)}
        case Creation():
            return {"event": "creation", "name": event.name, "time_ns": event.time_ns}
        case Damage():
            return {"event": "damage", "text": decoded(event.text)}
        case Failure():
            return {"event": "error", "name": event.name, "message": event.message}
        case Marker():
            whose = {"rank": event.rank, "process": event.process}
            return {"event": event.action, "name": event.name, **whose, "stamp_ns": event.stamp_ns}
        case SeenBy():
            return {"event": "seen_by", "way": event.way}
        case SourceLine():
            return {"event": "source_line", "site": event.site, "text": event.text}
        case Diagnostic():
            return {"event": "unseen", "reason": event.text}


def as_event(row: Row) -> Event:
    match row["event"]:
        case "banner":
            return as_banner(row)
        case "creation":
            return Creation(as_text(row["name"]), as_count(row["time_ns"]))
        case "damage":
            return Damage(as_text(row["text"]).encode())
        case "error":
            return as_failure(row)
        case "begin" | "end" | "phase" as action:
            rank, process = optional_count(row, "rank"), optional_count(row, "process")
            return Marker(action, as_text(row["name"]), rank, process, stamp_ns=optional_count(row, "stamp_ns"))
        case "seen_by" if row["way"] in (LOG, TRACER):
            return SeenBy(row["way"])
        case "source_line":
            return SourceLine(as_text(row["site"]), as_text(row["text"]))
        case "unseen":
            return diagnostic_of(as_text(row["reason"]), Severity.BLIND_SPOT)
    raise ValueError("an unknown event")
