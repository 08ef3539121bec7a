"""Change the files and ranks in a profile, or give them up."""

from collections.abc import Callable

from mkltrace.model.profile import Profile
from mkltrace.model.shape import Context
from mkltrace.model.subtotals import OriginLimit, Subtotals, subtotals_of, without_origin
from mkltrace.model.tally import Tally, combine


def move_calls(profile: Profile, new_context_of: Callable[[Context], Context]) -> None:
    new_contexts = {context: new_context_of(context) for context in profile.contexts}
    tallies = profile.tallies
    old = new = None
    for index, (shape, context, calls, untimed, time_ns, min_ns, max_ns, squares, packed) in enumerate(tallies):
        if context is not old:  # neighbours mostly share one
            old, new = context, new_contexts[context]
        # In place, so that no second list takes memory. `_replace` would take four times as long.
        tallies[index] = tuple.__new__(Tally, (shape, new, calls, untimed, time_ns, min_ns, max_ns, squares, packed))
    if len(set(new_contexts.values())) < len(new_contexts):
        profile.tallies = combine(tallies)

    first_calls, profile.first_calls = profile.first_calls, {}
    for (shape, context), first in first_calls.items():
        if context in new_contexts:
            profile.add_first_calls(shape, new_contexts[context], first)


def trade_origins_for_subtotals(profile: Profile, limit: OriginLimit) -> Subtotals:
    if profile.subtotals is None:
        profile.subtotals = Subtotals(subtotals_of(profile.tallies, limit), limit.fields)
        move_calls(profile, without_origin)
    return profile.subtotals
