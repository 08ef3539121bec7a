"""mkltrace export."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from mkltrace.cli import options
from mkltrace.cli.command import Command
from mkltrace.cli.console import destination, leaving_no_temporaries, write_result
from mkltrace.cli.inputs import Inputs, logs_or_stdin
from mkltrace.cli.messages import FINE, complain, warn
from mkltrace.cli.options import FilterOptions, InputOptions, OutputOptions, ingest_options
from mkltrace.errors import Error
from mkltrace.files.compression import compression_named_by
from mkltrace.files.output import is_stream, replacing
from mkltrace.model.profile import Profile
from mkltrace.render.exports import Exporter
from mkltrace.reports.remarks import filter_notes
from mkltrace.text import printable
from mkltrace.units import plural


def _export(logs: tuple[str, ...], output: OutputOptions, filters: FilterOptions, input_options: InputOptions) -> int:
    """Write every call, for a timeline or a query.

    chrome is a trace for Perfetto (.json), and sqlite a database (.db). The default is csv.
    folded sums the calls by stack for a flame graph, and so also takes saved profiles.
    """
    paths = logs_or_stdin(logs)
    inputs = Inputs(ingest_options(filters, input_options), input_options, output)
    files = inputs.files_of(paths)  # before the output is opened, which may be among them
    write = _write_single_calls if output.format.has_single_calls else _write_times
    profile = write(inputs, files, output)
    if profile is None:  # the reader of our output has left
        return FINE

    for note in filter_notes(profile):
        complain(note)
    calls = profile.total.calls
    if output.format.viewer_limit and calls > output.format.viewer_limit:
        ways = "--min-time, --max-calls, --skip, --only or --region"
        warn(f"{calls:,} calls may be too many for a viewer: narrow it with {ways}")
    return inputs.conclude(profile)


def _write_single_calls(inputs: Inputs, files: list[str], output: OutputOptions) -> Profile | None:
    profile = None
    with _open_exporter(output) as exporter:
        profile = inputs.read(files, consumers=[exporter.consume])
        exporter.finish(profile, _notes(profile))
    return profile


def _write_times(inputs: Inputs, files: list[str], output: OutputOptions) -> Profile:
    profile = inputs.read(files)
    total = profile.total
    if total.untimed and not total.timed:
        raise Error(f"these calls are untimed, and {output.format.name} holds only times")
    if total.untimed:
        warn(f"{output.format.name} holds only times, so it lacks {plural(total.untimed, 'untimed call')}")
    write_result(profile, output)
    return profile


@contextmanager
def _open_exporter(output: OutputOptions) -> Iterator[Exporter]:
    make_exporter = output.format.writer("export")
    if not output.format.needs_plain_file:
        with destination(output.path, sys.stdout) as file:
            yield make_exporter(file)
        return
    if not output.path or compression_named_by(output.path) or is_stream(output.path):
        raise click.UsageError("a database needs a plain file: use -o calls.db")
    with leaving_no_temporaries(), replacing(output.path) as temporary, make_exporter(temporary) as exporter:
        yield exporter


def _notes(profile: Profile) -> list[str]:
    notes = [*filter_notes(profile), *sorted([*profile.warnings, *profile.problems])]
    return [printable(note) for note in notes]


command = Command(
    "export", _export, [options.LOGS], [options.output_group("export"), options.FILTERS, options.FILE_INPUT]
)
