"""The tracer's log. calls-1.log and profile-1-traced.json are from one run."""

import json

import pytest
import zstandard

from tests.support import FORMATS, as_json, counts, dot, in_blocks, ingest, mkltrace

LOG = (FORMATS / "calls-1.log").read_bytes()
CALLS = {"DDOT": 6, "DSYEV": 2, "DPOTRF": 1, "ZDOTC": 1}


def test_it_gives_the_profile_of_its_run():
    from_log, saved = as_json("calls-1.log", cwd=FORMATS), as_json(FORMATS / "profile-1-traced.json")
    assert from_log["runs"] == []
    del from_log["first_calls"]  # the release that saved the profile did not keep them
    assert from_log | {"runs": saved["runs"], "lines": saved["lines"]} == saved


@pytest.mark.parametrize("size", [1, 7, 500])
def test_however_it_arrives(size):
    for log in LOG, zstandard.compress(LOG):
        profile = ingest(*in_blocks(log, size))
        assert (counts(profile), profile.complete) == (CALLS, True)


@pytest.mark.parametrize(
    "log", [LOG.rstrip(), LOG + b"\n \n", LOG.replace(b"\n", b" \r\n")], ids=["cut", "padded", "crlf"]
)
def test_however_an_editor_ends_its_lines(log):
    assert (counts(ingest(log)), ingest(log).complete) == (CALLS, True)


def test_a_call_s_line_is_the_one_in_the_file():
    lines = (LOG + LOG).splitlines()
    rows = mkltrace("export", "--format", "jsonl", stdin=LOG + LOG).stdout.splitlines()
    for call in map(json.loads, rows):
        assert lines[call["line"] - 1].split()[1:] == [b"%d" % call["start_ns"], b"%d" % call["time_ns"]]
    assert len(rows) == 20


def test_the_chrome_trace_has_the_real_start_times():
    events = json.loads(mkltrace("export", "--format", "chrome", stdin=LOG).stdout)["traceEvents"]
    assert [(event["ts"], event["dur"]) for event in events if event["name"] == "DPOTRF"] == [(19084.820, 18.775)]


def test_windows_and_other_logs_work_with_it(write):
    profile = as_json(FORMATS / "calls-1.log", write("mkl.log", dot()), "--skip", "5", "--min-time", "1us")
    assert {row["name"]: row["calls"] for row in profile["routines"]} == CALLS | {"DDOT": 1}


@pytest.mark.parametrize(
    ("old", "new", "calls", "problem"),
    [
        (b'{"end_ns": 98015360}\n', b"", 10, "lacks its last line"),
        (b'538087\n{"end_ns": 98015360}\n', b"538", 9, "line 27 of"),
        (b"\n4 19084820", b"\n4 1908x820", 8, "line 26 of"),
        (b"\n4 19084820", b"\n44 19084820", 8, "line 26 of"),
        (b'{"kind": 3', b'{"kind": 4', 0, "line 5 of"),
        (b'"stamp_ns": 17287233', b'"stamp_ns": "late"', 6, "line 23 of the tracer's log is damaged: `stamp_ns`"),
        (b"MKLTRACE_CALLS 1", b"MKLTRACE_CALLS 3", 0, "upgrade mkltrace"),
    ],
)
def test_damage_is_named_and_what_came_before_is_kept(old, new, calls, problem):
    profile = ingest(LOG.replace(old, new))
    (found,) = profile.problems
    assert (profile.total.calls, problem in found) == (calls, True)


def test_a_log_that_was_cut_does_not_pass_for_whole_when_another_follows():
    assert not ingest(LOG.replace(b'{"end_ns": 98015360}\n', b"") + LOG).complete


def test_after_other_lines_it_is_damage_and_not_the_program_s_output():
    assert ingest(dot().encode() + LOG).damaged == 1
