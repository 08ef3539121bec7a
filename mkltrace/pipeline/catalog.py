"""Gives each kind of call an id, interpreting each distinct text once."""

from collections import defaultdict

from mkltrace.batch import Kinds
from mkltrace.dialects.base import Dialect, Meaning, NotACall
from mkltrace.model.selection import Selection
from mkltrace.model.shape import FOLDED, Context, Shape

IRREGULAR = -1  # a text whose calls need a look one by one
_CACHED_TEXTS = 1 << 16  # junk that the scanner keeps must not fill the memory


class Catalog(dict[bytes, int]):
    """Maps a text to the id of its kind, or to IRREGULAR."""

    def __init__(self, dialects: list[Dialect], max_shapes: int, selection: Selection) -> None:
        self.kinds = Kinds()
        self._interpreters = [(dialect.text_prefix, dialect.interpret) for dialect in dialects]
        self._ids: defaultdict[Context, dict[Shape, int]] = defaultdict(dict)
        self._max_shapes = max_shapes
        self._names = selection._replace(regions=()) if selection.only or selection.exclude else None
        self._shapes: set[Shape] | None = None  # tracked only once the limit is in reach

    def __missing__(self, text: bytes) -> int:
        if len(self) >= _CACHED_TEXTS:
            self.clear()
        meaning = self.interpret(text)
        kind_id = IRREGULAR
        if meaning and not isinstance(meaning, NotACall):
            shape, context, doubtful = meaning
            if not doubtful:
                kind_id = self.id_of(shape, context)
        self[text] = kind_id
        return kind_id

    def interpret(self, text: bytes) -> Meaning | NotACall | None:
        for prefix, interpret in self._interpreters:
            if text.startswith(prefix):
                return interpret(text)
        return None

    def id_of(self, shape: Shape, context: Context) -> int:
        kinds = self.kinds
        new_id = len(kinds.shapes)
        if self._names and self._names.left_out_by(shape.name, None):
            shape = folded(shape)  # it will only be counted, and must not use up the limit
        elif new_id >= self._max_shapes:
            shape = self._within_limit(shape)
        kind_id = self._ids[context].setdefault(shape, new_id)
        if kind_id == new_id:
            kinds.shapes.append(shape)
            kinds.contexts.append(context)
            kinds.ids_by_section[shape.form.section].append(kind_id)
        return kind_id

    def _within_limit(self, shape: Shape) -> Shape:
        if self._shapes is None:
            self._shapes = {known for known in self.kinds.shapes if known.form.keys != (FOLDED,)}
        if len(self._shapes) < self._max_shapes:
            self._shapes.add(shape)
        return shape if shape in self._shapes else folded(shape)


def folded(shape: Shape) -> Shape:
    return shape.form.shape_of(shape.name, {FOLDED: True})
