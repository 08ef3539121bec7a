"""An input of any kind, as a name and blocks of bytes."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from threading import Event
from typing import NamedTuple, Protocol, TypeVar

from mkltrace.files.blocks import Span, read_file, read_in_spans
from mkltrace.files.paths import STDIN, file_size, source_name
from mkltrace.model.batch import Batch

Part = TypeVar("Part", bound=Span | bytes)


class Source(NamedTuple):
    name: str
    blocks: Iterable[bytes]
    rank: int | None = None  # of its calls, where it is known from outside
    spans: Iterable[Span | bytes] | None = None  # the same from its start, in place of the blocks


class Onlooker(Protocol):
    """Follows a pass over a live input. The pass turns to it often, even while the input is silent."""

    @property
    def consumers(self) -> Sequence[Callable[[Iterable[Batch]], object]]:
        """Its loops over the batches."""

    def is_due(self) -> bool:
        """Return whether it wants to `fork` now."""

    def fork(self) -> bool:
        """Return True in a copy of the process, whose pass must end here."""


class Hooks:
    """How the caller of a pass stops it and watches it."""

    def __init__(
        self,
        stop: Event | None = None,
        on_progress: Callable[[int], object] | None = None,
        on_own_output: Callable[[bytes], object] | None = None,
        onlooker: Onlooker | None = None,  # of a pass over one source
        meanwhile: Callable[[], object] | None = None,
    ) -> None:
        self.stop = stop or Event()
        self.on_progress = on_progress  # gets the bytes read, before decompression
        self.on_own_output = on_own_output  # gets what the program printed itself
        self.onlooker = onlooker
        self.meanwhile = meanwhile  # work that the caller has anyway; a pass may do it while its threads read on


def file_source(path: str, hooks: Hooks) -> Source:
    """Return the source for a path. Nothing is opened until it is read."""
    size = file_size(path)
    progress = _Progress(hooks.on_progress)
    has_spans = size and path != STDIN and hasattr(os, "pread")
    return Source(
        source_name(path),
        progress.of(read_file(path, hooks.stop)),
        spans=progress.of(read_in_spans(path, hooks.stop)) if has_spans else None,
    )


class _Progress:
    """Reports how far one file has been read. What is read a second time counts once."""

    def __init__(self, on_progress: Callable[[int], object] | None) -> None:
        self._on_progress = on_progress
        self._furthest = 0

    def of(self, parts: Iterator[Part]) -> Generator[Part, None, None]:
        position = 0
        for part in parts:
            position += part.end - part.start if isinstance(part, Span) else len(part)
            if self._on_progress and position > self._furthest:
                self._on_progress(position - self._furthest)
                self._furthest = position
            yield part
