"""mkltrace advise."""

from contextlib import nullcontext
from threading import Event

import click

from mkltrace.cli import options
from mkltrace.cli.command import Command, OptionGroup, option
from mkltrace.cli.console import watching_measurements, write_result
from mkltrace.cli.inputs import Inputs, logs_or_stdin
from mkltrace.cli.messages import INTERRUPTED, warn
from mkltrace.cli.options import FilterOptions, InputOptions, OutputOptions, ingest_options
from mkltrace.commands import advise
from mkltrace.model.options import DEFAULT_BUDGET_NS, ReplayControls, ReplayOptions
from mkltrace.system import require_linux


def _replay_options(replays: bool, library: str | None, budget_ns: int | None) -> ReplayOptions | None:
    if not replays and (library or budget_ns):
        raise click.UsageError("--library and --budget need --replay")
    return ReplayOptions([library] if library else [], budget_ns=budget_ns or DEFAULT_BUDGET_NS) if replays else None


_REPLAY = OptionGroup(
    "Replay",
    "replay_options",
    _replay_options,
    [
        option("--replay", "replays", is_flag=True, help="Measure what each finding would save, on this machine."),
        option("--library", metavar="NAME|PATH", help="The library to measure with.  [default: the program's]"),
        options.BUDGET,
    ],
)


def _advise(
    logs: tuple[str, ...],
    replay_options: ReplayOptions | None,
    output: OutputOptions,
    filters: FilterOptions,
    input_options: InputOptions,
) -> int:
    """Say what looks wrong or slow, and what to try.

    Findings are ranked by the time at stake, which is about what their cure could save. With
    --replay that is measured, and those that save nothing are dropped.
    """
    if replay_options:
        require_linux("--replay")
    inputs = Inputs(ingest_options(filters, input_options), input_options, output)
    profile = inputs.read(logs_or_stdin(logs), uses_samples=True)
    for warning in advise.warnings_about(profile):
        warn(warning.message)
    with watching_measurements() if replay_options else nullcontext(ReplayControls(Event())) as controls:
        report = advise.advise(profile, replay_options, controls)
    write_result(report, output)
    if output.path or not output.format.fits_a_screen:  # on a screen they are in the result
        for message in report.warnings:
            warn(message)

    exit_code = inputs.conclude(profile)
    return INTERRUPTED if report.was_interrupted else exit_code


command = Command(
    "advise",
    _advise,
    [options.LOGS],
    [_REPLAY, options.output_group("advise"), options.FILTERS, options.FILE_INPUT_WITH_MPI],
)
