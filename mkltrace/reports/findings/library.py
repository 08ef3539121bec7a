"""The words of the rules about what the library made of the calls."""

from collections.abc import Callable

from mkltrace.analysis.advice.finding import Finding
from mkltrace.analysis.stats import Stats
from mkltrace.reports.failures import count_failures, is_about_an_argument
from mkltrace.reports.findings.switches import main_library
from mkltrace.reports.findings.words import NAMED, Words, describe_calls
from mkltrace.routines.errors import has_own_codes, numerical_cause
from mkltrace.units import duration, plural


def _failed_call(finding: Finding, stats: Stats) -> Words:
    [name] = finding.evidence
    counts = sorted(count_failures(stats).items())
    failures = [f"{what} ({plural(count, 'time')})" for (routine, what), count in counts if routine == name]
    evidence = "; ".join(failures[:NAMED]) + ("; ..." if len(failures) > NAMED else ".")

    # A positive `info` is about the data, and a negative one about an argument.
    infos = [tally.context.info or 0 for tally in finding.calls.tallies]
    is_rejected = any(info < 0 for info in infos) and not has_own_codes(finding.name)
    errors = [error for error in stats.profile.failures if error.name == name]
    library = main_library(finding.calls, stats)
    causes = []
    if is_rejected or any(map(is_about_an_argument, errors)):
        causes.append(f"{library.name} rejected an argument and computed nothing.")
    if any(info > 0 for info in infos):
        causes.append(numerical_cause(finding.calls.tallies[0].shape.routine.operation))
    cause = " ".join(causes) or f"{library.name} reported an error."
    return evidence, f"{cause} Make sure that the program checks for that before it uses the result."


def _timer_floor(finding: Finding, stats: Stats) -> Words:
    return (
        f"Trivial calls are timed at {duration(stats.rates.floor_ns or 0)}. Over {plural(stats.total.timed, 'call')} "
        f"that could be {duration(finding.time_ns)} of their {duration(stats.total.time_ns)}.",
        "Trust the counts of short calls, not their times. `mkltrace run` times them without that floor.",
    )


def _onednn_reorders(finding: Finding, stats: Stats) -> Words:
    return (
        f"Layout conversions: {describe_calls(finding.calls, stats)}.",
        "Keep one layout between layers (channels-last), and pack weights once.",
    )


def _onednn_reference(finding: Finding, stats: Stats) -> Words:
    return (
        f"Unoptimized reference code ran: {describe_calls(finding.calls, stats)}.",
        "ONEDNN_VERBOSE=dispatch says why faster code was skipped, as for a data type that this CPU lacks.",
    )


WORDS: dict[str, Callable[[Finding, Stats], Words]] = {
    "failed-call": _failed_call,
    "timer-floor": _timer_floor,
    "onednn-reorders": _onednn_reorders,
    "onednn-reference": _onednn_reference,
}
