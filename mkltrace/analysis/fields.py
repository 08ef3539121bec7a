"""The fields by which calls can be grouped. Any other name is taken for an argument's."""

from collections.abc import Callable, Sequence
from operator import attrgetter

from mkltrace.model.shape import spell
from mkltrace.model.tally import Tally, by_name

FieldValue = int | str | None

FIELDS: dict[str, Callable[[Tally], FieldValue]] = {
    "name": by_name,
    "shape": lambda tally: f"{tally.shape.name} {tally.shape.describe()}".rstrip(),
    "library": attrgetter("shape.form.library"),
    "family": attrgetter("shape.form.family"),
    "precision": attrgetter("shape.precision"),
    "phase": attrgetter("context.region"),
    **{
        field: attrgetter(f"context.{field}")
        for field in ("region", "rank", "thread", "threads", "device", "implementation", "file")
    },
}
ORIGIN_FIELDS = {"file", "rank"}  # kept only on request: see Options.by_origin


def key_of(fields: Sequence[str]) -> Callable[[Tally], tuple[FieldValue, ...]]:
    getters = [FIELDS.get(field) or _argument(field) for field in fields]
    return lambda tally: tuple([get(tally) for get in getters])


def unknown_fields(fields: Sequence[str], tallies: Sequence[Tally]) -> list[str]:
    arguments = {key.lower() for form in {tally.shape.form for tally in tallies} for key in form.keys}
    return [field for field in fields if field not in FIELDS and field not in arguments]


def _argument(name: str) -> Callable[[Tally], FieldValue]:
    def get(tally: Tally) -> FieldValue:
        for key, value in zip(tally.shape.form.keys, tally.shape.values):
            if key.lower() == name:
                return value if type(value) is int else spell(value)
        return None

    return get
