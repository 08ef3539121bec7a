"""Find the routines that took the place of others, as DSYGVD that of DSYGV.

Both must solve the same problem at the same size, and under `--by` in the same region, site or the like.
One must have lost as many calls as the other gained, or else have lost all while the other had none before.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from mkltrace.analysis.diff.pairing import Rule, pair_up
from mkltrace.analysis.diff.rows import FieldValues, Row, align_places, match_rows
from mkltrace.analysis.diff.sides import Side
from mkltrace.model.shape import Shape
from mkltrace.model.tally import Group, Tally
from mkltrace.routines.problems import Size, problem_of, size_reader

_MAIN_SHARE = 0.5  # of the calls that a routine lost or gained


class Replacement(NamedTuple):
    old: str
    new: str
    field_values: FieldValues


class _CallsAtOneSize(NamedTuple):
    name: str
    size: Size
    before: int
    after: int

    @property
    def moved(self) -> int:
        return abs(self.after - self.before)


class _Solver(NamedTuple):
    """One routine's calls in two runs, without its workspace queries."""

    before: Group
    after: Group

    @property
    def added_calls(self) -> int:
        return self.after.calls - self.before.calls


def _size_if_gone_or_new(calls: _CallsAtOneSize) -> Hashable:
    return None if calls.before and calls.after else calls.size


_RULES: list[Rule[_CallsAtOneSize]] = [
    Rule(lambda calls: (calls.size, calls.moved, calls.name[0])),  # rather in the same precision
    Rule(lambda calls: (calls.size, calls.moved)),
    # Another solver may need more or fewer iterations.
    Rule(_size_if_gone_or_new, lambda old, new: zip(old, new) if len(old) == len(new) == 1 else ()),
]


class Routines:
    """The routines in the fastest run of each side, and those that replaced one another since the first side."""

    def __init__(self, sides: Sequence[Side], fields: Sequence[str]) -> None:
        aligned, _ = align_places(sides, fields)
        self.rows: list[Row] = list(
            match_rows([Side(each.profile, [each.fastest.tallies]) for each in aligned], fields)
        )
        self._successors: defaultdict[tuple[str, FieldValues], list[str]] = defaultdict(list)
        self._by_size: defaultdict[tuple[str, FieldValues], dict[Size, Replacement]] = defaultdict(dict)
        self._main: dict[tuple[str, FieldValues], Replacement] = {}
        for index in range(1, len(sides)):
            for (_, field_values), solvers in _changed_solvers(self.rows, index).items():
                if len(solvers) > 1:
                    self._add_replacements(solvers, field_values)

    def replacement_of(self, name: str, shape: Shape | None, field_values: FieldValues) -> Replacement | None:
        """Return the one that such calls are part of. Without a shape, it must hold most of both routines' change."""
        if shape is None:
            return self._main.get((name, field_values))
        by_size = self._by_size.get((name, field_values))
        return by_size.get(size_of(shape)) if by_size else None

    def successors_of(self, name: str, field_values: FieldValues) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self._successors.get((name, field_values), ())))

    def _add_replacements(self, solvers: dict[str, _Solver], field_values: FieldValues) -> None:
        changed = [calls for name in sorted(solvers) for calls in _calls_by_size(name, solvers[name])]
        losses = [calls for calls in changed if calls.after < calls.before]
        gains = [calls for calls in changed if calls.after > calls.before]
        pairs_by_names = defaultdict(list)
        for loss, gain in pair_up(losses, gains, _RULES):
            pairs_by_names[loss.name, gain.name].append((loss, gain))

        for (old, new), pairs in sorted(pairs_by_names.items(), key=lambda item: item[0]):
            replacement = Replacement(old, new, field_values)
            self._successors[old, field_values].append(new)
            is_main = _is_most_of((loss for loss, _ in pairs), -solvers[old].added_calls)
            is_main &= _is_most_of((gain for _, gain in pairs), solvers[new].added_calls)
            for name in old, new:
                for loss, _ in pairs:
                    self._by_size[name, field_values].setdefault(loss.size, replacement)
                if is_main:
                    self._main.setdefault((name, field_values), replacement)


def size_of(shape: Shape) -> Size:
    return size_reader(shape.routine)(shape.values)


def without_queries(tallies: list[Tally]) -> Group:
    return Group([tally for tally in tallies if not tally.shape.routine.is_query])


def _changed_solvers(rows: list[Row], index: int) -> dict[tuple[str, FieldValues], dict[str, _Solver]]:
    """Return, for each problem and place, the routines whose count differs between the first side and this one."""
    problems: defaultdict[tuple[str, FieldValues], dict[str, _Solver]] = defaultdict(dict)
    for row in rows:
        (before,), (after,) = row.sides[0], row.sides[index]
        solver = _Solver(without_queries(before), without_queries(after))
        if solver.added_calls and (problem := problem_of((before or after)[0].shape.routine)):
            problems[problem, row.field_values][row.name] = solver
    return problems


def _calls_by_size(name: str, solver: _Solver) -> Iterator[_CallsAtOneSize]:
    before: Counter[Size] = Counter()
    after: Counter[Size] = Counter()
    for counts, group in (before, solver.before), (after, solver.after):
        for tally in group.tallies:
            counts[size_of(tally.shape)] += tally.calls
    return (_CallsAtOneSize(name, size, before[size], after[size]) for size in {**before, **after})


def _is_most_of(replaced: Iterable[_CallsAtOneSize], all_calls: int) -> bool:
    return all_calls > 0 and sum(calls.moved for calls in replaced) >= _MAIN_SHARE * all_calls
