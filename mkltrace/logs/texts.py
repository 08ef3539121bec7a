"""From the text of a call to its tally id, asking a dialect once for each distinct text."""

from array import array
from collections.abc import Sequence

from mkltrace.arrays import FirstSeen, take
from mkltrace.logs import scanner
from mkltrace.logs.dialects.base import Dialect, NotACall, ParsedCall
from mkltrace.model.batch import IntArray
from mkltrace.model.catalog import Catalog

UNSETTLED = -1  # in place of an id: what such a text is depends on its line, so splices.py decides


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
        for number in self._read.among(numbers, count):
            call = self.parse(self.text_at(number))
            if isinstance(call, ParsedCall) and not call.is_doubtful:
                tally_ids[number] = self._catalog.id_of(call.shape, call.context)
            else:
                self.has_unsettled = True
        return take(memoryview(tally_ids), numbers)

    def text_at(self, number: int) -> bytes:
        text = self.texts[number]
        if b"\n" in text:
            for dialect in self._dialects:
                if text.startswith(dialect.text_prefix):
                    return dialect.text_of_record(text)
        return text

    def parse(self, text: bytes) -> ParsedCall | NotACall | None:
        for dialect in self._dialects:
            if text.startswith(dialect.text_prefix):
                return dialect.parse_text(text)
        return None
