"""What every candidate of a replay takes for each routine and shape, and which wins."""

from collections.abc import Iterator

from mkltrace.analysis.replayed import CandidateTimes, percent_of_peak, times_by_routine
from mkltrace.model.replay import Replay
from mkltrace.reports.columns import ARGUMENTS, ROUTINE
from mkltrace.reports.document import Column, Row, Table, Unit
from mkltrace.reports.listings.listing import Detail, Listing

_CALLS, _LOGGED = Column("calls", "Calls", Unit.COUNT), Column("logged_ns", "Logged", Unit.NS)
_FASTEST = Column("fastest", "Fastest")
_ON_TIES = "Under Fastest are all the candidates whose intervals reach down to that of the best."


def _cells(times: CandidateTimes) -> Row:
    fastest = ", ".join(f"#{number}" for number in times.winners)
    return [fastest, times.calls, times.logged_ns, *(timing.time_ns for timing in times.timings)]


def replay_listings(replay: Replay) -> Iterator[Listing]:
    """Yield all routines and all shapes, as a replay has time for far fewer than a page holds."""
    times = [Column(f"time_{number}_ns", f"#{number}", Unit.NS) for number in range(1, len(replay.candidates) + 1)]
    figures = [_FASTEST, _CALLS, _LOGGED, *times]
    hidden = [] if len(times) > 1 else [_FASTEST.key]
    notes = ["The times are of all the calls in a row.", *([] if hidden else [_ON_TIES])]

    def listing(table: Table, noun: str, detail: Detail | None) -> Listing:
        sums = [column.key for column in figures[1:]]
        return Listing(table._replace(notes=notes), noun, hidden, detail, sums, sorted_by=_LOGGED.key)

    routines: list[Row] = [[name, *_cells(times)] for name, times in times_by_routine(replay).items()]
    yield listing(
        Table("routines", "Routines", [ROUTINE, *figures], routines), "routine", Detail("shapes", (ROUTINE.key,))
    )

    shapes: list[Row] = []
    for logged in replay.shapes:
        peak = percent_of_peak(logged, replay.candidates[0])
        shapes.append([logged.shape.name, logged.shape.describe(), *_cells(CandidateTimes.of([logged], replay)), peak])
    columns = [ROUTINE, ARGUMENTS, *figures, Column("peak_percent", "#1, % of its peak", Unit.PERCENT)]
    yield listing(Table("shapes", "Shapes", columns, shapes), "shape", detail=None)
