"""What the scanner reads by itself must give what the dialects would."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkltrace.files.sources import Source
from mkltrace.logs import reader, texts
from mkltrace.logs.batches import BatchBuilder
from mkltrace.logs.chunks import Chunk
from mkltrace.logs.scanner import Scanners
from mkltrace.model.options import MAX_SHAPES, IngestOptions
from tests.samples import CUBLAS_RECORD, SPARSE_BEGIN
from tests.support import BANNER, counts, dot, gemm, in_blocks, ingest, line, saved

pytestmark = pytest.mark.usefixtures("loops")

BEGIN, END = f"MKL_VERBOSE {SPARSE_BEGIN}\n", line("END mkl_sparse_d_mv()")
HEADER, ARGUMENT, TRAILER = CUBLAS_RECORD.splitlines(keepends=True)
OTHER_ARGUMENT = ARGUMENT.replace("val=1", "val=2")
PIECES = [BEGIN + END, BEGIN, END, CUBLAS_RECORD, HEADER + OTHER_ARGUMENT + TRAILER, HEADER, ARGUMENT, TRAILER, dot()]


@given(st.lists(st.sampled_from(PIECES), max_size=20), st.sampled_from([1, 4, 100]))
def test_records_among_torn_ones_are_read_as_if_the_scanner_knew_none(pieces, size):
    blocks = ["".join(block) for block in in_blocks(pieces, size)]
    scan = Scanners.scan
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Scanners, "scan", lambda self, chunk, no_records_from=0: scan(self, chunk, 0))
        expected = saved(ingest(*blocks))
    assert saved(ingest(*blocks)) == expected


def test_a_sparse_call_that_a_whole_one_overtakes_is_damage():
    profile = ingest(BEGIN, BEGIN + END + END)
    assert (counts(profile), [damage.line for damage in profile.damage]) == ({"mkl_sparse_d_mv": 1}, [1, 4])


@pytest.mark.parametrize(
    "call",
    [
        "DGEMM(N,T,{0},5,{0},@,@,{0},@,9,@,@,{0})",
        "DGEMM(N,T,{0},{1},-{1},@,@,{0},@,9,@,@,{0})",  # empty and illegal
        "DPOTRF(U,{0},@,{0},{1})",  # some fail
        "DGEQRF({0},{0},@,{0},@,@,-{1},0)",  # some are queries
        "DSYEVR(V,A,L,{0},@,{0},@,@,{1},{1},@,@,@,@,{0},@,@,99,@,99,0)",  # with arguments that are not read
        "DSYEV(V,L,{0},@,{0},@,@,99,0)",  # a nominal count
        "DSTEQR2(N,{0},{1})",  # unknown
        "DLAHQR(1,{1},{0},1,{0},@,{0},@,@,{0},7,@,{0},0)",  # an integer decides what is read
        "DLANGE({1},{0},{0},@,{0},@)",  # a letter that is printed as a digit
        "DTRSM(R,U,N,N,{0},7,@,@,7,@,{0})",  # a formula that looks at a letter
        "DGETRF({0},17,@,{0},@,0)",  # and one that compares its sizes
        "DCOPY({0},@,1,@,1)",  # and one that has none
        "DGMM(N,N,{0})",  # it may be a splice
    ],
)
def test_similar_texts_parsed_together_give_what_each_gives_alone(call, monkeypatch):
    log = "".join(line(call.format(size, size % 3)) + dot(size) for size in range(8, 30))
    together = saved(ingest(log))
    monkeypatch.setattr(texts, "_MIN_SIMILAR_TEXTS", 1000)
    assert together == saved(ingest(log))


def test_texts_that_were_scanned_ahead_get_their_ids_only_in_their_turn():
    """The limit keeps the first shapes apart, and a scanner on another thread may have met later ones sooner."""
    options = IngestOptions(max_shapes=10)
    scanning = reader._Scanning(options)
    builder = BatchBuilder(options, scanning.scan)
    logs = ["".join(map(gemm, sizes)).encode() for sizes in (range(1, 9), range(9, 30))]
    later, first = (scanning.scan(Chunk(Source("app.log", ()), (log,))) for log in reversed(logs))
    calls = [tally_id for scanned in (first, later) for tally_id in builder.build(scanned)[0].tally_ids]
    assert [builder.catalog.shapes[tally_id].arg("m") for tally_id in calls] == [*range(1, 11), *[None] * 19]


def test_similar_texts_have_the_flops_of_their_formula():
    profile = ingest("".join(map(gemm, range(1, 20))))
    assert [tally.shape.flops for tally in profile.tallies] == [2 * n**3 for n in range(1, 20)]


def test_texts_that_were_dropped_to_save_memory_keep_their_tallies(monkeypatch):
    monkeypatch.setattr(reader, "_SPARE_TEXTS", 2 - MAX_SHAPES)
    profile = ingest(*["".join(map(dot, range(1, 5)))] * 3)
    assert [(tally.shape.args["n"], tally.calls) for tally in profile.tallies] == [(n, 3) for n in range(1, 5)]


def test_a_repeated_banner_counts_each_time_and_a_torn_one_too():
    torn = BANNER.rstrip() + dot()[:30] + "\n"
    profile = ingest((BANNER + dot()) * 3 + (torn + dot()) * 3)
    assert (sum(profile.banners.values()), profile.damaged) == (6, 3)
