"""What every candidate of a replay takes for each routine and shape, and which wins."""

from collections.abc import Iterator
from typing import NamedTuple

from mkltrace.model.replay import LoggedShape, Replay, Timing
from mkltrace.reports.document import Column, Row, Table, Unit
from mkltrace.reports.listings.listing import ARGUMENTS, NAME, Detail, Listing
from mkltrace.reports.replay import percent_of_peak

_CALLS, _LOGGED = Column("calls", "Calls", Unit.COUNT), Column("logged_ns", "Logged", Unit.NS)
_FASTEST = Column("fastest", "Fastest")
_ON_TIES = "Under Fastest are all the candidates whose intervals reach down to that of the best."


class Contest(NamedTuple):
    """Some of the logged calls, and the time that each candidate takes for all of them."""

    calls: int
    logged_ns: int
    timings: list[Timing]

    @classmethod
    def of(cls, shapes: list[LoggedShape], replay: Replay) -> "Contest":
        timings = []
        for candidate in replay.candidates:
            timings.append(Timing.total((logged.calls, candidate.timings[logged.shape]) for logged in shapes))
        return cls(sum(logged.calls for logged in shapes), sum(logged.time_ns for logged in shapes), timings)

    @property
    def best(self) -> Timing:
        return min(self.timings)

    @property
    def winners(self) -> list[int]:
        """The numbers of the candidates that the best is not clearly faster than."""
        return [number for number, timing in enumerate(self.timings, 1) if not self.best.is_clearly_below(timing)]

    def cells(self) -> Row:
        fastest = ", ".join(f"#{number}" for number in self.winners)
        return [fastest, self.calls, self.logged_ns, *(timing.time_ns for timing in self.timings)]


def contests_by_routine(replay: Replay) -> dict[str, Contest]:
    """The costliest in the log first."""
    by_name: dict[str, list[LoggedShape]] = {}
    for logged in replay.shapes:
        by_name.setdefault(logged.shape.name, []).append(logged)
    contests = {name: Contest.of(shapes, replay) for name, shapes in by_name.items()}
    return dict(sorted(contests.items(), key=lambda item: -item[1].logged_ns))


def replay_listings(replay: Replay) -> Iterator[Listing]:
    """A replay has time for far fewer shapes than a page holds."""
    times = [Column(f"time_{number}_ns", f"#{number}", Unit.NS) for number in range(1, len(replay.candidates) + 1)]
    figures = [_FASTEST, _CALLS, _LOGGED, *times]
    hidden = [] if len(times) > 1 else [_FASTEST.key]
    notes = ["The times are of all the calls in a row.", *([] if hidden else [_ON_TIES])]

    def listing(table: Table, noun: str, detail: Detail | None) -> Listing:
        sums = [column.key for column in figures[1:]]
        return Listing(table._replace(notes=notes), noun, hidden, detail, sums, sorted_by=_LOGGED.key)

    routines: list[Row] = [[name, *contest.cells()] for name, contest in contests_by_routine(replay).items()]
    yield listing(Table("routines", "Routines", [NAME, *figures], routines), "routine", Detail("shapes", (NAME.key,)))

    shapes: list[Row] = []
    for logged in replay.shapes:
        peak = percent_of_peak(logged, replay.candidates[0])
        shapes.append([logged.shape.name, logged.shape.describe(), *Contest.of([logged], replay).cells(), peak])
    columns = [NAME, ARGUMENTS, *figures, Column("peak_percent", "#1, % of its peak", Unit.PERCENT)]
    yield listing(Table("shapes", "Shapes", columns, shapes), "shape", detail=None)
