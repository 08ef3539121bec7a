"""The totals of each section, and what went wrong."""

from collections.abc import Iterator

from mkltrace.analysis.document import Column, Row, Table, Unit
from mkltrace.analysis.statistics import STATISTICS
from mkltrace.analysis.study import Study
from mkltrace.analysis.tables import TableOptions
from mkltrace.model.tally import Group
from mkltrace.units import plural

_COUNT = Column("calls", "Count", Unit.COUNT)


def summary_view(study: Study, options: TableOptions) -> Iterator[Table]:
    yield _totals(study)
    if study.failures:
        yield _failures(study, options)
    if study.profile.creation.calls:
        yield _creation(study)


def _totals(study: Study) -> Table:
    statistics = [STATISTICS[name] for name in ("calls", "time", "share", "gflops", "covered")]
    columns = [Column("section", "Summary"), *(statistic.column for statistic in statistics)]
    rows = [_section_row(study, section, group) for section, group in study.section_totals.items()]
    return Table("summary", "", columns, rows, _rest_of_the_wall_time(study)).without_empty_columns(always_kept=2)


def _section_row(study: Study, section: str, group: Group) -> Row:
    """Unlike other rows it shows a rate however little that covers, as the share stands beside it."""
    calls, time_ns, share, covered = (
        STATISTICS[name].of(group, study) for name in ("calls", "time", "share", "covered")
    )
    rate = study.rates.gflops(group)
    return [section, calls, time_ns, share, rate.per_ns if rate else None, covered]


def _rest_of_the_wall_time(study: Study) -> list[Row]:
    def row(label: str, calls: int | None, time_ns: int) -> Row:
        return [label, calls, time_ns, study.share_percent(time_ns), None, None]

    if study.outside_ns is None:
        return []
    rows = []
    left_out = study.profile.left_out
    if left_out.calls:
        rows.append(row("left out", left_out.calls, left_out.time_ns))
    is_only_mkl = all(routine.library == "mkl" for routine in study.by_routine)
    rows.append(row("outside MKL" if is_only_mkl else "outside these", None, study.outside_ns))
    return rows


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
