"""The result of `mkltrace replay`: the answer first, then the candidates, and then where each wins or loses."""

import math
from collections import Counter
from collections.abc import Callable, Iterator

from mkltrace.analysis.replayed import CandidateTimes, percent_of_peak, times_by_routine
from mkltrace.model.intervals import Timing
from mkltrace.model.profile import Profile
from mkltrace.model.replay import CandidateResult, LoggedShape, Replay
from mkltrace.reports import remarks
from mkltrace.reports.columns import ARGUMENTS, FIGURE_COLUMNS, ROUTINE
from mkltrace.reports.document import Bad, Cell, Column, Detail, Document, Listing, Row, ShellCommand, Table, Unit, cut
from mkltrace.units import duration, plural

_LOGGED = Column("logged_ns", "Logged", Unit.NS)
_OVER_LOGGED = Column("ratio", "#1/logged", Unit.RATE)
_FASTEST = Column("fastest", "Fastest")
_PERCENT_OF_PEAK = Column("peak_percent", "% of peak", Unit.PERCENT)
_CANDIDATE_COLUMNS = [
    Column("candidate", "", Unit.TEXT),
    Column("library", "Library"),
    Column("threads", "Threads", Unit.COUNT),
    FIGURE_COLUMNS["time"],
    Column("low_ns", "From", Unit.NS),
    Column("high_ns", "To", Unit.NS),
    Column("over_logged", "x logged", Unit.RATE),
    Column("peak_gflops", "Peak GFLOP/s", Unit.RATE),
    Column("peak_gbs", "GB/s", Unit.RATE),
]
_SHARE = Column("share_percent", "% of calls", Unit.PERCENT)
_ENOUGH_PERCENT = 75  # of the logged time
_FAR_FASTER = 3  # times, at which the logged times need explaining
# So many fit beside the other columns on a screen.
_CANDIDATES_BY_ROUTINE, _CANDIDATES_BY_SHAPE = 4, 2
_ON_TIES = "Under Fastest are all the candidates whose intervals reach down to that of the best."
_OVERHEADS = (
    "The logged times are far longer. They can include what replay does not: the library's start-up, waiting for a "
    "core, and the microseconds that MKL's log adds to each call."
)
_LIMITS = (
    "The operands are random and warm in the cache, alpha is 1 and beta 0. The time of an eigensolver or an SVD also "
    "depends on the data."
)


