"""Gives each kind of call an id, interpreting each distinct text once."""

from collections import defaultdict

from mkltrace.dialects.base import Dialect, Meaning, NotACall
from mkltrace.model.shape import FOLDED, Context, Shape
from mkltrace.pipeline.batch import Kinds

IRREGULAR = -1  # a text whose calls need a look one by one
_CACHED_TEXTS = 1 << 16  # junk that the scanner keeps must not fill the memory


class Catalog(dict[bytes, int]):
    """Maps a text to the id of its kind, or to IRREGULAR."""

    def __init__(self, dialects: list[Dialect], max_shapes: int) -> None:
        self.kinds = Kinds()
        self._interpreters = [(dialect.text_prefix, dialect.interpret) for dialect in dialects]
        self._ids: defaultdict[Context, dict[Shape, int]] = defaultdict(dict)
        self._max_shapes = max_shapes
        self._shapes: set[Shape] | None = None  # tracked only once the limit is in reach

    def __missing__(self, text: bytes) -> int:
        if len(self) >= _CACHED_TEXTS:
            self.clear()
        meaning = self.interpret(text)
        if meaning is None or isinstance(meaning, NotACall) or meaning[2]:
            kind_id = self[text] = IRREGULAR
        else:
            kind_id = self[text] = self.id_of(meaning[0], meaning[1])
        return kind_id

    def interpret(self, text: bytes) -> Meaning | NotACall | None:
        for prefix, interpret in self._interpreters:
            if text.startswith(prefix):
                return interpret(text)
        return None

    def id_of(self, shape: Shape, context: Context) -> int:
        kinds = self.kinds
        new_id = len(kinds.shapes)
        if new_id >= self._max_shapes:
            shape = self._within_limit(shape)
        kind_id = self._ids[context].setdefault(shape, new_id)
        if kind_id == new_id:
            kinds.shapes.append(shape)
            kinds.contexts.append(context)
            kinds.ids_by_section[shape.form.section].append(kind_id)
        return kind_id

    def _within_limit(self, shape: Shape) -> Shape:
        if self._shapes is None:
            self._shapes = set(self.kinds.shapes)
        if len(self._shapes) < self._max_shapes:
            self._shapes.add(shape)
        return shape if shape in self._shapes else folded(shape)


def folded(shape: Shape) -> Shape:
    return shape.form.shape_of(shape.name, {FOLDED: True})
