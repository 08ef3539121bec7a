"""Jobs past the limit on origins, which is lowered here so that six ranks pass it."""

import gzip
import json
import random
from collections import defaultdict

import pytest

from mkltrace import Error, diff, load
from mkltrace.aggregate import contexts, merge
from mkltrace.cli.options import OutputOptions
from mkltrace.cli.report import write_report
from mkltrace.commands.ingest import ingest_paths
from mkltrace.errors import InputError
from mkltrace.files import blocks
from mkltrace.model.options import IngestOptions
from mkltrace.model.selection import Selection
from mkltrace.model.subtotals import OriginLimit
from mkltrace.render.formats import choose_format
from mkltrace.reports.report import Report
from mkltrace.reports.report_options import ReportOptions
from mkltrace.reports.tables import TableOptions
from mkltrace.storage.load import load_profile
from tests.support import begin, dot, end, gemm, in_blocks, ingest, line, mkltrace, report_of, saved
from tests.traced import call, traced

RANKS = range(6)
LOW = OriginLimit(max_repeats=20)
EXACT = ("calls", "time", "share", "mean", "stddev", "min", "median", "p99", "max", "flops")


@pytest.fixture(autouse=True)
def _small_steps(monkeypatch):
    """So that the limit falls in the middle of the input."""
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 2000)
    monkeypatch.setattr(merge, "_MIN_GROWTH", 1)
    monkeypatch.setattr(contexts, "_MAX_IDS_WITH_ORIGINS", 30)


def calls_of(rank):
    """Name, FLOPs, time and line. Some sizes are the rank's own."""
    chance = random.Random(rank)
    for size in [*range(20, 30), 40 + rank] * 3:
        gemm_ns, dot_ns = chance.randrange(50_000, 90_000), chance.randrange(1_000, 2_000)
        yield "DGEMM", 2 * size**3, gemm_ns, gemm(size, time=f"{gemm_ns}ns")
        yield "DDOT", 2 * size, dot_ns, dot(size, time=f"{dot_ns}ns")


def lines_of(rank):
    """With a slow first call, a workspace query, a failure and a region."""
    return [
        gemm(7, time="9.00ms"),
        line("DGEQRF(50,50,@,50,@,@,-1,0)", "2.00us"),
        line("DGEQRF(50,50,@,50,@,@,900,0)", f"{70 + rank}.00us"),
        line(f"DPOTRF(U,60,@,60,{rank % 2})", "90.00us"),
        begin("solve"),
        *(text for *_, text in calls_of(rank)),
        end("solve"),
    ]


def tagged(rank, lines):
    return "".join(f"[{rank}] {text}" for text in lines)


@pytest.fixture(params=["profiles", "logs", "packed logs", "one log", "both kinds"])
def paths(request, write):
    logs = [tagged(rank, lines_of(rank)) for rank in RANKS]
    if request.param == "one log":
        in_turns = zip(*(log.splitlines(keepends=True) for log in logs))
        return [str(write("all.log", "".join(text for turn in in_turns for text in turn)))]
    forms = {
        "profiles": lambda rank, log: saved(ingest(log, name=f"{rank}.log")),
        "logs": lambda rank, log: log,
        "packed logs": lambda rank, log: gzip.compress(log.encode()),
        "both kinds": lambda rank, log: saved(ingest(log, name=f"{rank}.log")) if rank % 2 else log,
    }
    return [str(write(f"{rank}.out", forms[request.param](rank, log))) for rank, log in enumerate(logs)]


def read(paths, limit=LOW, **options):
    return ingest_paths(paths, IngestOptions(origin_limit=limit, **options))


def table_by(profile, *fields, columns=EXACT, limit=0, sort="time"):
    [table] = Report(profile, ["by"], TableOptions(limit, sort, columns, fields)).tables()
    return table


def test_each_rank_has_the_figures_of_its_calls(paths):
    calls = defaultdict(list)
    for rank in RANKS:
        for name, flops, time_ns, _ in calls_of(rank):
            calls[rank, name].append((flops, time_ns))
    expected = []
    for key, own in calls.items():
        all_flops, times_ns = zip(*own)
        expected.append([*key, len(own), sum(times_ns), min(times_ns), max(times_ns), sum(all_flops)])

    profile = read(paths, selection=Selection(regions=("solve",)))
    assert {(context.file, context.rank) for context in profile.contexts} == {(None, None)}
    table = table_by(profile, "rank", "name", columns=("calls", "time", "min", "max", "flops"))
    assert sorted(table.rows) == sorted(expected)


@pytest.mark.parametrize("fields", ["rank", "file", "name,rank", "file,rank,family", "rank,region"])
def test_the_table_is_that_of_a_job_below_the_limit(paths, fields):
    large, whole = read(paths), read(paths, limit=None)
    assert large.subtotals
    assert table_by(large, *fields.split(",")) == table_by(whole, *fields.split(","))


@pytest.mark.parametrize("sort", ["time", "calls", "median", "name"])
def test_so_are_its_top_rows_in_any_order(sort):
    log = "".join(tagged(rank, lines_of(rank)) for rank in RANKS)
    large, whole = (table_by(ingest(log, origin_limit=own), "rank", "name", limit=3, sort=sort) for own in (LOW, None))
    assert large == whole


def test_the_rest_of_the_report_is_as_without_origins(paths):
    assert report_of(read(paths)) == report_of(read(paths, limit=None, keep_origin=False))


def test_a_job_at_the_limit_keeps_all():
    log = "".join(tagged(rank, [gemm(8), gemm(9), gemm(10 + rank)]) for rank in RANKS)
    repeats = 2 * (len(RANKS) - 1)
    assert saved(ingest(log, origin_limit=OriginLimit(repeats))) == saved(ingest(log))
    assert ingest(log, origin_limit=OriginLimit(repeats - 1)).subtotals


