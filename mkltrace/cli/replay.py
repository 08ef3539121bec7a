"""mkltrace replay."""

import re

from mkltrace.cli import options
from mkltrace.cli.command import Command, OptionGroup, Parsed, option
from mkltrace.cli.console import watching_measurements, write_result
from mkltrace.cli.inputs import Inputs, conclude, is_saved_replay, logs_or_stdin
from mkltrace.cli.messages import INTERRUPTED, TROUBLE, complain, warn
from mkltrace.cli.options import FilterOptions, InputOptions, OutputOptions, ingest_options
from mkltrace.commands.replay import replay, saved_replay
from mkltrace.files.output import check_target
from mkltrace.model.options import DEFAULT_BUDGET_NS, MAX_THREADS, IngestOptions, ReplayOptions
from mkltrace.reports.tables import DEFAULT_ROWS
from mkltrace.system import require_linux

_ROWS = OptionGroup(
    "Output", "rows", lambda limit: DEFAULT_ROWS if limit is None else limit, [options.rows_option(DEFAULT_ROWS)]
)


def _parse_threads(text: str) -> tuple[int, ...]:
    is_a_list = re.fullmatch(r"[0-9]{1,9}(,[0-9]{1,9})*", text)
    counts = tuple(map(int, text.split(","))) if is_a_list else ()
    if not counts or not all(1 <= count <= MAX_THREADS for count in counts):
        raise ValueError(f"{text!r} is not a list of thread counts such as 1,2,4")
    return counts


THREAD_COUNTS = Parsed("N,...", _parse_threads)


def _replay_options(
    libraries: tuple[str, ...], threads: tuple[tuple[int, ...], ...], budget_ns: int | None
) -> ReplayOptions:
    counts = sorted({count for counts in threads for count in counts})
    return ReplayOptions(libraries, counts, budget_ns or DEFAULT_BUDGET_NS)


_REPLAY_OPTIONS = [
    option(
        "--library",
        "libraries",
        multiple=True,
        metavar="NAME|PATH",
        help="mkl, openblas, blis, reference, or a shared library. Repeat it to compare.  "
        "[default: the program's own, and those installed]",
    ),
    option(
        "--threads",
        type=THREAD_COUNTS,
        multiple=True,
        help="The thread counts to try.  [default: 1, the log's, and all cores]",
    ),
    options.BUDGET,
]
_REPLAY = OptionGroup("Replay", "replay_options", _replay_options, _REPLAY_OPTIONS)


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
    If the program can be rerun, `mkltrace tune` measures all of it, and gives a command.
    Given only its own JSON, it shows that again in any format.
    """
    if is_saved_replay(logs):
        return show_saved_replay(logs[0], rows, output)
    require_linux("replay")
    inputs = Inputs(ingest_options(filters, input_options), input_options, output)
    profile = inputs.read(logs_or_stdin(logs))
    with watching_measurements() as controls:
        report = replay(profile, replay_options, controls, rows)
    write_result(report, output)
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


def show_saved_replay(path: str, rows: int, output: OutputOptions) -> int:
    output = output._replace(command="replay")
    if output.path:
        check_target(output.path, inputs=[path])
        output.refuse_other_file(output.path)
    report = saved_replay(path, rows)
    write_result(report, output)
    return conclude([report.profile], IngestOptions(), strict=False)


command = Command(
    "replay",
    _replay,
    [options.LOGS],
    [_REPLAY, _ROWS, options.output_group("replay"), options.FILTERS, options.FILE_INPUT],
)
