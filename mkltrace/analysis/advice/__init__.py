"""Findings, ranked by the time at stake. To add a rule, list it here, and give it words in reports/findings.py."""

from collections.abc import Callable, Iterable

from mkltrace.analysis.advice import algorithms, library, threads
from mkltrace.analysis.advice.finding import Finding, least_time_ns
from mkltrace.analysis.stats import Stats

RULES: dict[str, Callable[[Stats], Iterable[Finding]]] = {
    "failed-call": library.failed_call,
    "timer-floor": library.timer_floor,
    "explicit-inverse": algorithms.explicit_inverse,
    "awkward-fft-size": algorithms.awkward_fft_size,
    "slower-driver": algorithms.slower_driver,
    "gemv-loop": algorithms.gemv_loop,
    "tiny-gemms": algorithms.tiny_gemms,
    "repeated-factorization": algorithms.repeated_factorization,
    "single-threaded": threads.single_threaded,
    "thread-contention": threads.thread_contention,
    "rank-imbalance": threads.rank_imbalance,
    "onednn-reorders": library.onednn_reorders,
    "onednn-reference": library.onednn_reference,
}
_WHATEVER_THEIR_TIME = ("failed-call",)


def find_all(stats: Stats) -> list[Finding]:
    """Return the findings of every rule, the most time at stake first."""
    least_ns = least_time_ns(stats)
    findings = []
    for rule, find in RULES.items():
        for finding in find(stats):
            if finding.time_ns >= least_ns or rule in _WHATEVER_THEIR_TIME:
                findings.append(finding._replace(rule=rule))
    return sorted(findings, key=lambda finding: (-finding.time_ns, finding.rule, finding.name))
