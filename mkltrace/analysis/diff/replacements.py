"""Find the routines that took the place of others, as DSYGVD that of DSYGV.

Both must solve the same problem at the same size, and under `--by` in the same region, site or the like.
One must have lost as many calls as the other gained, or else have lost all while the other had none before.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping
from functools import cached_property
from operator import attrgetter
from typing import NamedTuple, TypeAlias

from mkltrace.analysis.fields import FieldValue
from mkltrace.model.shape import Routine, Shape
from mkltrace.model.tally import Tally
from mkltrace.routines.problems import Size, problem_of, size_reader

FieldValues: TypeAlias = tuple[FieldValue, ...]
Calls: TypeAlias = Mapping[tuple[Routine, FieldValues], list[Tally]]  # of one run

_MAIN_SHARE = 0.5  # of the calls that a routine lost or gained


class Replacement(NamedTuple):
    old: str
    new: str
    field_values: FieldValues
    sizes: frozenset[Size] | None  # None for all calls of both routines
    is_main_change: bool  # of both routines, so that it may stand for them where shapes are not compared


class Replacements:
    """To look up the one that a call is part of."""

    def __init__(self, found: list[Replacement]) -> None:
        self.found = found
        self._by_routine: defaultdict[tuple[str, FieldValues], list[Replacement]] = defaultdict(list)
        for replacement in found:
            for name in replacement.old, replacement.new:
                self._by_routine[name, replacement.field_values].append(replacement)

    def of_routine(self, name: str, field_values: FieldValues) -> list[Replacement]:
        return self._by_routine.get((name, field_values), [])

    def of_shape(self, shape: Shape, field_values: FieldValues) -> Replacement | None:
        for replacement in self.of_routine(shape.name, field_values):
            if replacement.sizes is None or size_reader(shape.routine)(shape.values) in replacement.sizes:
                return replacement
        return None


class _Counts(NamedTuple):
    before: int
    after: int

    @property
    def delta(self) -> int:
        return self.after - self.before


class _Solver:
    """One routine's calls in both runs, without its workspace queries."""

    def __init__(self) -> None:
        self.before: list[Tally] = []
        self.after: list[Tally] = []

    @cached_property
    def delta(self) -> int:
        return _count(self.after) - _count(self.before)

    def changed_sizes(self, among: Container[Size] | None = None) -> dict[Size, _Counts]:
        before, after = _calls_by_size(self.before, among), _calls_by_size(self.after, among)
        return {size: _Counts(before[size], after[size]) for size in {*before, *after} if before[size] != after[size]}


def find_replacements(base: Calls, new: Calls) -> list[Replacement]:
    found: list[Replacement] = []
    for (_, field_values), solvers in _solvers_by_problem(base, new).items():
        changed = {name: solver for name, solver in solvers.items() if solver.delta}
        if whole := _whole_replacement(changed, field_values):
            found.append(whole)
        elif len(changed) > 1:
            found += _replacements_among(changed, field_values)
    return found


def _solvers_by_problem(base: Calls, new: Calls) -> dict[tuple[str, FieldValues], dict[str, _Solver]]:
    problems: defaultdict[tuple[str, FieldValues], dict[str, _Solver]] = defaultdict(lambda: defaultdict(_Solver))
    for key in {**base, **new}:
        routine, field_values = key
        problem = problem_of(routine)
        if problem and not routine.is_query:
            solver = problems[problem, field_values][routine.name]
            solver.before += base.get(key, [])
            solver.after += new.get(key, [])
    return problems


def _count(tallies: list[Tally]) -> int:
    return sum(map(attrgetter("calls"), tallies))


def _size_of(tally: Tally) -> Size:
    return size_reader(tally.shape.routine)(tally.shape.values)


def _calls_by_size(tallies: list[Tally], among: Container[Size] | None) -> Counter[Size]:
    calls: Counter[Size] = Counter()
    for tally in tallies:
        size = _size_of(tally)
        if among is None or size in among:
            calls[size] += tally.calls
    return calls


def _whole_replacement(solvers: dict[str, _Solver], field_values: FieldValues) -> Replacement | None:
    """The usual case: one routine is gone, and a new one has just its sizes. A million of them need not be kept."""
    gone = [name for name, solver in solvers.items() if not solver.after]
    arrived = [name for name, solver in solvers.items() if not solver.before]
    if not (len(solvers) == 2 and len(gone) == len(arrived) == 1):
        return None
    (old,), (new,) = gone, arrived
    old_sizes = set(map(_size_of, solvers[old].before))
    new_sizes = set(map(_size_of, solvers[new].after))
    return Replacement(old, new, field_values, sizes=None, is_main_change=True) if old_sizes == new_sizes else None


def _replacements_among(solvers: dict[str, _Solver], field_values: FieldValues) -> Iterator[Replacement]:
    sizes_by_pair = defaultdict(list)
    lost: Counter[tuple[str, str]] = Counter()
    gained: Counter[tuple[str, str]] = Counter()
    for size, counts in _changes_by_size(solvers).items():
        for old, new in _pairs(counts):
            sizes_by_pair[old, new].append(size)
            lost[old, new] -= counts[old].delta
            gained[old, new] += counts[new].delta

    for (old, new), sizes in sorted(sizes_by_pair.items(), key=lambda item: item[0]):
        is_main = _is_most_of(lost[old, new], -solvers[old].delta) and _is_most_of(gained[old, new], solvers[new].delta)
        yield Replacement(old, new, field_values, frozenset(sizes), is_main)


def _changes_by_size(solvers: dict[str, _Solver]) -> dict[Size, dict[str, _Counts]]:
    """One routine may have a million sizes. Of those, only the ones at which another routine changed are kept."""
    *others, most_varied = sorted(solvers, key=lambda name: len(solvers[name].before) + len(solvers[name].after))
    changes: defaultdict[Size, dict[str, _Counts]] = defaultdict(dict)
    for name in others:
        for size, counts in solvers[name].changed_sizes().items():
            changes[size][name] = counts
    for size, counts in solvers[most_varied].changed_sizes(among=changes).items():
        changes[size][most_varied] = counts
    return changes


def _pairs(counts: dict[str, _Counts]) -> Iterator[tuple[str, str]]:
    """The old and the new routine, among those whose counts changed at one size."""
    losers = sorted(name for name in counts if counts[name].delta < 0)
    gainers = sorted(name for name in counts if counts[name].delta > 0)
    for old in list(losers):
        if equals := [new for new in gainers if counts[new].delta == -counts[old].delta]:
            new = min(equals, key=lambda name: name[0] != old[0])  # rather of the same precision
            losers.remove(old)
            gainers.remove(new)
            yield old, new

    # Another solver may need more or fewer iterations.
    gone = [name for name in losers if not counts[name].after]
    arrived = [name for name in gainers if not counts[name].before]
    if len(gone) == len(arrived) == 1:
        yield gone[0], arrived[0]


def _is_most_of(calls: int, all_calls: int) -> bool:
    return all_calls > 0 and calls >= _MAIN_SHARE * all_calls
