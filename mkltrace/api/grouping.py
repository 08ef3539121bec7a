"""The rows of a Profile: those of the JSON, with the figures that only the report's tables have."""

from typing import Any, cast

from mkltrace.analysis.document import Nominal
from mkltrace.analysis.fields import by_fields
from mkltrace.analysis.sites import main_function, source_text_at
from mkltrace.analysis.statistics import STATISTICS
from mkltrace.analysis.study import Study
from mkltrace.analysis.tables import TableOptions, top_keys
from mkltrace.api.rows import RoutineRow, ShapeRow
from mkltrace.model.profile import Profile
from mkltrace.model.shape import value_order
from mkltrace.model.tally import Group, group_by
from mkltrace.storage.save import group_of_each_routine, group_row, routine_row, shape_row, tallies_of_each_shape

_DERIVED = {
    "share_percent": STATISTICS["share"],
    "mean_ns": STATISTICS["mean"],
    "stddev_percent": STATISTICS["stddev"],
    "gflops": STATISTICS["gflops"],
    "covered_percent": STATISTICS["covered"],
    "gbs": STATISTICS["gbs"],
}


def routine_rows(profile: Profile) -> list[RoutineRow]:
    study = Study(profile)
    rows = [routine_row(group) | _derived_figures(group, study) for group in group_of_each_routine(profile)]
    return cast("list[RoutineRow]", rows)


def shape_rows(profile: Profile) -> list[ShapeRow]:
    study = Study(profile)
    groups = map(Group, tallies_of_each_shape(profile))
    rows = [shape_row(group) | _derived_figures(group, study) for group in groups]
    return cast("list[ShapeRow]", rows)


def rows_by(fields: tuple[str, ...], profile: Profile) -> list[dict[str, Any]]:
    study = Study(profile)
    groups = group_by(profile.tallies, by_fields(fields))
    rows = []
    for values in top_keys(groups, study, TableOptions(limit=0), tie_break=value_order):
        group = groups[values]
        row = dict(zip(fields, values)) | group_row(group) | _derived_figures(group, study)
        if "site" in fields:
            row.setdefault("function", main_function(group))
            row["source_text"] = source_text_at(row["site"], profile)
        rows.append(row)
    return rows


def _derived_figures(group: Group, study: Study) -> dict[str, Any]:
    figures: dict[str, Any] = {key: statistic.of(group, study) for key, statistic in _DERIVED.items()}
    figures["gflops_nominal"] = isinstance(figures["gflops"], Nominal)
    if figures["gflops_nominal"]:
        figures["gflops"] = float(figures["gflops"])  # a pickled row must not need our class
    return figures
