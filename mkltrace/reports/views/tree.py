"""All calls as a tree: regions as they nest, if there are any, and then family, routine and shape.

The process, function and site that --by names go between the regions and the family. Without those, the sites lie
beneath each shape.
"""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from mkltrace.analysis.fields import FIELDS, TRACED_FIELDS, absent_fields
from mkltrace.analysis.ranking import top_keys, top_shapes
from mkltrace.analysis.sites import regions_of, source_text_at
from mkltrace.analysis.stats import Stats
from mkltrace.model.shape import Shape
from mkltrace.model.tally import Group, Tally, group_by
from mkltrace.reports.document import Column, Table
from mkltrace.reports.tables import TableBuilder, TableOptions
from mkltrace.text import shorten

_STATISTICS = ("calls", "time", "share", "gflops")
_TEXT_WIDTH = 28  # of the source text beside a site


class Level(IntEnum):
    ROOT = 0
    REGION = 1
    FIELD = 2  # a process, a function or a site
    FAMILY = 3
    ROUTINE = 4
    SHAPE = 5


class Branch(NamedTuple):
    level: Level
    label: str


class Node(NamedTuple):
    level: Level
    label: str
    group: Group
    children: list["Node"]
    hidden_children: int


def tree_view(stats: Stats, options: TableOptions) -> Iterator[Table]:
    shape_limit = max(options.limit // 3, 1) if options.limit else 0
    tree = Tree(stats, options, shape_limit)
    heading = ", ".join(tree.level_names()).capitalize()
    if stats.has_regions:
        heading = f"[Region], {heading.lower()}"
    summable_columns = tuple(name for name in options.columns if name != "cumulative")  # parents would count twice
    builder = TableBuilder(stats, options._replace(columns=summable_columns), [Column("node", heading)], _STATISTICS)

    def add_children(parent: Node, indent: str) -> None:
        for child in parent.children:
            builder.add([indent + child.label], child.group)
            add_children(child, indent + "  ")
        builder.add_others(parent.hidden_children, parent.group, [child.group for child in parent.children], indent)

    add_children(tree.root(), indent="")
    yield builder.table("tree", "Tree")


class Tree:
    """The calls as nested nodes. `shape_limit` cuts the shapes of a routine, and the sites of a shape."""

    def __init__(self, stats: Stats, options: TableOptions, shape_limit: int) -> None:
        self._stats = stats
        self._options = options
        self._shape_limit = shape_limit
        absent = absent_fields(options.by, stats.contexts)
        self._upper_fields = [field for field in options.by if field in TRACED_FIELDS and field not in absent]
        self._has_sites_beneath_shapes = not self._upper_fields and stats.has_sites

    def level_names(self) -> list[str]:
        """Return the names of the levels below the regions."""
        names = [*self._upper_fields, "family", "routine", "shape"]
        if self._has_sites_beneath_shapes:
            names.append("site")
        return names

    def root(self) -> Node:
        return self._node(Branch(Level.ROOT, "all calls"), self._stats.total, depth=0)

    def _node(self, branch: Branch, group: Group, depth: int) -> Node:
        if branch.level is Level.ROUTINE:
            shown_shapes, count = top_shapes(group, self._stats, self._options.sort, self._shape_limit)
            children = [self._shape_node(shape, its_group) for shape, its_group in shown_shapes.items()]
        else:
            groups = group_by(group.tallies, lambda tally: self._branch_of(tally, depth))
            shown = top_keys(groups, self._stats, self._options.sort, self._options.limit, tie_break=tuple)
            children, count = [self._node(child, groups[child], depth + 1) for child in shown], len(groups)
        label = f"[{branch.label}]" if branch.level is Level.REGION else branch.label
        return Node(branch.level, label, group, children, hidden_children=count - len(children))

    def _shape_node(self, shape: Shape, group: Group) -> Node:
        label = shape.describe() or "(no sizes)"
        if not self._has_sites_beneath_shapes:
            return Node(Level.SHAPE, label, group, [], hidden_children=0)
        groups = group_by(group.tallies, lambda tally: self._label_of("site", tally))
        shown = top_keys(groups, self._stats, self._options.sort, self._shape_limit)
        sites = [Node(Level.FIELD, site, groups[site], [], hidden_children=0) for site in shown]
        return Node(Level.SHAPE, label, group, sites, hidden_children=len(groups) - len(sites))

    def _branch_of(self, tally: Tally, depth: int) -> Branch:
        """Return the branch that the tally takes from a node at that depth."""
        regions = regions_of(tally.context)
        if depth < len(regions):
            return Branch(Level.REGION, regions[depth])
        below_regions = depth - len(regions)
        if below_regions < len(self._upper_fields):
            return Branch(Level.FIELD, self._label_of(self._upper_fields[below_regions], tally))
        if below_regions == len(self._upper_fields):
            return Branch(Level.FAMILY, tally.shape.routine.family)
        return Branch(Level.ROUTINE, tally.shape.name)

    def _label_of(self, field: str, tally: Tally) -> str:
        value = FIELDS[field](tally)
        if value is None:
            return f"(no {field})"
        if field == "process":
            return f"process {value}"
        if field == "site" and (text := source_text_at(value, self._stats.profile)):
            return f"{value}  {shorten(text, _TEXT_WIDTH)}"
        return str(value)
