"""Rules about what the library made of the calls: failures, the timer floor, and oneDNN's slow paths."""

from collections.abc import Iterator

from mkltrace.analysis.advice.finding import Finding, findings_about
from mkltrace.analysis.stats import Stats
from mkltrace.model.sections import ONEDNN
from mkltrace.model.tally import Group, Tally, by_name, group_by

_MIN_FLOOR_SHARE = 0.2
_MIN_REORDER_SHARE = 0.2
_MIN_REFERENCE_SHARE = 0.05

# Their "ref" is the ordinary implementation, which hands the work on: to GEMM in an RNN, and to
# reorders in a concat or a sum. A zero_pad has no other.
_ALWAYS_CALLED_REF = ("rnn", "concat", "sum", "zero_pad")
_FUSING_WRAPPER = "ref_fused_convolution"  # followed by the implementations that it calls


def failed_call(stats: Stats) -> Iterator[Finding]:
    """Find the routines with a bad `info`, or with one of MKL's ERROR lines, which point to no call."""
    failed = group_by(stats.failed, by_name)
    for name in {*failed, *(failure.name for failure in stats.profile.failures)}:
        calls = failed.get(name) or Group([])
        yield Finding(name or "MKL", calls.time_ns, calls, evidence=(name,))


def timer_floor(stats: Stats) -> Iterator[Finding]:
    if stats.rates.floor_ns and stats.floor_time_ns >= _MIN_FLOOR_SHARE * stats.total.time_ns:
        yield Finding("all calls", stats.floor_time_ns, Group(stats.rates.near_floor(stats.profile.tallies)))


def onednn_reorders(stats: Stats) -> Iterator[Finding]:
    calls = stats.sections.get(ONEDNN, {}).get("reorder")
    if calls and _MIN_REORDER_SHARE * stats.total.time_ns <= calls.time_ns < stats.total.time_ns:
        yield from findings_about({"reorder": calls})


def onednn_reference(stats: Stats) -> Iterator[Finding]:
    for name, all_calls in stats.sections.get(ONEDNN, {}).items():
        calls = Group([tally for tally in all_calls.tallies if _ran_reference_code(tally)])
        if calls.time_ns >= _MIN_REFERENCE_SHARE * stats.total.time_ns:
            yield from findings_about({name: calls})


def _ran_reference_code(tally: Tally) -> bool:
    """Tell whether its implementation is such as `ref:any`, `ocl:ref:any` or `conv:any+ref:any`."""
    name, context = tally.shape.name, tally.context
    if name in _ALWAYS_CALLED_REF or context.encloses:  # the calls inside did the work, and are judged themselves
        return False
    implementation = context.implementation or ""
    if name == "deconvolution":  # a wrapper, and after the plus the convolution that does the work
        implementation = implementation.split("+", maxsplit=1)[-1]
    parts = implementation.replace("+", ":").split(":")
    return any(part.startswith("ref") and part != _FUSING_WRAPPER for part in parts)
