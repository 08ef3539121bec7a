"""mkltrace replay."""

from mkltrace.cli import options
from mkltrace.cli.command import Command, OptionGroup
from mkltrace.cli.console import write_result
from mkltrace.cli.inputs import Inputs, logs_or_stdin
from mkltrace.cli.measuring import REPLAY, watching_a_replay
from mkltrace.cli.messages import INTERRUPTED, TROUBLE, complain, warn
from mkltrace.cli.options import FilterOptions, InputOptions, OutputOptions, ingest_options
from mkltrace.commands.replay import replay
from mkltrace.model.options import ReplayOptions
from mkltrace.reports.tables import DEFAULT_ROWS

_ROWS = OptionGroup(
    "Output", "rows", lambda limit: DEFAULT_ROWS if limit is None else limit, [options.rows_option(DEFAULT_ROWS)]
)


def _replay(
    logs: tuple[str, ...],
    replay_options: ReplayOptions,
    rows: int,
    output: OutputOptions,
    filters: FilterOptions,
    input_options: InputOptions,
) -> int:
    """Find the library and the thread count that are fastest for these calls.

    It makes the costliest calls of the logs or profiles again on this machine, with random operands.
    """
    inputs = Inputs(ingest_options(filters, input_options), input_options, output.path)
    profile = inputs.read(logs_or_stdin(logs))
    with watching_a_replay() as controls:
        report = replay(profile, replay_options, controls, rows)
    write_result("replay", report, output)
    result = report.replay

    if output.path or not output.format.fits_a_screen:  # on a screen they are in the result
        for warning in result.warnings:
            warn(warning)
    exit_code = inputs.conclude(profile)
    if result.was_interrupted:
        return INTERRUPTED
    if not result.shapes:
        complain(result.why_nothing())
        return TROUBLE
    return exit_code


command = Command(
    "replay",
    _replay,
    [options.LOGS],
    [REPLAY, _ROWS, options.output_group("replay"), options.FILTERS, options.FILE_INPUT],
)
