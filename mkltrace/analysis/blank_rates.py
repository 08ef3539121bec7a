"""Why some calls have no GFLOP/s."""

from collections import Counter

from mkltrace.analysis.stats import Stats
from mkltrace.model.tally import Group, Tally
from mkltrace.reports.document import Blank
from mkltrace.routines.trivial import is_too_small_to_rate

UNTIMED = Blank("untimed")
QUERY = Blank("query")
FAILED = Blank("failed")
ENCLOSING = Blank("nested")
TOO_SHORT = Blank("too short")
NO_WORK = Blank("no FLOPs")
NO_COUNT = Blank("no formula")
START_UP = Blank("start-up")
NO_SHAPES = Blank("no shapes")

MEANINGS = {
    UNTIMED: "the log has no times for these calls",
    QUERY: "they only ask for the size of a workspace",
    FAILED: "they, or others of the routine, ended with an error",
    ENCLOSING: "the work is in other calls, which were logged inside them",
    TOO_SHORT: "the timer adds microseconds to each call, so their times say little",
    NO_WORK: "they only move data, or are empty",
    NO_COUNT: "their operations cannot be counted from their arguments",
    START_UP: "most of the time is the library's start-up",
    NO_SHAPES: "there were too many shapes to keep apart, so their work is unknown",
}


def why_no_rate(group: Group, stats: Stats) -> Blank:
    """The reason that holds for most of its time."""
    if not group.timed:
        return UNTIMED
    tallies, start_up_ns = stats.rates.without_start_up(group.tallies)
    times_ns: Counter[Blank] = Counter({START_UP: start_up_ns} if start_up_ns else {})
    for tally in tallies:
        if reason := _reason_for(tally, stats):
            times_ns[reason] += tally.time_ns
    return max(sorted(times_ns), key=times_ns.__getitem__, default=TOO_SHORT)


def _reason_for(tally: Tally, stats: Stats) -> Blank | None:
    shape, context = tally.shape, tally.context
    if shape.is_other_shapes:
        return NO_SHAPES
    if shape.routine.is_query:
        return QUERY
    if context.encloses:
        return ENCLOSING
    if context.info or stats.rates.was_rejected(shape.name):
        return FAILED
    if shape.flops == 0:
        return NO_WORK
    if stats.rates.is_near_floor(tally) or is_too_small_to_rate(shape, context):
        return TOO_SHORT
    return NO_COUNT if shape.flops is None else None
