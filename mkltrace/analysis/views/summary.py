"""The totals of each section, and what went wrong."""

from collections.abc import Iterator

from mkltrace.analysis.columns import STATISTICS, Settings, without_empty_columns
from mkltrace.analysis.document import COUNT, NS, Cell, Column, Table
from mkltrace.analysis.study import Study
from mkltrace.model.tally import Group
from mkltrace.units import plural


def summary(study: Study, settings: Settings) -> Iterator[Table]:
    yield _totals(study)
    if failures := study.failures:
        ordered = sorted(failures.items(), key=lambda item: (-item[1], item[0]))
        shown, rest = ordered[: settings.limit or None], ordered[settings.limit or len(ordered) :]
        columns = [Column("name", "Routine"), Column("failure", "Failure"), Column("calls", "Count", COUNT)]
        others: list[Cell] = [plural(len(rest), "other"), None, sum(count for _, count in rest)]
        rows: list[list[Cell]] = [[name, what, count] for (name, what), count in shown]
        yield Table("failures", "Failures", columns, rows, (others,) if rest else ())
    if created := study.profile.creation.items():
        columns = [Column("name", "Primitive"), Column("calls", "Count", COUNT), Column("time_ns", "Time", NS)]
        rows = [[name, *totals] for name, totals in sorted(created, key=lambda item: -item[1][1])]
        yield Table("creation", "oneDNN primitive creation (not in the totals)", columns, rows)


def _totals(study: Study) -> Table:
    names = ["calls", "time", "share", "gflops", "covered"]

    def row(label: str, group: Group) -> list[Cell]:
        rate = study.rates.gflops(group)
        amounts = [STATISTICS[name].of(group, study) for name in names[:3]]
        return [label, *amounts, rate and rate.per_ns, rate and 100 * rate.covered]

    def time_row(label: str, calls: int | None, time_ns: int) -> list[Cell]:
        return [label, calls, time_ns, study.share(time_ns), None, None]

    rows = [row(section, group) for section, group in study.section_totals.items()]
    footer = []
    if study.outside_ns is not None:
        left_out = study.profile.left_out
        if left_out.by_label:
            footer.append(time_row("left out", left_out.calls, left_out.time_ns))
        only_mkl = all(form.library == "mkl" for form in study.by_form)
        footer.append(time_row("outside MKL" if only_mkl else "outside these", None, study.outside_ns))
    columns = [Column("section", "Summary"), *(STATISTICS[name].column for name in names)]
    return without_empty_columns(Table("summary", "", columns, rows, tuple(footer)), 2)
