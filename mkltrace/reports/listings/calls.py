"""The calls of a report by routine, shape, site and region."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from mkltrace.analysis.figures import FIGURES
from mkltrace.analysis.ranking import NUMBER_IN_TEXT, costliest_value, label_order, top_keys, top_shapes
from mkltrace.analysis.rates import is_memory_bound
from mkltrace.analysis.region_times import RegionTimes, paths_down_to
from mkltrace.analysis.sites import frames_of, regions_of
from mkltrace.analysis.stats import Stats
from mkltrace.model.shape import Context, Shape
from mkltrace.model.tally import Group, Tally, by_name, group_by
from mkltrace.reports.advice import Advice
from mkltrace.reports.columns import (
    ARGUMENTS,
    FIGURE_COLUMNS,
    MAIN_ROUTINE,
    OPERANDS,
    OUTSIDE_CALLS,
    REGION,
    ROUTINE,
    SITE,
    WALL_TIME,
    operands_cell,
)
from mkltrace.reports.document import Cell, Column, Detail, Listing, Row, Table, Unit, rows_to_hold
from mkltrace.reports.tables import TableBuilder, TableOptions, usual_figures
from mkltrace.reports.views.calls import NO_SITE, octaves_of, sites_view
from mkltrace.units import duration

NO_REGION = "(no region)"
_ON_PATHS = "A site may be reached in several ways, each with its number under Path. The flame graph shows them."

_FAMILY = Column("family", "Family")
_VIA = Column("via", "Via")
_PATH = Column("path", "Path", Unit.IDENTIFIER)
# Charts and findings lead to their shapes by these.
_OPERATION = Column("operation", "Operation")
_SIZE = Column("size", "Size", Unit.COUNT)  # the FLOPs of one call, or its bytes if memory bounds it
_FINDING = Column("finding", "Finding")  # the numbers of those that it is in, as "1,3"
_OCTAVE = Column("octave", "Octave")  # those of the durations that it has calls in, as "524us,1.05ms"
_WITHIN = Column("within", "Within")  # a region that has calls, of its own or in the regions inside it
# The charts and the total of a filter read these figures, so a table holds them whatever --columns says.
_ALWAYS_HELD = ("calls", "time")
_RATES = ("gflops", "gbs")

_ON_NESTING = (
    "Calls, Time and the share are the region's own. The later columns include the regions inside it, "
    "and so do the rows that its name leads to."
)


class CallPath(NamedTuple):
    """How a call was reached."""

    regions: tuple[str, ...]
    frames: tuple[str, ...]
    site: str
    via: str | None  # it follows from the frames and the site

    @classmethod
    def of(cls, context: Context) -> "CallPath":
        return cls(regions_of(context), frames_of(context), context.site or NO_SITE, context.via)


class CallListings:
    def __init__(self, stats: Stats, options: TableOptions, findings: Sequence[Advice]) -> None:
        self._stats = stats
        self._options = options._replace(limit=rows_to_hold(options.limit), explains_blanks=True)
        self._findings = findings
        self.has_paths = stats.has_sites or stats.has_regions

    def all(self) -> Iterator[Listing]:
        yield self._routines()
        yield self._shapes()
        if self._stats.has_sites:
            yield self._sites()
        if self._stats.has_regions or self._stats.profile.region_wall_ns:
            yield self._regions()
        if self.has_paths:
            yield self._shapes_by_path()

    @cached_property
    def paths(self) -> list[CallPath]:
        """The paths, sorted and numbered from 1. Those under one caller are a range, such as `path=3..7` in a link."""
        return sorted({CallPath.of(context) for context in self._stats.contexts})

    def unlisted(self) -> dict[tuple[int, str], Group]:
        """Return the calls past the limit of the most detailed table, by the number of their path and by routine."""
        if not self.has_paths:
            shapes, _ = self._listed_shapes
            tallies = [tally for tally in self._stats.profile.tallies if tally.shape not in shapes]
        else:
            listed, _ = self._listed_by_path
            tallies = [tally for tally in self._stats.profile.tallies if self._path_and_shape(tally) not in listed]
        return group_by(tallies, lambda tally: (self._path_numbers[tally.context], tally.shape.name))

    def _routines(self) -> Listing:
        groups = {name: group for groups in self._stats.sections.values() for name, group in groups.items()}
        options, hidden = self._options_for("mean", "max", "gflops")
        builder = TableBuilder(self._stats, options, [ROUTINE, _FAMILY], ())
        builder.add_top(groups, self._stats.total, lambda name: [name, groups[name].tallies[0].shape.routine.family])
        return self._listing(builder.table("name", "Routines"), "routine", hidden, Detail("args", (ROUTINE.key,)))

    def _shapes(self) -> Listing:
        options, hidden = self._options_for("median", "max", *_RATES, "nonzero", "bytes", also_held=_RATES)
        only_filtered_by = [_FAMILY, _OPERATION, _SIZE, _FINDING, _OCTAVE]
        builder = TableBuilder(self._stats, options, [ROUTINE, ARGUMENTS, OPERANDS, *only_filtered_by], ())

        groups, count = self._listed_shapes
        findings = _findings_by_shape(self._findings)
        for shape, group in groups.items():
            routine = shape.routine
            size = shape.operand_bytes if is_memory_bound(routine) else shape.flops
            facts: Row = [routine.family, routine.operation, size, findings.get(shape), _octaves(group)]
            builder.add([shape.name, shape.describe(), operands_cell(shape), *facts], group)
        builder.add_others(count - len(groups), self._stats.total, list(groups.values()))

        hidden += [column.key for column in only_filtered_by]
        detail = Detail("paths", (ROUTINE.key, ARGUMENTS.key)) if self.has_paths else None
        optional = [FIGURE_COLUMNS[name] for name in ("nonzero", "bytes") if name not in self._options.columns]
        table = builder.table("args", "Shapes").without_if_empty(OPERANDS, *optional)
        return self._listing(table, "shape", hidden, detail)

    def _sites(self) -> Listing:
        options, hidden = self._options_for()
        [table] = sites_view(self._stats, options)
        return self._listing(table._replace(title="Sites"), "site", hidden, Detail("paths", (SITE.key,)))

    def _shapes_by_path(self) -> Listing:
        options, hidden = self._options_for("gflops")
        builder = TableBuilder(self._stats, options, [ROUTINE, ARGUMENTS, _FAMILY, REGION, SITE, _VIA, _PATH], ())
        groups, count = self._listed_by_path
        for (number, shape), group in groups.items():
            path = self.paths[number - 1]
            place: Row = ["/".join(path.regions) or NO_REGION, path.site, path.via, number]
            builder.add([shape.name, shape.describe(), shape.routine.family, *place], group)
        builder.add_others(count - len(groups), self._stats.total, list(groups.values()))

        stats = self._stats
        tells_more_than_its_site = len({(path.regions, path.site) for path in self.paths}) < len(self.paths)
        is_shown = {_PATH: tells_more_than_its_site, REGION: stats.has_regions, SITE: stats.has_sites, _FAMILY: False}
        hidden += [column.key for column, shown in is_shown.items() if not shown]
        notes = [_ON_PATHS] if tells_more_than_its_site else []
        table = builder.table("paths", "Shapes by site" if stats.has_sites else "Shapes by region", notes)
        return self._listing(table.without_if_empty(_VIA), "row", hidden)

    def _regions(self) -> Listing:
        """Return the table of regions. The columns of a region's own calls come first, as only those add up."""
        stats, wall_ns = self._stats, self._stats.profile.region_wall_ns
        own = group_by(stats.profile.tallies, lambda tally: tally.context.region or "")
        with_calls = {outer for path in own for outer in paths_down_to(path) if outer or outer in own}
        paths = with_calls | {outer for path in wall_ns for outer in paths_down_to(path) if outer}
        own_figures = ("calls", "time", "share")
        times = RegionTimes(stats)

        rows: list[Row] = []
        for path in _in_order(paths, {} if self._options.sort == "name" else own):
            group = own.get(path) or Group([])
            figures = [FIGURES[name](group, stats) for name in own_figures]
            whole: Row = [times.in_calls_ns(path), wall_ns.get(path), times.outside_ns(path)] if path else [None] * 3
            name = path or NO_REGION
            rows.append([name, costliest_value(group, by_name), *figures, *whole, name if path in with_calls else None])

        with_inner = Column("with_inner_ns", "With inner", Unit.NS)
        own_columns = [FIGURE_COLUMNS[name] for name in own_figures]
        columns = [REGION, MAIN_ROUTINE, *own_columns, with_inner, WALL_TIME, OUTSIDE_CALLS, _WITHIN]
        do_nest = any("/" in path for path in paths)
        table = Table("regions", "Phases and regions", columns, rows, notes=[_ON_NESTING] if do_nest else [])
        hidden = [_WITHIN.key] if do_nest else [_WITHIN.key, with_inner.key]
        return Listing(table, "region", hidden, Detail("paths", (_WITHIN.key,)) if self.has_paths else None)

    @cached_property
    def _listed_shapes(self) -> tuple[dict[Shape, Group], int]:
        return top_shapes(self._stats.total, self._stats, self._options.sort, self._options.limit)

    @cached_property
    def _listed_by_path(self) -> tuple[dict[tuple[int, Shape], Group], int]:
        """The pairs of path and shape that get a row, in order, and the count of all pairs."""
        groups = group_by(self._stats.profile.tallies, self._path_and_shape)
        keys = top_keys(
            groups, self._stats, self._options.sort, self._options.limit, lambda key: (key[0], key[1].sort_key())
        )
        return {key: groups[key] for key in keys}, len(groups)

    @cached_property
    def _path_numbers(self) -> Mapping[Context, int]:
        numbers = {path: number for number, path in enumerate(self.paths, 1)}
        return {context: numbers[CallPath.of(context)] for context in self._stats.contexts}

    def _path_and_shape(self, tally: Tally) -> tuple[int, Shape]:
        return self._path_numbers[tally.context], tally.shape

    def _options_for(self, *usual: str, also_held: Sequence[str] = ()) -> tuple[TableOptions, list[str]]:
        """Return the options for a table with these usual figures, and the keys of those that it holds but hides."""
        shown = self._options.figures(usual_figures(self._stats.total, *usual))
        hidden = [name for name in (*_ALWAYS_HELD, *also_held) if name not in shown]
        return self._options._replace(columns=(*shown, *hidden)), [FIGURE_COLUMNS[name].key for name in hidden]

    def _listing(self, table: Table, noun: str, hidden: list[str], detail: Detail | None = None) -> Listing:
        column = FIGURE_COLUMNS.get(self._options.sort)
        return Listing(table, noun, hidden, detail, sorted_by=column.key if column else None)


