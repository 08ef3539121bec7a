"""The calls that a program makes, against those that advice proposes in their place."""

from collections.abc import Mapping
from typing import NamedTuple

from mkltrace.model.replay import LoggedShape, Timing
from mkltrace.model.shape import Shape


class Call(NamedTuple):
    shape: Shape
    threads: int


class Trial(NamedTuple):
    """A proposal for all the logged calls of one shape."""

    logged: LoggedShape
    present: Call | None  # None for contention: waiting cannot be replayed, so the logged time is used
    proposed: Mapping[Call, float]  # how many of each replace them all

    @property
    def calls(self) -> list[Call]:
        return [self.present, *self.proposed] if self.present else list(self.proposed)


class TrialTimes(NamedTuple):
    timings: dict[Call, Timing]  # of one call
    reasons: dict[Call, str]  # why the others have none
    library: str
    is_like_the_log: bool  # the same library, and no sign of another kind of machine
    was_busy: bool
    warnings: list[str]
    was_interrupted: bool
