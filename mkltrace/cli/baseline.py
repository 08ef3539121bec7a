"""mkltrace baseline."""

import os

from mkltrace.analysis.fields import IN_A_BASELINE_ON_REQUEST
from mkltrace.cli import options
from mkltrace.cli.command import Command, OptionGroup, word_list
from mkltrace.cli.console import write_result
from mkltrace.cli.inputs import Inputs, logs_or_stdin
from mkltrace.cli.messages import FINE, complain, warn
from mkltrace.cli.options import FilterOptions, InputOptions, OutputOptions, ingest_options
from mkltrace.commands.baseline import baseline_of
from mkltrace.reports.remarks import filter_notes

_BY_OPTION = word_list(
    "--by",
    choices=IN_A_BASELINE_ON_REQUEST,
    metavar="FIELDS",
    help="Also keep each call's site or function, or both, for `diff --by`.",
)
_BY = OptionGroup("Output", "by", lambda by: by, [_BY_OPTION])


def _baseline(
    logs: tuple[str, ...],
    by: tuple[str, ...],
    output: OutputOptions,
    filters: FilterOptions,
    input_options: InputOptions,
) -> int:
    """Save the call counts, to commit and to diff against.

    The file is sorted, has one shape a line, and holds no times.
    """
    inputs = Inputs(ingest_options(filters, input_options), input_options, output)
    baseline = baseline_of(inputs.read(logs_or_stdin(logs)), by)
    profile = baseline.profile

    for note in filter_notes(profile):
        complain(note)
    exit_code = inputs.conclude(profile)
    if profile.damaged and exit_code == FINE:
        warn("damaged lines may hide calls, so no diff will pass against this baseline: make it from a whole log")
    if exit_code != FINE and output.path and os.path.isfile(output.path):
        complain(f"{output.path} is left as it was")
    else:
        write_result(baseline, output)
    return exit_code


command = Command(
    "baseline",
    _baseline,
    [options.LOGS],
    [options.output_group("baseline"), _BY, options.FILTERS, options.FILE_INPUT_WITH_MPI],
)
