"""The words of the rule about a matrix product that reached no BLAS."""

from collections.abc import Callable

from mkltrace.analysis.advice.finding import Finding
from mkltrace.analysis.stats import Stats
from mkltrace.reports.findings.words import Words
from mkltrace.units import duration

_TO_FLOAT64 = "Convert the operands once with `.astype(np.float64)`, which is exact while the sums stay below 2**53."

# What NumPy did, and the cure, by its loop.
_CAUSES: dict[object, Words] = {
    "integers": ("multiplying integers in a loop of its own, as a BLAS has no integer types", _TO_FLOAT64),
    "booleans": (
        "multiplying booleans in a loop of its own, as a BLAS has no such type",
        "Convert the operands with `.astype(np.float32)`, and compare the result with `> 0`.",
    ),
    "float16": (
        "multiplying float16 in a loop of its own, as its BLAS has no such type",
        "Convert the operands with `.astype(np.float32)`, and the result back if it must be small.",
    ),
    "longdouble": (
        "multiplying longdouble in a loop of its own, as a BLAS has no such type",
        "Use float64 or complex128 for the product, if their precision will do.",
    ),
    "layout": (
        "multiplying floats in a loop of its own, as it does for an outer product, or where strides do not suit a BLAS",
        "Write an outer product as `a * b`, by broadcasting. Pass other operands through `np.ascontiguousarray`.",
    ),
    "einsum": (
        "in `einsum` without `optimize`, which never calls a BLAS",
        "Pass `optimize=True`, or write the product with `@`. The operands must be float32, float64 or complex.",
    ),
    "dot": (
        "in `dot` without a call to a BLAS, as with integers or float16",
        "Convert float16 to float32, and integers to float64, which is exact while the sums stay below 2**53.",
    ),
}


def _outside_blas(finding: Finding, _: Stats) -> Words:
    [loop] = finding.evidence
    cause, cure = _CAUSES[loop]
    return f"NumPy spent {duration(finding.time_ns)} {cause}.", cure


WORDS: dict[str, Callable[[Finding, Stats], Words]] = {"outside-blas": _outside_blas}
