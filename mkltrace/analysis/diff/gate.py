"""What is compared, and which differences fail."""

from typing import NamedTuple

SLOWDOWN_FLOOR_NS = 5_000_000


class Gate(NamedTuple):
    by: tuple[str, ...] = ()  # `name` in place of the shape, and any fields besides
    fail_on: str = "change"  # or "increase", or "never"
    tolerance_calls: int = 0
    tolerance_percent: float = 0
    max_slowdown_percent: float | None = None
    slowdown_floor_ns: int = SLOWDOWN_FLOOR_NS

    @property
    def by_shape(self) -> bool:
        return "shape" in self.by or "name" not in self.by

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
