"""The rule about FFT lengths."""

from collections.abc import Iterator
from functools import lru_cache

from mkltrace.analysis.advice.evidence import calls_of, costliest, describe
from mkltrace.analysis.advice.finding import Advice
from mkltrace.analysis.stats import Stats
from mkltrace.model.shape import Shape
from mkltrace.routines.fft import lengths_of

_HARMLESS_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59)
_NAMED_LENGTHS = 3


def awkward_size(stats: Stats) -> Iterator[Advice]:
    for name, group in calls_of(stats, {"fft"}, where=_awkward_lengths).items():
        worst_lengths = _awkward_lengths(costliest(group).tallies[0].shape)
        all_lengths = {length for tally in group.tallies for length in _awkward_lengths(tally.shape)}
        lengths = list(dict.fromkeys(worst_lengths + sorted(all_lengths)))
        paddings = [f"{length} to {next_smooth(length)}" for length in lengths[:_NAMED_LENGTHS]]
        if len(lengths) > _NAMED_LENGTHS:
            paddings.append("...")
        yield Advice(
            name,
            group.time_ns,
            group.tallies,
            evidence=f"A length has a prime factor of 61 or more: {describe(group)}.",
            remedy=f"Pad {', '.join(paddings)}, if the method allows it: padding changes the result.",
        )


def next_smooth(n: int) -> int:
    """The least length from n on with no prime factor above 7."""
    odd_parts = [1]
    for prime in 3, 5, 7:
        for part in list(odd_parts):
            while part < n:
                part *= prime
                odd_parts.append(part)
    return min(_doubled_up_to(part, n) for part in odd_parts)


def padded_lengths(shape: Shape) -> tuple[int, ...]:
    return tuple(next_smooth(length) if _has_large_prime(length) else length for length in lengths_of(shape.args))


def _doubled_up_to(value: int, least: int) -> int:
    while value < least:
        value *= 2
    return value


def _awkward_lengths(shape: Shape) -> list[int]:
    return [length for length in lengths_of(shape.args) if _has_large_prime(length)]


@lru_cache(maxsize=4096)
def _has_large_prime(n: int) -> bool:
    for prime in _HARMLESS_PRIMES:
        while n and n % prime == 0:
            n //= prime
    return n > 1
