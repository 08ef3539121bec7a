import csv
import io
import json
import sqlite3
from contextlib import closing

import pytest

from mkltrace.aggregate.profiling import profile_of
from mkltrace.model.events import Marker
from mkltrace.model.options import IngestOptions
from mkltrace.render.exports.chrome import ChromeExporter
from mkltrace.render.exports.lines import CsvExporter, JsonLinesExporter
from mkltrace.render.exports.sqlite import new_database
from mkltrace.render.folded import render_folded
from tests.support import EXPECTED, FORMATS, LOG_A, begin, dot, end, gemm, ingest, mkltrace, saved
from tests.traced import batches_of, call, traced

ONE_CALL = [call(dot(), "my, file.py:12", start_ns=700)]
WHERE = {"site": "my, file.py:12", "function": "fit", "process": 100, "start_ns": 700}


def export(exporter, *batches):
    exporter.finish(profile_of(batches_of(*batches), IngestOptions(), [exporter.consume]), notes=[])


def text_of(exporter_class, *batches):
    file = io.BytesIO()
    export(exporter_class(file), *batches)
    return file.getvalue().decode()


def events_of(*batches):
    return json.loads(text_of(ChromeExporter, *batches))["traceEvents"]


def spans(events, name):
    return sorted((event["ts"], event["dur"]) for event in events if event["name"] == name)


def test_csv_has_the_new_columns_after_the_released_ones():
    header, row = csv.reader(io.StringIO(text_of(CsvExporter, ONE_CALL)))
    assert (header[19:24], row[20:24]) == (["line", *WHERE], list(map(str, WHERE.values())))


def test_json_lines_and_the_database_have_them_too(tmp_path):
    assert json.loads(text_of(JsonLinesExporter, ONE_CALL)).items() >= WHERE.items()
    with new_database(str(tmp_path / "calls.db")) as exporter:
        export(exporter, ONE_CALL)
    with closing(sqlite3.connect(tmp_path / "calls.db")) as database:
        assert database.execute(f"SELECT {', '.join(WHERE)} FROM calls").fetchall() == [tuple(WHERE.values())]


def test_a_timeline_has_each_process_and_thread_at_its_real_times():
    first_batch = [call(dot(), start_ns=90_000), call(dot(), start_ns=50_000, thread=1)]
    events = events_of(first_batch, [call(dot(), start_ns=2000, process=101), call(dot(), start_ns=99_000)])
    processes = {event["pid"]: event["args"]["name"] for event in events if event["name"] == "process_name"}
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    calls = [event for event in events if event["name"] == "DDOT"]
    assert [(processes[event["pid"]], tracks[event["tid"]], event["ts"]) for event in calls] == [
        ("process 100 (python solve.py)", "thread 0", 90),
        ("process 100 (python solve.py)", "thread 1", 50),
        ("process 101 (python solve.py)", "thread 0", 2),
        ("process 100 (python solve.py)", "thread 0", 99),
    ]
    assert (len(tracks), calls[0]["args"]["site"]) == (3, "solve.py:12")


def test_a_region_lies_around_its_calls_once_per_visit():
    def visit(*starts_ns):
        calls = [call(dot(), start_ns=start_ns) for start_ns in starts_ns]
        return [Marker("begin", "step", None), *calls, Marker("end", "step", None)]

    assert spans(events_of(visit(10_000, 20_000) + visit(50_000)), "step") == [(10, 15), (50, 5)]


def test_a_call_from_a_callback_lies_inside_the_call_that_ends_after_it():
    inner = call(dot(), start_ns=20_000)
    outer = call(gemm(time="50.00us"), start_ns=10_000)
    events = events_of([Marker("begin", "step", None), inner, outer, Marker("end", "step", None)])
    assert (spans(events, "DDOT"), spans(events, "DGEMM"), spans(events, "step")) == ([(20, 5)], [(10, 50)], [(10, 50)])


def folded(profile):
    return "".join(render_folded(profile)).splitlines()


def test_folded_stacks_are_summed_over_shapes_and_threads_and_sorted():
    in_region = [Marker("begin", "solve", None), call(gemm()), Marker("end", "solve", None)]
    profile = traced(*in_region, call(dot(8)), call(dot(), thread=1), call(dot(), "a.c:1", "main", stack=None))
    assert folded(profile) == [
        "<module> (solve.py:30);fit (solve.py:12);DDOT 10000",
        "main (a.c:1);DDOT 5000",
        "solve;<module> (solve.py:30);fit (solve.py:12);DGEMM 5000",
    ]


def test_a_log_gives_regions_and_routines():
    log = dot() + begin("scf") + begin("fock") + gemm() + end() + end()
    assert folded(ingest(log)) == ["DDOT 5000", "scf;fock;DGEMM 5000"]


def test_no_name_breaks_a_line_or_adds_a_frame():
    profile = traced(call(dot(), stack=("a;b (c\nd.py:1)", "\x1b\u2028", "")))
    assert folded(profile) == ["a,b (c\\nd.py:1);\\x1b\\u2028;(unnamed);DDOT 5000"]


@pytest.mark.parametrize("source", [LOG_A, FORMATS / "profile-1.json"])
def test_a_log_and_a_saved_profile_both_add_up_to_the_total(source, tmp_path):
    assert mkltrace("export", source, "-o", tmp_path / "stacks.folded").returncode == 0
    lines = (tmp_path / "stacks.folded").read_text().splitlines()
    assert sum(int(each.rpartition(" ")[2]) for each in lines) == EXPECTED[LOG_A.name]["time_ns"]


def test_untimed_calls_are_told_of():
    baseline = FORMATS / "baseline-1.json"
    alone = mkltrace("export", baseline, "--format", "folded")
    assert (alone.returncode, alone.stdout, "untimed" in alone.stderr) == (2, "", True)
    mixed = mkltrace("export", baseline, "-", "--format", "folded", stdin=saved(ingest(dot())))
    assert (mixed.returncode, mixed.stdout, "lacks 545 untimed calls" in mixed.stderr) == (0, "DDOT 5000\n", True)