class ReplayReport:
    def __init__(self, replay: Replay, profile: Profile, limit: int) -> None:
        self.replay = replay
        self.profile = profile
        self.limit = limit  # 0 for no limit

    @property
    def complete(self) -> bool:
        return self.profile.complete and not self.replay.was_interrupted

    def document(self) -> Document:
        return Document(self.headline(), list(self.tables()), [*self.warnings(), *self.notes()])

    def headline(self, label_of: Callable[[Profile], str] = remarks.label_of) -> list[str]:
        replay = self.replay
        coverage = (
            f"{label_of(self.profile)}: replayed {plural(len(replay.shapes), 'shape')}, "
            f"with {self._covered()} of the logged time ({duration(replay.logged_ns)})."
        )
        lines = [*self.answer(), coverage]
        if not self.complete:
            lines.append(Bad(f"INCOMPLETE: {remarks.abridged(self.profile.problems) or 'interrupted'}"))
        return lines

    def answer(self) -> list[str]:
        if not self.replay.shapes:
            return ["Nothing could be replayed."]
        if self.replay.covered_percent < _ENOUGH_PERCENT:
            return [f"No answer: {self._covered()} of the time is too little to speak for all. See what was left out."]
        best, *others = self.replay.candidates
        if not others:
            return [f"{best.label}: {spanned(best.total)}."]
        tied = [other for other in others if not best.total.is_clearly_below(other.total)]
        slower = [other for other in others if other not in tied]

        if tied:
            rivals = tied[0].label if len(tied) == 1 else f"{len(tied)} other candidates ({self._numbers(tied)})"
            lines = [f"No clear difference between {best.label} and {rivals}."]
            time = f"The first takes {spanned(best.total)}"
        else:
            lines = [f"Fastest: {best.label}."]
            time = f"It takes {spanned(best.total)}"
        lead = f", and is {advantage(best.total, slower[0].total)} {slower[0].label}" if slower else ""
        return [*lines, f"{time}{lead}. To select it:", ShellCommand(best.selection)]

    def tables(self) -> Iterator[Table]:
        if self.replay.shapes:
            yield self._candidates()
            yield self._routines()
            yield self._shapes()
        if self.replay.left_out:
            yield self._left_out(self.limit)

    def listings(self) -> Iterator[Listing]:
        """Yield the tables of a page. They have every row, as a replay has time for far fewer than a page holds."""
        replay = self.replay
        if replay.shapes:
            yield Listing(self._candidates())
            routines: list[Row] = [[name, *_with_winners(times)] for name, times in times_by_routine(replay).items()]
            table = Table("routines", "Routines", [ROUTINE, _FASTEST, *_time_columns(replay.candidates)], routines)
            yield self._listing(table, "routine", Detail("shapes", (ROUTINE.key,)))
            yield self._listing(self._all_shapes(), "shape")
        if replay.left_out:
            yield Listing(self._left_out(limit=0), "row", sums=[_LOGGED.key, _SHARE.key], sorted_by=_LOGGED.key)

    def warnings(self) -> list[str]:
        return [f"Warning: {warning}." for warning in self.replay.warnings]

    def notes(self) -> Iterator[str]:
        yield from remarks.filter_notes(self.profile)
        if any(candidate.borrowed for candidate in self.replay.candidates):
            yield "Only MKL has FFTs, so the other libraries are given MKL's times for those."
        if not self.replay.shapes:
            return
        if _FAR_FASTER * self.replay.candidates[0].total.time_ns < self.replay.logged_ns:
            yield _OVERHEADS
        yield _LIMITS

    def _covered(self) -> str:
        """Return the share that was replayed. It is rounded down, so that 100% means all."""
        return f"{math.floor(10 * self.replay.covered_percent) / 10:.1f}%"

    def _candidates(self) -> Table:
        rows: list[Row] = []
        for number, each in enumerate(self.replay.candidates, 1):
            peaks = [each.peaks.gflops.get("double"), each.peaks.gbs] if each.peaks else [None, None]
            over_logged = _ratio(each.total.time_ns, self.replay.logged_ns)
            rows.append([f"#{number}", each.release, each.threads, *each.total, over_logged, *peaks])
        table = Table("candidates", "Candidates", _CANDIDATE_COLUMNS, rows, notes=list(self._files()))
        return table.without_empty_columns(always_kept=4)

    def _files(self) -> Iterator[str]:
        by_path: dict[str, list[CandidateResult]] = {}
        for candidate in self.replay.candidates:
            by_path.setdefault(candidate.path, []).append(candidate)
        for path, candidates in by_path.items():
            lapack = f", with the LAPACK of {candidates[0].lapack_path}" if candidates[0].lapack_path else ""
            yield f"{self._numbers(candidates)}: {path}{lapack}"

    def _numbers(self, candidates: list[CandidateResult]) -> str:
        return ", ".join(f"#{self.replay.candidates.index(candidate) + 1}" for candidate in candidates)

    def _routines(self) -> Table:
        shown, hidden = cut(list(times_by_routine(self.replay).items()), self.limit)
        candidates = self._fastest(_CANDIDATES_BY_ROUTINE)
        rows = [[name, *_totals(times, len(candidates))] for name, times in shown]

        names = {name for name, _ in hidden}
        rest = CandidateTimes.of([logged for logged in self.replay.shapes if logged.shape.name in names], self.replay)
        table = Table("routines", "By routine, all calls", [ROUTINE, *_time_columns(candidates), _OVER_LOGGED], rows)
        return table.with_others(len(hidden), *_totals(rest, len(candidates)))

    def _shapes(self) -> Table:
        shown, hidden = cut(self.replay.shapes, self.limit)
        candidates = self._fastest(_CANDIDATES_BY_SHAPE)
        rows = [[logged.shape.name, logged.shape.describe(), *_of_one_call(logged, candidates)] for logged in shown]
        columns = [ROUTINE, ARGUMENTS, *_time_columns(candidates), _OVER_LOGGED, _PERCENT_OF_PEAK]

        omitted = [plural(len(hidden), "more shape")] if hidden else []
        if more_candidates := len(self.replay.candidates) - len(candidates):
            omitted.append(plural(more_candidates, "more candidate"))
        notes = [f"{' and '.join(omitted)}: -n 0 shows all."] if omitted else []
        return Table("shapes", "By shape, one call", columns, rows, notes=notes).without_empty_columns(always_kept=4)

    def _all_shapes(self) -> Table:
        rows: list[Row] = []
        for logged in self.replay.shapes:
            times, peak = CandidateTimes.of([logged], self.replay), percent_of_peak(logged, self.replay.candidates[0])
            rows.append([logged.shape.name, logged.shape.describe(), *_with_winners(times), peak])
        columns = [ROUTINE, ARGUMENTS, _FASTEST, *_time_columns(self.replay.candidates)]
        return Table("shapes", "Shapes", [*columns, _PERCENT_OF_PEAK._replace(heading="#1, % of its peak")], rows)

    def _listing(self, table: Table, noun: str, detail: Detail | None = None) -> Listing:
        hidden = [] if len(self.replay.candidates) > 1 else [_FASTEST.key]
        notes = ["The times are of all the calls in a row.", *([] if hidden else [_ON_TIES])]
        sums = [column.key for column in _time_columns(self.replay.candidates)]
        return Listing(table._replace(notes=notes), noun, hidden, detail, sums, sorted_by=_LOGGED.key)

    def _left_out(self, limit: int) -> Table:
        """Return a row for each routine and reason, which names the costliest shape."""
        times_ns: Counter[tuple[str, str]] = Counter()
        shapes: dict[tuple[str, str], list[str]] = {}
        for logged, reason in self.replay.left_out:
            times_ns[logged.shape.name, reason] += logged.time_ns
            shapes.setdefault((logged.shape.name, reason), []).append(logged.shape.describe())
        whole_ns = self.replay.logged_ns + times_ns.total()
        shown, hidden = cut(times_ns.most_common(), limit)

        rows: list[Row] = []
        for (name, reason), time_ns in shown:
            first, *more = shapes[name, reason]
            described = f"{first}, and {len(more):,} more" if more else first
            rows.append([name, described, time_ns, _ratio(100 * time_ns, whole_ns), reason])
        rest_ns = sum(time_ns for _, time_ns in hidden)
        table = Table("left_out", "Left out", [ROUTINE, ARGUMENTS, _LOGGED, _SHARE, Column("reason", "Why")], rows)
        return table.with_others(len(hidden), None, rest_ns, _ratio(100 * rest_ns, whole_ns))

    def _fastest(self, count: int) -> list[CandidateResult]:
        return self.replay.candidates[:count] if self.limit else self.replay.candidates


