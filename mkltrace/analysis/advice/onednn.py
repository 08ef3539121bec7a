"""Rules about oneDNN."""

from collections.abc import Iterator

from mkltrace.analysis.advice.evidence import describe
from mkltrace.analysis.advice.finding import Advice
from mkltrace.analysis.study import Study
from mkltrace.model.sections import ONEDNN
from mkltrace.model.tally import Group, Tally

_MIN_REORDER_SHARE = 0.2
_MIN_REFERENCE_SHARE = 0.05


def reorders(study: Study) -> Iterator[Advice]:
    group = study.sections.get(ONEDNN, {}).get("reorder")
    if group and _MIN_REORDER_SHARE * study.total.time_ns <= group.time_ns < study.total.time_ns:
        remedy = "Can tensors keep one layout between layers (channels-last), and weights be packed once?"
        yield Advice("reorder", group.time_ns, f"Layout conversions: {describe(group)}.", remedy)


def reference_implementation(study: Study) -> Iterator[Advice]:
    for name, all_calls in study.sections.get(ONEDNN, {}).items():
        group = Group([tally for tally in all_calls.tallies if _ran_reference_code(tally)])
        if group.calls and group.time_ns >= _MIN_REFERENCE_SHARE * study.total.time_ns:
            remedy = "Does this CPU support these data types? ONEDNN_VERBOSE=dispatch says why faster code was skipped."
            yield Advice(name, group.time_ns, f"Unoptimized reference code ran: {describe(group)}.", remedy)


def _ran_reference_code(tally: Tally) -> bool:
    """As in `ref:any`, `ocl:ref:any` or `conv:any+ref:any`."""
    parts = (tally.context.implementation or "").replace("+", ":").split(":")
    return any(part.startswith("ref") for part in parts)
