"""From the text of a call to its tally id, asking a dialect once for each distinct text."""

from array import array
from collections.abc import Iterator, Sequence
from itertools import filterfalse, repeat

from mkltrace.arrays import FirstSeen, int_array, put, take
from mkltrace.logs import scanner
from mkltrace.logs.dialects.base import Dialect, NotACall, ParsedCall
from mkltrace.model.batch import IntArray
from mkltrace.model.catalog import Catalog
from mkltrace.model.shape import Context, Shape

UNSETTLED = -1  # in place of an id: what such a text is depends on its line, so splices.py decides
_SMALLEST_FAMILY = 6
_MAX_TEXTS_FOR_PARSING_AHEAD = 50_000  # a log with more has large families in each chunk
_NEWLINE = ord("\n")  # to look for a number takes a fifth of the time

_SureCall = tuple[Shape, Context]


class TextIndex:
    """For one pass. Texts are read chunk by chunk and never by their numbers, so ids do not depend on the threads."""

    def __init__(self, dialects: Sequence[Dialect], catalog: Catalog) -> None:
        self.has_unsettled = False
        self._dialects = dialects
        self._catalog = catalog
        self.use(scanner.loops.Texts())

    def use(self, texts: "scanner.loops.Texts") -> None:
        """From now on, numbers are those of these texts."""
        self.texts = texts
        self._tally_ids = array("q")  # by number
        self._met_in_pass = FirstSeen()
        self._parsed: dict[int, _SureCall] = {}  # by number, until they get their ids
        self._parsed_below = 0  # lower numbers have had their chance to be parsed ahead
        self.start_source()

    def start_source(self) -> None:
        self._met_in_source = FirstSeen()

    def read(self, numbers: IntArray) -> IntArray:
        """Give these texts their tally ids. Returns those that are new to the source, which are few."""
        count = len(self.texts)
        self._tally_ids.extend(array("q", [UNSETTLED]) * (count - len(self._tally_ids)))
        new_to_source = self._met_in_source.among(numbers, count)
        if new_to_pass := self._met_in_pass.among(new_to_source, count):
            self._read_new(new_to_pass)
        return new_to_source

    def tally_ids_of(self, numbers: IntArray) -> IntArray:
        """Of texts that it has read. UNSETTLED for some."""
        return take(memoryview(self._tally_ids), numbers)

    def text_at(self, number: int) -> bytes:
        text = self.texts[number]
        dialect = self._dialect_of(text) if _NEWLINE in text else None
        return dialect.text_of_record(text) if dialect else text

    def parse(self, text: bytes) -> ParsedCall | NotACall | None:
        dialect = self._dialect_of(text)
        return dialect.parse_text(text) if dialect else None

    def _read_new(self, numbers: IntArray) -> None:
        self._parse_ahead(numbers)
        unparsed = int_array(filterfalse(self._parsed.__contains__, numbers)) if self._parsed else numbers
        order_matters = not self._catalog.keeps_apart(len(numbers))  # the first to come take the room that is left
        some_were_parsed_ahead = len(unparsed) < len(numbers)
        if order_matters or some_were_parsed_ahead:  # then ids are given one by one, below
            self._keep_parsed(unparsed)
        elif self._read_families(numbers) == len(numbers):
            return

        tally_ids, parsed, id_of = self._tally_ids, self._parsed, self._catalog.id_of
        for number in numbers:
            if tally_ids[number] != UNSETTLED:
                continue
            if call := parsed.pop(number, None) or self._parse_one(number):
                tally_ids[number] = id_of(*call)
            else:
                self.has_unsettled = True

    def _parse_ahead(self, numbers: IntArray) -> None:
        """Other threads have found the texts of later chunks, which make the families larger. None gets its id yet."""
        first, end = self._parsed_below, len(self._tally_ids)
        if end > _MAX_TEXTS_FOR_PARSING_AHEAD or max(numbers) < first:
            return
        self._parsed_below = end
        if end - first > len(numbers):
            self._keep_parsed(int_array(each for each in range(first, end) if self._tally_ids[each] == UNSETTLED))

    def _keep_parsed(self, numbers: IntArray) -> None:
        for members, shapes, context in self._parse_families(numbers):
            self._parsed.update(zip(members, zip(shapes, repeat(context))))

    def _read_families(self, numbers: IntArray) -> int:
        """Returns how many got their ids."""
        count = 0
        for members, shapes, context in self._parse_families(numbers):
            put(self._catalog.ids_of(shapes, context), members, self._tally_ids)
            count += len(members)
        return count

    def _parse_families(self, numbers: IntArray) -> Iterator[tuple[IntArray, list[Shape], Context]]:
        """A log of a million shapes has few families of texts, and a whole one is parsed in a third of the time."""
        for places, *integers in self.texts.families_among(numbers, _SMALLEST_FAMILY):
            example = self.texts[numbers[places[0]]]
            dialect = self._dialect_of(example)
            if family := dialect and integers and dialect.parse_family(example, integers):
                yield take(numbers, int_array(places)), *family

    def _parse_one(self, number: int) -> _SureCall | None:
        call = self.parse(self.text_at(number))
        return (call.shape, call.context) if isinstance(call, ParsedCall) and not call.is_doubtful else None

    def _dialect_of(self, text: bytes) -> Dialect | None:
        for dialect in self._dialects:
            if text.startswith(dialect.text_prefix):
                return dialect
        return None
