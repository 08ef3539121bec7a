import csv
import gzip
import io
import json
import re
import resource
import sqlite3
from collections import defaultdict
from contextlib import closing
from decimal import Decimal
from itertools import pairwise

import duckdb
import pandas
import pytest

from tests.support import EXPECTED, LOG_A, LOGS, ROOT, TORCH, dot, gemm, line, mkltrace

NAMES = [
    "mkl2025-numpy-fft.log.zst",
    "mkl2026-odd-chars.log",
    "mkl2026-openmp.log",
    "mkl2026-ext.log",
    "mkl2019-fft-repeat.log",
    "mkl2025-scalapack-impi-tagged.log",
]
PATHS = [LOGS / name for name in NAMES]
CALLS = sum(sum(EXPECTED[name]["calls"].values()) for name in NAMES)
TIME_NS = sum(EXPECTED[name]["time_ns"] for name in NAMES)


def trace(*arguments, **settings):
    text = mkltrace("export", "--format", "chrome", *arguments, **settings).stdout
    return json.loads(text, parse_float=Decimal)["traceEvents"]


@pytest.mark.parametrize("name", ["calls.csv", "calls.jsonl.gz"])
def test_text_exports_load_into_pandas_and_duckdb_with_every_call(tmp_path, name):
    path = tmp_path / name
    assert mkltrace("export", *PATHS, "-o", path).returncode == 0
    frame = pandas.read_csv(path, low_memory=False) if "csv" in name else pandas.read_json(path, lines=True)
    assert (len(frame), frame.time_ns.sum()) == (CALLS, TIME_NS)
    assert duckdb.sql(f"SELECT count(*), sum(time_ns) FROM '{path}'").fetchall() == [(CALLS, TIME_NS)]


def test_all_three_tables_have_the_same_fields(tmp_path):
    log = "[3] MKLTRACE_BEGIN solve\n[3] " + gemm(2, 3, 4) + "[3] MKLTRACE_END\n"
    expected = {
        "name": "DGEMM",
        "library": "mkl",
        "family": "BLAS 3",
        "precision": "double",
        "args": '{"transa":"N","transb":"N","m":2,"n":3,"k":4,"lda":2,"ldb":4,"ldc":2}',
        "m": 2,
        "n": 3,
        "k": 4,
        "operands": '{"a":[2,4],"b":[4,3],"c":[2,3]}',
        "flops": 48,
        "thread": 0,
        "threads": 2,
        "device": "CPU",
        "implementation": None,
        "region": "solve",
        "info": None,
        "time_ns": 5000,
        "rank": 3,
        "source": "<stdin>",
        "line": 2,
        "site": None,
        "function": None,
        "process": None,
        "start_ns": None,
        "via": None,
        "bytes": 208,
        "nonzero_percent": None,
    }
    assert json.loads(mkltrace("export", "--format", "jsonl", stdin=log).stdout) == expected
    as_text = {key: "" if value is None else str(value) for key, value in expected.items()}
    assert list(csv.DictReader(io.StringIO(mkltrace("export", stdin=log).stdout))) == [as_text]
    mkltrace("export", "-o", tmp_path / "calls.db", stdin=log)
    with closing(sqlite3.connect(tmp_path / "calls.db")) as database:
        database.row_factory = sqlite3.Row
        assert dict(database.execute("SELECT * FROM calls").fetchone()) == {"id": 1, **expected}


def test_the_database_has_every_call_and_answers_the_documented_queries(tmp_path):
    mkltrace("export", *PATHS, "-o", tmp_path / "calls.db")
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "logs.md").read_text(), re.DOTALL)
    with closing(sqlite3.connect(tmp_path / "calls.db")) as database:
        assert database.execute("SELECT count(*), sum(time_ns) FROM calls").fetchone() == (CALLS, TIME_NS)
        assert len(queries) >= 3
        assert all(database.execute(query).fetchall() for query in queries)


