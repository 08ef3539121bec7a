from threading import Event

import pytest

from mkltrace.errors import InputError
from mkltrace.files.blocks import BLOCK_SIZE, Span, read_file, read_in_spans
from tests.support import dot

LOG = dot().encode() * (2 * BLOCK_SIZE // len(dot()))


@pytest.mark.parametrize(
    "later", [b"", LOG[: BLOCK_SIZE + 9999], b"another run\n" + LOG], ids=["emptied", "shortened", "written anew"]
)
def test_a_file_that_loses_lines_while_it_is_read_is_incomplete(write, later):
    path = write("app.log", LOG)
    blocks = read_file(str(path), Event())
    next(blocks)
    path.write_bytes(later)
    with pytest.raises(InputError, match="truncated"):
        list(blocks)


def test_a_file_may_grow(write):
    path = write("app.log", LOG)
    blocks = read_file(str(path), Event())
    first = next(blocks)
    with path.open("ab") as file:
        file.write(b"more\n")
    assert first + b"".join(blocks) == LOG + b"more\n"


@pytest.mark.parametrize("ending", [b"", b"unfinished", b"x" * 3 * BLOCK_SIZE + b"\nlast\n"], ids=len)
def test_spans_are_whole_lines_and_blocks_bring_the_rest(write, ending):
    content = LOG * 2 + ending
    parts = list(read_in_spans(str(write("app.log", content)), Event()))
    spans = [content[part.start : part.end] for part in parts if isinstance(part, Span)]
    assert len(spans) > 0
    assert all(span.endswith(b"\n") for span in spans)
    assert b"".join([*spans, *parts[len(spans) :]]) == content


def test_spans_notice_a_file_that_is_written_anew(write):
    path = write("app.log", LOG)
    spans = read_in_spans(str(path), Event())
    next(spans)
    path.write_bytes(b"another run\n" + LOG)
    with pytest.raises(InputError, match="truncated"):
        list(spans)
