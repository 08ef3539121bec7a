"""Read a Sight from the fields that c/sight.c adds to a kind of call."""

from functools import lru_cache
from typing import get_args

from mkltrace.model.sight import TRAITS, Form, NonFinite, Passage, Sight, Structure, Trait

_FIELD_COUNT = 13  # with the word "sight"


def split_off_sight(fields: tuple[bytes, ...]) -> tuple[tuple[bytes, ...], Sight | None]:
    """Return the fields before the sight, and the sight."""
    if len(fields) < _FIELD_COUNT or fields[-_FIELD_COUNT] != b"sight":
        return fields, None
    return fields[:-_FIELD_COUNT], _sight_of(*fields[1 - _FIELD_COUNT :])


@lru_cache(maxsize=1 << 12)
def _sight_of(structured_operand: bytes, non_finite_operand: bytes, *numbers: bytes) -> Sight:
    is_whole, proven, suspected, nonzero_ppm, form, below, above, passage, is_nan, is_first = map(int, numbers)
    sight = Sight(bool(is_whole), _traits(proven), _traits(suspected))
    if nonzero_ppm >= 0:
        sight = sight._replace(nonzero_ppm=nonzero_ppm)
    if form:
        structure = Structure(structured_operand.decode(), get_args(Form)[form - 1], below, above)
        sight = sight._replace(structure=structure)
    if passage:
        how = get_args(Passage)[passage - 1]
        sight = sight._replace(non_finite=NonFinite(how, non_finite_operand.decode(), bool(is_nan), bool(is_first)))
    return sight


def _traits(flags: int) -> tuple[Trait, ...]:
    return tuple(trait for bit, trait in enumerate(TRAITS) if flags >> bit & 1)
