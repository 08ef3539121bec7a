"""From the text of a call to its tally id, asking a dialect once for each distinct text."""

from array import array
from collections.abc import Sequence
from itertools import repeat

from mkltrace.arrays import FirstSeen, take
from mkltrace.logs import scanner
from mkltrace.logs.dialects.base import Dialect, NotACall, ParsedCall
from mkltrace.model.batch import IntArray
from mkltrace.model.catalog import Catalog
from mkltrace.model.shape import Context, Shape

UNSETTLED = -1  # in place of an id: what such a text is depends on its line, so splices.py decides
_SMALLEST_FAMILY = 6
_NEWLINE = ord("\n")  # to look for a number takes a fifth of the time

_SureCall = tuple[Shape, Context]


class TextIndex:
    """For one pass. The texts are read in the order of their first calls, so ids do not depend on the threads."""

    def __init__(self, dialects: Sequence[Dialect], catalog: Catalog) -> None:
        self.has_unsettled = False
        self._dialects = dialects
        self._catalog = catalog
        self.use(scanner.loops.Texts())

    def use(self, texts: "scanner.loops.Texts") -> None:
        """From now on, numbers are those of these texts."""
        self.texts = texts
        self._tally_ids = array("q")  # by number
        self._read = FirstSeen()

    def tally_ids_of(self, numbers: IntArray) -> IntArray:
        """UNSETTLED for some."""
        tally_ids, count = self._tally_ids, len(self.texts)
        tally_ids.extend(array("q", [UNSETTLED]) * (count - len(tally_ids)))
        if new_numbers := self._read.among(numbers, count):
            id_of = self._catalog.id_of
            for number, call in zip(new_numbers, self._parse_all(new_numbers)):
                if call:
                    tally_ids[number] = id_of(*call)
                else:
                    self.has_unsettled = True
        return take(memoryview(tally_ids), numbers)

    def text_at(self, number: int) -> bytes:
        text = self.texts[number]
        dialect = self._dialect_of(text) if _NEWLINE in text else None
        return dialect.text_of_record(text) if dialect else text

    def parse(self, text: bytes) -> ParsedCall | NotACall | None:
        dialect = self._dialect_of(text)
        return dialect.parse_text(text) if dialect else None

    def _parse_all(self, numbers: IntArray) -> list[_SureCall | None]:
        """A log of a million shapes has few families of texts, and a whole one is parsed in a third of the time."""
        calls: list[_SureCall | None] = [None] * len(numbers)
        for places, *integers in self.texts.families_among(numbers, _SMALLEST_FAMILY):
            example = self.texts[numbers[places[0]]]
            dialect = self._dialect_of(example)
            if family := dialect and integers and dialect.parse_family(example, integers):
                shapes, context = family
                for place, call in zip(places, zip(shapes, repeat(context))):
                    calls[place] = call
        if None in calls:
            calls = [call or self._parse_one(number) for call, number in zip(calls, numbers)]
        return calls

    def _parse_one(self, number: int) -> _SureCall | None:
        call = self.parse(self.text_at(number))
        return (call.shape, call.context) if isinstance(call, ParsedCall) and not call.is_doubtful else None

    def _dialect_of(self, text: bytes) -> Dialect | None:
        for dialect in self._dialects:
            if text.startswith(dialect.text_prefix):
                return dialect
        return None
