"""The rule about loops of GEMV that one GEMM could do.

That takes vectors which do not depend on each other. An iteration makes each from the last product, and its other
calls give it away.
"""

from collections import Counter
from collections.abc import Iterator

from mkltrace.analysis.advice.evidence import calls_of, describe, is_batched, repeated
from mkltrace.analysis.advice.finding import Advice
from mkltrace.analysis.stats import Stats
from mkltrace.model.shape import Shape, Value
from mkltrace.model.tally import Group, by_shape, group_by

_MIN_LOOP_CALLS = 100
_MIN_COMPANION_SHARE = 0.25  # of a loop's calls; other calls that are this frequent belong to the same loop


def gemv_loop(stats: Stats) -> Iterator[Advice]:
    for name, group in calls_of(stats, {"gemv"}).items():
        loops = group_by(repeated(group, _MIN_LOOP_CALLS).tallies, by_shape)
        if not loops or is_batched(name):
            continue
        others = _FrequentCalls(stats)
        alone = Group.union(calls for shape, calls in loops.items() if not others.show_an_iteration(shape, calls.calls))
        if alone.calls:
            remedy = "Is it one matrix, and are the vectors independent? Then stack them and call GEMM once."
            evidence = f"One shape over and over: {describe(alone)}."
            yield Advice(name, alone.time_ns, alone.tallies, evidence, remedy)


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
