"""The rows of a Profile: those of the JSON, with the figures that only the report's tables have."""

from typing import Any, cast

from mkltrace.analysis.fields import by_fields, needs_origin
from mkltrace.analysis.figures import FIGURES, Nominal
from mkltrace.analysis.ranking import top_keys
from mkltrace.analysis.sites import main_function, source_text_at
from mkltrace.analysis.stats import Stats
from mkltrace.api.rows import RoutineRow, ShapeRow
from mkltrace.model.profile import Profile
from mkltrace.model.shape import value_order
from mkltrace.model.tally import Group, group_by
from mkltrace.storage.save import group_of_each_routine, group_row, routine_row, shape_row, tallies_of_each_shape

_DERIVED = {
    "share_percent": FIGURES["share"],
    "mean_ns": FIGURES["mean"],
    "stddev_percent": FIGURES["stddev"],
    "gflops": FIGURES["gflops"],
    "covered_percent": FIGURES["covered"],
    "gbs": FIGURES["gbs"],
}


def routine_rows(profile: Profile) -> list[RoutineRow]:
    stats = Stats(profile)
    rows = [routine_row(group) | _derived_figures(group, stats) for group in group_of_each_routine(stats.profile)]
    return cast("list[RoutineRow]", rows)


def shape_rows(profile: Profile) -> list[ShapeRow]:
    stats = Stats(profile)
    groups = map(Group, tallies_of_each_shape(stats.profile))
    rows = [shape_row(group) | _derived_figures(group, stats) for group in groups]
    return cast("list[ShapeRow]", rows)


def rows_by(fields: tuple[str, ...], profile: Profile) -> list[dict[str, Any]]:
    stats = Stats(profile, keeps_origins=needs_origin(fields))
    groups = group_by(stats.profile.tallies, by_fields(fields))
    rows = []
    for values in top_keys(groups, stats, tie_break=value_order):
        group = groups[values]
        row = dict(zip(fields, values)) | group_row(group) | _derived_figures(group, stats)
        if "site" in fields:
            row.setdefault("function", main_function(group))
            row["source_text"] = source_text_at(row["site"], profile)
        rows.append(row)
    return rows


def _derived_figures(group: Group, stats: Stats) -> dict[str, Any]:
    figures: dict[str, Any] = {key: figure(group, stats) for key, figure in _DERIVED.items()}
    figures["gflops_nominal"] = isinstance(figures["gflops"], Nominal)
    if figures["gflops_nominal"]:
        figures["gflops"] = float(figures["gflops"])  # a pickled row must not need our class
    return figures
