"""Settle the lines that have the form of a call but no sure meaning."""

from array import array
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import compress, count
from operator import attrgetter

from mkltrace.dialects.base import Creation, Damage, Event, NotACall
from mkltrace.pipeline.catalog import IRREGULAR, Catalog
from mkltrace.scanner import Column, Scan

_MAX_UNNAMED = 1 << 16


class Judge:
    """For one source.

    A doubtful call, such as one whose arguments do not fit its routine, may be a form that we do not know. It
    counts unless the lines before it show tearing, or the very routine that a splice would have made it from.
    """

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._torn_from: int | None = None
        self._names: set[str] = set()  # of the sound calls so far
        self._unnamed: set[int] = set()  # their kinds, until a doubtful call makes the names matter

    def observe(self, events: list[tuple[int, Event]]) -> None:
        if self._torn_from is None:
            tears = (line for line, event in events if isinstance(event, Damage) and event.is_tear)
            self._torn_from = min(tears, default=None)

    def accept(self, kind_ids: Iterable[int]) -> None:
        if len(self._unnamed) > _MAX_UNNAMED:
            self._name_them()
        self._unnamed.update(kind_ids)

    def settle(self, ids: Column, scan: Scan, first_line: int, events: list[tuple[int, Event]]) -> Column:
        """Return `ids` with those of the calls that count filled in. The other lines become events."""
        settled, start = array("q", ids.tobytes()), 0
        interpret = cache(self._catalog.interpret)
        for index in compress(count(), map(IRREGULAR.__eq__, ids)):
            self.accept(ids[start:index])
            text, line, start = scan.texts[scan.ids[index]], first_line + scan.lines[index], index + 1
            meaning = interpret(text)
            if isinstance(meaning, NotACall):
                if meaning.creates:
                    events.append((line, Creation(meaning.creates, scan.times[index])))
            elif meaning and not self._is_suspect(meaning[0].name, line):
                settled[index] = self._catalog.id_of(*meaning[:2])
            else:
                events.append((line, Damage(text)))
                self._torn_from = min(self._torn_from or line, line)
        self.accept(ids[start:])
        return memoryview(settled)

    def _is_suspect(self, name: str, line: int) -> bool:
        if self._torn_from is not None and line > self._torn_from:
            return True
        self._name_them()
        return any(_is_splice(name, other) for other in self._names)

    def _name_them(self) -> None:
        self._names.update(map(attrgetter("form.name"), map(self._catalog.kinds.shapes.__getitem__, self._unnamed)))
        self._unnamed.clear()


@lru_cache(maxsize=4096)
def _is_splice(name: str, other: str) -> bool:
    """Whether the name is a start of the other and then an end of it, as the other itself is."""
    return name == other or any(
        other.startswith(name[:cut]) and other.endswith(name[cut:]) for cut in range(1, len(name))
    )
