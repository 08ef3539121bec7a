"""A section's calls merged by name, and by arguments."""

from collections.abc import Iterator

from mkltrace.analysis.stats import Stats
from mkltrace.model.shape import Shape
from mkltrace.model.tally import Group, by_shape, group_by
from mkltrace.reports.document import Column, Table
from mkltrace.reports.tables import TableBuilder, TableOptions, top_keys

ROUTINE = Column("name", "Routine")
ARGUMENTS = Column("args", "Arguments")


def name_view(stats: Stats, options: TableOptions, section: str) -> Iterator[Table]:
    groups, whole = stats.sections[section], stats.section_totals[section]
    builder = TableBuilder(stats, options, [ROUTINE], _default_statistics(whole, "mean", "max", "gflops"))
    builder.add_top(groups, whole)
    yield builder.table("name", f"{section} by name")


def arguments_view(stats: Stats, options: TableOptions, section: str) -> Iterator[Table]:
    whole = stats.section_totals[section]
    builder = TableBuilder(stats, options, [ROUTINE, ARGUMENTS], _default_statistics(whole, "median", "gflops", "gbs"))
    groups, shape_count = _candidate_shapes(whole, stats, options)
    builder.add_top(groups, whole, lambda shape: [shape.name, shape.describe()], Shape.sort_key, shape_count)
    yield builder.table("args", f"{section} by arguments")


def top_shapes(whole: Group, stats: Stats, options: TableOptions) -> tuple[dict[Shape, Group], int]:
    """The shapes to show, in order, and how many there are in all."""
    groups, shape_count = _candidate_shapes(whole, stats, options)
    shown = top_keys(groups, stats, options, tie_break=Shape.sort_key)
    return {shape: groups[shape] for shape in shown}, shape_count


def _candidate_shapes(whole: Group, stats: Stats, options: TableOptions) -> tuple[dict[Shape, Group], int]:
    """At least the shapes to show, and how many there are in all."""
    if options.sort == "time" and options.limit and not whole.untimed:  # the usual case has a short cut
        costliest = stats.costliest(whole, options.limit)
        return group_by(costliest.tallies, by_shape), costliest.shape_count
    groups = group_by(whole.tallies, by_shape)
    return groups, len(groups)


def _default_statistics(whole: Group, *of_this_view: str) -> list[str]:
    statistics = ["calls", "time", "share", *of_this_view]
    if whole.untimed:  # their work is all that can be told of them
        statistics.append("flops")
    return statistics
