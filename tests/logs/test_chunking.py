"""No result depends on where a file, an archive or a pipe happens to cut a log."""

import gzip
import json
import random
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mkltrace.commands.ingest import ingest_paths
from mkltrace.files import blocks, content
from mkltrace.logs import nesting, process_ids
from mkltrace.model.options import IngestOptions
from tests.logs.test_nesting import HEAD, attention, header, partition, through_mkl
from tests.samples import PIECES, mutated_log
from tests.support import BANNER, FORMATS, begin, counts, dot, end, gemm, in_blocks, ingest, primitive, saved

TAGS = ["", "", "[0] ", "[1500] ", "[2000] ", "1500: ", "3: ", "login 3: ", "[1,1500]<stdout>:"]
RECORDS = [
    *PIECES,
    *(dot(), gemm(time="1.00ms"), "Test command: ./app\n", "step 1\n", "MKLTRACE_BEGIN@7 work\n"),
    *(through_mkl("5.0"), partition("7.5"), header(2), HEAD * 2, attention("5.5")),
    primitive("matmul", "4x4:4x4", "unsupported isa,src/a.cpp:1", operation="create:dispatch"),
]


def made_up_log(chance):
    tags, records = chance.sample(TAGS, 3), chance.sample(RECORDS, 8)
    tagged = [(chance.choice(tags), chance.choice(records)) for _ in range(chance.randint(1, 40))]
    return "".join(tag + line for tag, record in tagged for line in record.splitlines(keepends=True)).encode()


def cut_anywhere(log, chance):
    cuts = sorted(chance.randrange(len(log) + 1) for _ in range(chance.randint(1, 6)))
    return [log[start:stop] for start, stop in pairwise([0, *cuts, len(log)])]


def assert_same_however_cut(log, chance, **options):
    expected = json.loads(saved(ingest(log, **options)))
    for pieces in log.splitlines(keepends=True), cut_anywhere(log, chance), [gzip.compress(log)]:
        assert json.loads(saved(ingest(*pieces, **options))) == expected


@pytest.fixture
def short_reaches(monkeypatch):
    """Makes a small log pass every distance at which the reader looks ahead or back."""
    monkeypatch.setattr(process_ids, "_REACH", 10)
    monkeypatch.setattr(process_ids, "_LATE_LINES", 20)
    monkeypatch.setattr(nesting, "_REACH", 20)


@pytest.mark.usefixtures("loops", "short_reaches")
@given(seed=st.integers(), phase=st.sampled_from([None, r"step \d"]), line_end=st.sampled_from([b"\n", b"\r\n", b"\r"]))
def test_tags_regions_and_nested_calls(seed, phase, line_end):
    chance = random.Random(seed)
    assert_same_however_cut(made_up_log(chance).replace(b"\n", line_end), chance, phase=phase)


@given(seed=st.integers())
def test_damaged_logs(seed):
    chance = random.Random(seed)
    assert_same_however_cut(mutated_log(chance), chance)


@settings(max_examples=20)
@given(seed=st.integers(), form=st.sampled_from(["notebook", "carriage returns", "one string"]))
def test_overlong_lines_keep_each_call_and_its_rank(seed, form):
    lines = [f"[{index % 3}] {dot()}" for index in range(100)]
    cell = {"source": [dot(9)], "outputs": [{"text": lines}]}
    log = {
        "notebook": json.dumps({"cells": [cell, cell | {"outputs": []}]}),
        "carriage returns": "".join(lines).replace("\n", "\r"),
        "one string": json.dumps({"stdout": "".join(lines)}),
    }[form].encode()
    chance = random.Random(seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(blocks, "MAX_LINE", chance.randrange(1000, 3000))
        patch.setattr(blocks, "_MAX_RECORD", 400)
        patch.setattr(content, "_MAX_CELL_SOURCE", chance.randrange(200, 3000))
        assert_same_however_cut(log, chance)
        profile = ingest(log)
    assert ({tally.context.rank: tally.calls for tally in profile.tallies}, profile.damaged) == (
        {0: 34, 1: 33, 2: 33},
        0,
    )


@pytest.mark.parametrize("name", ["profile-1-run.json", "baseline-1-run.json", "calls-1-openblas.log"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_our_own_files_are_told_though_they_arrive_a_byte_at_a_time(name, encoding):
    text = ("\n " if name.endswith(".json") else "") + (FORMATS / name).read_text()
    assert counts(ingest(*in_blocks(text.encode(encoding), 1))) == {"DDOT": 3, "DGEMM": 2, "FFT": 4}


def test_a_notebook_is_told_though_it_arrives_a_byte_at_a_time():
    notebook = json.dumps({"cells": [{"source": [gemm()], "outputs": [{"text": [dot()]}]}]}, indent=1)
    assert counts(ingest(*in_blocks(notebook, 1))) == {"DDOT": 1}


def test_plain_text_after_utf_16_is_noticed_though_it_arrives_a_byte_at_a_time():
    assert not ingest(*in_blocks(gemm().encode("utf-16") + dot().encode(), 1)).complete


@pytest.mark.parametrize("name", ["job.log", "job.log.gz"])
def test_high_ranks_that_fill_the_first_megabytes_of_a_file_are_ranks(write, name):
    log = (f"[1500] {dot()}" * 60_000 + f"[0] {dot()}").encode()
    path = write(name, gzip.compress(log, 1) if name.endswith(".gz") else log)
    profile = ingest_paths([str(path)], IngestOptions(jobs=2))
    assert {tally.context.rank: tally.calls for tally in profile.tallies} == {1500: 60_000, 0: 1}


@pytest.mark.usefixtures("short_reaches")
@pytest.mark.parametrize(("early", "expected"), [(9, {1500: 11, 0: 1}), (10, {None: 10, 1500: 2, 0: 1})])
def test_a_large_number_waits_only_so_long_for_a_small_rank(early, expected):
    log = f"[1500] {dot()}" * early + f"[0] {dot()}" + f"[1500] {dot()}" * 2
    assert {tally.context.rank: tally.calls for tally in ingest(log).tallies} == expected


@pytest.mark.parametrize(("first", "rank"), [("[0] " + BANNER, 1500), ("[0] " + begin("a"), 1500), ("0: ok\n", None)])
def test_a_small_rank_is_shown_by_a_library_s_line_or_a_marker_but_not_by_the_program_s(first, rank):
    assert [tally.context.rank for tally in ingest(first + "[1500] " + dot()).tallies] == [rank]


def test_a_process_id_before_markers_is_no_rank_either():
    profile = ingest("[4242] " + begin("a") + dot() + "[4242] " + end("a"))
    assert [(tally.context.rank, tally.context.region) for tally in profile.tallies] == [(None, "a")]


@pytest.mark.usefixtures("loops")
def test_lines_that_end_in_a_carriage_return_have_their_numbers(write):
    log = BANNER + "step 1\n" + dot() + gemm()[:40] + "\n" + dot(time="9.00us") + "done\n"
    assert saved(ingest(log.replace("\n", "\r"))) == saved(ingest(log))
    mixed = write("mixed.log", "started\n" + log.replace("\n", "\r") + "\n")
    profile = ingest_paths([str(mixed)], IngestOptions())
    assert (profile.lines, [damaged.line for damaged in profile.damage]) == (7, [5])
