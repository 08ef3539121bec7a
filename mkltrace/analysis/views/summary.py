"""The totals of each section and region, and what went wrong."""

from collections.abc import Iterator

from mkltrace.analysis.document import Column, Row, Table, Unit
from mkltrace.analysis.region_times import RegionTimes
from mkltrace.analysis.statistics import STATISTICS
from mkltrace.analysis.study import Study
from mkltrace.analysis.tables import TableOptions
from mkltrace.model.profile import TRACER
from mkltrace.units import plural

_COUNT = Column("calls", "Count", Unit.COUNT)


def summary_view(study: Study, options: TableOptions) -> Iterator[Table]:
    yield _totals(study)
    if study.profile.region_wall_ns:
        yield _regions(study, options)
    if study.failures:
        yield _failures(study, options)
    if study.profile.creation.calls:
        yield _creation(study)


def _totals(study: Study) -> Table:
    statistics = [STATISTICS[name] for name in ("calls", "time", "share", "gflops", "covered")]
    columns = [Column("section", "Summary"), *(statistic.column for statistic in statistics)]
    rows: list[Row] = []
    for section, group in study.section_totals.items():
        rows.append([section, *(statistic.of(group, study) for statistic in statistics)])
    return Table("summary", "", columns, rows, _rest_of_the_wall_time(study)).without_empty_columns(always_kept=2)


def _rest_of_the_wall_time(study: Study) -> list[Row]:
    def row(label: str, calls: int | None, time_ns: int) -> Row:
        return [label, calls, time_ns, study.share_percent(time_ns), None, None]

    if study.outside_ns is None:
        return []
    rows = []
    left_out = study.profile.left_out
    if left_out.calls:
        rows.append(row("left out", left_out.calls, left_out.time_ns))
    rows.append(row(f"outside {_what_was_traced(study)}", None, study.outside_ns))
    return rows


def _what_was_traced(study: Study) -> str:
    if any(routine.library != "mkl" for routine in study.by_routine):
        return "these"
    return "BLAS" if TRACER in study.profile.seen_by else "MKL"


def _regions(study: Study, options: TableOptions) -> Table:
    """The longest first. They nest, so they add up to nothing."""
    wall_ns = study.profile.region_wall_ns
    shown = options.cut(sorted(wall_ns, key=lambda path: (-wall_ns[path], path)))
    times = RegionTimes(study)
    rows: list[Row] = [[path, wall_ns[path], times.in_calls_ns(path), times.outside_ns(path)] for path in shown]
    footer: list[Row] = []
    if hidden_count := len(wall_ns) - len(shown):
        footer.append([plural(hidden_count, "other"), None, None, None])
    columns = [
        Column("region", "Region"),
        Column("wall_ns", "Wall time", Unit.NS),
        Column("time_ns", "In calls", Unit.NS),
        Column("outside_ns", "Outside calls", Unit.NS),
    ]
    return Table("regions", "Wall time by region", columns, rows, footer)


def _failures(study: Study, options: TableOptions) -> Table:
    counts = study.failures
    ordered = sorted(counts, key=lambda failure: (-counts[failure], failure))
    shown = options.cut(ordered)
    rows: list[Row] = [[name, what, counts[name, what]] for name, what in shown]
    footer: list[Row] = []
    if others := ordered[len(shown) :]:
        footer.append([plural(len(others), "other"), None, sum(counts[failure] for failure in others)])
    return Table(
        "failures", "Failures", [Column("name", "Routine"), Column("failure", "Failure"), _COUNT], rows, footer
    )


def _creation(study: Study) -> Table:
    totals = study.profile.creation.by_label
    names = sorted(totals, key=lambda name: (-totals[name].time_ns, name))
    rows: list[Row] = [[name, totals[name].calls, totals[name].time_ns] for name in names]
    columns = [Column("name", "Primitive"), _COUNT, STATISTICS["time"].column]
    return Table("creation", "oneDNN primitive creation (not in the totals)", columns, rows)
