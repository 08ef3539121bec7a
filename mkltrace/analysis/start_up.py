"""Find the first calls that also held the library's start-up: loading its code, starting threads, getting buffers."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from mkltrace.model.profile import FirstCalls, Profile
from mkltrace.model.shape import Routine, Shape
from mkltrace.model.tally import Group, Tally, by_shape, partition

_FAR_SLOWER = 5  # times the mean of the shape's other calls
_IMPLAUSIBLE_GFLOPS = 0.1
_FILTERS_THAT_KEEP_FIRST_CALLS = ("--only", "--exclude")


class StartUp(NamedTuple):
    """The first calls among one tally's, one from each process."""

    tally: Tally
    first: FirstCalls
    usual_ns: float | None  # the mean of the shape's other calls, if it has any

    def other_calls(self) -> Tally:
        """Return the tally less its first calls. Only its counts and time are right, as a rate needs no more."""
        tally = self.tally
        return tally._replace(calls=tally.calls - self.first.calls, time_ns=tally.time_ns - self.first.time_ns)


def find_start_ups(profile: Profile, by_routine: Mapping[Routine, list[Tally]]) -> list[StartUp]:
    """Return the first calls that were too slow to be mere calls, the longest first."""
    if not all(option.startswith(_FILTERS_THAT_KEEP_FIRST_CALLS) for option in profile.left_out.by_label):
        return []
    found: list[StartUp] = []
    for tallies in _tallies_with_first_calls(profile, by_routine).values():
        found += _start_ups_of_one_shape(tallies, profile)
    return sorted(found, key=lambda start_up: (-start_up.first.time_ns, start_up.tally.shape.sort_key()))


def _tallies_with_first_calls(profile: Profile, by_routine: Mapping[Routine, list[Tally]]) -> dict[Shape, list[Tally]]:
    shapes = {shape for shape, _ in profile.first_calls if not shape.is_other_shapes}
    counts = {shape.flops for shape in shapes}  # quicker to look up than each of a million shapes
    tallies = []
    for routine in {shape.routine for shape in shapes}:
        tallies += [tally for tally in by_routine.get(routine, ()) if tally.shape.flops in counts]
    return partition([tally for tally in tallies if tally.shape in shapes], by_shape)


def _start_ups_of_one_shape(tallies: list[Tally], profile: Profile) -> Iterator[StartUp]:
    firsts = {tally: first for tally in tallies if (first := _first_calls_of(tally, profile))}
    whole = Group(tallies)
    other_calls = whole.timed - sum(first.calls for first in firsts.values())
    others_ns = whole.time_ns - sum(first.time_ns for first in firsts.values())
    usual_ns = others_ns / other_calls if other_calls else None
    for tally, first in firsts.items():
        if usual_ns is None:
            is_start_up = _opens_with_little_work(tally.shape, first) and not profile.left_out.calls
        else:
            is_start_up = first.time_ns / first.calls >= _FAR_SLOWER * usual_ns
        if is_start_up:
            yield StartUp(tally, first, usual_ns)


def _first_calls_of(tally: Tally, profile: Profile) -> FirstCalls | None:
    first = profile.first_calls.get((tally.shape, tally.context))
    fits = first and 0 < first.calls <= tally.timed and 0 < first.time_ns <= tally.time_ns
    return first if fits else None  # a saved file may have been edited


def _opens_with_little_work(shape: Shape, first: FirstCalls) -> bool:
    """Tell whether a shape's only call was the first of its process, and too slow for its work."""
    if first.opening_calls < first.calls:
        return False
    if not shape.flops:
        return shape.routine.is_query
    return shape.flops * first.calls / first.time_ns < _IMPLAUSIBLE_GFLOPS
