import pytest

from mkltrace.logs.own_output import OwnOutput
from tests.support import BANNER, dot, line


def passed(*blocks, flush=True):
    out = []
    own = OwnOutput(out.append)
    for block in blocks:
        own.feed(block.encode())
    if flush:
        own.flush()
    return b"".join(out).decode()


@pytest.mark.parametrize(
    "trace",
    [
        BANNER,
        dot(),
        "[3] " + dot(),
        "2026-12-25T01:56:43.1Z " + dot(),
        line("DLACPY(\n,2,2,@,2,@,2)"),
        line("vslGetNumRegBrngs"),
        line(""),
        "MKL_VERBOSE BEGIN mkl_sparse_order(A:[null])\n",
        "MKLTRACE_BEGIN solve\n",
        "onednn_verbose,v1,info,gpu,runtime:none\n",
        "i!  n: type=int; val=48\n",
    ],
)
def test_a_library_s_line_is_removed(trace):
    assert passed("before\n" + trace + "after\n") == "before\nafter\n"


def test_the_program_s_text_around_calls_is_kept():
    own = "MKL_VERBOSE is set\nexport MKL_VERBOSE=1\nuse MKLTRACE_BEGIN name\n+ echo 'MKLTRACE_END x'\n"
    assert passed(own + "working... " + dot() + "done") == own + "working... done"


def test_a_prompt_passes_at_once():
    assert passed("Name? ", flush=False) == "Name? "


def test_a_call_is_removed_wherever_a_block_ends():
    text = "a\n" + dot() + "b\n"
    assert {passed(text[:cut], text[cut:]) for cut in range(len(text))} == {"a\nb\n"}


def test_the_rest_of_a_torn_call_does_not_take_the_program_s_next_line_with_it():
    assert passed("MKL_VERBOSE DGEMM(N,N,1", dot() + dot() + "mine\n") == "mine\n"


def test_only_whole_plain_calls_after_the_first_line_are_dropped_by_the_short_cut(loops):
    kept = [dot(), "[3] " + dot(), "MKL_VERBOSE DLACPY(\n", "MKL_VERBOSE (x)\n", dot()[:-1] + "\r\n", "\n", dot()[:-1]]
    assert loops.scanner.without_plain_calls((2 * dot()).join(kept).encode()) == "".join(kept).encode()


@pytest.mark.parametrize("count", [0, 1, 17, 5000])
def test_newlines_are_counted(loops, count):
    assert loops.scanner.count_newlines(b"\n" * count) == loops.scanner.count_newlines(b"ab\n" * count + b"c") == count
