"""Rules that rest on what the tracer saw of the operands."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from mkltrace.analysis.advice import savings
from mkltrace.analysis.advice.finding import (
    Finding,
    calls_of,
    is_an_inner_step,
    one_for_each_site,
    package_of,
    parts_by_shape,
    steady_ns,
    undisturbed_ns,
    usual_ns,
)
from mkltrace.analysis.rates import is_memory_bound
from mkltrace.analysis.stats import Stats
from mkltrace.model.sections import LAPACK
from mkltrace.model.shape import Routine, Shape
from mkltrace.model.sight import IDENTITY, REAL, REPEATED, STACKABLE, STRUCTURED, SUBNORMAL, Sight, Trait
from mkltrace.model.tally import Group, Tally, group_by, partition
from mkltrace.patterns import regex

_APPLIES_FACTORS = regex(r".. trs .* | (?: or | un | ge ) m .*")  # GETRS, ORMQR
_INVERTS = regex(r"(?: ge | po | sy | he | pp | sp | hp ) tri .*")
_REAL_MATRICES = {"he": "sy", "hp": "sp", "hb": "sb", "un": "or", "up": "op"}

_LEAST_STACKED = 16
_LEAST_SLOWED_CALLS = 3
_SUBNORMAL_SLOWDOWN = 2
_FIRST_LOOKS = 3  # at a site, as in c/inputs.c
_SCIPY_CALL_NS = 5000  # that lu_solve takes more than numpy.linalg.solve, besides the arithmetic
_NOTHING_SEEN = Sight()


class Census(NamedTuple):
    """How many calls one routine and size had at one site, besides the proven ones that a finding holds."""

    name: str
    calls: int
    suspected: int
    refuted: int
    is_cut_short: bool  # more may have the trait than were proven to


class _Loop(NamedTuple):
    """The calls of one routine and size at one site."""

    calls: Group
    proven: Group
    suspected: Group
    likely: float  # how many have the trait: the proven ones, and a part of the suspected

    @property
    def mostly_has_it(self) -> bool:
        """Whether most calls have the trait. A loop that only starts from a real state needs its complex routine."""
        return self.likely > self.calls.calls / 2

    @property
    def alike(self) -> Group:
        return Group.union([self.proven, self.suspected])

    @property
    def call_ns(self) -> float:
        alike = self.alike
        return steady_ns(alike) if alike.timed > 2 else min(steady_ns(alike), steady_ns(self.calls))


# The part of a proven call's time that the cure removes; 0 if there is no cure.
_Saving = Callable[[Tally, _Loop], float]


def sight_of(tally: Tally) -> Sight:
    return tally.context.sight or _NOTHING_SEEN


def non_finite(stats: Stats) -> Iterator[Finding]:
    """Find the lines at which a process met its first NaN or Inf. The evidence is any NaN that followed such an Inf."""
    contexts = {context for context in stats.contexts if context.sight and context.sight.non_finite}
    tallies = stats.in_contexts(stats.profile.tallies, contexts) if contexts else []
    with_an_inf = {_process_of(tally) for tally in tallies if not has_a_nan(tally)}
    later = [tally for tally in tallies if has_a_nan(tally) and _process_of(tally) in with_an_inf]
    first = [tally for tally in tallies if not (has_a_nan(tally) and _process_of(tally) in with_an_inf)]
    for at_one_site in partition(first, lambda tally: tally.context.site or tally.shape.name).values():
        calls = _without_copies(at_one_site)
        processes = set(map(_process_of, calls))
        nans = _without_copies([tally for tally in later if _process_of(tally) in processes])
        yield Finding(calls[0].shape.name, 0, Group(calls), tuple(nans))


def has_a_nan(tally: Tally) -> bool:
    seen = sight_of(tally).non_finite
    return bool(seen and seen.is_nan)


def _process_of(tally: Tally) -> object:
    return tally.context.file, tally.context.rank, tally.context.process


def _without_copies(tallies: list[Tally]) -> list[Tally]:
    """Return the calls that compute, if there are any. The copy that NumPy makes for LAPACK means less to the user."""
    calls = [tally for tally in tallies if tally.shape.flops != 0] or tallies
    return sorted(calls, key=lambda tally: (-tally.calls, tally.shape.sort_key()))


def repeated_factorization(stats: Stats) -> list[Finding]:
    def saving(tally: Tally, loop: _Loop) -> float:
        if IDENTITY in sight_of(tally).proven:
            return 1
        is_numpy_s_solve = savings.is_a_driver(tally.shape) and (tally.context.via or "").startswith("numpy/linalg/")
        overhead = _SCIPY_CALL_NS / max(loop.call_ns, 1) if is_numpy_s_solve else 0
        return max(savings.of_keeping_the_factors(tally.shape) - overhead, 0)

    return _findings(stats, REPEATED, saving, _decomposes)


def repeated_product(stats: Stats) -> list[Finding]:
    return _findings(stats, REPEATED, lambda *_: 1, lambda routine: not _decomposes(routine))


def _decomposes(routine: Routine) -> bool:
    """Tell whether it factors a matrix, or is a norm or a condition number that goes with that."""
    return routine.family == LAPACK and not _APPLIES_FACTORS.fullmatch(routine.operation)


def explicit_inverse(stats: Stats) -> list[Finding]:
    """Find the inverses that the user asked for. A package may well need its own, and the user cannot change them."""

    def is_asked_for(tally: Tally) -> bool:
        return not (package_of(tally.context) or is_an_inner_step(tally.context))

    def saving(tally: Tally, _: _Loop) -> float:
        return savings.of_solving_for_one_column(tally.shape) if is_asked_for(tally) else 0

    inverting = {routine.operation for routine in stats.by_routine if _INVERTS.fullmatch(routine.operation)}
    by_name = list(filter(is_asked_for, calls_of(stats, inverting)))
    parts = [*parts_by_shape(by_name, lambda _: 1), *_parts(stats, IDENTITY, saving)]
    return [_less_the_slower_solves(finding, stats) for finding in one_for_each_site(parts, stats)]


def _less_the_slower_solves(inverses: Finding, stats: Stats) -> Finding:
    """Take off what the cure may lose: a solve for one vector takes twice as long as a product with the inverse."""
    order = savings.size(inverses.calls.tallies[0].shape, "n")
    products = Group.union(calls for routine, calls in stats.routines.items() if routine.operation == "gemv")
    square = [tally for tally in products.tallies if tally.shape.operands.get("a") == (order, order)]
    lost_ns = sum(undisturbed_ns(Group([tally])) for tally in square if tally.timed)
    return inverses._replace(time_ns=max(inverses.time_ns - round(lost_ns), 0))


def structured_matrix(stats: Stats) -> list[Finding]:
    def saving(tally: Tally, loop: _Loop) -> float:
        structure = sight_of(tally).structure
        is_a_package_s_factor = structure and structure.form == "triangular" and package_of(tally.context)
        if is_a_package_s_factor or is_an_inner_step(tally.context) or not loop.mostly_has_it:
            return 0
        return savings.of_using_the_structure(tally)

    return _findings(stats, STRUCTURED, saving)


def real_as_complex(stats: Stats) -> list[Finding]:
    def saving(tally: Tally, loop: _Loop) -> float:
        if is_an_inner_step(tally.context) or not loop.mostly_has_it:
            return 0
        return 0.5 if is_memory_bound(tally.shape.routine) else 0.7  # half of the bytes, or a quarter of the work

    return _findings(stats, REAL, saving)


def real_name(shape: Shape) -> str:
    """Return the real counterpart of a complex routine: DSYEVD for ZHEEVD."""
    operation = shape.routine.operation
    if operation in ("dotc", "dotu", "gerc", "geru"):
        operation = operation[:3]
    letter = "S" if shape.real_precision == "single" else "D"
    return (letter + _REAL_MATRICES.get(operation[:2], operation[:2]) + operation[2:]).upper()


def gemv_loop(stats: Stats) -> list[Finding]:
    def saving(tally: Tally, loop: _Loop) -> float:
        sight = sight_of(tally)
        if REPEATED in sight.proven + sight.suspected:  # such a call is better left out than stacked
            return 0
        stacks = loop.calls.calls - loop.alike.calls  # each starts with another kind of call
        vectors = loop.calls.calls / max(stacks, 1)
        if loop.suspected.calls > loop.proven.calls:
            # Within a budget, every proof spans that many. Shorter runs are then gaps between the arrays of a list.
            vectors = max(vectors, _LEAST_STACKED)
        return savings.of_stacking(vectors) if loop.mostly_has_it and vectors >= _LEAST_STACKED else 0

    return _findings(stats, STACKABLE, saving)


def subnormal_operands(stats: Stats) -> list[Finding]:
    """Find calls that subnormal numbers slowed down, as they do only on some processors."""
    shapes = {tally.shape for tally in _at_sites_with(SUBNORMAL, stats) if SUBNORMAL in sight_of(tally).proven}
    alike = [tally for tally in stats.profile.tallies if tally.shape in shapes] if shapes else []
    normal = [tally for tally in alike if SUBNORMAL not in sight_of(tally).proven + sight_of(tally).suspected]
    peers = group_by(stats.rates.measurable(normal), lambda tally: (tally.shape, tally.context.threads))

    def saving(tally: Tally, loop: _Loop) -> float:
        others = peers.get((tally.shape, tally.context.threads))
        if not others or loop.likely < _LEAST_SLOWED_CALLS:
            return 0
        slowdown = usual_ns(loop.alike) / usual_ns(others)
        return 1 - 1 / slowdown if slowdown >= _SUBNORMAL_SLOWDOWN else 0

    return _findings(stats, SUBNORMAL, saving)


def _findings(
    stats: Stats, trait: Trait, saving: _Saving, is_about: Callable[[Routine], bool] = lambda _: True
) -> list[Finding]:
    parts = [part for part in _parts(stats, trait, saving) if is_about(part.calls.tallies[0].shape.routine)]
    return one_for_each_site(parts, stats)


def _at_sites_with(trait: Trait, stats: Stats) -> list[Tally]:
    """Return all calls of the sites at which the trait was proven."""
    sites = {context.site for context in stats.contexts if context.sight and trait in context.sight.proven}
    contexts = {context for context in stats.contexts if context.site in sites}
    return stats.rates.measurable(stats.in_contexts(stats.profile.tallies, contexts)) if contexts else []


def _parts(stats: Stats, trait: Trait, saving: _Saving) -> Iterator[Finding]:
    """Yield a finding for each routine of each site, if it has proven calls with a cure."""
    for tallies in partition(
        _at_sites_with(trait, stats), lambda each: (each.context.site, each.shape.routine)
    ).values():
        loops = list(_loops(tallies, trait))
        curable = [(tally, part) for loop in loops for tally in loop.proven.tallies if (part := saving(tally, loop))]
        if not curable:
            continue
        curable.sort(key=lambda pair: (-pair[0].time_ns, pair[0].shape.sort_key()))
        example = curable[0][0]
        time_ns = sum(_saved_ns(loop, saving, example) for loop in loops)
        censuses = tuple(_census(loop, trait) for loop in loops if loop.likely)
        yield Finding(example.shape.name, round(time_ns), Group([tally for tally, _ in curable]), censuses)


def _loops(tallies: list[Tally], trait: Trait) -> Iterator[_Loop]:
    """Split the calls of a site's routine by size. Suspicions count as often as settled ones held there."""
    held = Group([tally for tally in tallies if trait in sight_of(tally).proven]).calls
    refuted = Group([tally for tally in tallies if trait in sight_of(tally).refuted]).calls
    # The first looks all fall on a loop's first steps, which may be the only ones with the trait.
    sample = max(held - _FIRST_LOOKS, 0) if refuted > held else held
    for calls in group_by(tallies, _by_size).values() if held else ():
        proven = Group([tally for tally in calls.tallies if trait in sight_of(tally).proven])
        suspected = Group([tally for tally in calls.tallies if trait in sight_of(tally).suspected])
        yield _Loop(calls, proven, suspected, likely=proven.calls + suspected.calls * sample / (sample + refuted))


