"""Fourier transforms. A shape has precision, domain, direction, placement, lengths and batch.

A real-to-real one has the kind of each dimension too. One of FFTW-MPI is `distributed`: all ranks share its work.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain, repeat

from mkltrace.model.sections import FFT
from mkltrace.model.shape import Args, Operands, Routine, Value

FFT_COMPUTE = "FFT"
FFT_COMMIT = "FFT_COMMIT"  # a plan, which is all that MKL 2018 logs

FFTW = "fftw"  # as `Tally.library` has it
PLANNER = "planner"  # an argument that only replay gives a shape: see replayable.py
UNKNOWN_PLANNER = "unknown"

# FFTW's own numbers: the kinds count from 0, and of the efforts the first that is set holds.
R2R_KINDS = ("R2HC", "HC2R", "DHT", *(f"R{parity}DFT{shifts:02b}" for parity in "EO" for shifts in range(4)))
_EFFORTS = {"ESTIMATE": 64, "EXHAUSTIVE": 8, "PATIENT": 32}
_RESTRICTIONS = {"DESTROY_INPUT": 1, "UNALIGNED": 2, "CONSERVE_MEMORY": 4, "PRESERVE_INPUT": 16}
PLANNER_FLAGS = {"MEASURE": 0, **_EFFORTS, **_RESTRICTIONS}

# A DCT-I of n points is computed as a DFT of 2(n-1), and a DST-I as one of 2(n+1). Any other kind has n or 2n.
_LOGICAL_OFFSETS = {"REDFT00": -1, "RODFT00": 1}

_MAX_POINTS = 2**200  # beyond it the count would overflow a float


class FftRoutine(Routine):
    logged_by = "mkl"
    section = family = FFT
    operation = "fft"

    @classmethod
    def arg_order(cls, name: str, arg_names: tuple[str, ...]) -> Sequence[str]:
        return "precision", "domain", "direction", "placement", "split", "lengths", "kinds", "batch", "distributed"

    def flops(self, values: tuple[Value, ...]) -> int | None:
        """Return benchFFT's 5 N log2 N, halved for real data. That is a convention and not a true count."""
        args = dict(zip(self.arg_names, values))
        dimensions = self._dimensions(args)
        if not dimensions:
            return None
        batch, *lengths = dimensions
        points = math.prod(lengths)
        if not 0 < points < _MAX_POINTS:
            return None
        factor = 5 if args["domain"] == "complex" else 2.5
        return round(factor * batch * points * math.log2(points))

    def precision(self, values: tuple[Value, ...]) -> str | None:
        args = dict(zip(self.arg_names, values))
        if "precision" not in args:
            return None
        return f"{args['precision']} complex" if args.get("domain") == "complex" else str(args["precision"])

    def operands(self, values: tuple[Value, ...]) -> Operands:
        args = dict(zip(self.arg_names, values))
        dimensions = self._dimensions(args)
        if not dimensions:
            return {}
        if args.get("placement") == "in-place":
            return {"x": dimensions}
        return {"x": dimensions, "y": dimensions}

    def _dimensions(self, args: Args) -> tuple[int, ...]:
        """Return the batch size and then the lengths. It is empty for a plan, or if this rank's part is unknown."""
        batch, lengths = args.get("batch"), lengths_of(args)
        is_whole_transform = self.name == FFT_COMPUTE and "distributed" not in args
        if not (is_whole_transform and lengths and isinstance(batch, int) and "domain" in args):
            return ()
        return batch, *lengths

    def describe(self, args: Args) -> str:
        """Return words such as "double complex forward in-place 64x64 batch=3"."""
        words = [str(args[key]) for key in ("precision", "domain", "direction", "placement") if key in args]
        words += [key for key in ("split", "distributed") if key in args]
        words.append("x".join(map(str, lengths_of(args))))
        if isinstance(kinds := args.get("kinds"), tuple):
            words.append(",".join(map(str, kinds)))
        if args.get("batch", 1) != 1:
            words.append(f"batch={args['batch']}")
        if args.get(PLANNER, UNKNOWN_PLANNER) != UNKNOWN_PLANNER:
            words.append(str(args[PLANNER]))
        return " ".join(words)


def lengths_of(args: Args) -> tuple[int, ...]:
    lengths = args.get("lengths")
    if not isinstance(lengths, tuple):
        return ()
    return tuple([length for length in lengths if isinstance(length, int)])


def logical_offsets(args: Args) -> Iterator[int]:
    """Yield what to add to each length for the number whose prime factors decide its speed. It yields without end."""
    kinds = args.get("kinds")
    return chain((_LOGICAL_OFFSETS.get(str(kind), 0) for kind in kinds) if isinstance(kinds, tuple) else (), repeat(0))


@lru_cache(maxsize=4096)
def next_smooth(n: int, primes: tuple[int, ...]) -> int:
    """Return the least length from n on that has no other prime factors than these, the first of which is 2."""
    odd_parts = [1]
    for prime in primes[1:]:
        for part in list(odd_parts):
            while part < n:
                part *= prime
                odd_parts.append(part)
    return min(_doubled_up_to(part, n) for part in odd_parts)


def _doubled_up_to(value: int, least: int) -> int:
    while value < least:
        value *= 2
    return value


def planner_of(flags: int) -> str:
    """Return the names of those of FFTW's flags that decide which plan it makes: "MEASURE|UNALIGNED"."""
    effort = next((name for name, bit in _EFFORTS.items() if flags & bit), "MEASURE")
    return "|".join([effort, *(name for name, bit in _RESTRICTIONS.items() if flags & bit)])
