"""mkltrace tune."""

import sys

import click

from mkltrace.cli import options
from mkltrace.cli.command import FILE, POSITIVE_DURATION, Command, OptionGroup, option
from mkltrace.cli.console import watching_measurements, write_result
from mkltrace.cli.messages import FINE, INTERRUPTED, TROUBLE, complain, warn
from mkltrace.cli.options import OutputOptions
from mkltrace.cli.replay import THREAD_COUNTS
from mkltrace.files.output import check_target
from mkltrace.model.tuning import DEFAULT_TUNE_BUDGET_NS, TuneOptions
from mkltrace.system import require_linux
from mkltrace.tracer.redaction import MASK

# The program is in a session of its own, so it would outlive us.
_STOPPING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")


def _tune_options(
    libraries: tuple[str, ...], threads: tuple[tuple[int, ...], ...], budget_ns: int, check: str | None
) -> TuneOptions:
    return TuneOptions(libraries, sorted({count for counts in threads for count in counts}), budget_ns, check)


_TUNE_OPTIONS = [
    option(
        "--library",
        "libraries",
        multiple=True,
        metavar="NAME|PATH",
        help="mkl, openblas, blis, reference, or a shared library. Repeat it to compare.  [default: those installed]",
    ),
    option(
        "--threads",
        type=THREAD_COUNTS,
        multiple=True,
        help="The thread counts to try.  [default: 1, the program's, and all or half of a rank's cores]",
    ),
    option(
        "--budget",
        "budget_ns",
        type=POSITIVE_DURATION,
        default=str(DEFAULT_TUNE_BUDGET_NS // 10**9),
        help="How long all runs together may take.  [default: 2m]",
    ),
    option(
        "--check",
        metavar="COMMAND",
        help="A line for sh that exits with 0 if a run's result is right. It gets that run's stdout as its stdin.  "
        "[default: compare the numbers on stdout]",
    ),
]


def _tune(command: tuple[str, ...], tune_options: TuneOptions, output: OutputOptions) -> int:
    """Rerun a program on other libraries and thread counts, and give the fastest command.

    The program runs several times, and the result of each run is checked. "Keep what you have" is a
    normal answer.
    """
    require_linux("tune")
    from mkltrace.commands.tune import tune  # noqa: PLC0415

    if output.path:
        check_target(output.path, inputs=[])
        output.refuse_other_file(output.path)

    stdin = sys.stdin.fileno() if sys.stdin else None
    with watching_measurements("Tuning", _STOPPING_SIGNALS) as controls:
        report = tune(command, stdin, tune_options, controls, on_notice=complain)
    write_result(report, output)

    tuning = report.tuning
    is_on_a_screen = output.format.fits_a_screen and not output.path
    if not is_on_a_screen:
        for line in report.answer() if output.path or not tuning.complete else ():
            complain(line)
        for warning in tuning.warnings:
            warn(warning)
    if output.path and MASK in tuning.program:
        warn(f"{output.path} may hold the whole command, secrets included, so that it can be run")
    if tuning.was_interrupted:
        return INTERRUPTED
    return FINE if tuning.complete else TROUBLE


command = Command(
    "tune",
    _tune,
    [click.Argument(["command"], nargs=-1, required=True, type=FILE, metavar="-- COMMAND...")],
    [OptionGroup("Tuning", "tune_options", _tune_options, _TUNE_OPTIONS), options.output_group("tune")],
    allow_interspersed_args=False,
)
