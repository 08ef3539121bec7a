"""Rules about whether the calls and their times can be trusted."""

from collections import defaultdict
from collections.abc import Iterator

from mkltrace.analysis.advice.finding import Advice
from mkltrace.analysis.study import Study
from mkltrace.units import duration, plural

_LARGE_FLOOR = 0.2
_POSITIVE_INFO = {
    "potrf": "The matrix is not positive definite.",
    "posv": "The matrix is not positive definite.",
    "getrf": "The matrix is exactly singular.",
    "gesv": "The matrix is exactly singular.",
}


def failed_call(study: Study) -> Iterator[Advice]:
    failures = defaultdict(list)
    for (name, what), count in sorted(study.failures.items()):
        failures[name].append((what, count))
    for name, found in failures.items():
        failed = [t for form, its in study.by_form.items() if form.name == name for t in its if t.context.info]
        if failed and all((tally.context.info or 0) > 0 for tally in failed):
            cause = _POSITIVE_INFO.get(failed[0].shape.form.operation, "The computation failed numerically.")
        else:
            cause = "MKL rejected an argument and computed nothing."
        listed = "; ".join(f"{what} ({plural(count, 'time')})" for what, count in found[:3])
        yield Advice(
            name or "MKL",
            sum(tally.time_ns for tally in failed),
            listed + ("; ..." if found[3:] else "."),
            f"{cause} Does the program expect that, and check for it?",
        )


def timer_floor(study: Study) -> Iterator[Advice]:
    floor_ns, total = study.rates.floor_ns, study.total
    if floor_ns and study.floor_time_ns >= _LARGE_FLOOR * total.time_ns:
        yield Advice(
            "all calls",
            study.floor_time_ns,
            f"Trivial calls are logged as {duration(floor_ns)}. Over {plural(total.timed, 'call')} that could "
            f"be {study.floor_time_ns / total.time_ns:.0%} of the logged time.",
            "Trust the counts of short calls, not their times. Time the program untraced before you tune them.",
        )
