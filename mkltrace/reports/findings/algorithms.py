"""The words of the rules about calls that have a cheaper equivalent."""

from collections.abc import Callable

from mkltrace.analysis.advice.algorithms import FASTER_DRIVERS, paddings_of
from mkltrace.analysis.advice.finding import Finding, package_of, with_operation
from mkltrace.analysis.advice.python_ffts import python_paddings
from mkltrace.analysis.ranking import costliest_shape
from mkltrace.analysis.stats import Stats
from mkltrace.model.tally import Tally
from mkltrace.reports.findings.callers import PYTHON, Caller
from mkltrace.reports.findings.words import NAMED, Words, describe_calls
from mkltrace.routines.fft import logical_offsets
from mkltrace.routines.libraries import PYTHON_FFTS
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
    worst = costliest_shape(finding.calls, stats).tallies[0]
    others = {padding for tally in finding.calls.tallies for padding in paddings_of(tally)}
    ordered = list(dict.fromkeys(paddings_of(worst) + sorted(others)))
    paddings = first_few([f"{old} to {new}" for old, new in ordered[: NAMED + 1]], NAMED)
    length = "A logical length (2(n-1) for REDFT00, 2(n+1) for RODFT00)" if worst.shape.arg("kinds") else "A length"
    cure = f"Pad {', '.join(paddings)}, if the method allows it: padding changes the result."
    calls = describe_calls(finding.calls, stats)
    if worst.library not in PYTHON_FFTS:
        return f"{length} has a prime factor of 61 or more: {calls}.", cure
    return f"{length} has prime factors that are slow in {worst.library}: {calls}.", f"{cure} {_how_to_pad(worst)}"


def _how_to_pad(tally: Tally) -> str:
    padding, *_ = python_paddings(tally.shape, tally.library)
    offset = next(logical_offsets(tally.shape.args))  # SciPy has one kind for all axes
    arguments = f"{padding.old + offset}{', real=True' if padding.is_real else ''}"
    length = f"scipy.fft.next_fast_len({arguments})" + (f" {'-' if offset > 0 else '+'} 1" if offset else "")
    if package := package_of(tally.context):
        return f"{package} makes the call, so give it the length {length}: by its input, or an option such as `nfft`."
    return f"Pass n={length}, or such a length in `s` for several axes."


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
