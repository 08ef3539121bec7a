"""All calls as a tree: regions as they nest, if there are any, and then family, routine and shape."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from mkltrace.analysis.document import Column, Table
from mkltrace.analysis.study import Study
from mkltrace.analysis.tables import TableBuilder, TableOptions, top_keys
from mkltrace.analysis.views.merged import top_shapes
from mkltrace.model.tally import Group, Tally, group_by

_STATISTICS = ("calls", "time", "share", "gflops")


class Level(IntEnum):
    ROOT = 0
    REGION = 1
    FAMILY = 2
    ROUTINE = 3
    SHAPE = 4


class Branch(NamedTuple):
    level: Level
    name: str


class Node(NamedTuple):
    level: Level
    label: str
    group: Group
    children: list["Node"]
    hidden_children: int


def tree_view(study: Study, options: TableOptions) -> Iterator[Table]:
    heading = "[Region], family, routine, shape" if study.has_regions else "Family, routine, shape"
    summable_columns = tuple(name for name in options.columns if name != "cumulative")  # parents would count twice
    builder = TableBuilder(study, options._replace(columns=summable_columns), [Column("node", heading)], _STATISTICS)

    def add_children(parent: Node, indent: str) -> None:
        for child in parent.children:
            builder.add([indent + child.label], child.group)
            add_children(child, indent + "  ")
        builder.add_others(parent.hidden_children, parent.group, [child.group for child in parent.children], indent)

    shape_limit = max(options.limit // 3, 1) if options.limit else 0
    add_children(build_tree(study, options, shape_limit), indent="")
    yield builder.table("tree", "Tree")


def build_tree(study: Study, options: TableOptions, shape_limit: int) -> Node:
    def node_for(branch: Branch, group: Group, depth: int) -> Node:
        if branch.level is Level.ROUTINE:
            shown_shapes, count = top_shapes(group, study, options._replace(limit=shape_limit))
            children = [
                Node(Level.SHAPE, shape.describe() or "(no sizes)", its_group, [], 0)
                for shape, its_group in shown_shapes.items()
            ]
        else:
            groups = group_by(group.tallies, lambda tally: _branch_of(tally, depth))
            shown = top_keys(groups, study, options, tie_break=tuple)
            children, count = [node_for(child, groups[child], depth + 1) for child in shown], len(groups)
        label = f"[{branch.name}]" if branch.level is Level.REGION else branch.name
        return Node(branch.level, label, group, children, hidden_children=count - len(children))

    return node_for(Branch(Level.ROOT, "all calls"), study.total, depth=0)


def _branch_of(tally: Tally, depth: int) -> Branch:
    """Which way the tally goes from a node at that depth."""
    regions = tally.context.region.split("/") if tally.context.region else []
    if depth < len(regions):
        return Branch(Level.REGION, regions[depth])
    if depth == len(regions):
        return Branch(Level.FAMILY, tally.shape.routine.family)
    return Branch(Level.ROUTINE, tally.shape.name)
