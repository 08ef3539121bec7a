"""Rules about whether the calls and their times can be trusted."""

from collections import defaultdict
from collections.abc import Iterator

from mkltrace.analysis.advice.evidence import main_library
from mkltrace.analysis.advice.finding import Advice
from mkltrace.analysis.advice.libraries import MKL
from mkltrace.analysis.failures import failed, is_about_an_argument
from mkltrace.analysis.stats import Stats
from mkltrace.model.tally import Tally
from mkltrace.routines.errors import has_own_codes, numerical_cause
from mkltrace.units import duration, plural

_MIN_FLOOR_SHARE = 0.2
_NAMED_FAILURES = 3


def failed_call(stats: Stats) -> Iterator[Advice]:
    failures_by_name = defaultdict(list)
    for (name, what), count in sorted(stats.failures.items()):
        failures_by_name[name].append(f"{what} ({plural(count, 'time')})")
    for name, failures in failures_by_name.items():
        calls = _failed_calls(stats, name)
        causes = " ".join(_causes(stats, name, calls))
        ending = "; ..." if len(failures) > _NAMED_FAILURES else "."
        yield Advice(
            name or "MKL",
            sum(tally.time_ns for tally in calls),
            calls,
            evidence="; ".join(failures[:_NAMED_FAILURES]) + ending,
            remedy=f"{causes} Does the program expect that, and check for it?",
        )


def timer_floor(stats: Stats) -> Iterator[Advice]:
    floor_ns, total = stats.rates.floor_ns, stats.total
    if floor_ns and stats.floor_time_ns >= _MIN_FLOOR_SHARE * total.time_ns:
        yield Advice(
            "all calls",
            stats.floor_time_ns,
            stats.rates.near_floor(stats.profile.tallies),
            evidence=f"Trivial calls are timed at {duration(floor_ns)}. Over {plural(total.timed, 'call')} that could "
            f"be {duration(stats.floor_time_ns)} of their {duration(total.time_ns)}.",
            remedy="Trust the counts of short calls, not their times. Time the program untraced before you tune them.",
        )


def _failed_calls(stats: Stats, name: str) -> list[Tally]:
    found = []
    for routine, tallies in stats.by_routine.items():
        if routine.name == name:
            found += failed(tallies)
    return found


def _causes(stats: Stats, name: str, calls: list[Tally]) -> list[str]:
    """A positive `info` is about the data, and a negative one about an argument."""
    infos = [tally.context.info or 0 for tally in calls]
    is_rejected = any(info < 0 for info in infos) and not has_own_codes(name)
    errors = [error for error in stats.profile.failures if error.name == name]
    library = main_library(calls, stats) if calls else MKL  # only MKL's log has ERROR lines
    causes = []
    if is_rejected or any(map(is_about_an_argument, errors)):
        causes.append(f"{library.name} rejected an argument and computed nothing.")
    if any(info > 0 for info in infos):
        causes.append(numerical_cause(calls[0].shape.routine.operation))
    return causes or [f"{library.name} reported an error."]
