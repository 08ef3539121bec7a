"""Rules about oneDNN."""

from collections.abc import Iterator

from mkltrace.analysis.advice.evidence import describe
from mkltrace.analysis.advice.finding import Advice
from mkltrace.analysis.stats import Stats
from mkltrace.model.sections import ONEDNN
from mkltrace.model.tally import Group, Tally

_MIN_REORDER_SHARE = 0.2
_MIN_REFERENCE_SHARE = 0.05

# Their "ref" is the ordinary implementation, which hands the work on: to GEMM in an RNN, and to
# reorders in a concat or a sum. A zero_pad has no other.
_ALWAYS_CALLED_REF = ("rnn", "concat", "sum", "zero_pad")
_FUSING_WRAPPER = "ref_fused_convolution"  # followed by the implementations that it calls


def reorders(stats: Stats) -> Iterator[Advice]:
    group = stats.sections.get(ONEDNN, {}).get("reorder")
    if group and _MIN_REORDER_SHARE * stats.total.time_ns <= group.time_ns < stats.total.time_ns:
        remedy = "Can tensors keep one layout between layers (channels-last), and weights be packed once?"
        yield Advice("reorder", group.time_ns, group.tallies, f"Layout conversions: {describe(group)}.", remedy)


def reference_implementation(stats: Stats) -> Iterator[Advice]:
    for name, all_calls in stats.sections.get(ONEDNN, {}).items():
        group = Group([tally for tally in all_calls.tallies if _ran_reference_code(tally)])
        if group.calls and group.time_ns >= _MIN_REFERENCE_SHARE * stats.total.time_ns:
            remedy = "Does this CPU support these data types? ONEDNN_VERBOSE=dispatch says why faster code was skipped."
            evidence = f"Unoptimized reference code ran: {describe(group)}."
            yield Advice(name, group.time_ns, group.tallies, evidence, remedy)


def _ran_reference_code(tally: Tally) -> bool:
    """As in `ref:any`, `ocl:ref:any` or `conv:any+ref:any`."""
    name, context = tally.shape.name, tally.context
    if name in _ALWAYS_CALLED_REF or context.encloses:  # the calls inside did the work, and are judged themselves
        return False
    implementation = context.implementation or ""
    if name == "deconvolution":  # a wrapper, and after the plus the convolution that does the work
        implementation = implementation.split("+", maxsplit=1)[-1]
    parts = implementation.replace("+", ":").split(":")
    return any(part.startswith("ref") and part != _FUSING_WRAPPER for part in parts)
