"""What the lines of a log can tell a user besides their calls."""

from mkltrace.model.diagnostics import note, warning

UNREAD_LINES = warning("unread-lines", "the log has lines of {library}, whose calls mkltrace does not read")
ONEDNN_REFUSALS = note("onednn-refusals", "oneDNN logged dispatch, check or error lines. {reasons}.")
SIDE_BY_SIDE = note(
    "side-by-side", "The primitives inside oneDNN's {name} ran side by side on several threads. {consequence}."
)

# These name no source, as each of a job's thousands of logs would repeat them.
CODES_OF_THE_WHOLE_JOB = frozenset(each.code for each in (UNREAD_LINES, ONEDNN_REFUSALS, SIDE_BY_SIDE))
