"""Axes and frames for the charts."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from mkltrace.render.html.markup import Html, tag

_WIDTH, _HEIGHT = 520, 300
# The edges of the area inside the axes.
LEFT, RIGHT = 72, _WIDTH - 22
TOP, BOTTOM = 14, _HEIGHT - 44
_MAX_TICKS = 6


class Tick(NamedTuple):
    value: float
    label: str


class Axis(NamedTuple):
    title: str
    fraction_at: Callable[[float], float]  # how far along the axis a value lies, from 0 to 1
    ticks: list[Tick]


def linear(title: str, top: float, label: Callable[[float], str]) -> Axis:
    """From 0 to a round number at or above `top`, in up to five steps."""
    top = max(top, 1e-9)
    decade = 10.0 ** math.floor(math.log10(top / 5))
    step = next(decade * factor for factor in (1, 2, 5, 10) if 5 * decade * factor >= top)
    steps = math.ceil(top / step)
    ticks = [Tick(0, "0"), *(Tick(index * step, label(index * step)) for index in range(1, steps + 1))]
    return Axis(title, lambda value: value / (steps * step), ticks)


def logarithmic(title: str, values: Sequence[float], label: Callable[[float], str]) -> Axis:
    """From one power of ten to another, around the values."""
    low = math.floor(math.log10(min(values)))
    high = max(math.ceil(math.log10(max(values))), low + 1)
    powers = range(low, high + 1, math.ceil((high - low) / _MAX_TICKS))
    ticks = [Tick(10.0**power, label(10.0**power)) for power in powers]
    return Axis(title, lambda value: (math.log10(value) - low) / (high - low), ticks)


def bands(title: str, labels: list[str]) -> Axis:
    """Band i runs from i to i + 1."""
    ticks = [Tick(index + 0.5, label) for index, label in enumerate(labels)]
    every = math.ceil(len(labels) / (2 * _MAX_TICKS))
    return Axis(title, lambda value: value / len(labels), ticks[::every])


def powers_of_two(title: str, exponents: range) -> Axis:
    """Values are exponents. The ticks are at the edges of the cells."""
    edges = range(exponents.start, exponents.stop + 1, math.ceil(len(exponents) / 8))
    ticks = [Tick(edge, f"{2**edge:,}") for edge in edges]
    return Axis(title, lambda value: (value - exponents.start) / len(exponents), ticks)


class Plot:
    def __init__(self, across: Axis, up: Axis, left: int = LEFT) -> None:
        self.marks: list[Html] = []
        self._across = across
        self._up = up
        self._left = left

    def x(self, value: float) -> float:
        return self._left + (RIGHT - self._left) * float(self._across.fraction_at(value))

    def y(self, value: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * float(self._up.fraction_at(value))

    def add_box(self, x_span: tuple[float, float], y_span: tuple[float, float], tip: str, **style: object) -> None:
        left, right = map(self.x, x_span)
        bottom, top = map(self.y, y_span)
        full_width = right - left
        width = max(full_width - 1, 0.6 * full_width)  # leaves a gap to its neighbour
        height = max(bottom - top, 0.5)
        self.marks.append(tag("rect", tag("title", tip), x=left, y=top, width=width, height=height, **style))

    def svg(self, label: str) -> Html:
        return svg(label, [*self._frame(), *self.marks], _WIDTH, _HEIGHT)

    def _frame(self) -> list[Html]:
        frame = [tag("line", x1=self._left, x2=RIGHT, y1=BOTTOM, y2=BOTTOM, class_="axis")]
        for tick in self._up.ticks:
            y = self.y(tick.value)
            frame.append(tag("line", x1=self._left, x2=RIGHT, y1=y, y2=y, class_="grid"))
            frame.append(tag("text", tick.label, x=self._left - 6, y=y + 4, text_anchor="end"))
        for tick in self._across.ticks:
            frame.append(tag("text", tick.label, x=self.x(tick.value), y=BOTTOM + 16, text_anchor="middle"))
        frame.append(tag("text", self._across.title, x=(self._left + RIGHT) / 2, y=_HEIGHT - 6, class_="title"))
        upright = f"translate(12 {(TOP + BOTTOM) // 2}) rotate(-90)"
        frame.append(tag("text", self._up.title, transform=upright, class_="title"))
        return frame


def svg(label: str, content: Iterable[Html], width: int, height: int) -> Html:
    return tag("svg", content, viewBox=f"0 0 {width} {height}", role="img", aria_label=label)


def figure(title: str, drawing: Html, caption: str, legend: dict[str, str] | None = None, wide: bool = False) -> Html:
    """The legend gives the colour of each name."""
    keys = [tag("span", [tag("i", class_=colour), name]) for name, colour in (legend or {}).items()]
    content = [
        tag("h3", title),
        tag("div", drawing, class_="drawing"),
        tag("p", keys, class_="legend"),
        tag("figcaption", caption),
    ]
    return tag("figure", content, class_="card wide" if wide else "card")
