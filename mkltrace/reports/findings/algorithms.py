"""The words of the rules about calls that have a cheaper equivalent."""

from collections.abc import Callable

from mkltrace.analysis.advice.algorithms import FASTER_DRIVERS, paddings_of
from mkltrace.analysis.advice.finding import Finding, with_operation
from mkltrace.analysis.ranking import costliest_shape
from mkltrace.analysis.stats import Stats
from mkltrace.reports.findings.callers import PYTHON, Caller
from mkltrace.reports.findings.words import NAMED, Words, describe_calls
from mkltrace.text import first_few

# How SciPy is asked for the faster driver.
_SCIPY_OPTIONS = {
    "syev": 'driver="evd" to scipy.linalg.eigh',
    "heev": 'driver="evd" to scipy.linalg.eigh',
    "sygv": 'driver="gvd" to scipy.linalg.eigh',
    "hegv": 'driver="gvd" to scipy.linalg.eigh',
    "gesvd": 'lapack_driver="gesdd" to scipy.linalg.svd',
    "gelss": 'lapack_driver="gelsd" to scipy.linalg.lstsq',
}


def _awkward_fft_size(finding: Finding, stats: Stats) -> Words:
    worst = costliest_shape(finding.calls, stats).tallies[0].shape
    others = {padding for tally in finding.calls.tallies for padding in paddings_of(tally.shape)}
    ordered = list(dict.fromkeys(paddings_of(worst) + sorted(others)))
    paddings = first_few([f"{old} to {new}" for old, new in ordered[: NAMED + 1]], NAMED)
    length = "A logical length (2(n-1) for REDFT00, 2(n+1) for RODFT00)" if worst.arg("kinds") else "A length"
    return (
        f"{length} has a prime factor of 61 or more: {describe_calls(finding.calls, stats)}.",
        f"Pad {', '.join(paddings)}, if the method allows it: padding changes the result.",
    )


def _slower_driver(finding: Finding, stats: Stats) -> Words:
    caller = Caller.of(finding)
    slow = caller.shape.routine.operation
    faster = caller.spelled(with_operation(finding.name, slow, FASTER_DRIVERS[slow]))
    if caller.language == PYTHON and slow in _SCIPY_OPTIONS:
        remedy = f"Pass {_SCIPY_OPTIONS[slow]} for {faster}"
    else:
        remedy = f"Call {faster}"
    return (
        f"QR iteration with vectors: {describe_calls(finding.calls, stats)}.",
        f"{remedy}, which divides and conquers. It needs more workspace.",
    )


WORDS: dict[str, Callable[[Finding, Stats], Words]] = {
    "awkward-fft-size": _awkward_fft_size,
    "slower-driver": _slower_driver,
}
