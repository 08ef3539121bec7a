"""The figures for people: two runs as before and after, and more of them side by side."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from mkltrace.analysis.fields import describe_fields
from mkltrace.analysis.times.reasons import reason_for
from mkltrace.analysis.times.runs import WholeRun
from mkltrace.analysis.times.shares import Share
from mkltrace.analysis.times.timing import Gain, Timing
from mkltrace.reports.diff.time_sentences import caveats, run_name
from mkltrace.reports.document import Cell, Column, Row, Table, Unit
from mkltrace.units import duration, plural, size, three_digits

DEFAULT_TIME_ROWS = 5
_MIN_SHOWN_SHARE = 0.02  # of all differences or times together; a row below it shows only on request


class _Figure(NamedTuple):
    label: str
    value_of: Callable[[WholeRun], int | None]
    spell: Callable[[float], str] = duration
    gain_of: Callable[[Timing, int], Gain] = lambda timing, index: Gain()


_FIGURES = [
    _Figure("Wall time", lambda run: run.usage.wall_ns, gain_of=Timing.wall_gain),
    _Figure("CPU time", lambda run: run.usage.cpu_ns),
    _Figure("Time in kernels", lambda run: run.kernel_ns, gain_of=Timing.kernel_gain),
    _Figure("Time in calls left out", lambda run: run.left_out_ns),
    _Figure("Time outside kernels", lambda run: run.outside_ns),
    _Figure("Peak memory", lambda run: run.usage.peak_memory_bytes, spell=size),
]
_BEFORE_AND_AFTER = [
    Column("base_ns", "Before", Unit.NS),
    Column("new_ns", "After", Unit.NS),
    Column("change_ns", "Change", Unit.NS, is_change=True),
]
_GAIN_COLUMNS = [Column("speed_up", "Speed-up", Unit.RATE), Column("efficiency_percent", "Eff. %", Unit.PERCENT)]


def time_tables(timing: Timing, limit: int | None) -> list[Table]:
    """`limit` is 0 for all rows, and None for the few that matter."""
    if len(timing.runs) == 2:
        whole, routines = _whole_of_two(timing), _routines_of_two(timing, limit)
    else:
        whole, routines = _whole_of_many(timing), _routines_of_many(timing, limit)
    return [whole._replace(notes=list(caveats(timing))), routines]


def _whole_of_two(timing: Timing) -> Table:
    rows: list[Row] = []
    for figure in _FIGURES:
        before, after = map(figure.value_of, timing.runs)
        change = None
        if before is not None and after is not None:
            change = ("+" if after > before else "") + figure.spell(after - before)
        if before is not None or after is not None:
            rows.append([figure.label, *_spelled(figure, timing), change, *figure.gain_of(timing, 1)])
    columns = [Column("figure", "Whole run"), *_BEFORE_AND_AFTER, *_GAIN_COLUMNS]
    return Table("runs", "", columns, rows).without_if_empty(*_GAIN_COLUMNS)


def _routines_of_two(timing: Timing, limit: int | None) -> Table:
    shown, others = _split(timing.shares, limit, DEFAULT_TIME_ROWS, lambda share: abs(share.change_ns))
    rows: list[Row] = []
    for share in shown:
        gain, reason = timing.gain_of(share, 1), reason_for(timing, share, 1)
        rows.append([label_of(share, timing), *_times_ns(share), share.change_ns, *gain, reason.text])
    footer: list[Row] = []
    if others:
        before_ns, after_ns = _summed_ns(others)
        footer.append([plural(len(others), "other"), before_ns, after_ns, after_ns - before_ns, *Gain(), None])

    columns = [Column("name", "Routine"), *_BEFORE_AND_AFTER, *_GAIN_COLUMNS, Column("why", "Why")]
    return Table("times", "", columns, rows, footer).without_if_empty(*_GAIN_COLUMNS)


def _whole_of_many(timing: Timing) -> Table:
    rows: list[Row] = [["Threads", *(str(run.threads) if run.threads else None for run in timing.runs)]]
    if any(run.ranks > 1 for run in timing.runs):
        rows.append(["Ranks", *(str(run.known_ranks) if run.known_ranks else None for run in timing.runs)])
    for figure in _FIGURES:
        rows.append([figure.label, *_spelled(figure, timing)])
        rows += _gain_rows([figure.gain_of(timing, index) for index in timing.later])
    known_rows = [row for row in rows if any(row[1:])]
    return Table("runs", "", [Column("label", "Whole run"), *_run_columns(timing)], known_rows)


def _routines_of_many(timing: Timing, limit: int | None) -> Table:
    def longest_ns(share: Share) -> int:
        return max(part.time_ns for part in share.parts)

    shown, others = _split(timing.shares, limit, 2 * DEFAULT_TIME_ROWS, longest_ns)
    rows: list[Row] = []
    for share in shown:
        rows.append([label_of(share, timing), *_times_ns(share)])
        rows += _gain_rows([timing.gain_of(share, index) for index in timing.later])
    footer: list[Row] = [[plural(len(others), "other"), *_summed_ns(others)]] if others else []
    return Table("scaling", "", [Column("label", "Routine"), *_run_columns(timing)], rows, footer)


def _gain_rows(gains: list[Gain]) -> Iterator[Row]:
    """Beneath a row of times. The first run has nothing to gain on."""
    speed_ups = [three_digits(gain.speed_up) if gain.speed_up else None for gain in gains]
    efficiencies = [f"{gain.efficiency_percent:,.0f}%" if gain.efficiency_percent else None for gain in gains]
    if any(speed_ups):
        yield ["  speed-up", None, *speed_ups]
    if any(efficiencies):
        yield ["  efficiency", None, *efficiencies]


def _run_columns(timing: Timing) -> list[Column]:
    return [Column(f"run_{index + 1}", run_name(timing, index), Unit.NS) for index in range(len(timing.runs))]


def _split(
    shares: list[Share], limit: int | None, default: int, weight: Callable[[Share], int]
) -> tuple[list[Share], list[Share]]:
    """Those that get a row, and the others."""
    if limit is None:
        least = _MIN_SHOWN_SHARE * sum(map(weight, shares))
        weighty = [share for share in shares[:default] if weight(share) >= least]
        count = max(len(weighty), 1)
    else:
        count = limit or len(shares)
    return shares[:count], shares[count:]


def label_of(share: Share, timing: Timing) -> str:
    return ", ".join([share.label, *describe_fields(timing.fields, share.field_values)])


def _spelled(figure: _Figure, timing: Timing) -> list[Cell]:
    """As text, since a column has times and memory."""
    values = map(figure.value_of, timing.runs)
    return [None if value is None else figure.spell(value) for value in values]


def _times_ns(share: Share) -> list[Cell]:
    return [part.time_ns if part.untimed < part.calls else None for part in share.parts]


def _summed_ns(shares: list[Share]) -> list[int]:
    parts_by_run = zip(*(share.parts for share in shares))
    return [sum(part.time_ns for part in parts) for parts in parts_by_run]
