"""mkltrace export."""

import os
from collections.abc import Iterator
from functools import partial

import click

from mkltrace.analysis.remarks import filter_notes
from mkltrace.cli import options
from mkltrace.cli.console import FINE, complain, destination, warn
from mkltrace.cli.options import Values
from mkltrace.cli.reading import conclude, logs_of, read_logs
from mkltrace.exporters.chrome import VIEWER_LIMIT, Trace
from mkltrace.exporters.tables import CSV_HEADER, write_csv, write_jsonl
from mkltrace.model.profile import Profile
from mkltrace.sources.files import expand
from mkltrace.storage.output import COMPRESSED, check_target, extension_of, replacing
from mkltrace.units import printable

FORMATS = ("csv", "jsonl", "chrome", "sqlite")


def _export(values: Values) -> int:
    """Write every call, for a timeline or a query.

    chrome is a trace for Perfetto (.json), and sqlite a database (.db). The default is csv.
    """
    chosen, output = options.format_of(values, FORMATS, json_means="chrome"), values["output"]
    if not values["format"] and chosen == "csv" and extension_of(output or "") not in ("", "csv"):
        raise click.UsageError(f"{output} does not tell the format: choose --format from {', '.join(FORMATS)}")
    logs, read = logs_of(values), options.read_options(values, by_origin=False)
    if output:
        check_target(output, expand(logs))
    profile = None
    if chosen == "sqlite":
        from mkltrace.exporters.sqlite import new_database

        if not output or output.lower().endswith(COMPRESSED) or (os.path.exists(output) and not os.path.isfile(output)):
            raise click.UsageError("a database needs a plain file: use -o calls.db")
        with replacing(output) as temporary, new_database(temporary) as database:
            profile = read_logs(logs, values, read, [database.consume])
            database.finish(profile, _notes(profile))
    elif chosen == "chrome":
        with destination(output) as file:
            trace = Trace(file)
            profile = read_logs(logs, values, read, [trace.consume])
            trace.finish(profile, _notes(profile))
    else:
        with destination(output) as file:
            profile = read_logs(logs, values, read, [partial(write_csv if chosen == "csv" else write_jsonl, file=file)])
            if chosen == "csv" and not profile.tallies:
                file.write(CSV_HEADER.encode())
    if profile is None:  # the reader of our output has left
        return FINE
    for note in filter_notes(profile):
        complain(note)
    if chosen == "chrome" and profile.total.calls > VIEWER_LIMIT:
        warn(
            f"{profile.total.calls:,} calls may be too many for a viewer: "
            "narrow it with --min-time, --max-calls, --skip, --only or --region"
        )
    return conclude(values, read, profile)


def _notes(profile: Profile) -> Iterator[str]:
    return map(printable, [*filter_notes(profile), *sorted(profile.warnings | profile.problems)])


command = options.Command(
    "export",
    _export,
    [options.LOGS],
    {"Output": options.output_options(FORMATS), "Filters": options.FILTERS, "Input": options.INPUT},
)
