import pytest

from mkltrace.launch.inserts import SILENCE, Origin, Piece, in_large_blocks, with_inserts
from tests.support import begin, dot, end, in_blocks


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_inserts_take_lines_of_their_own_however_the_log_is_cut(write, tmp_path, size):
    region = begin("task") + dot() + end("task")
    part = write("log.mkltrace-parts/7-0000abcd", region)
    log = b"test_fit.py MKLTRACE_INSERT MKLTRACE_BEGIN fit\nMKLTRACE_INSERT 7-0000abcd\n.M"
    pieces = list(with_inserts(in_blocks(log, size), str(tmp_path / "log")))
    assert b"".join(in_large_blocks(pieces)).decode() == f"test_fit.py \n{begin('fit')}{region}.M"
    assert b"".join(piece.data for piece in pieces if piece.origin is Origin.PROGRAM) == b"test_fit.py .M"
    assert not part.exists()


def test_a_part_that_was_never_handed_over_comes_last_and_is_closed(write, tmp_path):
    write("log.mkltrace-parts/7-0000abcd", begin("task") + dot())
    log = b"".join(in_large_blocks(with_inserts([b"own"], str(tmp_path / "log"))))
    assert log.decode() == f"own\n{begin('task')}{dot()}MKLTRACE_END\n"


def test_a_prompt_that_ends_like_the_start_of_an_insert_shows_at_the_first_silence(tmp_path):
    pieces = list(with_inserts([b"size in M", b"", b"later"], str(tmp_path / "log")))
    assert Piece(b"M") in pieces[: pieces.index(SILENCE)]
