"""The totals of each section and region, and what went wrong."""

from collections import Counter
from collections.abc import Iterator

from mkltrace.analysis.figures import FIGURES
from mkltrace.analysis.region_times import RegionTimes
from mkltrace.analysis.stats import Stats
from mkltrace.model.profile import TRACER
from mkltrace.reports.columns import FIGURE_COLUMNS, OUTSIDE_CALLS, REGION, ROUTINE, WALL_TIME
from mkltrace.reports.document import Column, Row, Table, Unit, cut
from mkltrace.reports.failures import count_failures
from mkltrace.reports.tables import TableOptions

_COUNT = Column("calls", "Count", Unit.COUNT)


def summary_view(stats: Stats, options: TableOptions) -> Iterator[Table]:
    yield _totals(stats)
    if stats.profile.region_wall_ns:
        yield _regions(stats, options)
    if failures := count_failures(stats):
        yield _failures(failures, options)
    if stats.profile.creation.calls:
        yield _creation(stats)


def _totals(stats: Stats) -> Table:
    figures = ("calls", "time", "share", "gflops", "covered")
    columns = [Column("section", "Summary"), *(FIGURE_COLUMNS[name] for name in figures)]
    rows: list[Row] = []
    for section, group in stats.section_totals.items():
        rows.append([section, *(FIGURES[name](group, stats) for name in figures)])
    return Table("summary", "", columns, rows, _rest_of_the_wall_time(stats)).without_empty_columns(always_kept=2)


def _rest_of_the_wall_time(stats: Stats) -> list[Row]:
    def row(label: str, calls: int | None, time_ns: int) -> Row:
        return [label, calls, time_ns, stats.share_percent(time_ns), None, None]

    running = stats.profile.running
    rows = [row("under way", len(running), stats.running_ns)] if running else []
    if stats.unreturned_ns:
        rows.append(row("never returned", None, stats.unreturned_ns))
    if stats.outside_ns is None:
        return rows
    left_out = stats.profile.left_out
    if left_out.calls:
        rows.append(row("left out", left_out.calls, left_out.time_ns))
    rows.append(row(f"outside {_what_was_traced(stats)}", None, stats.outside_ns))
    return rows


def _what_was_traced(stats: Stats) -> str:
    if not all(routine.is_blas_lapack_or_fft for routine in stats.by_routine):
        return "these"
    return "BLAS" if TRACER in stats.profile.seen_by else "MKL"


def _regions(stats: Stats, options: TableOptions) -> Table:
    """Return the regions, the longest first. They nest, so the table has no total."""
    wall_ns = stats.profile.region_wall_ns
    shown, others = cut(sorted(wall_ns, key=lambda path: (-wall_ns[path], path)), options.limit)
    times = RegionTimes(stats)
    rows: list[Row] = [[path, wall_ns[path], times.in_calls_ns(path), times.outside_ns(path)] for path in shown]
    columns = [REGION, WALL_TIME, Column("time_ns", "In calls", Unit.NS), OUTSIDE_CALLS]
    return Table("regions", "Wall time by region", columns, rows).with_others(len(others))


def _failures(counts: Counter[tuple[str, str]], options: TableOptions) -> Table:
    shown, others = cut(sorted(counts, key=lambda failure: (-counts[failure], failure)), options.limit)
    rows: list[Row] = [[name, what, counts[name, what]] for name, what in shown]
    table = Table("failures", "Failures", [ROUTINE, Column("failure", "Failure"), _COUNT], rows)
    return table.with_others(len(others), None, sum(counts[failure] for failure in others))


def _creation(stats: Stats) -> Table:
    totals = stats.profile.creation.by_label
    names = sorted(totals, key=lambda name: (-totals[name].time_ns, name))
    rows: list[Row] = [[name, totals[name].calls, totals[name].time_ns] for name in names]
    columns = [Column("name", "Primitive"), _COUNT, FIGURE_COLUMNS["time"]]
    return Table("creation", "oneDNN primitive creation (not in the totals)", columns, rows)
