"""The loops that fill a profile. Each runs in its own greenlet and sees every batch."""

from collections.abc import Callable
from functools import partial

from mkltrace.aggregate.aggregators.events import collect_events
from mkltrace.aggregate.aggregators.first_calls import collect_first_calls
from mkltrace.aggregate.aggregators.ranks import total_rank_times
from mkltrace.aggregate.aggregators.tallies import tally_section
from mkltrace.model.sections import SECTIONS

# BLAS/LAPACK, FFT and the other sections each have an aggregator, and so their own slowest calls.
AGGREGATORS: list[Callable[..., None]] = [
    *(partial(tally_section, section=section) for section in SECTIONS),
    collect_events,
    collect_first_calls,
    total_rank_times,
]