def _in_order(paths: set[str], own_calls: Mapping[str, Group]) -> list[str]:
    """Return the regions, each before those inside it, and among its siblings the costliest first.

    Siblings that differ only in numbers, such as `step 9` and `step 10`, count as one and go by their numbers.
    """

    def series_of(path: str) -> tuple[str, str]:
        outer, _, name = path.rpartition("/")
        return outer, NUMBER_IN_TEXT.sub("", name)

    series_ns: Counter[tuple[str, str]] = Counter()
    for path, group in own_calls.items():
        for outer in paths_down_to(path)[1:]:
            series_ns[series_of(outer)] += group.time_ns

    def among_siblings(path: str) -> tuple[object, ...]:
        return -series_ns[series_of(path)], label_order(path)

    return sorted(paths, key=lambda path: list(map(among_siblings, paths_down_to(path)[1:])))


@cache
def octave_name(from_ns: int) -> str:
    return duration(from_ns).replace(" ", "").replace(",", "")


def _octaves(group: Group) -> Cell:
    return ",".join(octave_name(each.from_ns) for each in octaves_of(group) if each.calls) if group.timed else None


def _findings_by_shape(findings: Sequence[Advice]) -> dict[Shape, Cell]:
    numbers: defaultdict[Shape, list[str]] = defaultdict(list)
    for number, finding in enumerate(findings, 1):
        for shape in {tally.shape for tally in finding.tallies}:
            numbers[shape].append(str(number))
    return {shape: ",".join(own) for shape, own in numbers.items()}
