"""Which lengths are slow for pocketfft and ducc, the FFTs inside NumPy and SciPy, and which are fast.

Both make a pass over the data for each prime factor of a length. They have special code for small primes, and the
pass for any other costs in proportion to it. Where that is too much, they use Bluestein's algorithm.
"""

import math
from functools import lru_cache
from typing import NamedTuple

from mkltrace.model.shape import Shape
from mkltrace.routines.fft import lengths_of, logical_offsets, next_smooth

# As scipy.fft.next_fast_len has them.
_COMPLEX_PRIMES = (2, 3, 5, 7, 11)
_REAL_PRIMES = (2, 3, 5)

# Measured on NumPy 1.26 to 2.6 and SciPy 1.13 to 1.18, for primes up to 4093. Each errs on the low side.
_PASS_COST = 1 / 3  # times the prime, where a pass of 2 costs 1
_BLUESTEIN_SLOWDOWNS = {"pocketfft": 4, "ducc": 2.5}
_LEAST_SLOWDOWN = 2
_LEAST_POINTS = 256  # a smaller call spends its time on its arguments
_LARGEST_TRIED_PRIME = 1000  # any factor beyond it means Bluestein's


class Padding(NamedTuple):
    old: int
    new: int
    is_real: bool
    slowdown: float  # of the old length, against the new


def python_paddings(shape: Shape, library: str) -> list[Padding]:
    """Return a padding for each length that takes at least twice as long as the next fast one."""
    lengths, domain, batch = lengths_of(shape.args), shape.arg("domain"), shape.arg("batch")
    if not isinstance(batch, int) or batch * math.prod(lengths) < _LEAST_POINTS:
        return []
    paddings = []
    for axis, (length, offset) in enumerate(zip(lengths, logical_offsets(shape.args)), 1):
        is_real = domain == "real-to-real" or (domain == "real" and axis == len(lengths))
        primes = _REAL_PRIMES if is_real else _COMPLEX_PRIMES
        slowdown = min(_slowdown(length + offset, primes), _BLUESTEIN_SLOWDOWNS[library])
        if slowdown >= _LEAST_SLOWDOWN:
            paddings.append(Padding(length, next_smooth(length + offset, primes) - offset, is_real, slowdown))
    return paddings


def saved_by_python_paddings(shape: Shape, library: str) -> float:
    """Return the part of the transform's time that its paddings save."""
    fast_cost = math.log2(math.prod(lengths_of(shape.args)))
    excess = sum((padding.slowdown - 1) * math.log2(padding.old) for padding in python_paddings(shape, library))
    return excess / (fast_cost + excess)


@lru_cache(maxsize=4096)
def _slowdown(length: int, fast_primes: tuple[int, ...]) -> float:
    if length < 2:
        return 1
    cost, rest = 0.0, length
    for factor in range(2, _LARGEST_TRIED_PRIME):
        while rest % factor == 0:
            rest //= factor
            cost += math.log2(factor) if factor in fast_primes else max(math.log2(factor), _PASS_COST * factor)
    return cost / math.log2(length) if rest == 1 else math.inf
