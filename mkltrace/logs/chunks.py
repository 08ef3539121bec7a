"""Chain any number of sources into one sequence of chunks of whole lines."""

from collections.abc import Callable, Generator, Iterable, Iterator
from io import BytesIO
from typing import NamedTuple

from mkltrace.errors import InputError
from mkltrace.files.blocks import BLOCK_SIZE, CUT_SHORT, Pieces, Span, whole_lines
from mkltrace.files.content import Content, open_content
from mkltrace.files.sources import Hooks, Source
from mkltrace.logs.dialects import LINE_STARTS
from mkltrace.logs.own_output import OwnOutput

_UNPACKED_SIZE = BLOCK_SIZE  # of a chunk. A decompressor takes smaller steps, and each chunk costs Python a fixed time.


class Chunk(NamedTuple):
    """Some whole lines of a source. Every source ends with an empty chunk, which says how it ended."""

    source: Source
    data: Pieces | Span = ()
    ends_source: bool = False
    lacks_last_newline: bool = False
    problem: str | None = None


class SavedProfile(NamedTuple):
    """A source that turned out to be a saved profile, and no log."""

    name: str
    data: bytes


class CallLog(NamedTuple):
    """A source that turned out to be the tracer's log. The caller reads its lines."""

    name: str
    lines: Iterator[bytes]  # many at a time


def chunks_of(sources: Iterable[Source], hooks: Hooks, max_saved_size: int) -> Iterator[Chunk | SavedProfile | CallLog]:
    for source in sources:
        lacks_last_newline, problem = False, None
        try:
            content = open_content(source.blocks, max_saved_size)
            if content.is_profile:
                yield SavedProfile(source.name, _whole(content.blocks))
                continue
            if content.is_call_log:
                yield CallLog(source.name, _joined(_lines_of(content.blocks, content, hooks)))
                continue
            for data in _lines_of(_parts_of(source, content, hooks), content, hooks):
                lacks_last_newline = not isinstance(data, Span) and data[-1][-1:] != b"\n"
                yield Chunk(source, data)
        except InputError as error:
            problem = str(error)
        yield Chunk(source, ends_source=True, lacks_last_newline=lacks_last_newline, problem=problem)
        if problem and hooks.stop.is_set():
            return


def _parts_of(source: Source, content: Content, hooks: Hooks) -> Iterable[bytes | Span]:
    if hooks.on_own_output:
        return _passing_own_output_on(content.blocks, hooks.on_own_output)
    if not (content.is_as_stored and source.spans):
        return content.blocks
    if isinstance(source.blocks, Generator):  # there may be more files than descriptors
        source.blocks.close()
    return source.spans


def _whole(blocks: Iterable[bytes]) -> bytes:
    """Return the blocks as one, in half the memory that `join` takes."""
    buffer = BytesIO()
    buffer.writelines(blocks)
    return buffer.getvalue()


def _joined(chunks: Iterable[Pieces | Span]) -> Iterator[bytes]:
    """Yield each chunk as one, without a line that a fault cut short: the fault comes next, and names the cause."""
    for pieces in chunks:
        if not isinstance(pieces, Span):
            data = b"".join(pieces)
            yield data[: data.rfind(b"\n") + 1] if pieces[-1] is CUT_SHORT else data


def _lines_of(parts: Iterable[bytes | Span], content: Content, hooks: Hooks) -> Iterator[Pieces | Span]:
    min_size = _UNPACKED_SIZE if content.is_compressed else 0
    for data in whole_lines(parts, LINE_STARTS, min_size):
        yield data
        if content.is_compressed and hooks.stop.is_set():  # one block can unpack to gigabytes
            raise InputError("interrupted")


def _passing_own_output_on(blocks: Iterable[bytes], write: Callable[[bytes], object]) -> Iterator[bytes]:
    own_output = OwnOutput(write)
    try:
        for block in blocks:
            own_output.feed(block)
            yield block
    finally:
        own_output.flush()
