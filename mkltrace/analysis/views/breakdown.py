"""All calls grouped by fields of the user's choice, or as a tree."""

from collections.abc import Iterator
from typing import NamedTuple

from mkltrace.analysis.columns import Rows, Settings, ranked
from mkltrace.analysis.document import IDENTIFIER, TEXT, Column, Table
from mkltrace.analysis.fields import FIELDS, key_of
from mkltrace.analysis.study import Study
from mkltrace.analysis.views.merged import top_shapes
from mkltrace.model.shape import value_order
from mkltrace.model.tally import Group, Tally, group_by
from mkltrace.units import duration


def by_fields(study: Study, settings: Settings) -> Iterator[Table]:
    fields = settings.by
    groups = group_by(study.profile.tallies, key_of(fields))
    labels = [
        Column(field, field.capitalize() if field in FIELDS else field, IDENTIFIER if numeric else TEXT)
        for i, field in enumerate(fields)
        for numeric in [any(isinstance(key[i], int) for key in groups)]
    ]
    rows = Rows(study, settings, labels, "calls time share mean max gflops")
    shown = ranked(groups, study, settings, lambda key: tuple(map(value_order, key)))
    for key in shown:
        rows.add(["-" if value is None else value for value in key], groups[key])
    rows.add_others(len(groups) - len(shown), study.total, [groups[key] for key in shown])
    notes = []
    if "rank" in fields and (found := study.imbalance):
        notes.append(
            f"Imbalance (max over mean) {found.max_ns / found.mean_ns:.2f}: rank {found.slowest_rank} "
            f"has {duration(found.max_ns)}, and the mean is {duration(found.mean_ns)}."
        )
    yield rows.table("by", f"By {', '.join(fields)}", tuple(notes))


class Node(NamedTuple):
    label: str
    group: Group
    children: list["Node"]
    others: int  # children that were cut


def hierarchy(study: Study, settings: Settings, shape_limit: int) -> Node:
    """Regions as they nest, if there are any; then family, routine and shape."""

    def step(tally: Tally, depth: int) -> tuple[int, str]:
        path = tally.context.region.split("/") if tally.context.region else []
        if depth < len(path):
            return 0, path[depth]
        return (1, tally.shape.form.family) if depth == len(path) else (2, tally.shape.name)

    def node(label: str, group: Group, depth: int, is_routine: bool) -> Node:
        if is_routine:
            shapes, count = top_shapes(group, study, settings._replace(limit=shape_limit))
            leaves = [Node(shape.describe() or "(no sizes)", its, [], 0) for shape, its in shapes.items()]
            return Node(label, group, leaves, count - len(leaves))
        groups = group_by(group.tallies, lambda tally: step(tally, depth))
        shown = ranked(groups, study, settings, tuple)
        children = [
            node(f"[{key[1]}]" if key[0] == 0 else key[1], groups[key], depth + 1, key[0] == 2) for key in shown
        ]
        return Node(label, group, children, len(groups) - len(shown))

    return node("all calls", study.total, 0, False)


def tree(study: Study, settings: Settings) -> Iterator[Table]:
    has_regions = any(context.region for context in study.contexts)
    label = Column("node", "[Region], family, routine, shape" if has_regions else "Family, routine, shape")
    flat = settings._replace(columns=tuple(name for name in settings.columns if name != "cumulative"))
    rows = Rows(study, flat, [label], "calls time share gflops")

    def add_children(parent: Node, indent: str) -> None:
        for child in parent.children:
            rows.add([indent + child.label], child.group)
            add_children(child, indent + "  ")
        rows.add_others(parent.others, parent.group, [child.group for child in parent.children], indent)

    add_children(hierarchy(study, settings, settings.limit and max(settings.limit // 3, 1)), "")
    yield rows.table("tree", "Tree")
