"""Where a run's time outside calls went, as samples tell."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

# Why NumPy computed a product itself: the operands' type or layout, einsum without `optimize`, or in `dot` either.
Loop: TypeAlias = Literal["integers", "booleans", "float16", "longdouble", "layout", "einsum", "dot"]

FEW_SAMPLES_NS = 30_000_000  # less time than this may be one chance sample

# These stand in place of a site.
NOT_SAMPLED = "(not sampled)"
IN_KERNEL = "(in the kernel)"
PYTHON_ITSELF = "(Python's start and exit)"


class Spot(NamedTuple):
    """One thing that a thread was seen doing."""

    site: str
    function: str | None = None
    stack: tuple[str, ...] = ()  # as in a Context
    is_waiting: bool = False  # asleep or blocked; a thread that spins, or only lacks a core, is running
    loop: Loop | None = None

    @property
    def is_code(self) -> bool:
        return self.site not in (NOT_SAMPLED, IN_KERNEL, PYTHON_ITSELF)

    @property
    def frames(self) -> tuple[str, ...]:
        """Its stack, or else its site as the only frame."""
        return self.stack or (f"{self.function} ({self.site})" if self.function else self.site,)


class Line(NamedTuple):
    """All the time at one site."""

    site: str
    function: str | None  # with most of it
    time_ns: int
    waiting_ns: int
    spots: list[Spot]  # the costliest first


def lines_of(times_ns: Mapping[Spot, int]) -> list[Line]:
    """Return a line for each site, the most time first."""
    spots_by_site = defaultdict(list)
    for spot in sorted(times_ns, key=lambda spot: (-times_ns[spot], str(spot))):
        spots_by_site[spot.site].append(spot)
    lines = []
    for site, spots in spots_by_site.items():
        by_function: Counter[str | None] = Counter()
        for spot in spots:
            by_function[spot.function] += times_ns[spot]
        waiting_ns = sum(times_ns[spot] for spot in spots if spot.is_waiting)
        lines.append(Line(site, by_function.most_common(1)[0][0], by_function.total(), waiting_ns, spots))
    return sorted(lines, key=lambda line: (-line.time_ns, line.site))
