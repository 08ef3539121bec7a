"""What a chart is, and the two kinds that serve many purposes: a heat map and bars."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from mkltrace.model.sections import BLAS1, BLAS2, BLAS3, FFT, LAPACK, ONEDNN
from mkltrace.units import duration

# Classes of charts.css.
MAIN, BETTER, WORSE, NEUTRAL = "c1", "c3", "c2", "c0"
FAMILY_COLOURS = {BLAS3: "c1", LAPACK: "c2", FFT: "c3", BLAS2: "c4", BLAS1: "c5", ONEDNN: "c6"}
OTHER_FAMILIES = "c7"

_STRENGTHS = (0.12, 0.3, 0.5, 0.75, 1.0)
_STEPS_OF_THREE = 300  # up to this ratio of the values, five steps of about three span them all


class Chart(NamedTuple):
    id: str
    kind: str  # a file in script/charts
    title: str
    caption: str
    data: dict[str, Any]
    lead: str = ""  # what it shows, in words
    is_wide: bool = False


class Step(NamedTuple):
    """An entry of a chart's legend: a colour and what it means."""

    label: str
    colour: str
    strength: float = 1
    least: float = 0  # on a scale, the value from which it holds


class Axis(NamedTuple):
    """An axis of a heat map. Cell i reaches from i to i + 1."""

    title: str
    cell_count: int
    ticks: list[tuple[float, str]]
    is_logarithmic: bool = False

    @classmethod
    def of_names(cls, title: str, names: Sequence[str]) -> "Axis":
        return cls(title, len(names), [(index + 0.5, name) for index, name in enumerate(names)])

    @classmethod
    def of_edges(cls, title: str, edges: Sequence[str]) -> "Axis":
        """Return an axis on which each edge is the same multiple of the one before."""
        return cls(title, len(edges) - 1, list(enumerate(edges)), is_logarithmic=True)


class HeatCell(NamedTuple):
    x: int
    y: int  # from the top
    step: Step
    tip: str
    link: str
    text: str = ""


class Bar(NamedTuple):
    label: str
    time_ns: float
    text: str  # beside it
    colour: str = MAIN
    interval_ns: tuple[float, float] | None = None
    link: str | None = None


class ReferenceLine(NamedTuple):
    """A labelled line across a chart, such as the timer floor."""

    at: float
    label: str


def heat_map(
    x: Axis,
    y: Axis,
    cells: Iterable[HeatCell],
    key_title: str,
    steps: Sequence[Step],
    rule: ReferenceLine | None = None,
) -> dict[str, Any]:
    """Return a grid of cells. A chart has a list of `grids`, each coarser than the last, and draws one that fits."""
    return {
        "x": x._asdict(),
        "y": y._asdict(),
        "cells": [cell._asdict() | {"step": steps.index(cell.step)} for cell in cells],
        "key": key_of(key_title, steps),
        "rule": rule and rule._asdict(),
    }


def bars(
    axis_title: str, all_bars: Sequence[Bar], steps: Sequence[Step], rule: ReferenceLine | None = None
) -> dict[str, Any]:
    used = [step for step in steps if any(bar.colour == step.colour for bar in all_bars)]
    return {
        "title": axis_title,
        "bars": [bar._asdict() for bar in all_bars],
        "key": key_of("", used),
        "rule": rule and rule._asdict(),
    }


def key_of(title: str, steps: Sequence[Step]) -> dict[str, Any]:
    return {"title": title, "steps": [step._asdict() for step in steps]}


def step_for(value: float, steps: Sequence[Step]) -> Step:
    """Return the legend's entry for a value. The entries must rise from 0."""
    return next(step for step in reversed(steps) if value >= step.least)


def rising_steps(values: Sequence[float], spell: Callable[[float], str]) -> list[Step]:
    """Return a legend of up to five entries for these values.

    They start at round numbers. Each is ten times the one before, or about three times where the values are close.
    """
    least, most = max(min(values), 1), max(*values, 1)
    factors = (1, 3) if most < _STEPS_OF_THREE * least else (1,)
    round_numbers = [factor * 10**power for power in range(int(math.log10(most)) + 1) for factor in factors]
    bounds = [number for number in round_numbers if least < number <= most][1 - len(_STRENGTHS) :]
    if not bounds:
        return [Step(f"up to {spell(most)}", MAIN)]
    labels = [f"under {spell(bounds[0])}", *(f"from {spell(bound)}" for bound in bounds)]
    strengths = _STRENGTHS[-len(labels) :]
    return [Step(label, MAIN, strength, bound) for label, strength, bound in zip(labels, strengths, [0, *bounds])]


def short_duration(ns: float) -> str:
    """Format a time without trailing zeros: 1 ms, not 1.00 ms."""
    number, unit = duration(ns).split()
    return f"{number.rstrip('0').rstrip('.') if '.' in number and 'e' not in number else number} {unit}"
