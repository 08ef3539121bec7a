"""What a log tells besides its calls."""

from typing import Literal, NamedTuple, TypeAlias


class Banner(NamedTuple):
    """What a library says about itself before its first call."""

    version: str
    isa: str | None = None
    threading: str | None = None
    interface: str | None = None


class Failure(NamedTuple):
    """One of MKL's ERROR lines."""

    name: str  # of the routine; empty if the line names none
    message: str


class Creation(NamedTuple):
    """oneDNN built a primitive. That takes time, but is no call."""

    name: str
    time_ns: int


class Damage(NamedTuple):
    """A line that starts a call which cannot be read."""

    text: bytes
    is_tear: bool = True  # the line itself is broken; false for a whole line whose partner is missing


class Marker(NamedTuple):
    """The start or end of a region, or the start of a phase."""

    action: Literal["begin", "end", "phase"]
    name: str
    rank: int | None


Event: TypeAlias = Banner | Creation | Damage | Failure | Marker
EventsByLine: TypeAlias = list[tuple[int, Event]]  # each with the number of its line
