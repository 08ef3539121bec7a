"""mkltrace advise."""

from mkltrace.analysis.advice.report import AdviceReport
from mkltrace.cli import options
from mkltrace.cli.command import Command
from mkltrace.cli.console import write_result
from mkltrace.cli.inputs import Inputs, logs_or_stdin
from mkltrace.cli.messages import warn
from mkltrace.cli.options import FilterOptions, InputOptions, OutputOptions, ingest_options


def _advise(logs: tuple[str, ...], output: OutputOptions, filters: FilterOptions, input_options: InputOptions) -> int:
    """Say what looks wrong or slow, and what to try.

    Findings are ranked by the time at stake. Each has its evidence from the log and, where one was
    measured, the gain.
    """
    inputs = Inputs(ingest_options(filters, input_options), input_options, output.path)
    profile = inputs.read(logs_or_stdin(logs))
    if not profile.total.timed:
        warn("these calls have no times, so only failures can be found")
    write_result("advise", AdviceReport(profile), output)
    return inputs.conclude(profile)


command = Command(
    "advise", _advise, [options.LOGS], [options.output_group("advise"), options.FILTERS, options.FILE_INPUT_WITH_MPI]
)
