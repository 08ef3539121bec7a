"""mkltrace advise."""

from mkltrace.analysis import remarks
from mkltrace.analysis.advice import advise
from mkltrace.analysis.document import Document
from mkltrace.analysis.study import Study
from mkltrace.cli import options
from mkltrace.cli.console import emit, screen_of, warn
from mkltrace.cli.formats import DOCUMENT_FORMATS, render
from mkltrace.cli.reading import conclude, logs_of, read_logs
from mkltrace.render.findings import render_findings, with_findings
from mkltrace.storage import SCHEMA
from mkltrace.storage.save import json_lines

FORMATS = (*DOCUMENT_FORMATS, "json")


def _advise(values: options.Values) -> int:
    """Say what looks wrong or slow, and what to try.

    Findings are ranked by the time at stake. Each has its evidence from the log and, where one was
    measured, the gain.
    """
    chosen, output = options.format_of(values, FORMATS), values["output"]
    read = options.read_options(values, by_origin=False)
    profile = read_logs(logs_of(values), values, read)
    study = Study(profile)
    findings = advise(study)
    document = Document(remarks.headline(study), [], list(remarks.filter_notes(profile)))
    if not study.total.timed:
        warn("these calls have no times, so only failures can be found")
    if chosen == "json":
        rows = [finding._asdict() for finding in findings]
        emit(json_lines({"schema": SCHEMA, "kind": "advise", "complete": profile.complete, "findings": rows}), output)
    elif chosen == "table":
        emit(render_findings(document, findings, screen_of(output)), output)
    else:
        emit(render(with_findings(document, findings), chosen, output), output)
    return conclude(values, read, profile)


command = options.Command(
    "advise",
    _advise,
    [options.LOGS],
    {"Output": options.output_options(FORMATS), "Filters": options.FILTERS, "Input": [*options.INPUT, options.MPI]},
)