def _by_size(tally: Tally) -> object:
    """A key that overlooks transposition, which can differ between the first step of a loop and the others."""
    return tally.shape.flops or tally.shape.values


def _is_ruled_out(trait: Trait, sight: Sight) -> bool:
    return sight.is_whole and trait not in sight.proven + sight.suspected


def _saved_ns(loop: _Loop, saving: _Saving, example: Tally) -> float:
    """Return what the cure saves in this loop. One with no proven call is taken to be like the proven `example`."""
    if not loop.likely:
        return 0
    models = loop.proven.tallies or [example._replace(shape=loop.suspected.tallies[0].shape)]
    mean_saving = sum(tally.calls * saving(tally, loop) for tally in models) / Group(models).calls
    return loop.likely * loop.call_ns * mean_saving


def _census(loop: _Loop, trait: Trait) -> Census:
    ruled_out = Group([tally for tally in loop.calls.tallies if _is_ruled_out(trait, sight_of(tally))])
    is_cut_short = loop.proven.calls + ruled_out.calls < loop.calls.calls
    refuted = Group([tally for tally in loop.calls.tallies if trait in sight_of(tally).refuted])
    return Census(loop.calls.tallies[0].shape.name, loop.calls.calls, loop.suspected.calls, refuted.calls, is_cut_short)
