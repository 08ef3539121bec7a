from mkltrace.launch.arrivals import Arrivals, needs_timing
from mkltrace.launch.inserts import in_large_blocks, with_inserts
from tests.support import begin, dot

MS = 10**6


def test_lines_keep_their_own_times_in_a_joined_block():
    arrivals = Arrivals()
    start_ns = arrivals.clock_ns

    def blocks():
        for elapsed_ms, block in (1, b"a\nb"), (2, b"\nc\n"), (30, b"d\n"), (31, b"e\n"):
            arrivals.clock_ns = start_ns + elapsed_ms * MS
            yield block

    assert list(in_large_blocks(arrivals.noting(with_inserts(blocks(), None)))) == [b"a\nb\nc\nd\n", b"e\n"]
    assert [(arrivals.clock_of(line) - start_ns) // MS for line in range(1, 7)] == [1, 2, 2, 30, 31, 31]


def test_only_the_program_s_own_lines_cut_a_block_short():
    assert needs_timing((dot() + begin("printed") + dot()).encode())
    assert not needs_timing(f"{dot()}MKLTRACE_INSERT {begin('stamped')}{dot()}".encode())
