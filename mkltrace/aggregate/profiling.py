"""The way into this package: batches in, a profile out.

batches --> regions and origins --> filters --+--> each aggregator --> the profile
                                              +--> each exporter   --> its file
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeAlias

from mkltrace.aggregate.aggregators import AGGREGATORS
from mkltrace.aggregate.aggregators.subtotals import collect_subtotals, complete_subtotals
from mkltrace.aggregate.broadcast import broadcast
from mkltrace.aggregate.filters import apply_filters
from mkltrace.aggregate.placing import place_calls
from mkltrace.model.batch import Batch
from mkltrace.model.options import IngestOptions
from mkltrace.model.profile import Profile

Consumer: TypeAlias = Callable[[Iterable[Batch]], object]  # a `for batch in batches` loop


def profile_of(batches: Iterable[Batch], options: IngestOptions, consumers: Sequence[Consumer] = ()) -> Profile:
    """The consumers see the calls that pass the filters, in the same pass as the aggregators."""
    profile = Profile(slowest_limit=options.slowest)
    aggregators = [partial(aggregator, profile=profile) for aggregator in AGGREGATORS]
    if limit := options.origin_limit:
        aggregators.append(partial(collect_subtotals, profile=profile, limit=limit))
    broadcast(placed_and_filtered(batches, options, profile), [*aggregators, *consumers])
    if limit:
        complete_subtotals(profile, limit)
    return profile


def placed_and_filtered(batches: Iterable[Batch], options: IngestOptions, profile: Profile) -> Iterable[Batch]:
    """What the filters leave out, and any warnings, go into the profile."""
    placed = place_calls(batches, options.keep_origin, profile)
    return apply_filters(placed, options, profile)
