"""Number the tallies of a pass, so that a batch can give each call as one integer."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import partial
from itertools import repeat
from typing import Any

from mkltrace.model.sections import SECTIONS
from mkltrace.model.selection import Selection
from mkltrace.model.shape import Context, Shape

# A shape that is left out still tells the timer floor if it is trivial. These bounds are generous for that.
_MAX_SMALL_FLOPS = 10_000
_MAX_SMALL_SHAPES = 100_000


class Index(dict[Hashable, int]):
    """Finds the place of an item in a list. It is the Python twin of `arrays.Index`.

    Use only `len`, `in` and `setdefault` of the dictionary. `items[value]` must be the key by the next use.
    `arrays.Index` then need not hold the keys, nor an object for each value, and takes a fifth of the memory.
    """

    def __init__(self, items: list[Any], /) -> None:
        super().__init__()
        self._items = items

    def add_all(self, items: Sequence[Hashable], /) -> bytes:
        """Append the unknown items to the list, and return the place of each item, as int64."""
        places = array("q")
        for item in items:
            places.append(self.setdefault(item, len(self._items)))
            if places[-1] == len(self._items):
                self._items.append(item)
        return places.tobytes()


class Catalog:
    """Holds the shape and context of each tally id. It only grows, and all batches of a reader share it."""

    def __init__(self, max_shapes: int, selection: Selection, new_index: type[Index] = Index) -> None:
        self.shapes: list[Shape] = []
        self.contexts: list[Context] = []
        self.ids_by_section = {section: array("q") for section in SECTIONS}
        self._new_index = partial(new_index, self.shapes)
        self._ids: defaultdict[Context, Index] = defaultdict(self._new_index)
        self._last_context: Context | None = None
        self._last_ids = self._new_index()
        self._max_shapes = max_shapes
        self._kept_apart: Index | None = None  # tracked only once the limit is in reach
        self._small_left_out: set[Shape] = set()
        self._name_filter = selection._replace(regions=()) if selection.only or selection.exclude else None

    def __len__(self) -> int:
        return len(self.shapes)

    def __getitem__(self, tally_id: int) -> tuple[Shape, Context]:
        return self.shapes[tally_id], self.contexts[tally_id]

    @property
    def context_count(self) -> int:
        return len(self._ids)

    def id_of(self, shape: Shape, context: Context) -> int:
        """Return the tally id. Past `max_shapes`, the new shapes of a routine share one id for each context."""
        next_id = len(self.shapes)
        if self._name_filter and self._name_filter.left_out_by(shape.name, region=None):
            shape = self._as_left_out(shape)
        elif next_id >= self._max_shapes and not self._has_room_for(shape):
            shape = shape.as_other_shapes()

        if context is not self._last_context:  # new shapes come in runs, and to hash a context takes long
            self._last_context, self._last_ids = context, self._ids[context]
        tally_id = self._last_ids.setdefault(shape, next_id)
        if tally_id == next_id:
            self.shapes.append(shape)
            self.contexts.append(context)
            self.ids_by_section[shape.routine.section].append(tally_id)
        return tally_id

    def keeps_apart(self, count: int) -> bool:
        """Return whether so many more shapes would all stay as they are, in whatever order they came."""
        return not self._name_filter and len(self.shapes) + count <= self._max_shapes

    def ids_of(self, shapes: Sequence[Shape], context: Context) -> "memoryview[int]":
        """Return the ids of shapes of one section that it keeps apart, in a fifth of the time of `id_of`."""
        first_new_id = len(self.shapes)
        packed_ids = self._ids[context].add_all(shapes)
        new_ids = range(first_new_id, len(self.shapes))
        self.contexts.extend(repeat(context, len(new_ids)))
        all_are_new = len(new_ids) == len(shapes)  # then the ids are at hand, and to copy is quicker than to count
        self.ids_by_section[shapes[0].routine.section] += array("q", packed_ids if all_are_new else new_ids)
        return memoryview(packed_ids).cast("q")

    def close(self) -> None:
        """Free the memory that finding ids takes, once no more will be asked for."""
        self._ids.clear()
        self._last_context, self._last_ids = None, self._new_index()
        self._kept_apart = None

    def _as_left_out(self, shape: Shape) -> Shape:
        """Return the shape under which a call is counted that a filter will drop. It must not use up the limit."""
        is_small = shape.flops is not None and shape.flops <= _MAX_SMALL_FLOPS
        if is_small and len(self._small_left_out) < _MAX_SMALL_SHAPES:
            self._small_left_out.add(shape)
        return shape if shape in self._small_left_out else shape.as_other_shapes()

    def _has_room_for(self, shape: Shape) -> bool:
        if self._kept_apart is None:
            self._kept_apart = self._new_index()
            for tally_id, known in enumerate(self.shapes):
                if not (known.is_other_shapes or known in self._small_left_out):
                    self._kept_apart.setdefault(known, tally_id)
        if len(self._kept_apart) >= self._max_shapes:
            return shape in self._kept_apart
        self._kept_apart.setdefault(shape, len(self.shapes))  # if it is new, that is about to be its id
        return True