def test_a_trace_has_every_call_and_no_overlap_on_a_track():
    tracks = defaultdict(list)
    for event in trace(*PATHS):
        if event["ph"] == "X":
            tracks[event["pid"], event["tid"]].append(event)
    calls = [event for track in tracks.values() for event in track]
    assert (len(calls), sum(event["dur"] for event in calls) * 1000) == (CALLS, TIME_NS)
    assert all(a["ts"] + a["dur"] <= b["ts"] for track in tracks.values() for a, b in pairwise(track))
    assert min(tid for _, tid in tracks) >= 1
    assert len({pid for pid, _ in tracks}) == 5 + 4  # files, and ranks


@pytest.mark.parametrize("end", ["MKLTRACE_END in\n", "MKLTRACE_END\n", "MKLTRACE_END\r"])
def test_regions_lie_around_their_calls_once_per_visit(end):
    visit = "MKLTRACE_BEGIN in\n" + gemm(100, time="1.00ms") + end
    events = trace(stdin=dot() + "MKLTRACE_BEGIN out\n" + visit * 2 + dot() + "MKLTRACE_END out\n")
    regions = sorted((e["ts"], -e["dur"], e["name"]) for e in events if e.get("cat") == "region")
    assert regions == [(5, -2005, "out"), (5, -1000, "in"), (1005, -1000, "in")]
    assert next(e["args"] for e in events if e["name"] == "DGEMM").items() >= {"m": 100, "GFLOP/s": 2}.items()
    assert "end to end" in next(e["args"]["name"] for e in events if e["name"] == "thread_name")


def test_real_time_stamps_are_kept_and_overlapping_calls_get_their_own_tracks():
    record = "dnnl_verbose,{},exec,cpu,sum,jit,undef,src_f32::blocked:a:f0,,,16,2\n"
    events = [e for e in trace(stdin="".join(map(record.format, ("1000.5", "1001.5", "1009.5")))) if e["ph"] == "X"]
    assert [e["ts"] for e in events] == [0, 1000, 9000]
    assert events[0]["tid"] == events[2]["tid"] != events[1]["tid"]


def test_filters_and_windows_apply(tmp_path):
    done = mkltrace("export", TORCH, "--only", "conv*", "--skip", 1, "--max-calls", 2, "-o", tmp_path / "c.csv.gz")
    rows = csv.DictReader(gzip.decompress((tmp_path / "c.csv.gz").read_bytes()).decode().splitlines())
    assert [row["name"] for row in rows] == ["convolution", "convolution"]
    assert "--skip 1 left out 1 call" in done.stderr


def test_no_cell_runs_as_a_formula():
    log = "MKLTRACE_BEGIN =1+1\n" + line("DGETRF(1,1,@,0,@,-4)") + "MKLTRACE_END\n"
    (row,) = csv.DictReader(io.StringIO(mkltrace("export", stdin=log).stdout))
    assert (row["region"], row["info"]) == ("'=1+1", "-4")


@pytest.mark.parametrize("name", ["calls.csv", "calls.db", "trace.json"])
def test_a_full_disk_leaves_the_old_file(write, tmp_path, name):
    path = write(name, "old")
    done = mkltrace(
        "export",
        LOG_A,
        "-o",
        path,
        "--force",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
    )
    assert (done.returncode, path.read_text(), list(tmp_path.iterdir())) == (2, "old", [path])
    assert done.stderr.startswith(f"mkltrace: cannot write {path}: ")


def test_a_saved_profile_has_no_single_calls():
    done = mkltrace("export", ROOT / "fixtures" / "formats" / "profile-1.json")
    assert (done.returncode, done.stdout) == (2, "")
    assert "no single calls" in done.stderr


def test_a_csv_without_rows_still_has_its_header():
    assert mkltrace("export", "--only", "x", stdin=dot()).stdout.startswith("name,library,")
