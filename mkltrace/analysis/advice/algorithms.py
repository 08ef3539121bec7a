"""Rules about calls that have a cheaper equivalent."""

from functools import cache, lru_cache
from itertools import zip_longest

from mkltrace.analysis.advice.finding import Finding, calls_of, one_for_each_site, package_of, parts_by_shape
from mkltrace.analysis.advice.savings import size
from mkltrace.analysis.stats import Stats
from mkltrace.model.shape import Routine, Shape
from mkltrace.routines.fft import lengths_of

_SAVED_BY_PADDING = 0.8  # it was measured to gain 5.5 to 9 times
_SAVED_BY_DIVIDING = 0.5  # of the time for a large square matrix

# FFTW computes a DCT-I of n points as a DFT of 2(n-1), and a DST-I as one of 2(n+1). Any other kind has n or 2n.
_LOGICAL_OFFSETS = {"REDFT00": -1, "RODFT00": 1}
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
    calls = calls_of(stats, {"fft"}, where=paddings_of)
    return one_for_each_site(parts_by_shape(calls, lambda _: _SAVED_BY_PADDING), stats)


@lru_cache(maxsize=4096)
def next_smooth(n: int) -> int:
    """Return the least length from n on with no prime factor above 7."""
    odd_parts = [1]
    for prime in 3, 5, 7:
        for part in list(odd_parts):
            while part < n:
                part *= prime
                odd_parts.append(part)
    return min(_doubled_up_to(part, n) for part in odd_parts)


def padded_lengths(shape: Shape) -> tuple[int, ...]:
    """Return the transform's lengths, each awkward one raised to the next that is fast."""
    lengths, kinds = lengths_of(shape.args), shape.arg("kinds")
    if not isinstance(kinds, tuple):
        if shape.arg("domain") in ("real-to-real", "transpose"):  # from a profile without kinds, or no transform
            return lengths
        kinds = ()
    padded = []
    for length, kind in zip_longest(lengths, kinds[: len(lengths)]):
        offset = _LOGICAL_OFFSETS.get(str(kind), 0)
        padded.append(next_smooth(length + offset) - offset if _has_large_prime(length + offset) else length)
    return tuple(padded)


def _doubled_up_to(value: int, least: int) -> int:
    while value < least:
        value *= 2
    return value


def paddings_of(shape: Shape) -> list[tuple[int, int]]:
    """Return each awkward length, with the one to pad it to."""
    return [(old, new) for old, new in zip(lengths_of(shape.args), padded_lengths(shape)) if old != new]


@lru_cache(maxsize=4096)
def _has_large_prime(n: int) -> bool:
    for prime in _HARMLESS_PRIMES:
        while n and n % prime == 0:
            n //= prime
    return n > 1
