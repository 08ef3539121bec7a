"""What is kept in memory has a limit, and a small input cannot pass it unnoticed."""

import json
import lzma
import tracemalloc
import zlib
from itertools import chain, repeat

import pytest
import zstandard

from mkltrace.aggregate import aggregators, regions
from mkltrace.commands.ingest import ingest_sources
from mkltrace.errors import Error
from mkltrace.files import content
from mkltrace.files.content import kind_of, open_content
from mkltrace.files.sources import Hooks, Source
from mkltrace.logs import limits
from mkltrace.logs.dialects.mkl import sparse
from mkltrace.logs.own_output import OwnOutput
from mkltrace.model.options import MAX_SHAPES, IngestOptions
from tests.support import BANNER, STATE, begin, counts, dot, end, gemm, ingest, line, primitive, saved

MB = 10**6
PROFILE_START = b'{\n  "schema": 2,\n  "kind": "profile",\n'


def peak_bytes_of(function):
    tracemalloc.start()
    try:
        return function(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def padded_archive(start, megabytes, ending=b""):
    return (
        zstandard.compress(start)
        + zstandard.compress(b" " * (10 * MB)) * (megabytes // 10)
        + zstandard.compress(ending)
    )


@pytest.mark.parametrize(
    "start", [PROFILE_START, b'{"kind": "baseline", "schema": 2,', b"MKLTRACE_CALLS 2\n", b'{"cells": [']
)
def test_a_small_archive_of_gigabytes_is_refused_before_it_is_unpacked(monkeypatch, start):
    monkeypatch.setattr(content, "_SMALL_LOG", 20 * MB)
    lines = zstandard.compress((b" " * (MB - 1) + b"\n") * 10) * 400
    profile, peak = peak_bytes_of(lambda: ingest(zstandard.compress(start) + lines))
    assert "over 1,000 times its size" in profile.problems[0]
    assert peak < 50 * MB


def test_an_endless_profile_is_refused_at_a_size_that_max_shapes_raises(monkeypatch):
    monkeypatch.setattr(limits, "MAX_SAVED_SIZE", MB)
    endless = Source("p.json", chain([PROFILE_START], repeat(b" " * 1000)))
    assert "larger than 0.001 GB" in ingest_sources([endless], IngestOptions(), Hooks()).problems[0]
    large = saved(ingest(dot())) + " " * MB
    assert (ingest(large).complete, ingest(large, max_shapes=2 * MAX_SHAPES).complete) == (False, True)


def test_the_kind_of_a_file_is_found_in_bounded_memory():
    blocks = chain([b'{"schema": 2,'], repeat(b" " * MB, 100), [b'"ki', b'nd": "baseline"}'])
    kind, peak = peak_bytes_of(lambda: kind_of(open_content(blocks).blocks))
    assert (kind, peak < 30 * MB) == ("baseline", True)


def test_a_notebook_is_read_in_pieces():
    cell = json.dumps({"source": [gemm()], "outputs": [{"text": [dot()]}]}).encode()
    archive = padded_archive(b'{"cells": [' + cell + b",\n", 100, b"\n" + cell + b"]}")
    profile, peak = peak_bytes_of(lambda: ingest(archive))
    assert (counts(profile), profile.complete, peak < 50 * MB) == ({"DDOT": 2}, True, True)


def test_an_xz_window_of_4_gb_is_refused():
    data = bytearray(lzma.compress(dot().encode(), preset=0))
    data[16] = 40  # the dictionary's size, in the block's header, which has a checksum
    data[20:24] = zlib.crc32(data[12:20]).to_bytes(4, "little")
    assert "limit" in ingest(bytes(data)).problems[0]


@pytest.mark.parametrize(
    ("limit", "value", "lines", "words"),
    [
        ("MAX_RANKS", 20, [f"[{n}] {dot()}" for n in range(21)], "20 ranks"),
        ("MAX_CONTEXTS", 20, [dot(state=STATE.replace("TID:0", f"TID:{n}")) for n in range(21)], "20 combinations"),
        ("MAX_TALLIES", 20, [line(f"NEW{n}(1)") for n in range(21)], "20 combinations"),
        ("MAX_SIZE_OF_SHAPES", 50_000, [primitive("sum", f"{n}" + "x1" * 10_000) for n in range(3)], "50,000 bytes"),
    ],
    ids=["ranks", "contexts", "tallies", "texts"],
)
def test_a_log_is_refused_just_beyond_a_limit(monkeypatch, limit, value, lines, words):
    monkeypatch.setattr(limits, limit, value)
    assert ingest(*lines[:-1]).total.calls == len(lines) - 1
    with pytest.raises(Error, match=f"app.log: more than {words}"):
        ingest(*lines)


def test_banners_and_created_primitives_are_pooled(monkeypatch):
    monkeypatch.setattr(aggregators, "_MAX_DISTINCT", 2)
    profile = ingest(
        *(BANNER.replace("2025", f"202{n}") + primitive(f"p{n}", "4", operation="create") for n in range(5))
    )
    assert sorted(profile.banners.values()) == [1, 1, 3]
    assert [total.calls for _, total in profile.creation.items()] == [3, 1, 1]


def test_regions_that_are_too_deep_to_track_still_balance(monkeypatch):
    monkeypatch.setattr(regions, "_MAX_OPEN", 40)
    profile = ingest(begin("a") * 50 + end("a") * 49 + dot() + end("a") + gemm())
    assert ([tally.context.region for tally in profile.tallies], profile.warnings) == (["a", None], [])
    assert "50 unbalanced" in ingest(begin("a") * 50).warnings[0]


def test_sparse_calls_that_never_end_are_all_damage(monkeypatch):
    monkeypatch.setattr(sparse, "_MAX_OPEN", 3)
    assert ingest(*(f"[{rank}] MKL_VERBOSE BEGIN mkl_sparse_order(A:[null])\n" for rank in range(10))).damaged == 10


def test_a_record_of_onednn_beyond_64_kb_is_damage():
    profile = ingest(primitive("sum", "1" + "x1" * 40_000))
    assert (profile.total.calls, profile.damaged) == (0, 1)


@pytest.mark.parametrize("piece", ["MKL_VERBOSE D", "MKL_VERBOSE DDOT(", "onednn_verbose,", "cuBLAS (v1) function "])
def test_a_long_line_that_repeats_a_keyword_is_one_damaged_line(piece):
    log = (piece * 3000).encode()
    profile = ingest(dot(), log + b"\n", gemm())
    assert (counts(profile), profile.damaged) == ({"DDOT": 1, "DGEMM": 1}, 1)
    shown = []
    OwnOutput(shown.append).feed(log * 3)
    assert shown == [log * 3]
