"""Tell a call of an unknown form from one that a splice made up.

An MPI launcher can cut a line and go on with the end of another rank's. The result can look whole:

    MKL_VERBOSE DGMM(N,N,12,12,12,0x7f..,0x7f..,12,0x7f..,12,0x7f..,0x7f..,12) 1.66ms CNR:OFF

The cut is a tear, and such a line a splice. A dialect marks it `may_be_spliced`, but it could also be a routine of a
newer MKL. So it counts, unless the lines before it show a tear, or the very routine that it would be a splice of.
"""

from array import array
from functools import cache, lru_cache
from operator import attrgetter

from mkltrace.arrays import FirstSeen
from mkltrace.logs.dialects.base import MAX_SHOWN, NotACall
from mkltrace.logs.texts import UNDECIDED, TextIndex
from mkltrace.model.batch import IntArray
from mkltrace.model.catalog import Catalog
from mkltrace.model.events import Creation, Damage, EventsByLine

_MAX_PENDING_IDS = 1 << 16


class SpliceDetector:
    """Judges the possible splices of one source."""

    def __init__(self, texts: TextIndex, catalog: Catalog) -> None:
        self._texts = texts
        self._catalog = catalog
        self._first_tear: int | None = None  # its line
        self._valid_names: set[str] = set()
        self._valid_ids = FirstSeen()
        self._pending_ids = array("q")  # valid ids, whose names are looked up only when a splice is suspected

    def note_tears(self, events: EventsByLine) -> None:
        for line, event in events:
            if isinstance(event, Damage) and event.is_tear:
                self._note_tear(line)

    def note_valid_calls(self, tally_ids: IntArray) -> None:
        self._pending_ids.frombytes(self._valid_ids.among(tally_ids, len(self._catalog)).cast("B"))
        if len(self._pending_ids) > _MAX_PENDING_IDS:
            self._name_pending_ids()

    def decide(
        self, tally_ids: IntArray, text_numbers: IntArray, times_ns: IntArray, line_offsets: IntArray, first_line: int
    ) -> tuple[IntArray, EventsByLine]:
        """Return the tally ids with one for each UNDECIDED row that is a call, and the events that the others are."""
        decided = array("q", tally_ids.tobytes())
        events: EventsByLine = []
        text_at, parse = cache(self._texts.text_at), cache(self._texts.parse)
        undecided = [index for index, tally_id in enumerate(tally_ids) if tally_id == UNDECIDED]
        valid_from = 0
        for index in undecided:
            self.note_valid_calls(tally_ids[valid_from:index])
            valid_from = index + 1
            text = text_at(text_numbers[index])
            line = first_line + line_offsets[index]
            call = parse(text)
            if isinstance(call, NotACall):
                if call.creates:
                    events.append((line, Creation(call.creates, times_ns[index])))
            elif call is None or self._is_suspect(call.shape.name, line):
                events.append((line, Damage(text[:MAX_SHOWN])))
                self._note_tear(line)
            else:
                decided[index] = self._catalog.id_of(call.shape, call.context)
        self.note_valid_calls(tally_ids[valid_from:])
        return memoryview(decided), events

    def _note_tear(self, line: int) -> None:
        if self._first_tear is None or line < self._first_tear:
            self._first_tear = line

    def _is_suspect(self, name: str, line: int) -> bool:
        if self._first_tear is not None and line > self._first_tear:
            return True
        self._name_pending_ids()
        return any(_could_be_splice_of(name, valid_name) for valid_name in self._valid_names)

    def _name_pending_ids(self) -> None:
        shapes = map(self._catalog.shapes.__getitem__, self._pending_ids)
        self._valid_names.update(routine.name for routine in set(map(attrgetter("routine"), shapes)))
        del self._pending_ids[:]


@lru_cache(maxsize=4096)
def _could_be_splice_of(name: str, other: str) -> bool:
    """Tell whether the name is a start of the other and then an end of it. For DGEMM: DGMM, DGEEMM, and itself."""
    if name == other:
        return True
    return any(other.startswith(name[:cut]) and other.endswith(name[cut:]) for cut in range(1, len(name)))
