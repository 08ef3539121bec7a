"""What is compared, and which differences fail."""

from collections.abc import Collection
from typing import NamedTuple

from mkltrace.patterns import regex
from mkltrace.units import parse_percent

FAIL_ON = ("change", "increase", "work", "never")
SLOWDOWN_FLOOR_NS = 5_000_000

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
    max_slowdown_percent: float | None = None
    slowdown_floor_ns: int = SLOWDOWN_FLOOR_NS

    def allowing(self, tolerances: Collection[Tolerance]) -> "Gate":
        """Each of them is enough for a difference to pass."""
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
        """What splits a shape or a routine further, such as `region`."""
        return tuple(field for field in self.by if field not in ("name", "shape"))

    @property
    def checks_time(self) -> bool:
        return self.max_slowdown_percent is not None

    def tolerates(self, base_calls: int, new_calls: int) -> bool:
        difference = abs(new_calls - base_calls)
        return difference <= self.tolerance_calls or 100 * difference <= self.tolerance_percent * base_calls

    def fails(self, base_calls: int, new_calls: int) -> bool:
        is_forbidden = self.fail_on == "change" or (self.fail_on == "increase" and new_calls > base_calls)
        return is_forbidden and not self.tolerates(base_calls, new_calls)

    def is_too_slow(self, base_ns: int, new_ns: int) -> bool:
        if self.max_slowdown_percent is None:
            return False
        allowed_ns = max(self.slowdown_floor_ns, base_ns * self.max_slowdown_percent / 100)
        return new_ns - base_ns > allowed_ns
