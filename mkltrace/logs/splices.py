"""Tell a call of an unknown form from one that a splice made up.

An MPI launcher can cut a line and go on with the end of another rank's. The result can look whole:

    MKL_VERBOSE DGMM(N,N,12,12,12,0x7f..,0x7f..,12,0x7f..,12,0x7f..,0x7f..,12) 1.66ms CNR:OFF

A dialect calls such a text doubtful. But it could also be a routine of a newer MKL. So a doubtful
call counts, unless the lines before it show a tear, or the very routine that it would be a splice of.
"""

from array import array
from functools import cache, lru_cache
from operator import attrgetter

from mkltrace.arrays import FirstSeen
from mkltrace.logs.dialects.base import NotACall
from mkltrace.logs.found_calls import Columns
from mkltrace.logs.texts import UNSETTLED, TextIndex
from mkltrace.model.batch import IntArray
from mkltrace.model.catalog import Catalog
from mkltrace.model.events import Creation, Damage, EventsByLine

_MAX_PENDING_IDS = 1 << 16


class SpliceDetector:
    """For one source."""

    def __init__(self, texts: TextIndex, catalog: Catalog) -> None:
        self._texts = texts
        self._catalog = catalog
        self._first_tear: int | None = None  # its line
        self._sound_names: set[str] = set()
        self._sound_ids = FirstSeen()
        self._pending_ids = array("q")  # of those, to be named only once a doubtful call makes that matter

    def note_tears(self, events: EventsByLine) -> None:
        for line, event in events:
            if isinstance(event, Damage) and event.is_tear:
                self._note_tear(line)

    def note_sound_calls(self, tally_ids: IntArray) -> None:
        self._pending_ids.frombytes(self._sound_ids.among(tally_ids, len(self._catalog)).cast("B"))
        if len(self._pending_ids) > _MAX_PENDING_IDS:
            self._name_pending_ids()

    def settle(self, tally_ids: IntArray, calls: Columns, first_line: int) -> tuple[IntArray, EventsByLine]:
        """Give an id to each UNSETTLED call that counts. The others stay so, and may become events."""
        settled = array("q", tally_ids.tobytes())
        events: EventsByLine = []
        text_at, parse = cache(self._texts.text_at), cache(self._texts.parse)
        unsettled = [index for index, tally_id in enumerate(tally_ids) if tally_id == UNSETTLED]
        sound_from = 0
        for index in unsettled:
            self.note_sound_calls(tally_ids[sound_from:index])
            sound_from = index + 1
            text = text_at(calls.numbers[index])
            line = first_line + calls.line_offsets[index]
            call = parse(text)
            if isinstance(call, NotACall):
                if call.creates:
                    events.append((line, Creation(call.creates, calls.times_ns[index])))
            elif call is None or self._is_suspect(call.shape.name, line):
                events.append((line, Damage(text)))
                self._note_tear(line)
            else:
                settled[index] = self._catalog.id_of(call.shape, call.context)
        self.note_sound_calls(tally_ids[sound_from:])
        return memoryview(settled), events

    def _note_tear(self, line: int) -> None:
        if self._first_tear is None or line < self._first_tear:
            self._first_tear = line

    def _is_suspect(self, name: str, line: int) -> bool:
        if self._first_tear is not None and line > self._first_tear:
            return True
        self._name_pending_ids()
        return any(_could_be_splice_of(name, sound_name) for sound_name in self._sound_names)

    def _name_pending_ids(self) -> None:
        shapes = map(self._catalog.shapes.__getitem__, self._pending_ids)
        self._sound_names.update(routine.name for routine in set(map(attrgetter("routine"), shapes)))
        del self._pending_ids[:]


@lru_cache(maxsize=4096)
def _could_be_splice_of(name: str, other: str) -> bool:
    """Whether the name is a start of the other and then an end of it: DGMM and DGEEMM, but also DGEMM."""
    if name == other:
        return True
    return any(other.startswith(name[:cut]) and other.endswith(name[cut:]) for cut in range(1, len(name)))
