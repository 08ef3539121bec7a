"""Findings, ranked by their share of the run. A rule is listed here, and has its words in reports/findings/."""

from collections.abc import Callable, Iterable

from mkltrace.analysis.advice import algorithms, environment, library, operands, outside, threads
from mkltrace.analysis.advice.finding import Finding, is_worth_showing, share_percent
from mkltrace.analysis.stats import Stats

NON_FINITE = "non-finite"

RULES: dict[str, Callable[[Stats], Iterable[Finding]]] = {
    NON_FINITE: operands.non_finite,
    "failed-call": library.failed_call,
    "timer-floor": library.timer_floor,
    "repeated-factorization": operands.repeated_factorization,
    "repeated-product": operands.repeated_product,
    "explicit-inverse": operands.explicit_inverse,
    "structured-matrix": operands.structured_matrix,
    "real-as-complex": operands.real_as_complex,
    "gemv-loop": operands.gemv_loop,
    "subnormal-operands": operands.subnormal_operands,
    "awkward-fft-size": algorithms.awkward_fft_size,
    "slower-driver": algorithms.slower_driver,
    "outside-blas": outside.outside_blas,
    "old-kernels": environment.old_kernels,
    "reference-blas": environment.reference_blas,
    "several-thread-pools": threads.several_thread_pools,
    "single-threaded": threads.single_threaded,
    "thread-contention": threads.thread_contention,
    "rank-imbalance": threads.rank_imbalance,
    "onednn-reorders": library.onednn_reorders,
    "onednn-reference": library.onednn_reference,
}
_WHATEVER_THEIR_TIME = (NON_FINITE, "failed-call")


def find_all(stats: Stats) -> list[Finding]:
    """Return the findings of every rule: a NaN or Inf first, and then by the share that is at stake."""

    def rank(finding: Finding) -> tuple[object, ...]:
        share = share_percent(finding.time_ns, finding.calls, stats) or 0
        first_site = next((tally.context.site for tally in finding.calls.tallies), None)
        return finding.rule != NON_FINITE, -share, finding.rule, finding.name, first_site or ""

    findings = []
    for rule, find in RULES.items():
        for finding in find(stats):
            if rule in _WHATEVER_THEIR_TIME or is_worth_showing(finding, stats):
                findings.append(finding._replace(rule=rule))
    return sorted(findings, key=rank)
