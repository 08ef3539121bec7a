"""The loops that fill a Profile. Each runs in its own greenlet and sees every batch."""

from collections.abc import Callable
from functools import partial

from mkltrace.consumers.aggregate import aggregate
from mkltrace.consumers.events import collect_events
from mkltrace.consumers.ranks import total_ranks
from mkltrace.model.shape import SECTIONS

# BLAS/LAPACK, FFT and the other sections each have an aggregator, and so their own slowest calls.
CONSUMERS: list[Callable[..., None]] = [
    *(partial(aggregate, section=section) for section in SECTIONS),
    collect_events,
    total_ranks,
]
