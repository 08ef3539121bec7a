"""Chain any number of inputs into one stream of chunks."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from mkltrace.dialects import STARTS
from mkltrace.errors import InputError
from mkltrace.pipeline.options import Controls
from mkltrace.sources.chunks import whole_lines
from mkltrace.sources.content import Content, open_content
from mkltrace.sources.files import BLOCK, file_size, read_file, source_name


class Source(NamedTuple):
    name: str
    blocks: Iterable[bytes]
    rank: int | None = None  # of its calls, where it is known from outside
    is_live_output: bool = False  # a program's own stdout is never unpacked, whatever it starts with
    may_block: bool = True  # as a pipe does


class Part(NamedTuple):
    source: Source
    data: bytes  # whole lines, or a whole saved profile
    is_profile: bool = False
    is_last: bool = False
    unfinished_line: bool = False
    problem: str | None = None


def file_source(path: str, controls: Controls) -> Source:
    blocks: Iterable[bytes] = read_file(path, controls.stop)
    if on_bytes := controls.on_bytes:
        blocks = _tee(blocks, lambda block: on_bytes(len(block)))
    return Source(source_name(path), blocks, may_block=file_size(path) is None)


def parts_of(sources: Iterable[Source], controls: Controls) -> Iterator[Part]:
    for source in sources:
        last = Part(source, b"", is_last=True)
        try:
            content = Content(source.blocks) if source.is_live_output else open_content(source.blocks)
            if content.is_profile:
                yield Part(source, b"".join(content.blocks), is_profile=True)
                continue
            blocks = content.blocks
            if controls.on_own_output:
                blocks = _passing_through(blocks, controls.on_own_output)
            for chunk in whole_lines(blocks, STARTS, BLOCK // 2 if content.is_compressed else 0):
                last = last._replace(unfinished_line=not chunk.endswith(b"\n"))
                yield Part(source, chunk)
                if controls.stop.is_set() and content.is_compressed:  # one block can unpack to gigabytes
                    raise InputError("interrupted")
        except InputError as error:
            last = last._replace(problem=f"{source.name}: {error}")
        yield last
        if controls.stop.is_set() and last.problem:
            return


def _tee(blocks: Iterable[bytes], observe: Callable[[bytes], object]) -> Iterator[bytes]:
    for block in blocks:
        observe(block)
        yield block


def _passing_through(blocks: Iterable[bytes], write: Callable[[bytes], object]) -> Iterator[bytes]:
    from mkltrace.pipeline.own_output import OwnOutput

    own = OwnOutput(write)
    try:
        yield from _tee(blocks, own.feed)
    finally:
        own.flush()
