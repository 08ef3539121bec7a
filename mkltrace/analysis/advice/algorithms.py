"""Rules about calls that have a cheaper equivalent."""

from collections import Counter
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import zip_longest

from mkltrace.analysis.advice.finding import Finding, calls_of, findings_about, is_batched, repeated
from mkltrace.analysis.stats import Stats
from mkltrace.model.shape import Routine, Shape, Value
from mkltrace.model.tally import Group, by_shape, group_by
from mkltrace.routines.fft import lengths_of

TINY_SIZE = 16  # batching gains nothing from 32 on
_MAX_TINY_FLOPS = 8 * TINY_SIZE**3  # of a complex product
_MIN_TINY_CALLS = 1000
_MIN_REFACTORIZATIONS = 5
_FACTORIZING = {"getrf", "potrf", "sytrf", "hetrf", "gesv", "posv", "sysv", "hesv"}

_MIN_LOOP_CALLS = 100
_MIN_COMPANION_SHARE = 0.25  # of a loop's calls; other calls that are this frequent belong to the same loop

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


def explicit_inverse(stats: Stats) -> Iterator[Finding]:
    yield from findings_about(calls_of(stats, {"getri"}))
    yield from findings_about(calls_of(stats, {"gesv"}, where=_solves_for_a_square))


def _solves_for_a_square(shape: Shape) -> bool:
    n = shape.arg("n")
    return n not in (None, 1) and shape.arg("nrhs") == n


def tiny_gemms(stats: Stats) -> Iterator[Finding]:
    for finding in findings_about(calls_of(stats, {"gemm"}, where=_is_tiny)):
        if finding.calls.calls >= _MIN_TINY_CALLS and not is_batched(finding.name):
            yield finding


def _is_tiny(shape: Shape) -> bool:
    if not shape.flops or shape.flops > _MAX_TINY_FLOPS:  # which spares most shapes a look at their sizes
        return False
    return _is_tiny_size(shape.arg("m")) and _is_tiny_size(shape.arg("n")) and _is_tiny_size(shape.arg("k"))


def _is_tiny_size(size: Value | None) -> bool:
    return isinstance(size, int) and size <= TINY_SIZE


def repeated_factorization(stats: Stats) -> list[Finding]:
    surely_in_one_rank = (_MIN_REFACTORIZATIONS - 1) * stats.rank_count + 1
    factorizations = calls_of(stats, _FACTORIZING)
    return findings_about({name: repeated(calls, surely_in_one_rank) for name, calls in factorizations.items()})


def slower_driver(stats: Stats) -> list[Finding]:
    return findings_about(calls_of(stats, FASTER_DRIVERS, where=_gains_by_dividing))


def _gains_by_dividing(shape: Shape) -> bool:
    sizes = [size for size in (shape.arg("m"), shape.arg("n")) if isinstance(size, int)]
    return _computes_vectors(shape) and min(sizes, default=0) > _UNDIVIDED_SIZE


def _computes_vectors(shape: Shape) -> bool:
    """Tell whether it computes vectors. For values alone, both drivers run the same code."""
    if shape.routine.operation == "gelss":  # it has no choice
        return True
    return any(shape.arg(name) != "N" for name in _vector_options(shape.routine))


@cache
def _vector_options(routine: Routine) -> list[str]:
    return [name for name in routine.arg_names if name.startswith(("job", "comp"))]


def gemv_loop(stats: Stats) -> Iterator[Finding]:
    """Find loops of GEMV that one GEMM could do.

    That takes vectors which do not depend on each other. An iteration makes each from the last product, and its other
    calls give it away.
    """
    for name, calls in calls_of(stats, {"gemv"}).items():
        loops = group_by(repeated(calls, _MIN_LOOP_CALLS).tallies, by_shape)
        if not loops or is_batched(name):
            continue
        others = _FrequentCalls(stats)
        alone = Group.union(loop for shape, loop in loops.items() if not others.show_an_iteration(shape, loop.calls))
        yield from findings_about({name: alone})


class _FrequentCalls:
    """How often the run applied each matrix, and how often it did other work of each size."""

    def __init__(self, stats: Stats) -> None:
        self._products: Counter[tuple[bool, Value | None, Value | None]] = Counter()  # by transposition, m and n
        self._other_work: Counter[Value | None] = Counter()
        for tally in stats.profile.tallies:
            if tally.calls >= _MIN_COMPANION_SHARE * _MIN_LOOP_CALLS:
                self._add(tally.shape, tally.calls)

    def _add(self, shape: Shape, calls: int) -> None:
        args = shape.args
        if shape.routine.operation == "gemv":
            self._products[args.get("trans") != "N", args.get("m"), args.get("n")] += calls
        elif shape.flops != 0:  # a copy only moves the vectors
            self._other_work.update(dict.fromkeys([args.get("m"), args.get("n")], calls))

    def show_an_iteration(self, gemv: Shape, calls: int) -> bool:
        args = gemv.args
        is_transposed, m, n = args.get("trans") != "N", args.get("m"), args.get("n")
        if not isinstance(n, int):
            return True
        way_back = self._products[not is_transposed, m, n]  # as in Gram-Schmidt and LSQR
        growing_basis = self._products[is_transposed, m, n - 1] + self._products[is_transposed, m, n + 1]  # Lanczos
        work_on_the_vectors = max(self._other_work[m], self._other_work[n])  # as in CG and the power method
        return max(way_back, growing_basis, work_on_the_vectors) >= _MIN_COMPANION_SHARE * calls


def awkward_fft_size(stats: Stats) -> list[Finding]:
    return findings_about(calls_of(stats, {"fft"}, where=paddings_of))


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
