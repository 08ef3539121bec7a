"""Rules about dense calls that have a cheaper equivalent."""

from collections.abc import Iterator

from mkltrace.analysis.advice.evidence import calls_of, describe, is_batched, main_library, repeated, with_operation
from mkltrace.analysis.advice.finding import Advice
from mkltrace.analysis.advice.libraries import MKL
from mkltrace.analysis.stats import Stats
from mkltrace.model.shape import Shape, Value

_TINY_SIZE = 16  # batching gains nothing from 32 on
_MAX_TINY_FLOPS = 8 * _TINY_SIZE**3  # of a complex product
_MIN_TINY_CALLS = 1000
_MIN_REFACTORIZATIONS = 5
_FACTORIZING = {"getrf", "potrf", "sytrf", "hetrf", "gesv", "posv", "sysv", "hesv"}


def explicit_inverse(stats: Stats) -> Iterator[Advice]:
    for name, group in calls_of(stats, {"getri"}).items():
        solver = with_operation(name, "getri", "getrs")
        remedy = f"If the inverse is only multiplied, solve with the factors instead ({solver})."
        yield Advice(name, group.time_ns, group.tallies, f"{describe(group)}.", remedy)
    for name, group in calls_of(stats, {"gesv"}, where=_solves_for_a_square).items():
        remedy = "Is this numpy.linalg.inv, which calls it so? If the inverse is only multiplied, use solve."
        evidence = f"As many right-hand sides as rows: {describe(group)}."
        yield Advice(name, group.time_ns, group.tallies, evidence, remedy)


def tiny_gemms(stats: Stats) -> Iterator[Advice]:
    for name, group in calls_of(stats, {"gemm"}, where=_is_tiny).items():
        if group.calls >= _MIN_TINY_CALLS and not is_batched(name):
            is_mkl = main_library(group.tallies, stats) is MKL
            batch_call = "one GEMM_BATCH_STRIDED call" if is_mkl else "one batched GEMM, if the library has it,"
            yield Advice(
                name,
                group.time_ns,
                group.tallies,
                evidence=f"No size above {_TINY_SIZE}: {describe(group)}. Tracing inflates such short times.",
                remedy=f"Are they independent? Then {batch_call} can do them.",
            )


def repeated_factorization(stats: Stats) -> Iterator[Advice]:
    remedy = "Is it the same matrix each time? Shapes cannot tell. If so, factor it once and keep the factors."
    rank_count = max(len(stats.profile.rank_time_ns), 1)
    surely_in_one_rank = (_MIN_REFACTORIZATIONS - 1) * rank_count + 1
    for name, group in calls_of(stats, _FACTORIZING).items():
        again = repeated(group, surely_in_one_rank)
        if again.calls:
            evidence = f"One shape is factored again and again: {describe(again)}."
            yield Advice(name, again.time_ns, again.tallies, evidence, remedy)


def _solves_for_a_square(shape: Shape) -> bool:
    n = shape.arg("n")
    return n not in (None, 1) and shape.arg("nrhs") == n


def _is_tiny(shape: Shape) -> bool:
    if not shape.flops or shape.flops > _MAX_TINY_FLOPS:  # which spares most shapes a look at their sizes
        return False
    return _is_tiny_size(shape.arg("m")) and _is_tiny_size(shape.arg("n")) and _is_tiny_size(shape.arg("k"))


def _is_tiny_size(size: Value | None) -> bool:
    return isinstance(size, int) and size <= _TINY_SIZE
