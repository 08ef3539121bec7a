"""Rules about calls that have a cheaper equivalent."""

from collections.abc import Iterator
from functools import lru_cache

from mkltrace.analysis.advice.finding import Advice, costliest, repeated, routines, sample
from mkltrace.analysis.study import Study
from mkltrace.dialects.mkl.fft import lengths_of
from mkltrace.model.tally import Tally

_SMALL_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59)
_TINY = 16  # batching gains nothing from 32 on
_LOOP = 100
_MANY_TINY = 1000
_REFACTORED = 5


def explicit_inverse(study: Study) -> Iterator[Advice]:
    gain = "3.2x for one right-hand side, 1.2 to 1.5x for n of them"
    for name, group in routines(study, {"getri"}):
        advice = f"If the inverse is only multiplied, solve with the factors instead ({_sibling(name, 'RI', 'RS')})."
        yield Advice(name, group.time_ns, f"{sample(group)}.", advice, gain)
    for name, group in routines(study, {"gesv"}, _solves_for_a_square):
        advice = "Is this numpy.linalg.inv, which logs so? If the inverse is only multiplied, use solve."
        yield Advice(name, group.time_ns, f"As many right-hand sides as rows: {sample(group)}.", advice, gain)


def _solves_for_a_square(tally: Tally) -> bool:
    args = tally.shape.args
    return args.get("nrhs") == args.get("n") not in (None, 1)


def awkward_fft_size(study: Study) -> Iterator[Advice]:
    for name, group in routines(study, {"fft"}, _awkward_lengths):
        worst = _awkward_lengths(costliest(group)[1].tallies[0])
        lengths = list(dict.fromkeys([*worst, *sorted({n for t in group.tallies for n in _awkward_lengths(t)})]))
        padded = ", ".join(f"{n} to {next_smooth(n)}" for n in lengths[:3]) + (", ..." if lengths[3:] else "")
        yield Advice(
            name,
            group.time_ns,
            f"A length has a prime factor of 61 or more: {sample(group)}.",
            f"Pad {padded}, if the method allows it: padding changes the result.",
            "5.5 to 9x",
        )


def _awkward_lengths(tally: Tally) -> list[int]:
    return list(filter(_has_large_prime, lengths_of(tally.shape.args)))


@lru_cache(maxsize=4096)
def _has_large_prime(n: int) -> bool:
    for prime in _SMALL_PRIMES:
        while n and n % prime == 0:
            n //= prime
    return n > 1


def next_smooth(n: int) -> int:
    """The least length from n on with no prime factor above 7."""
    odd = [1]
    for prime in 3, 5, 7:
        for product in odd:  # grows as it is walked
            if product < n:
                odd.append(product * prime)
    return min(product << (-(-n // product) - 1).bit_length() for product in odd)


def slower_driver(study: Study) -> Iterator[Advice]:
    for operation, old, new, gain in ("syev", "SYEV", "SYEVD", "2.0x"), ("gesvd", "GESVD", "GESDD", "1.9x"):
        for name, group in routines(study, {operation}, _wants_vectors):
            advice = f"Call {_sibling(name, old, new)}, which divides and conquers. It needs more workspace."
            yield Advice(name, group.time_ns, f"{sample(group)}.", advice, gain)


def _wants_vectors(tally: Tally) -> bool:
    return any(key.startswith("job") and value != "N" for key, value in tally.shape.args.items())


def gemv_loop(study: Study) -> Iterator[Advice]:
    for name, group in routines(study, {"gemv"}):
        if "BATCH" not in name.upper() and (loops := repeated(group, _LOOP)).tallies:
            advice = "Is it one matrix, and are the vectors independent? Then stack them and call GEMM once."
            yield Advice(name, loops.time_ns, f"One shape over and over: {sample(loops)}.", advice, "3x")


def tiny_gemms(study: Study) -> Iterator[Advice]:
    for name, group in routines(study, {"gemm"}, _is_tiny):
        if "BATCH" not in name.upper() and group.calls >= _MANY_TINY:
            yield Advice(
                name,
                group.time_ns,
                f"No size above {_TINY}: {sample(group)}. Tracing inflates such short times.",
                "Are they independent? Then one GEMM_BATCH_STRIDED call can do them.",
                "1.7x at n=4, 1.15x at n=16",
            )


def _is_tiny(tally: Tally) -> bool:
    if not 0 < (tally.shape.flops or 0) <= 8 * _TINY**3:
        return False
    return all(isinstance(size, int) and size <= _TINY for size in map(tally.shape.args.get, "mnk"))


def repeated_factorization(study: Study) -> Iterator[Advice]:
    operations = {"getrf", "potrf", "sytrf", "hetrf", "gesv", "posv", "sysv", "hesv"}
    for name, group in routines(study, operations):
        if (again := repeated(group, _REFACTORED)).tallies:
            yield Advice(
                name,
                again.time_ns,
                f"One shape is factored again and again: {sample(again)}.",
                "Is it the same matrix each time? The log cannot tell. If so, factor it once and keep the factors.",
                "7 to 10x for 10 solves",
            )


def _sibling(name: str, old: str, new: str) -> str:
    return name.replace(old, new).replace(old.lower(), new.lower())
