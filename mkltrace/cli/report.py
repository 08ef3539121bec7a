"""mkltrace report, and the options for tables that `run` shares."""

from typing import IO

from click import Choice

from mkltrace.analysis.fields import FIELDS
from mkltrace.analysis.figures import FIGURES
from mkltrace.cli import options
from mkltrace.cli.command import POSITIVE_DURATION, Command, OptionGroup, option, word_list
from mkltrace.cli.console import write_result
from mkltrace.cli.inputs import Inputs, is_saved_replay, logs_or_stdin
from mkltrace.cli.messages import warn
from mkltrace.cli.options import FilterOptions, InputOptions, OutputOptions, ingest_options
from mkltrace.commands.report import options_for_report, report_on
from mkltrace.model.options import IngestOptions
from mkltrace.model.profile import Profile
from mkltrace.reports.report_options import SORT_CHOICES, VIEW_CHOICES, ReportOptions
from mkltrace.reports.tables import DEFAULT_ROWS
from mkltrace.reports.views import DEFAULT_VIEWS

_TABLE_OPTIONS = [
    options.rows_option(DEFAULT_ROWS),
    word_list(
        "--view",
        "views",
        choices=VIEW_CHOICES,
        metavar="VIEWS",
        help=f"{', '.join(VIEW_CHOICES)}.  [default: {','.join(DEFAULT_VIEWS)}]",
    ),
    word_list("--by", metavar="FIELDS", help=f"Group by {', '.join(FIELDS)}, or arguments such as m,n,k."),
    word_list("--columns", choices=FIGURES, metavar="COLUMNS", help=f"{', '.join(FIGURES)}."),
    option(
        "--sort",
        type=Choice(SORT_CHOICES, case_sensitive=False),
        default="time",
        metavar="COLUMN",
        help="Order by a column, largest first, or by name.  [default: time]",
    ),
    option(
        "--total-time",
        "wall_ns",
        type=POSITIVE_DURATION,
        metavar="SECONDS",
        help="The run's wall time. Shares are then of the whole run.",
    ),
]
TABLES = OptionGroup("Tables", "tables", ReportOptions, _TABLE_OPTIONS)


def ingest_options_for_report(
    tables: ReportOptions, output: OutputOptions, filters: FilterOptions, input_options: InputOptions
) -> IngestOptions:
    return options_for_report(ingest_options(filters, input_options), tables, output.format)


def write_report(profile: Profile, tables: ReportOptions, output: OutputOptions, stream: IO[str] | None = None) -> None:
    report, warnings = report_on(profile, tables, output.format)
    for warning in warnings:
        warn(warning.message)
    write_result(report, output, stream)


def _report(
    logs: tuple[str, ...],
    tables: ReportOptions,
    output: OutputOptions,
    filters: FilterOptions,
    input_options: InputOptions,
) -> int:
    """Show where the time went.

    A LOG is a log (plain, gzip, bzip2, xz or zstd), a folder of logs or a saved profile; several
    are merged. With no LOG, or with -, standard input is read.
    """
    if is_saved_replay(logs):
        from mkltrace.cli.replay import show_saved_replay  # noqa: PLC0415 - a report on a log needs none of it

        return show_saved_replay(logs[0], DEFAULT_ROWS if tables.limit is None else tables.limit, output)
    inputs = Inputs(ingest_options_for_report(tables, output, filters, input_options), input_options, output)
    profile = inputs.read(logs_or_stdin(logs), uses_samples=True)
    write_report(profile, tables, output)
    return inputs.conclude(profile)


command = Command(
    "report",
    _report,
    [options.LOGS],
    [TABLES, options.output_group("report"), options.FILTERS, options.FILE_INPUT_WITH_MPI],
)
