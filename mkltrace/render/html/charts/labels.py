"""The colours and short texts that charts share."""

from mkltrace.model.sections import FFT, ONEDNN
from mkltrace.model.tally import Group
from mkltrace.routines.families import BLAS1, BLAS2, BLAS3, LAPACK
from mkltrace.units import duration, plural, work

# Classes of page.css.
NEUTRAL_COLOUR = "c0"
MAIN_COLOUR = "c1"
_FAMILY_COLOURS = {BLAS3: "c1", LAPACK: "c2", FFT: "c3", BLAS2: "c4", BLAS1: "c5", ONEDNN: "c6"}


def colour_of(family: str) -> str:
    return _FAMILY_COLOURS.get(family, "c7")


def calls_and_time(group: Group) -> str:
    return f"{plural(group.calls, 'call')}, {duration(group.time_ns)}"


def time_tick(ns: float) -> str:
    """1 ms, not 1.00 ms."""
    number, unit = duration(ns).split()
    return f"{_without_zeros(number)} {unit}"


def work_tick(flops: float) -> str:
    """10M, not 10.0 MFLOP."""
    number, unit = work(flops).split()
    return _without_zeros(number) + unit.removesuffix("FLOP")


def _without_zeros(number: str) -> str:
    return f"{float(number.replace(',', '')):g}"