def test_the_result_depends_neither_on_jobs_nor_on_the_order_of_the_files(paths):
    assert saved(read(paths)) == saved(read(paths, jobs=3)) == saved(read(paths[::-1]))


def test_nor_on_where_the_limit_falls():
    log = "".join(tagged(rank, lines_of(rank)) for rank in RANKS)
    assert len({saved(ingest(*in_blocks(log, size), origin_limit=LOW)) for size in (300, 5000, len(log))}) == 1


def test_only_what_the_table_needs_is_kept(paths):
    profile = read(paths, OriginLimit(20, frozenset({"rank"})))
    assert {(row.tally.context.file, row.tally.context.region) for row in profile.subtotals.rows} == {(None, None)}
    assert len(profile.subtotals.rows) == len(RANKS) * len(["DGEMM", "DDOT", "DPOTRF", "DGEQRF", "its query"])


def test_a_filter_keeps_no_shapes_for_the_timer_floor(paths):
    profile = read(paths, selection=Selection(only=("dgemm",)))
    assert {tally.shape.name for tally in profile.floor_tallies} == {"(trivial calls)"}


def test_rows_without_shapes_have_no_rate_and_say_why():
    logs = (tagged(rank, [gemm(100, time="100.00us")]) for rank in range(2))
    table = table_by(ingest(*logs, origin_limit=OriginLimit(max_repeats=0)), "rank", columns=("flops", "gflops"))
    assert table.rows == [[0, 2 * 100**3, None], [1, 2 * 100**3, None]]
    assert "too large" in table.notes[0]


@pytest.fixture
def merged(write, tmp_path):
    """The JSON of a large job, as the command line writes it."""
    log = "".join(tagged(rank, lines_of(rank)) for rank in RANKS)
    output = OutputOptions("report", choose_format("report", "json", None), str(tmp_path / "merged.json"), force=False)
    write_report(ingest(log, origin_limit=LOW), ReportOptions(None, (), (), (), "time", None), output)
    write("app.log", log)
    return tmp_path / "merged.json"


def test_json_keeps_every_key_and_says_what_it_summed(merged):
    large, whole = json.loads(merged.read_text()), json.loads(saved(ingest((merged.parent / "app.log").read_text())))
    assert set(large) == {*whole, "subtotals"}
    assert large["routines"] == whole["routines"]
    assert [row | {"parts": None} for row in large["shapes"]] == [row | {"parts": None} for row in whole["shapes"]]
    assert "`parts` are summed" in large["warnings"][0]
    of_rank_2 = [row["calls"] for row in large["subtotals"] if (row["rank"], row["name"]) == (2, "DDOT")]
    assert of_rank_2 == [33]


def test_it_opens_whole_and_tells_its_ranks(merged):
    assert saved(load_profile(merged.read_bytes(), "merged.json")) == merged.read_text()
    options = "--by", "rank,name", "--columns", ",".join(EXACT), "--region", "solve", "--format", "csv"
    of_json, of_log = (mkltrace(path, *options).stdout for path in (merged, merged.parent / "app.log"))
    assert of_json == of_log


def test_it_merges_with_a_profile_that_has_its_shapes(merged, write):
    late = write("late.json", saved(ingest(tagged(9, [dot(), dot(5)]))))
    table = table_by(read([str(late), str(merged)], limit=None), "rank", columns=("calls",))
    assert sorted(table.rows) == [*([rank, 70] for rank in RANKS), [9, 2]]


def test_what_it_cannot_tell_is_said(merged):
    assert "--by rank,m shows no file or rank" in mkltrace(merged, "--by", "rank,m").stderr
    gate = mkltrace("diff", merged, merged, "--by", "rank")
    assert (gate.returncode, "lacks the shapes of each file and rank" in gate.stderr) == (2, True)
    assert mkltrace("diff", merged, merged.parent / "app.log").returncode == 0


@pytest.mark.filterwarnings("ignore:too many files and ranks")
def test_python_refuses_a_gate_by_rank_but_not_one_by_shape(merged):
    for run in merged, load(merged):
        assert diff(run, run) == []
        with pytest.raises(Error, match="lacks the shapes of each file and rank"):
            diff(run, run, by="rank")


def test_subtotals_that_do_not_add_up_are_damage(merged):
    document = json.loads(merged.read_text())
    del document["subtotals"][0]
    with pytest.raises(InputError, match="`subtotals` do not add up"):
        load_profile(json.dumps(document).encode(), "merged.json")


def test_a_saved_profile_that_is_the_only_input_stays_whole(write):
    text = saved(ingest("".join(tagged(rank, lines_of(rank)) for rank in RANKS)))
    assert saved(read([str(write("whole.json", text))])) == text


@pytest.mark.parametrize("keep_origin", [True, False])
def test_traced_ranks_are_a_large_job_too_though_each_has_its_own_process(write, keep_origin):
    def profile_of(rank):
        profile = traced(*(call(dot(size), process=100 + rank) for size in range(1, 11)))
        return saved(profile).replace('"thread": 0', f'"rank": {rank}, "thread": 0')

    profile = read([str(write(f"{rank}.json", profile_of(rank))) for rank in RANKS], keep_origin=keep_origin)
    assert (len(profile.tallies), profile.processes) == (10, len(RANKS))
    assert {context.traced_library for context in profile.contexts} == {"OpenBLAS 0.3.30"}
    assert table_by(profile, "process", columns=("calls",)).rows == [[100 + rank, 10] for rank in RANKS]
    if keep_origin:
        again = load_profile(saved(profile).encode(), "merged.json")
        rows = table_by(again, "rank", "library", columns=("calls",)).rows
        assert rows == [[rank, "openblas", 10] for rank in RANKS]
