"""Rules about whether the calls and their times can be trusted."""

from collections import defaultdict
from collections.abc import Iterator

from mkltrace.analysis.advice.finding import Advice
from mkltrace.analysis.study import Study
from mkltrace.model.tally import Tally
from mkltrace.units import duration, plural

_MIN_FLOOR_SHARE = 0.2
_NAMED_FAILURES = 3
_POSITIVE_INFO = {
    "potrf": "The matrix is not positive definite.",
    "posv": "The matrix is not positive definite.",
    "getrf": "The matrix is exactly singular.",
    "gesv": "The matrix is exactly singular.",
}


def failed_call(study: Study) -> Iterator[Advice]:
    failures_by_name = defaultdict(list)
    for (name, what), count in sorted(study.failures.items()):
        failures_by_name[name].append(f"{what} ({plural(count, 'time')})")
    for name, failures in failures_by_name.items():
        failed = _calls_with_info(study, name)
        ending = "; ..." if len(failures) > _NAMED_FAILURES else "."
        yield Advice(
            name or "MKL",
            sum(tally.time_ns for tally in failed),
            evidence="; ".join(failures[:_NAMED_FAILURES]) + ending,
            remedy=f"{_cause(failed)} Does the program expect that, and check for it?",
        )


def timer_floor(study: Study) -> Iterator[Advice]:
    floor_ns, total = study.rates.floor_ns, study.total
    if floor_ns and study.floor_time_ns >= _MIN_FLOOR_SHARE * total.time_ns:
        yield Advice(
            "all calls",
            study.floor_time_ns,
            evidence=f"Trivial calls are logged as {duration(floor_ns)}. Over {plural(total.timed, 'call')} that could "
            f"be {study.floor_time_ns / total.time_ns:.0%} of the logged time.",
            remedy="Trust the counts of short calls, not their times. Time the program untraced before you tune them.",
        )


def _calls_with_info(study: Study, name: str) -> list[Tally]:
    found = []
    for routine, tallies in study.by_routine.items():
        if routine.name == name:
            found += [tally for tally in tallies if tally.context.info]
    return found


def _cause(failed: list[Tally]) -> str:
    """A positive `info` is about the data, and a negative one about an argument."""
    if failed and all((tally.context.info or 0) > 0 for tally in failed):
        return _POSITIVE_INFO.get(failed[0].shape.routine.operation, "The computation failed numerically.")
    return "MKL rejected an argument and computed nothing."
