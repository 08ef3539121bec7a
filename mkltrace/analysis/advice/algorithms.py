"""Rules about calls that have a cheaper equivalent."""

from collections.abc import Iterator
from functools import cache, lru_cache, partial

from mkltrace.analysis.advice.finding import (
    Finding,
    calls_of,
    least_time_ns,
    one_for_each_site,
    package_of,
    parts_by_shape,
)
from mkltrace.analysis.advice.python_ffts import python_paddings, saved_by_python_paddings
from mkltrace.analysis.advice.savings import size
from mkltrace.analysis.stats import Stats
from mkltrace.model.shape import Args, Routine, Shape
from mkltrace.model.tally import Tally, partition, time_of
from mkltrace.routines.fft import lengths_of, logical_offsets, next_smooth
from mkltrace.routines.libraries import PYTHON_FFTS

_SAVED_BY_PADDING = 0.8  # it was measured to gain 5.5 to 9 times
_SAVED_BY_DIVIDING = 0.5  # of the time for a large square matrix

_FAST_PRIMES = (2, 3, 5, 7)
_HARMLESS_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59)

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


def slower_driver(stats: Stats) -> list[Finding]:
    """Find the drivers that the user chose. A package's choice is not theirs to change."""
    calls = [tally for tally in calls_of(stats, FASTER_DRIVERS, _saved_by_dividing) if not package_of(tally.context)]
    return one_for_each_site(parts_by_shape(calls, _saved_by_dividing), stats)


def _saved_by_dividing(shape: Shape) -> float:
    """A tall matrix spends most of its time in a QR factorization, with either driver."""
    short, long = sorted([size(shape, "m") or size(shape, "n"), size(shape, "n")])
    if short <= _UNDIVIDED_SIZE or not _computes_vectors(shape):
        return 0
    return _SAVED_BY_DIVIDING * (short - _UNDIVIDED_SIZE) / long


def _computes_vectors(shape: Shape) -> bool:
    """Tell whether it computes all vectors. Values take the same code, and GESDD cannot do one side alone."""
    return all(shape.arg(name) != "N" for name in _vector_options(shape.routine))


@cache
def _vector_options(routine: Routine) -> list[str]:
    return [name for name in routine.arg_names if name.startswith(("job", "comp"))]


def awkward_fft_size(stats: Stats) -> list[Finding]:
    awkward = list(filter(paddings_of, calls_of(stats, {"fft"})))
    if _SAVED_BY_PADDING * sum(map(time_of, awkward)) < least_time_ns(stats):  # no library gains more
        return []
    parts: list[Finding] = []
    for library, calls in partition(awkward, lambda tally: tally.library).items():
        parts += parts_by_shape(calls, partial(_saved_by_padding, library=library))
    return one_for_each_site(parts, stats)


def _saved_by_padding(shape: Shape, library: str) -> float:
    return saved_by_python_paddings(shape, library) if library in PYTHON_FFTS else _SAVED_BY_PADDING


def padded_lengths(shape: Shape) -> tuple[int, ...]:
    """Return the lengths of a transform on MKL or FFTW, each awkward one raised to the next that is fast."""
    return tuple(new for _, new in _old_and_new_lengths(shape.args))


def _old_and_new_lengths(args: Args) -> Iterator[tuple[int, int]]:
    # It may be from a profile without kinds, or no transform.
    is_unknown = args.get("domain") in ("real-to-real", "transpose") and not isinstance(args.get("kinds"), tuple)
    for length, offset in zip(lengths_of(args), logical_offsets(args)):
        is_awkward = _has_large_prime(length + offset) and not is_unknown
        yield length, next_smooth(length + offset, _FAST_PRIMES) - offset if is_awkward else length


def paddings_of(tally: Tally) -> list[tuple[int, int]]:
    """Return each length that is awkward for the library that ran it, with the one to pad it to."""
    shape = tally.shape
    if tally.library in PYTHON_FFTS:
        return [(padding.old, padding.new) for padding in python_paddings(shape, tally.library)]
    return [(old, new) for old, new in _old_and_new_lengths(shape.args) if old != new]


@lru_cache(maxsize=4096)
def _has_large_prime(n: int) -> bool:
    for prime in _HARMLESS_PRIMES:
        while n and n % prime == 0:
            n //= prime
    return n > 1
