"""What is compared, and which differences fail."""

from collections.abc import Collection
from typing import NamedTuple

from mkltrace.analysis.fields import needs_arguments, needs_origin
from mkltrace.analysis.noise import NOISE_FLOOR_NS, Noise
from mkltrace.patterns import regex
from mkltrace.units import parse_percent

FAIL_ON = ("change", "increase", "work", "never")

_WHOLE_NUMBER = regex("[0-9]{1,18}")


class Tolerance(NamedTuple):
    calls: int = 0
    percent: float = 0

    @classmethod
    def parse(cls, text: str) -> "Tolerance":
        if _WHOLE_NUMBER.fullmatch(text):
            return cls(calls=int(text))
        if text.endswith("%"):
            return cls(percent=parse_percent(text))
        raise ValueError(f"{text!r} is neither a number of calls nor a percentage such as 2%")


class Gate(NamedTuple):
    by: tuple[str, ...] = ()  # `name` in place of the shape, and any fields besides
    fail_on: str = "change"  # one of FAIL_ON
    tolerance_calls: int = 0
    tolerance_percent: float = 0
    tolerates_rounding: bool = False  # also the small changes in work that another processor brings
    max_slowdown_percent: float | None = None
    slowdown_floor_ns: int = NOISE_FLOOR_NS
    reruns: bool | None = None  # whether the files of a side are reruns or parts of one run; None if not declared
    accepted: frozenset[str] = frozenset()  # the codes of blind spots that do not keep it from passing

    def allowing(self, tolerances: Collection[Tolerance]) -> "Gate":
        """Return the gate with these tolerances, of which any one lets a difference pass."""
        most_calls = max((tolerance.calls for tolerance in tolerances), default=0)
        most_percent = max((tolerance.percent for tolerance in tolerances), default=0)
        return self._replace(tolerance_calls=most_calls, tolerance_percent=most_percent)

    @property
    def checks_work(self) -> bool:
        return self.fail_on == "work"

    @property
    def by_shape(self) -> bool:
        by_name = "name" in self.by or self.checks_work
        return "shape" in self.by or not by_name

    @property
    def fields(self) -> tuple[str, ...]:
        """The fields that split a shape or a routine further, such as `region`."""
        return tuple(field for field in self.by if field not in ("name", "shape"))

    @property
    def checks_time(self) -> bool:
        return self.max_slowdown_percent is not None

    @property
    def needs_shapes(self) -> bool:
        return self.by_shape or self.checks_work or needs_arguments(self.fields)

    @property
    def needs_origin(self) -> bool:
        """Whether it must know the file and rank of each call."""
        return self.checks_time or bool(self.reruns) or needs_origin(self.by)

    def tolerates(self, base_calls: int, new_calls: int) -> bool:
        difference = abs(new_calls - base_calls)
        return difference <= self.tolerance_calls or 100 * difference <= self.tolerance_percent * base_calls

    def forbids(self, base_amount: int, new_amount: int) -> bool:
        """Return whether a difference in this direction fails, unless it is tolerated."""
        return self.fail_on == "change" or (self.fail_on != "never" and new_amount > base_amount)

    def is_too_slow(self, base_ns: int, new_ns: int) -> bool:
        if self.max_slowdown_percent is None:
            return False
        return Noise(self.max_slowdown_percent, self.slowdown_floor_ns).is_exceeded(base_ns, new_ns)
