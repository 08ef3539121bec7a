"""Tell which record each line belongs to.

Threads print their records line by line into one stream, and only the trailer names the thread. But each record has
its arguments in order, so a line usually fits just one. Where it fits several, the thread that printed last is likely
to be printing still. If such a guess may have been wrong, the call counts but its shape is unknown, which is damage.

    header, m=100, n=100, header, m=200, k=100, n=200, k=200      only the first record can take k=100
    header, m=100, header, m=200, n=100, n=200, k=100, k=200      either could take n=100
"""

from collections import Counter

from mkltrace.logs.dialects.base import Line, Sink
from mkltrace.logs.dialects.cublas import TEXT_PREFIX
from mkltrace.model.batch import MISSING

_MAX_OPEN = 64  # beyond that, the oldest has surely lost its lines
_MAX_ARGUMENTS = 64
_MAX_KNOWN = 1 << 16


class _Record:
    def __init__(self, line: Line, function: bytes | None, argument_count: int) -> None:
        self.line = line
        self.function = function  # None if its header is missing or unreadable, so that it can only end as damage
        self.argument_count = argument_count
        self.arguments: dict[bytes, bytes] = {}  # `name=value`, or empty if no part of the shape
        self.had_a_rival = False  # a line would also have fitted another record
        self.was_interrupted = False  # by a line of another record

    @property
    def is_full(self) -> bool:
        return len(self.arguments) >= self.argument_count


class OpenRecords:
    """Of one rank."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._open: list[_Record] = []  # the one that got the last line is last
        self._has_trailers = False
        self._argument_names: dict[bytes | None, list[bytes]] = {}  # by function, in order
        self._sure_shapes: set[tuple[bytes, bytes]] = set()

    @property
    def has_any(self) -> bool:
        return bool(self._open)

    def begin(self, line: Line, function: bytes | None, argument_count: int) -> None:
        for record in list(self._open):
            waits_in_vain = record.is_full and not self._has_trailers
            if waits_in_vain or record.function is None or len(self._open) >= _MAX_OPEN:
                self._close(record)
        self._open.append(_Record(line, function, argument_count))

    def begin_nameless(self, line: Line) -> None:
        self.begin(line, None, _MAX_ARGUMENTS)

    def add_argument(self, line: Line, name: bytes, spelled: bytes) -> None:
        fitting = self._records_that_fit(name)
        if not fitting:
            self.begin_nameless(line)
            fitting = self._open[-1:]
        record = fitting[-1]
        if any((rival.function, rival.arguments) != (record.function, record.arguments) for rival in fitting[:-1]):
            for rival in fitting:
                rival.had_a_rival = True
        if record is not self._open[-1]:
            record.was_interrupted = True
            self._open.remove(record)
            self._open.append(record)
        record.arguments[name] = spelled

    def end(self, place: bytes) -> None:
        """A trailer, which may be one that lost its record."""
        self._has_trailers = True
        for record in reversed(self._open):
            if record.is_full or record.function is None:
                self._close(record, place)
                return

    def close_all(self) -> None:
        for record in list(self._open):
            self._close(record)

    def _records_that_fit(self, name: bytes) -> list[_Record]:
        lacking = [record for record in self._open if name not in record.arguments and not record.is_full]
        if len(lacking) < 2:
            return lacking
        # Of the records of one function, those behind the furthest have other arguments to print first.
        furthest: Counter[bytes | None] = Counter()
        for record in lacking:
            furthest[record.function] = max(furthest[record.function], len(record.arguments))
        leading = [record for record in lacking if len(record.arguments) == furthest[record.function]]
        return [record for record in leading if self._may_be_next(name, record)] or leading

    def _may_be_next(self, name: bytes, record: _Record) -> bool:
        names = self._argument_names.get(record.function, [])
        position = len(record.arguments)
        return position >= len(names) or names[position] == name

    def _close(self, record: _Record, place: bytes = b"") -> None:
        self._open.remove(record)
        if record.function is None or not record.is_full:
            self._sink.add_damage(record.line, is_tear=False)
            return

        arguments = b" ".join(filter(None, record.arguments.values()))
        is_a_guess = record.had_a_rival and record.was_interrupted
        if not is_a_guess:
            self._argument_names.setdefault(record.function, list(record.arguments))
            if len(self._sure_shapes) < _MAX_KNOWN:
                self._sure_shapes.add((record.function, arguments))
        elif (record.function, arguments) not in self._sure_shapes:
            self._sink.add_damage(record.line, is_tear=False)
            arguments = b""
        self._sink.add_call(record.line, TEXT_PREFIX + b"|".join((record.function, arguments, place)), MISSING)
