"""mkltrace report."""

from mkltrace.cli import options
from mkltrace.cli.command import Command
from mkltrace.cli.inputs import Inputs, logs_or_stdin
from mkltrace.cli.options import FilterOptions, InputOptions, OutputOptions
from mkltrace.cli.reporting import TABLES, ingest_options_for_report, write_report
from mkltrace.reports.report import ReportOptions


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
    inputs = Inputs(ingest_options_for_report(tables, output, filters, input_options), input_options, output.path)
    profile = inputs.read(logs_or_stdin(logs))
    write_report(profile, tables, output)
    return inputs.conclude(profile)


command = Command(
    "report",
    _report,
    [options.LOGS],
    [TABLES, options.output_group("report"), options.FILTERS, options.FILE_INPUT_WITH_MPI],
)
