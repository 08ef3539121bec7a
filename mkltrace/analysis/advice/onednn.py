"""Rules about oneDNN."""

import re
from collections.abc import Iterator

from mkltrace.analysis.advice.finding import Advice, sample
from mkltrace.analysis.study import Study
from mkltrace.model.shape import ONEDNN
from mkltrace.model.tally import Group

_LARGE_REORDERS, _LARGE_REFERENCE = 0.2, 0.05


def reorders(study: Study) -> Iterator[Advice]:
    group = study.sections.get(ONEDNN, {}).get("reorder")
    if group and _LARGE_REORDERS * study.total.time_ns <= group.time_ns < study.total.time_ns:
        advice = "Can tensors keep one layout between layers (channels-last), and weights be packed once?"
        yield Advice("reorder", group.time_ns, f"Layout conversions: {sample(group)}.", advice)


def reference_implementation(study: Study) -> Iterator[Advice]:
    for name, routine in study.sections.get(ONEDNN, {}).items():
        group = Group([t for t in routine.tallies if re.search(r"(^|[:+])ref", t.context.implementation or "")])
        if group.tallies and group.time_ns >= _LARGE_REFERENCE * study.total.time_ns:
            advice = "Does this CPU support these data types? ONEDNN_VERBOSE=dispatch says why faster code was skipped."
            yield Advice(name, group.time_ns, f"Unoptimized reference code ran: {sample(group)}.", advice)
