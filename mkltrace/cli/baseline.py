"""mkltrace baseline."""

import os

from mkltrace.analysis.remarks import filter_notes
from mkltrace.cli import options
from mkltrace.cli.console import complain, emit
from mkltrace.cli.reading import conclude, logs_of, read_logs
from mkltrace.errors import Error
from mkltrace.storage.save import baseline_document, json_lines


def _baseline(values: options.Values) -> int:
    """Save the call counts, to commit and to diff against.

    The file is sorted, has one shape a line, and is the same for every run of the same program.
    """
    options.format_of(values, ["json"])
    read = options.read_options(values, by_origin=False)
    profile = read_logs(logs_of(values), values, read)
    if not profile.tallies:
        raise Error("the filters left out every call, and a baseline of nothing would check nothing")
    for note in filter_notes(profile):
        complain(note)
    code, output = conclude(values, read, profile), values["output"]
    if code and output and os.path.isfile(output):
        complain(f"{output} is left as it was")
    else:
        emit(json_lines(baseline_document(profile)), output)
    return code


command = options.Command(
    "baseline",
    _baseline,
    [options.LOGS],
    {"Output": options.output_options(["json"]), "Filters": options.FILTERS, "Input": [*options.INPUT, options.MPI]},
)
