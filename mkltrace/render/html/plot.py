"""Axes and frames for the charts."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from mkltrace.render.html.markup import Html, tag

WIDTH, HEIGHT = 520, 300
LEFT, RIGHT, TOP, BOTTOM = 72, WIDTH - 22, 14, HEIGHT - 44
_MAX_TICKS = 6


class Axis(NamedTuple):
    title: str
    fraction: Callable[[float], float]  # of the axis's length
    ticks: list[tuple[float, str]]


def linear(title: str, top: float, label: Callable[[float], str]) -> Axis:
    """From 0 to a round number at or above `top`."""
    top = max(top, 1e-9)
    decade = 10.0 ** math.floor(math.log10(top / 5))
    step = next(decade * factor for factor in (1, 2, 5, 10) if 5 * decade * factor >= top)
    count = math.ceil(top / step)
    return Axis(
        title,
        lambda value: value / (count * step),
        [(i * step, label(i * step) if i else "0") for i in range(count + 1)],
    )


def logarithmic(title: str, least: float, most: float, label: Callable[[float], str]) -> Axis:
    low = math.floor(math.log10(least))
    high = max(math.ceil(math.log10(most)), low + 1)
    powers = range(low, high + 1, math.ceil((high - low) / _MAX_TICKS))
    return Axis(
        title, lambda value: (math.log10(value) - low) / (high - low), [(10.0**p, label(10.0**p)) for p in powers]
    )


def bands(title: str, labels: list[str]) -> Axis:
    """Band i runs from i to i + 1."""
    ticks = [(i + 0.5, label) for i, label in enumerate(labels)]
    return Axis(title, lambda value: value / len(labels), ticks[:: math.ceil(len(labels) / (2 * _MAX_TICKS))])


def powers_of_two(title: str, exponents: range) -> Axis:
    """Values are exponents. The ticks are at the edges of the cells."""
    edges = range(exponents.start, exponents.stop + 1, math.ceil(len(exponents) / 8))
    return Axis(title, lambda value: (value - exponents.start) / len(exponents), [(e, f"{2**e:,}") for e in edges])


class Plot:
    def __init__(self, across: Axis, up: Axis, left: int = LEFT) -> None:
        self._across, self._up, self._left = across, up, left
        self.marks: list[Html] = []

    def x(self, value: float) -> float:
        return self._left + (RIGHT - self._left) * float(self._across.fraction(value))

    def y(self, value: float) -> float:
        return BOTTOM - (BOTTOM - TOP) * float(self._up.fraction(value))

    def box(self, x: tuple[float, float], y: tuple[float, float], tip: str, **attributes: object) -> None:
        width, height = self.x(x[1]) - self.x(x[0]), self.y(y[0]) - self.y(y[1])
        place = {"x": self.x(x[0]), "y": self.y(y[1]), "width": max(width - 1, 0.6 * width), "height": max(height, 0.5)}
        self.marks.append(tag("rect", tag("title", tip), **place, **attributes))

    def svg(self, label: str) -> Html:
        frame = [tag("line", x1=self._left, x2=RIGHT, y1=BOTTOM, y2=BOTTOM, class_="axis")]
        for value, text in self._up.ticks:
            frame.append(tag("line", x1=self._left, x2=RIGHT, y1=self.y(value), y2=self.y(value), class_="grid"))
            frame.append(tag("text", text, x=self._left - 6, y=self.y(value) + 4, text_anchor="end"))
        frame += [
            tag("text", text, x=self.x(value), y=BOTTOM + 16, text_anchor="middle")
            for value, text in self._across.ticks
        ]
        frame.append(tag("text", self._across.title, x=(self._left + RIGHT) / 2, y=HEIGHT - 6, class_="title"))
        frame.append(
            tag("text", self._up.title, transform=f"translate(12 {(TOP + BOTTOM) // 2}) rotate(-90)", class_="title")
        )
        return svg(label, [*frame, *self.marks], WIDTH, HEIGHT)


def svg(label: str, content: Iterable[Html], width: int, height: int) -> Html:
    return tag("svg", content, viewBox=f"0 0 {width} {height}", role="img", aria_label=label)


def figure(title: str, drawing: Html, caption: str, legend: Iterable[tuple[str, str]] = (), wide: bool = False) -> Html:
    keys = tag("p", [tag("span", [tag("i", class_=colour), name]) for name, colour in legend], class_="legend")
    content = [tag("h3", title), tag("div", drawing, class_="drawing"), keys, tag("figcaption", caption)]
    return tag("figure", content, class_="card wide" if wide else "card")
