"""mkltrace baseline."""

import os
from collections.abc import Iterable

from mkltrace.analysis.diff.blind_spots import BLIND_SPOT_CODES, DAMAGED_LINES, accepting
from mkltrace.analysis.fields import IN_A_BASELINE_ON_REQUEST
from mkltrace.cli import options
from mkltrace.cli.command import Command, OptionGroup, word_list
from mkltrace.cli.console import write_result
from mkltrace.cli.inputs import Inputs, logs_or_stdin
from mkltrace.cli.messages import FINE, complain, warn
from mkltrace.cli.options import FilterOptions, InputOptions, OutputOptions, ingest_options
from mkltrace.commands.baseline import baseline_of
from mkltrace.model.diagnostics import Diagnostic
from mkltrace.reports.diff.notes import acceptance_notes, codes_of
from mkltrace.reports.remarks import filter_notes

_BY_OPTION = word_list(
    "--by",
    choices=IN_A_BASELINE_ON_REQUEST,
    metavar="FIELDS",
    help="Also keep each call's site or function, or both, for `diff --by`.",
)
_BY = OptionGroup("Output", "by", lambda by: by, [_BY_OPTION])
ACCEPT_OPTION = word_list(
    "--accept",
    choices=BLIND_SPOT_CODES,
    metavar="CODE",
    help="Go on in spite of the blind spots with this code, such as `static-blas`. Their calls stay unchecked.",
)
_ACCEPT = OptionGroup("Output", "accept", lambda accept: accept, [ACCEPT_OPTION])


def _baseline(
    logs: tuple[str, ...],
    by: tuple[str, ...],
    accept: tuple[str, ...],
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
    for accepted in acceptance_notes(each for each in profile.blind_spots if each.code in accept):
        complain(f"{accepted.message} The baseline records it, so `diff` must accept it too.")
    unaccepted = accepting(profile, accept)
    exit_code = inputs.conclude(unaccepted)
    tell_how_to_accept(unaccepted.blind_spots)
    if profile.damaged and exit_code == FINE and DAMAGED_LINES.code not in accept:
        warn("damaged lines may hide calls, so no diff will pass against this baseline: make it from a whole log")
    if exit_code != FINE and output.path and os.path.isfile(output.path):
        complain(f"{output.path} is left as it was")
    else:
        write_result(baseline, output)
    return exit_code


def tell_how_to_accept(blind_spots: Iterable[Diagnostic]) -> None:
    if codes := codes_of(blind_spots):
        complain(f"if that cannot be mended, --accept {codes} goes on without checking it")


command = Command(
    "baseline",
    _baseline,
    [options.LOGS],
    [options.output_group("baseline"), _BY, _ACCEPT, options.FILTERS, options.FILE_INPUT_WITH_MPI],
)
