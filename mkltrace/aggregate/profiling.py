"""Make a profile of batches. Each call of a Batch has a tally id, and ends up in the Tally of that id.

batches --> contexts.py --> filters.py --> contexts.py --> broadcast.py --+--> aggregators.py --> the profile
            adds regions                   adds origins                   +--> exporters      --> their files
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeAlias

from mkltrace.aggregate.aggregators import collect_events, collect_first_calls, tally_section, total_rank_times
from mkltrace.aggregate.broadcast import broadcast
from mkltrace.aggregate.contexts import with_origins, with_regions
from mkltrace.aggregate.filters import apply_filters
from mkltrace.aggregate.merge import TallyStore
from mkltrace.model.batch import Batch
from mkltrace.model.options import IngestOptions
from mkltrace.model.profile import Profile
from mkltrace.model.sections import SECTIONS

Consumer: TypeAlias = Callable[[Iterable[Batch]], object]  # a `for batch in batches` loop


def profile_of(batches: Iterable[Batch], options: IngestOptions, consumers: Sequence[Consumer] = ()) -> Profile:
    """Return the profile of the calls that pass the filters. The consumers see those calls in the same pass."""
    profile = Profile(slowest_limit=options.slowest)
    store = TallyStore(profile, options.origin_limit)
    batches = filtered_batches(batches, options, profile)
    if options.keep_origin:
        batches = with_origins(batches)
    # Without origins there is one catalog, so no two tallies need to be combined.
    keep_tallies = store.add if options.keep_origin else profile.tallies.extend

    # BLAS/LAPACK, FFT and the other sections each have an aggregator, and so their own slowest calls.
    of_sections = [partial(tally_section, section=section, keep_tallies=keep_tallies) for section in SECTIONS]
    loops: list[Callable[..., None]] = [*of_sections, collect_events, collect_first_calls, total_rank_times]
    aggregators = [partial(loop, profile=profile) for loop in loops]
    broadcast(batches, [*aggregators, *consumers])
    if options.keep_origin:
        store.finish()
    return profile


def filtered_batches(batches: Iterable[Batch], options: IngestOptions, profile: Profile) -> Iterable[Batch]:
    """Return the calls that pass the filters, with their regions. The profile counts the others, and gets warnings."""
    return apply_filters(with_regions(batches, profile), options, profile)
