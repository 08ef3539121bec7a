"""The changes that belong to one replacement: the old routine's losses and the new one's gains, with their queries."""

from collections import defaultdict

from mkltrace.analysis.diff.changes import Change
from mkltrace.analysis.diff.replacements import Replacement, Replacements
from mkltrace.model.shape import Shape, spell
from mkltrace.routines.problems import SIZE_NAMES, size_reader


def split_off_replaced(changes: list[Change], replacements: Replacements) -> tuple[list[list[Change]], list[Change]]:
    """The changes of each replacement, its losses first. Also return those that are left."""
    if not replacements.found:
        return [], changes
    groups = defaultdict(list)
    for change in changes:
        groups[_replacement_of(change, replacements)].append(change)

    replaced, others = [], []
    for replacement, group in groups.items():
        if replacement is None:
            others += group
            continue
        losses = [change for change in group if change.name == replacement.old and change.delta < 0]
        gains = [change for change in group if change.name == replacement.new and change.delta > 0]
        # The tolerance may have taken one half, and a change against the flow must stay in sight.
        if losses and gains and len(losses) + len(gains) == len(group):
            replaced.append(losses + gains)
        else:
            others += group
    return replaced, others


def describe_replacement(changes: list[Change]) -> str:
    """What follows the two names, such as " n=640 jobz=V -> N, with workspace queries"."""
    shaped = [(change.shape, change.delta) for change in changes if change.shape]
    real_shapes = [shape for shape, _ in shaped if not shape.routine.is_query]
    sizes = {size_reader(shape.routine)(shape.values) for shape in real_shapes}
    text = ""
    if len(sizes) == 1:
        words = _sizes(real_shapes[-1])
        if len(real_shapes) == 2:  # one old and one new
            words += _other_options(*real_shapes)
        text = "".join(f" {word}" for word in words)
    elif sizes:
        text = f", {len(sizes):,} sizes"

    added_queries = sum(delta for shape, delta in shaped if shape.routine.is_query)
    if added_queries:  # or the counts before and after would seem not to fit
        text += f", with {'more' if added_queries > 0 else 'fewer'} workspace queries"
    return text


def _replacement_of(change: Change, replacements: Replacements) -> Replacement | None:
    if change.shape:
        return replacements.of_shape(change.shape, change.field_values)
    candidates = replacements.of_routine(change.name, change.field_values)
    return next((each for each in candidates if each.is_main_change), None)


def _sizes(shape: Shape) -> list[str]:
    return [f"{name}={spell(value)}" for name, value in shape.args.items() if name in SIZE_NAMES]


def _other_options(old: Shape, new: Shape) -> list[str]:
    """Of the letters that both routines take."""
    old_args, new_args = old.args, new.args
    letters = [name for name, value in old_args.items() if isinstance(value, str) and name in new_args]
    changed = [name for name in letters if old_args[name] != new_args[name]]
    return [f"{name}={spell(old_args[name])} -> {spell(new_args[name])}" for name in changed]
