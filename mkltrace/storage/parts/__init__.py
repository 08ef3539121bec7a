"""Read the rows of `shapes` as we write them, without making a dictionary of each.

The profiles of one job repeat the same shapes, and a profile repeats its contexts. So each such text is read once, by
the code that trusts nothing, and only numbers are left for every row: in C where it was built, else in Python.
load.py reads any other layout, and names what is damaged.
"""

import json
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from mkltrace.errors import InputError
from mkltrace.extensions import native_or_twin
from mkltrace.model.shape import Context, Shape
from mkltrace.model.tally import Tally
from mkltrace.storage.checked import DAMAGE_ERRORS, Stack, as_context, as_count, as_shape

if TYPE_CHECKING:  # the twin is the contract, and gives the extension its types
    from mkltrace.storage.parts import twin as reader
else:
    reader = native_or_twin(__name__)


def quick_tallies(rows: memoryview, stacks: list[Stack]) -> list[Tally] | None:
    """None if any row is damaged, or laid out in another way."""

    @cache
    def context_of(text: bytes) -> Context:
        part = json.loads(b"{" + text + b'"calls": 0}')
        as_count(part["calls"])  # so the text does not end inside another key
        return as_context(part, stacks)

    try:
        return reader.read_parts(rows, _shape_of, context_of, Tally)
    except (InputError, *DAMAGE_ERRORS):
        return None


@lru_cache(maxsize=1 << 15)
def _shape_of(identity: bytes) -> Shape:
    return as_shape(json.loads(identity + b"}"))
