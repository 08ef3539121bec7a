"""A section's calls merged by name, and by arguments."""

from collections.abc import Iterator

from mkltrace.analysis.columns import Rows, Settings, ranked
from mkltrace.analysis.document import Column, Table
from mkltrace.analysis.study import Study
from mkltrace.model.shape import Shape
from mkltrace.model.tally import Group, by_shape, costliest_shapes, group_by

ROUTINE, ARGUMENTS = Column("name", "Routine"), Column("args", "Arguments")


def by_name(study: Study, settings: Settings, section: str) -> Iterator[Table]:
    groups, whole = study.sections[section], study.section_totals[section]
    rows = Rows(study, settings, [ROUTINE], _default(whole, "mean max gflops"))
    shown = ranked(groups, study, settings, str)
    for name in shown:
        rows.add([name], groups[name])
    rows.add_others(len(groups) - len(shown), whole, [groups[name] for name in shown])
    yield rows.table("name", f"{section} by name")


def by_arguments(study: Study, settings: Settings, section: str) -> Iterator[Table]:
    whole = study.section_totals[section]
    rows = Rows(study, settings, [ROUTINE, ARGUMENTS], _default(whole, "median gflops gbs"))
    shown, count = top_shapes(whole, study, settings)
    for shape, group in shown.items():
        rows.add([shape.name, shape.describe()], group)
    rows.add_others(count - len(shown), whole, list(shown.values()))
    yield rows.table("args", f"{section} by arguments")


def top_shapes(whole: Group, study: Study, settings: Settings) -> tuple[dict[Shape, Group], int]:
    """The shapes to show, in order, and how many there are in all."""
    tallies, count = whole.tallies, None
    if settings.sort == "time" and settings.limit and whole.timed == whole.calls:
        tallies, count = costliest_shapes(tallies, settings.limit, len(study.contexts) == 1)
    groups = group_by(tallies, by_shape)
    shown = ranked(groups, study, settings, Shape.sort_key)
    return {shape: groups[shape] for shape in shown}, count or len(groups)


def _default(whole: Group, statistics: str) -> str:
    return f"calls time share {statistics}" + " flops" * (whole.timed < whole.calls)
