from threading import Event

import pytest

from mkltrace.errors import InputError
from mkltrace.files.blocks import BLOCK_SIZE, read_file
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
