"""Rules about what the library made of the calls: failures, the timer floor, and oneDNN's slow paths."""

from collections.abc import Iterator

from mkltrace.analysis.advice.finding import Finding, one_for_each_site, parts_by_shape, usual_ns
from mkltrace.analysis.stats import Stats
from mkltrace.model.profile import TRACER
from mkltrace.model.sections import ONEDNN
from mkltrace.model.tally import Group, Tally, by_name, by_shape, group_by
from mkltrace.routines.libraries import PYTHON_FFTS

_MIN_FLOOR_SHARE = 0.2
_MIN_REORDER_SHARE = 0.2
_MIN_REFERENCE_SHARE = 0.05
_SAVED_BY_OPTIMIZED_CODE = 0.9  # it is taken to be ten times as fast

# Their "ref" is the ordinary implementation, which hands the work on: to GEMM in an RNN, and to
# reorders in a concat or a sum. A zero_pad has no other.
_ALWAYS_CALLED_REF = ("rnn", "concat", "sum", "zero_pad")
_FUSING_WRAPPER = "ref_fused_convolution"  # followed by the implementations that it calls


def failed_call(stats: Stats) -> Iterator[Finding]:
    """Find the routines with a bad `info`, or with one of MKL's ERROR lines, which point to no call."""
    has_failed = any(run.exit_code for run in stats.profile.runs)
    silent = (tally for tally in stats.failed if tally.library not in PYTHON_FFTS)  # those raise an exception
    failed = group_by((tally for tally in silent if has_failed or not _was_handled(tally)), by_name)
    for name in {*failed, *(failure.name for failure in stats.profile.failures)}:
        calls = failed.get(name) or Group([])
        yield Finding(name or "MKL", calls.time_ns, calls, evidence=(name,))


def _was_handled(tally: Tally) -> bool:
    """Tell whether it is a probe, as for definiteness: NumPy and SciPy test `info`, and the program went on."""
    context = tally.context
    is_in_a_package = ".py:" in (context.via or "") or (context.site or "").startswith(("numpy/", "scipy/"))
    return (context.info or 0) > 0 and is_in_a_package


def timer_floor(stats: Stats) -> Iterator[Finding]:
    """Find a log whose times are much the cost of logging. Under the tracer, a trivial call's time is its own."""
    if TRACER not in stats.profile.seen_by and stats.floor_time_ns >= _MIN_FLOOR_SHARE * stats.total.time_ns > 0:
        yield Finding("all calls", stats.floor_time_ns, Group(stats.rates.near_floor(stats.profile.tallies)))


def onednn_reorders(stats: Stats) -> Iterator[Finding]:
    """Find conversions that are made again and again. Inputs and weights need one each in any case."""
    calls = stats.sections.get(ONEDNN, {}).get("reorder")
    if not calls or calls.time_ns == stats.total.time_ns:
        return
    shapes = group_by(calls.tallies, by_shape).values()
    time_ns = round(sum((each.timed - 1) * usual_ns(each) for each in shapes if each.timed))
    if time_ns >= _MIN_REORDER_SHARE * stats.total.time_ns:
        yield Finding("reorder", time_ns, calls)


def onednn_reference(stats: Stats) -> Iterator[Finding]:
    for calls in stats.sections.get(ONEDNN, {}).values():
        slow = [tally for tally in calls.tallies if _ran_reference_code(tally)]
        for finding in one_for_each_site(parts_by_shape(slow, lambda _: _SAVED_BY_OPTIMIZED_CODE), stats):
            if finding.time_ns >= _MIN_REFERENCE_SHARE * stats.total.time_ns:
                yield finding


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
