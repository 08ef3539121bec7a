"""The fields by which calls can be grouped: the values of --by. Any other name is taken for an argument's."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import TypeAlias

from mkltrace.model.profile import Profile
from mkltrace.model.shape import Context, spell
from mkltrace.model.subtotals import ORIGIN_FIELDS, SubtotalGroup, Subtotals
from mkltrace.model.tally import Group, Tally, group_by

FieldValue: TypeAlias = int | str | None

FIELDS: dict[str, Callable[[Tally], FieldValue]] = {
    "name": lambda tally: tally.shape.name,
    "shape": lambda tally: f"{tally.shape.name} {tally.shape.describe()}".rstrip(),
    "library": lambda tally: tally.library,
    "family": lambda tally: tally.shape.routine.family,
    "precision": lambda tally: tally.shape.precision,
    "phase": lambda tally: tally.context.region,
    "region": lambda tally: tally.context.region,
    "rank": lambda tally: tally.context.rank,
    "thread": lambda tally: tally.context.thread,
    "threads": lambda tally: tally.context.threads,
    "device": lambda tally: tally.context.device,
    "implementation": lambda tally: tally.context.implementation,
    "file": lambda tally: tally.context.file,
    "site": lambda tally: tally.context.site,
    "function": lambda tally: tally.context.function,
    "via": lambda tally: tally.context.via,
    "process": lambda tally: tally.context.process,
}
COMMON_FIELDS = (*FIELDS, "m", "n", "k")
REGION_FIELDS = ("region", "phase")
NOT_IN_A_BASELINE = ("rank", "thread", "threads", "device", "implementation", "file", "via", "process")
IN_A_BASELINE_ON_REQUEST = ("site", "function")
# Only the tracer tells these. Each has the word for what a log lacks.
TRACED_FIELDS = {"site": "sites", "function": "functions", "via": "stacks", "process": "processes"}
_ATTRIBUTES = {"phase": ("region",), "via": ("site", "stack")}  # of a Context, for a field that is not one itself


def needs_arguments(fields: Sequence[str]) -> bool:
    """Tell whether any field needs a call's arguments, as the precision of an FFT does."""
    return any(field in ("shape", "precision") or field not in FIELDS for field in fields)


def needs_origin(fields: Sequence[str]) -> bool:
    """Tell whether any field needs a call's file or rank, which are kept only on request."""
    return "file" in fields or "rank" in fields


def context_fields(fields: Sequence[str]) -> frozenset[str]:
    """Return the attributes of a Context that these fields read."""
    names = {name for field in fields if field in FIELDS for name in _ATTRIBUTES.get(field, (field,))}
    return frozenset(names.intersection(Context._fields))


def subtotals_can_tell(fields: Sequence[str], subtotals: Subtotals) -> bool:
    return not needs_arguments(fields) and context_fields(fields) <= subtotals.fields


def by_fields(fields: Sequence[str]) -> Callable[[Tally], tuple[FieldValue, ...]]:
    """Return the key with which `group_by` groups by these fields."""
    getters = [FIELDS.get(field) or partial(_argument, field) for field in fields]
    return lambda tally: tuple([get(tally) for get in getters])


def groups_by(profile: Profile, fields: tuple[str, ...]) -> dict[tuple[FieldValue, ...], Group]:
    """Return the calls by their values of these fields. In a large job, only the subtotals tell their origins."""
    subtotals, values_of = profile.subtotals, by_fields(fields)
    if not (subtotals and ORIGIN_FIELDS.intersection(fields) and subtotals_can_tell(fields, subtotals)):
        return group_by(profile.tallies, values_of)
    rows = defaultdict(list)
    for subtotal in subtotals.rows:
        rows[values_of(subtotal.tally)].append(subtotal)
    return {values: SubtotalGroup(own) for values, own in rows.items()}


def describe_fields(fields: Sequence[str], values: Sequence[FieldValue]) -> list[str]:
    """Return phrases such as "in region solve" and "at fit.py:12" for the values that are known."""
    known = [(field, value) for field, value in zip(fields, values) if value is not None]
    prepositions = {"site": "at", "via": "via"}
    return [f"{prepositions.get(field, f'in {field}')} {value}" for field, value in known]


def unknown_fields(fields: Sequence[str], tallies: Sequence[Tally]) -> list[str]:
    unknown = [field for field in fields if field not in FIELDS]
    if unknown:
        for routine in {tally.shape.routine for tally in tallies}:
            arg_names = {name.lower() for name in routine.arg_names}
            unknown = [field for field in unknown if field not in arg_names]
    return unknown


def absent_fields(fields: Sequence[str], contexts: Collection[Context]) -> list[str]:
    """Return those of the fields that only the tracer tells, and that no call has."""
    traced = [field for field in fields if field in TRACED_FIELDS]
    return [field for field in traced if not _any_has(context_fields([field]), contexts)]


def _any_has(attributes: Collection[str], contexts: Collection[Context]) -> bool:
    return any(all(getattr(context, name) is not None for name in attributes) for context in contexts)


def how_to_record(fields: Sequence[str]) -> str:
    """Return the remedy for fields that only the tracer tells."""
    missing = " or ".join(TRACED_FIELDS[field] for field in fields)
    return f"these calls have no {missing}: `mkltrace run` records them"


def _argument(wanted: str, tally: Tally) -> FieldValue:
    for name, value in zip(tally.shape.routine.arg_names, tally.shape.values):
        if name.lower() == wanted:
            return value if type(value) is int else spell(value)
    return None
