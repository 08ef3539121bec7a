"""Find an item's place in a list."""

from array import array
from collections.abc import Hashable, Sequence
from typing import Any


class Index(dict[Hashable, int]):
    """Use only `len`, `in` and `setdefault` of the dictionary. `items[value]` must be the key by the next use.

    `arrays.Index` then need not hold the keys, nor an object for each value, and takes a fifth of the memory.
    """

    def __init__(self, items: list[Any], /) -> None:
        super().__init__()
        self._items = items

    def add_all(self, items: Sequence[Hashable], /) -> bytes:
        """Append those to the list that it does not know. Returns the place of each, as int64."""
        places = array("q")
        for item in items:
            places.append(self.setdefault(item, len(self._items)))
            if places[-1] == len(self._items):
                self._items.append(item)
        return places.tobytes()
