"""Findings, ranked by the time at stake. To add a rule, add its function to this table."""

from collections.abc import Callable, Iterable

from mkltrace.analysis.advice import algorithms, contention, drivers, fft, gemv, measurement, onednn, parallelism
from mkltrace.analysis.advice.finding import Advice, Finding, least_time_ns
from mkltrace.analysis.stats import Stats

RULES: dict[str, Callable[[Stats], Iterable[Advice]]] = {
    "failed-call": measurement.failed_call,
    "timer-floor": measurement.timer_floor,
    "explicit-inverse": algorithms.explicit_inverse,
    "awkward-fft-size": fft.awkward_size,
    "slower-driver": drivers.slower_driver,
    "gemv-loop": gemv.gemv_loop,
    "tiny-gemms": algorithms.tiny_gemms,
    "repeated-factorization": algorithms.repeated_factorization,
    "single-threaded": parallelism.single_threaded,
    "thread-contention": contention.thread_contention,
    "rank-imbalance": parallelism.rank_imbalance,
    "onednn-reorders": onednn.reorders,
    "onednn-reference": onednn.reference_implementation,
}
_WHATEVER_THEIR_TIME = ("failed-call",)


def advise(stats: Stats) -> list[Finding]:
    least_ns = least_time_ns(stats)
    findings = []
    for rule, check in RULES.items():
        for advice in check(stats):
            if advice.time_ns >= least_ns or rule in _WHATEVER_THEIR_TIME:
                findings.append(Finding.of(rule, advice, stats))
    return sorted(findings, key=lambda finding: (-finding.time_ns, finding.rule, finding.name, finding.evidence))