def _time_columns(candidates: list[CandidateResult]) -> list[Column]:
    replayed = [Column(f"time_{number}_ns", f"#{number}", Unit.NS) for number in range(1, len(candidates) + 1)]
    return [FIGURE_COLUMNS["calls"], _LOGGED, *replayed]


def _with_winners(times: CandidateTimes) -> Row:
    fastest = ", ".join(f"#{number}" for number in times.winners)
    return [fastest, times.calls, times.logged_ns, *(timing.time_ns for timing in times.timings)]


def _totals(times: CandidateTimes, candidate_count: int) -> list[Cell]:
    times_ns = [timing.time_ns for timing in times.timings[:candidate_count]]
    return [times.calls, times.logged_ns, *times_ns, _ratio(times_ns[0], times.logged_ns)]


def _of_one_call(logged: LoggedShape, candidates: list[CandidateResult]) -> list[Cell]:
    logged_ns = logged.time_ns / logged.calls
    times_ns = [candidate.timings[logged.shape].time_ns for candidate in candidates]
    return [logged.calls, logged_ns, *times_ns, _ratio(times_ns[0], logged_ns), percent_of_peak(logged, candidates[0])]


def spanned(timing: Timing) -> str:
    return f"{duration(timing.time_ns)} ({duration(timing.low_ns)} to {duration(timing.high_ns)})"


def advantage(fast: Timing, slow: Timing) -> str:
    least, most = slow.low_ns / fast.high_ns, slow.high_ns / fast.low_ns
    return f"{slow.time_ns / fast.time_ns:.2f} times ({least:.2f} to {most:.2f}) as fast as"


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
