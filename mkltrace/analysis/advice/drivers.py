"""The rule about LAPACK drivers that have a faster twin."""

from collections.abc import Iterator
from functools import cache

from mkltrace.analysis.advice.evidence import calls_of, describe, with_operation
from mkltrace.analysis.advice.finding import Advice
from mkltrace.analysis.stats import Stats
from mkltrace.model.shape import Routine, Shape

# Each operation that uses QR iteration, and the one that solves the same problem by divide and conquer.
FASTER_DRIVERS: dict[str, str] = {
    "syev": "syevd",
    "heev": "heevd",
    "sygv": "sygvd",
    "hegv": "hegvd",
    "spev": "spevd",
    "hpev": "hpevd",
    "spgv": "spgvd",
    "hpgv": "hpgvd",
    "sbev": "sbevd",
    "hbev": "hbevd",
    "sbgv": "sbgvd",
    "hbgv": "hbgvd",
    "stev": "stevd",
    "steqr": "stedc",
    "gesvd": "gesdd",
    "gelss": "gelsd",
}
_UNDIVIDED_SIZE = 25  # up to it, LAPACK's divide-and-conquer drivers run the same QR iteration


def slower_driver(stats: Stats) -> Iterator[Advice]:
    for name, group in calls_of(stats, FASTER_DRIVERS, where=_gains_by_dividing).items():
        slow = group.tallies[0].shape.routine.operation
        faster = with_operation(name, slow, FASTER_DRIVERS[slow])
        remedy = f"Call {faster}, which divides and conquers. It needs more workspace."
        if any(_computes_one_side(tally.shape) for tally in group.tallies):
            remedy += " It cannot compute the vectors of one side alone, and so may gain nothing here."
        yield Advice(name, group.time_ns, group.tallies, f"{describe(group)}.", remedy)


def _computes_one_side(shape: Shape) -> bool:
    return "N" in (shape.arg("jobu"), shape.arg("jobvt"))


def _gains_by_dividing(shape: Shape) -> bool:
    sizes = [size for size in (shape.arg("m"), shape.arg("n")) if isinstance(size, int)]
    return _computes_vectors(shape) and min(sizes, default=0) > _UNDIVIDED_SIZE


def _computes_vectors(shape: Shape) -> bool:
    """For values alone, both drivers run the same code."""
    if shape.routine.operation == "gelss":  # it has no choice
        return True
    return any(shape.arg(name) != "N" for name in _vector_options(shape.routine))


@cache
def _vector_options(routine: Routine) -> list[str]:
    return [name for name in routine.arg_names if name.startswith(("job", "comp"))]
