"""The rows that users get: those of the JSON with the figures of the tables, and their keys for a type checker."""

from typing import Any, Literal, TypeAlias, TypedDict, cast

from mkltrace.analysis.fields import groups_by, needs_origin
from mkltrace.analysis.figures import FIGURES, Nominal
from mkltrace.analysis.ranking import label_order, top_keys
from mkltrace.analysis.sites import main_function, source_text_at
from mkltrace.analysis.stats import Stats
from mkltrace.model.profile import Profile
from mkltrace.model.tally import Group
from mkltrace.storage import schema
from mkltrace.storage.result_schema import CandidateRow as CandidateRow
from mkltrace.storage.result_schema import FindingRow as FindingRow
from mkltrace.storage.result_schema import ReplayResult as ReplayResult
from mkltrace.storage.result_schema import SiteRow as SiteRow
from mkltrace.storage.result_schema import TuneResult as TuneResult
from mkltrace.storage.save import group_of_each_routine, group_row, routine_row, shape_row, tallies_of_each_shape
from mkltrace.storage.schema import Args as Args

Field: TypeAlias = Literal[
    "name", "shape", "library", "family", "precision", "phase", "region", "rank",
    "thread", "threads", "device", "implementation", "file", "site", "function", "via", "process",
]  # fmt: skip


class _Figures(TypedDict):
    """A row has these besides the keys that the JSON has."""

    share_percent: float | None
    mean_ns: float | None
    stddev_percent: float | None
    gflops: float | None
    gflops_nominal: bool
    covered_percent: float | None
    gbs: float | None
    nonzero_percent: float | None


class RoutineRow(schema.RoutineRow, _Figures): ...


class ShapeRow(schema.ShapeRow, _Figures): ...


class _Fields(TypedDict, total=False):
    """A row has those that it is grouped by."""

    name: str
    shape: str
    library: str
    family: str
    precision: str | None
    phase: str | None
    region: str | None
    rank: int | None
    thread: int | None
    threads: int | None
    device: str | None
    implementation: str | None
    file: str | None
    site: str | None
    function: str | None
    via: str | None
    process: int | None
    source_text: str | None


class GroupRow(_Fields, schema.GroupRow, _Figures): ...


class CallRow(schema.ShapeKeys):
    family: str
    precision: str | None
    m: int | None
    n: int | None
    k: int | None
    operands: dict[str, tuple[int, ...]] | None
    flops: int | None
    thread: int | None
    threads: int | None
    device: str | None
    implementation: str | None
    region: str | None
    info: int | None
    time_ns: int | None
    rank: int | None
    source: str
    line: int
    site: str | None
    function: str | None
    process: int | None
    start_ns: int | None
    via: str | None
    bytes: int | None
    nonzero_percent: float | None


_DERIVED = {
    "share_percent": FIGURES["share"],
    "mean_ns": FIGURES["mean"],
    "stddev_percent": FIGURES["stddev"],
    "gflops": FIGURES["gflops"],
    "covered_percent": FIGURES["covered"],
    "gbs": FIGURES["gbs"],
    "nonzero_percent": FIGURES["nonzero"],
}


def routine_rows(profile: Profile) -> list[RoutineRow]:
    stats = Stats(profile).plain
    rows = [routine_row(group) | _derived_figures(group, stats) for group in group_of_each_routine(stats.profile)]
    return cast("list[RoutineRow]", rows)


def shape_rows(profile: Profile) -> list[ShapeRow]:
    stats = Stats(profile).plain
    groups = map(Group, tallies_of_each_shape(stats.profile))
    rows = [shape_row(group) | _derived_figures(group, stats) for group in groups]
    return cast("list[ShapeRow]", rows)


def rows_by(fields: tuple[str, ...], profile: Profile) -> list[dict[str, Any]]:
    stats = Stats(profile, keeps_origins=needs_origin(fields)).plain
    groups = groups_by(stats.profile, fields)
    rows = []
    for values in top_keys(groups, stats, tie_break=label_order):
        group = groups[values]
        row: dict[str, Any] = {**dict(zip(fields, values)), **group_row(group), **_derived_figures(group, stats)}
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
