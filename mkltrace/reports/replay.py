"""The result of `mkltrace replay`: the answer first, then the candidates, and then where each wins or loses."""

from collections import Counter
from collections.abc import Callable, Iterator

from mkltrace.analysis.replayed import CandidateTimes, percent_of_peak, times_by_routine
from mkltrace.model.profile import Profile
from mkltrace.model.replay import CandidateResult, Comparison, LoggedShape, Replay
from mkltrace.reports import remarks
from mkltrace.reports.columns import ARGUMENTS, FIGURE_COLUMNS, ROUTINE
from mkltrace.reports.document import Bad, Cell, Column, Detail, Document, Listing, Row, Table, Unit, cut
from mkltrace.reports.replay_answer import answer_of, covered, has_ffts_apart, numbers_of
from mkltrace.routines.fft import PLANNER, UNKNOWN_PLANNER
from mkltrace.units import duration, plural

_LOGGED = Column("logged_ns", "Logged", Unit.NS)
_OVER_LOGGED = Column("ratio", "#1/logged", Unit.RATE)
_TIMES_LOGGED = Column("over_logged", "x logged", Unit.RATE)
_ON = Column("candidate", "On")
_FASTEST = Column("fastest", "Fastest")
_PERCENT_OF_PEAK = Column("peak_percent", "% of peak", Unit.PERCENT)
_CANDIDATE_COLUMNS = [
    Column("candidate", "", Unit.TEXT),
    Column("library", "Library"),
    Column("threads", "Threads", Unit.COUNT),
    FIGURE_COLUMNS["time"],
    Column("low_ns", "From", Unit.NS),
    Column("high_ns", "To", Unit.NS),
    _TIMES_LOGGED,
    Column("peak_gflops", "Peak GFLOP/s", Unit.RATE),
    Column("peak_gbs", "GB/s", Unit.RATE),
]
_SHARE = Column("share_percent", "% of calls", Unit.PERCENT)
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
_LIMITS_OF_FFTW = "FFTW has one thread and packed data, as a profile tells neither a plan's threads nor its strides."
_UNKNOWN_FLAGS = " This one does not tell the planner's flags either, so the plans are those of FFTW_ESTIMATE."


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
            f"with {covered(replay)} of the logged time ({duration(replay.logged_ns)})."
        )
        lines = [*self.answer(), coverage]
        if not self.complete:
            lines.append(Bad(f"INCOMPLETE: {remarks.abridged(self.profile.problems) or 'interrupted'}"))
        return lines

    def answer(self) -> list[str]:
        return answer_of(self.replay)

    def tables(self) -> Iterator[Table]:
        if self.replay.comparisons:
            yield self._candidates()
            yield self._routines()
            yield self._shapes()
        yield from self._fft_tables(self.limit)
        if self.replay.left_out:
            yield self._left_out(self.limit)

    def listings(self) -> Iterator[Listing]:
        """Yield the tables of a page. They have every row, as a replay has time for far fewer than a page holds."""
        if self.replay.comparisons:
            yield Listing(self._candidates())
            by_routine = times_by_routine(self._main)
            routines: list[Row] = [[name, *_with_winners(times)] for name, times in by_routine.items()]
            table = Table("routines", "Routines", [ROUTINE, _FASTEST, *_time_columns(self._main.candidates)], routines)
            yield self._listing(table, "routine", Detail("shapes", (ROUTINE.key,)))
            yield self._listing(self._all_shapes(), "shape")
        yield from map(Listing, self._fft_tables(limit=0))
        if self.replay.left_out:
            yield Listing(self._left_out(limit=0), "row", sums=[_LOGGED.key, _SHARE.key], sorted_by=_LOGGED.key)

    def warnings(self) -> list[str]:
        return [f"Warning: {warning}." for warning in self.replay.warnings]

    def notes(self) -> Iterator[str]:
        yield from remarks.filter_notes(self.profile)
        if not self.replay.comparisons:
            return
        main = self._main
        closest = max((each.total for each in main.candidates if each.is_own), default=main.candidates[0].total)
        if _FAR_FASTER * closest.time_ns < main.logged_ns:
            yield _OVERHEADS
        yield _LIMITS
        planners = {logged.shape.arg(PLANNER) for logged in self.replay.shapes} - {None}
        if planners:
            yield _LIMITS_OF_FFTW + (_UNKNOWN_FLAGS if UNKNOWN_PLANNER in planners else "")

    @property
    def _main(self) -> Comparison:
        return self.replay.comparisons[0]

    def _candidates(self) -> Table:
        title = "Candidates for BLAS and LAPACK" if has_ffts_apart(self.replay) else "Candidates"
        return self._table_of_candidates("candidates", title, [self._main])

    def _table_of_candidates(self, key: str, title: str, comparisons: list[Comparison]) -> Table:
        rows: list[Row] = []
        for comparison in comparisons:
            for each in comparison.candidates:
                peaks = each.peaks if comparison is self._main else None
                rates = [peaks.gflops.get("double"), peaks.gbs] if peaks else [None, None]
                number, over_logged = numbers_of([each], self.replay), _ratio(each.total.time_ns, comparison.logged_ns)
                rows.append([number, each.release, each.threads, *each.total, over_logged, *rates])
        notes = self._files([each for comparison in comparisons for each in comparison.candidates])
        return Table(key, title, _CANDIDATE_COLUMNS, rows, notes=list(notes)).without_empty_columns(always_kept=4)

    def _files(self, candidates: list[CandidateResult]) -> Iterator[str]:
        by_file: dict[str, list[CandidateResult]] = {}
        for each in candidates:
            lapack = f", with the LAPACK of {each.lapack_path}" if each.lapack_path else ""
            setting = f", under {each.setting}" if each.setting else ""
            owner = "the program's own, " if each.is_own else ""
            by_file.setdefault(f"{owner}{each.path}{lapack}{setting}", []).append(each)
        for file, its_candidates in by_file.items():
            yield f"{numbers_of(its_candidates, self.replay)}: {file}"

    def _fft_tables(self, limit: int) -> Iterator[Table]:
        """Yield the tables of the FFTs that other candidates made than those of the first comparison."""
        comparisons = self.replay.comparisons[1:]
        if not comparisons:
            return
        yield self._table_of_candidates("fft_candidates", "FFTs, on the library that ran them", comparisons)

        fastest = [(logged, comparison.candidates[0]) for comparison in comparisons for logged in comparison.shapes]
        shown, hidden = cut(sorted(fastest, key=lambda pair: -pair[0].time_ns), limit)
        rows: list[Row] = [
            [logged.shape.describe(), numbers_of([each], self.replay), *_of_one_call(logged, [each])]
            for logged, each in shown
        ]
        columns = [ARGUMENTS, _ON, FIGURE_COLUMNS["calls"], _LOGGED, FIGURE_COLUMNS["time"], _TIMES_LOGGED]
        notes = [f"{plural(len(hidden), 'more shape')}: -n 0 shows all."] if hidden else []
        yield Table("ffts", "FFTs by shape, one call", columns, rows, notes=notes)

    def _routines(self) -> Table:
        shown, hidden = cut(list(times_by_routine(self._main).items()), self.limit)
        candidates = self._fastest(_CANDIDATES_BY_ROUTINE)
        rows = [[name, *_totals(times, len(candidates))] for name, times in shown]

        names = {name for name, _ in hidden}
        rest = CandidateTimes.of([logged for logged in self._main.shapes if logged.shape.name in names], self._main)
        table = Table("routines", "By routine, all calls", [ROUTINE, *_time_columns(candidates), _OVER_LOGGED], rows)
        return table.with_others(len(hidden), *_totals(rest, len(candidates)))

    def _shapes(self) -> Table:
        shown, hidden = cut(self._main.shapes, self.limit)
        best, candidates = self._main.candidates[0], self._fastest(_CANDIDATES_BY_SHAPE)
        rows = [
            [each.shape.name, each.shape.describe(), *_of_one_call(each, candidates), percent_of_peak(each, best)]
            for each in shown
        ]
        columns = [ROUTINE, ARGUMENTS, *_time_columns(candidates), _OVER_LOGGED, _PERCENT_OF_PEAK]

        omitted = [plural(len(hidden), "more shape")] if hidden else []
        if more_candidates := len(self._main.candidates) - len(candidates):
            omitted.append(plural(more_candidates, "more candidate"))
        notes = [f"{' and '.join(omitted)}: -n 0 shows all."] if omitted else []
        return Table("shapes", "By shape, one call", columns, rows, notes=notes).without_empty_columns(always_kept=4)

    def _all_shapes(self) -> Table:
        rows: list[Row] = []
        for logged in self._main.shapes:
            times, peak = CandidateTimes.of([logged], self._main), percent_of_peak(logged, self._main.candidates[0])
            rows.append([logged.shape.name, logged.shape.describe(), *_with_winners(times), peak])
        columns = [ROUTINE, ARGUMENTS, _FASTEST, *_time_columns(self._main.candidates)]
        return Table("shapes", "Shapes", [*columns, _PERCENT_OF_PEAK._replace(heading="#1, % of its peak")], rows)

    def _listing(self, table: Table, noun: str, detail: Detail | None = None) -> Listing:
        hidden = [] if len(self._main.candidates) > 1 else [_FASTEST.key]
        notes = ["The times are of all the calls in a row.", *([] if hidden else [_ON_TIES])]
        sums = [column.key for column in _time_columns(self._main.candidates)]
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
        return self._main.candidates[:count] if self.limit else self._main.candidates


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
    return [logged.calls, logged_ns, *times_ns, _ratio(times_ns[0], logged_ns)]


def _ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None
