"""Give each call's text its tally id, asking a dialect once for each distinct text.

A text is a call's line without its pointers and its time: see `scanner`. Texts are similar if they differ only in their
integers. A log of a million shapes has few sets of those, and a whole set is parsed in a third of the time.
"""

from array import array
from collections.abc import Iterator, Sequence
from itertools import repeat

from mkltrace.arrays import FirstSeen, int_array, put, take
from mkltrace.logs import scanner
from mkltrace.logs.dialects.base import Dialect, NotACall, ParsedCall
from mkltrace.model.batch import IntArray
from mkltrace.model.catalog import Catalog
from mkltrace.model.shape import Context, Shape

UNDECIDED = -1  # the id of a text that is not surely a call; splices.py judges each of its lines
_MIN_SIMILAR_TEXTS = 6
_NEWLINE = ord("\n")  # `in` finds a number five times as fast as a bytes object

_ValidCall = tuple[Shape, Context]


class TextIndex:
    """Maps the scanner's text numbers to tally ids.

    Texts get their ids chunk by chunk. Their numbers depend on the timing of the threads, and must not show.
    """

    def __init__(self, dialects: Sequence[Dialect], catalog: Catalog) -> None:
        self.has_undecided = False
        self.size_of_shapes = 0  # roughly the bytes of the texts that gave the catalog a new id
        self._dialects = dialects
        self._catalog = catalog
        self.use(scanner.loops.Texts())

    def use(self, texts: "scanner.loops.Texts") -> None:
        """Start afresh with another table of texts, to which all numbers refer from now on."""
        self.texts = texts
        self._tally_ids = array("q")  # by text number
        self._met_in_pass = FirstSeen()
        self.start_source()

    def start_source(self) -> None:
        self._met_in_source = FirstSeen()

    def read(self, text_numbers: IntArray) -> IntArray:
        """Give these texts their tally ids, and return the few that are new to the source."""
        count = len(self.texts)
        self._tally_ids.extend(array("q", [UNDECIDED]) * (count - len(self._tally_ids)))
        new_to_source = self._met_in_source.among(text_numbers, count)
        if new_to_pass := self._met_in_pass.among(new_to_source, count):
            known_count = len(self._catalog)
            self._read_new(new_to_pass)
            self.size_of_shapes += (len(self._catalog) - known_count) * self.texts.size_in_memory() // len(self.texts)
        return new_to_source

    def tally_ids_of(self, text_numbers: IntArray) -> IntArray:
        """Return the tally ids of texts that `read` has seen. Some may be UNDECIDED."""
        return take(memoryview(self._tally_ids), text_numbers)

    def text_at(self, number: int) -> bytes:
        text = self.texts[number]
        dialect = self._dialect_of(text) if _NEWLINE in text else None
        return dialect.text_of_record(text) if dialect else text

    def parse(self, text: bytes) -> ParsedCall | NotACall | None:
        dialect = self._dialect_of(text)
        return dialect.parse_text(text) if dialect else None

    def _read_new(self, text_numbers: IntArray) -> None:
        parsed: dict[int, _ValidCall] = {}
        if not self._catalog.keeps_apart(len(text_numbers)):
            # The first shapes take the room that --max-shapes leaves, so ids are given one by one, below.
            for members, shapes, context in self._parse_similar(text_numbers):
                parsed.update(zip(members, zip(shapes, repeat(context))))
        elif self._read_similar(text_numbers) == len(text_numbers):
            return

        tally_ids, id_of = self._tally_ids, self._catalog.id_of
        for number in text_numbers:
            if tally_ids[number] != UNDECIDED:
                continue
            if call := parsed.get(number) or self._parse_one(number):
                tally_ids[number] = id_of(*call)
            else:
                self.has_undecided = True

    def _read_similar(self, text_numbers: IntArray) -> int:
        """Give ids to each set of similar texts, and return how many texts got one."""
        count = 0
        for members, shapes, context in self._parse_similar(text_numbers):
            put(self._catalog.ids_of(shapes, context), members, self._tally_ids)
            count += len(members)
        return count

    def _parse_similar(self, text_numbers: IntArray) -> Iterator[tuple[IntArray, list[Shape], Context]]:
        """Yield the numbers, the shapes and the context of each set of similar texts that can be parsed at once."""
        for places, *integers in self.texts.families_among(text_numbers, _MIN_SIMILAR_TEXTS):
            example = self.texts[text_numbers[places[0]]]
            dialect = self._dialect_of(example)
            if parsed := dialect and integers and dialect.parse_similar(example, integers):
                yield take(text_numbers, int_array(places)), *parsed

    def _parse_one(self, number: int) -> _ValidCall | None:
        call = self.parse(self.text_at(number))
        return (call.shape, call.context) if isinstance(call, ParsedCall) and not call.may_be_spliced else None

    def _dialect_of(self, text: bytes) -> Dialect | None:
        for dialect in self._dialects:
            if text.startswith(dialect.text_prefix):
                return dialect
        return None
