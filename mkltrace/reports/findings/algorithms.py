"""The words of the rules about calls that have a cheaper equivalent."""

from collections.abc import Callable

from mkltrace.analysis.advice.algorithms import FASTER_DRIVERS, TINY_SIZE, paddings_of
from mkltrace.analysis.advice.finding import Finding, with_operation
from mkltrace.analysis.ranking import costliest_shape
from mkltrace.analysis.stats import Stats
from mkltrace.reports.findings.switches import MKL, main_library
from mkltrace.reports.findings.words import NAMED, Words, describe_calls
from mkltrace.text import first_few


def _explicit_inverse(finding: Finding, stats: Stats) -> Words:
    calls = describe_calls(finding.calls, stats)
    if finding.calls.tallies[0].shape.routine.operation == "getri":
        solver = with_operation(finding.name, "getri", "getrs")
        return f"{calls}.", f"If the inverse is only multiplied, solve with the factors instead ({solver})."
    return (
        f"As many right-hand sides as rows: {calls}.",
        "Is this numpy.linalg.inv, which calls it so? If the inverse is only multiplied, use solve.",
    )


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
    shapes = [tally.shape for tally in finding.calls.tallies]
    slow = shapes[0].routine.operation
    faster = with_operation(finding.name, slow, FASTER_DRIVERS[slow])
    remedy = f"Call {faster}, which divides and conquers. It needs more workspace."
    if any("N" in (shape.arg("jobu"), shape.arg("jobvt")) for shape in shapes):
        remedy += " It cannot compute the vectors of one side alone, and so may gain nothing here."
    return f"{describe_calls(finding.calls, stats)}.", remedy


def _gemv_loop(finding: Finding, stats: Stats) -> Words:
    return (
        f"One shape over and over: {describe_calls(finding.calls, stats)}.",
        "Is it one matrix, and are the vectors independent? Then stack them and call GEMM once.",
    )


def _tiny_gemms(finding: Finding, stats: Stats) -> Words:
    is_mkl = main_library(finding.calls, stats) is MKL
    batch_call = "one GEMM_BATCH_STRIDED call" if is_mkl else "one batched GEMM, if the library has it,"
    return (
        f"No size above {TINY_SIZE}: {describe_calls(finding.calls, stats)}. Tracing inflates such short times.",
        f"Are they independent? Then {batch_call} can do them.",
    )


def _repeated_factorization(finding: Finding, stats: Stats) -> Words:
    return (
        f"One shape is factored again and again: {describe_calls(finding.calls, stats)}.",
        "Is it the same matrix each time? Shapes cannot tell. If so, factor it once and keep the factors.",
    )


WORDS: dict[str, Callable[[Finding, Stats], Words]] = {
    "explicit-inverse": _explicit_inverse,
    "awkward-fft-size": _awkward_fft_size,
    "slower-driver": _slower_driver,
    "gemv-loop": _gemv_loop,
    "tiny-gemms": _tiny_gemms,
    "repeated-factorization": _repeated_factorization,
}
