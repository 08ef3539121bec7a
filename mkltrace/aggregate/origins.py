"""Give the calls of a profile other contexts, such as ones without file and rank."""

from collections.abc import Callable
from dataclasses import replace

from mkltrace.model.profile import Profile
from mkltrace.model.shape import Context
from mkltrace.model.tally import Tally, combine


def with_calls_moved(profile: Profile, new_context_of: Callable[[Context], Context]) -> Profile:
    """Return a copy with the new contexts, or the profile itself if none changes."""
    if all(new_context_of(context) == context for context in profile.contexts):
        return profile
    moved = replace(profile, tallies=list(profile.tallies))
    move_calls(moved, new_context_of)
    return moved


def move_calls(profile: Profile, new_context_of: Callable[[Context], Context]) -> None:
    """Change the profile in place. Tallies that get the same shape and context are combined."""
    new_contexts = {context: new_context_of(context) for context in profile.contexts}
    _replace_contexts(profile.tallies, new_contexts.__getitem__)
    if len(set(new_contexts.values())) < len(new_contexts):
        profile.tallies = combine(profile.tallies)
    move_first_calls(profile, new_contexts.get)


def _replace_contexts(tallies: list[Tally], new_context_of: Callable[[Context], Context]) -> None:
    """Change the list in place, so that a million tallies need no second one."""
    for index, tally in enumerate(tallies):
        tallies[index] = Tally._make((tally.shape, new_context_of(tally.context), *tally[2:]))


def move_first_calls(profile: Profile, new_context_of: Callable[[Context], Context | None]) -> None:
    first_calls, profile.first_calls = profile.first_calls, {}
    for (shape, context), first in first_calls.items():
        if new_context := new_context_of(context):
            profile.add_first_calls(shape, new_context, first)
