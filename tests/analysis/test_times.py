"""Did it help, and why? The times are made up, so that each expected figure can be worked out by hand."""

import json

import pytest

from mkltrace.aggregate.merge import merge
from mkltrace.analysis.diff.compare import compare
from mkltrace.analysis.diff.gate import Gate
from mkltrace.model.options import Window
from mkltrace.model.profile import Run
from mkltrace.model.selection import Selection
from mkltrace.render.diff_json import render_diff, run_rows, time_rows
from mkltrace.render.html.diff import render_diff as render_html
from mkltrace.reports.diff.report import DiffReport, SeriesReport
from mkltrace.storage.load import load_profile
from tests.support import BANNER, FORMATS, LOG_A, LOG_B, STATE, begin, dot, end, gemm, ingest, line
from tests.traced import call, traced

MS, MB = 10**6, 10**6


def product(ms, n=500, threads=1, thread=0, rank=None, name="DGEMM"):
    state = STATE.replace("NThr:2", f"NThr:{threads}").replace("TID:0", f"TID:{thread}")
    return ("" if rank is None else f"[{rank}] ") + gemm(n, time=f"{ms}.00ms", state=state, name=name)


def unknown_work(ms, n=500):
    return line(f"DTRSYL(N,N,1,{n},{n},@,{n},@,{n},@,{n},@,0)", f"{ms}.00ms").replace("DTRSYL", "DMYSTERY")


def ran(log, wall_ms, cpu_ms=None, peak_mb=0, rank=None, exit_code=0, call_cost_ns=None, waiting_ms=0, **options):
    profile = ingest(log, **options)
    cpu_ns = cpu_ms and cpu_ms * MS
    measured = {"cpu_ns": cpu_ns, "waiting_ns": waiting_ms * MS, "call_cost_ns": call_cost_ns}
    profile.runs.append(Run("app", rank, exit_code, wall_ms * MS, peak_mb * MB, (), **measured))
    return profile


def profile_of(side):
    return ingest(side) if isinstance(side, str | bytes) else side


def report(base, new, limit=None, **gate):
    return DiffReport(compare(profile_of(base), profile_of(new), Gate(**gate)), "a -> b", limit)


def series(base, *others, **gate):
    comparisons = [compare(profile_of(base), profile_of(other), Gate(**gate)) for other in others]
    return SeriesReport(comparisons, list("abcd"[: len(others) + 1]))


def figures(result, *keys, run=2):
    record = list(run_rows(result.timing, result.environments))[run - 1]
    return tuple(record[key] for key in keys)


def routines(result, *keys, run=2):
    return [tuple(row[key] for key in keys) for row in time_rows(result.timing) if row["run"] == run]


def caveats(result):
    return " ".join(result.tables()[0].notes)


def test_the_verdict_is_followed_by_what_differs_the_whole_run_the_routines_and_the_changes():
    base = ran(BANNER + product(800), wall_ms=1000, cpu_ms=990, peak_mb=100)
    new = ran(BANNER.replace("Update 3", "Update 4") + product(150, threads=4) * 2, 500, cpu_ms=1400, peak_mb=130)
    document = report(base, new).document()
    assert document.headline == [
        "FAILED: 1 change in the calls",
        "a -> b",
        "The version differs: oneMKL 2025.3 -> oneMKL 2025.4.",
        "The thread limit differs: 1 thread -> up to 4 threads.",
        "New is 2.00 times as fast by wall time.",
    ]
    assert [table.view for table in document.tables] == ["runs", "times", "changes"]
    assert document.tables[0].rows == [
        ["Wall time", "1.00 s", "500 ms", "-500 ms", 2, 50],
        ["CPU time", "990 ms", "1.40 s", "+410 ms", None, None],
        ["Time in kernels", "800 ms", "300 ms", "-500 ms", pytest.approx(8 / 3), pytest.approx(200 / 3)],
        ["Time outside kernels", "200 ms", "200 ms", "0 ns", None, None],
        ["Peak memory", "100 MB", "130 MB", "+30.0 MB", None, None],
    ]


def test_against_a_baseline_no_time_is_compared():
    baseline = load_profile((FORMATS / "baseline-1.json").read_bytes(), "kernels.json")
    result = report(baseline, LOG_B.read_bytes())
    assert (result.lead(), [table.title for table in result.tables()]) == ([], [""])
    assert "times" not in json.loads("".join(render_diff(result)))


@pytest.mark.parametrize("limit", [None, 1, 0])
def test_the_rows_add_up_to_the_whole_with_the_largest_difference_first(limit):
    base, new = ingest(LOG_A.read_bytes()), ingest(LOG_B.read_bytes())
    table = report(base, new, limit).tables()[1]
    sums = [sum(row[column] or 0 for row in table.all_rows) for column in (1, 2, 3)]
    assert sums == [base.total.time_ns, new.total.time_ns, new.total.time_ns - base.total.time_ns]
    differences = [abs(row[3]) for row in table.rows]
    assert differences == sorted(differences, reverse=True)
    assert len(table.rows) == {None: 2, 1: 1, 0: 12}[limit]


@pytest.mark.parametrize(
    ("base", "new", "why"),
    [
        (product(10), product(10) * 3, "more calls (1 -> 3)"),
        (product(10), product(30) * 3, "more calls (1 -> 3) at a lower rate"),
        (product(80, n=1000), product(10), "less work (2.00 GFLOP -> 250 MFLOP)"),
        (product(80), product(20), "same work at a higher rate"),
        (product(80), product(40, n=501), "about the same work at a higher rate"),
        (product(80), product(84), "same work, within noise"),
        (product(1), product(3), "same work, within noise"),
        (product(10) * 5, product(90) + product(10) * 4, "same work, one slow call after"),
        (dot(2, "1.00ms"), dot(2, "9.00ms"), "same work, in calls too small to time"),
        (product(10) * 2, product(10) + product(10, thread=1), "same work, from another number of callers"),
        (unknown_work(10), unknown_work(80, n=1000), "other shapes, of unknown work"),
        (unknown_work(10), unknown_work(80), "same work at a lower rate"),
        (product(10) * 4, product(10) * 3 + product(5, name="SGEMM"), "1 of 4 calls replaced"),
        (product(10) * 2, product(5, name="SGEMM") * 3, "replaced, more calls (2 -> 3)"),
        (dot(), dot() + product(10), "added"),
    ],
    ids=lambda value: "" if "MKL" in value else value,
)
def test_why_a_routine_took_another_time(base, new, why):
    assert routines(report(base, new), "why")[0] == (why,)


@pytest.mark.parametrize(
    ("base_ms", "new_ms", "said"),
    [
        ([1000], [1050], "shows no clear difference by wall time: +5.0% is within the usual noise."),
        ([1000], [800], "is 1.25 times as fast by wall time, mostly outside the kernels. Noise on a busy machine"),
        ([1000], [3000], "takes 3.00 times as long by wall time, mostly outside the kernels."),
        ([1000, 1010, 1020], [950, 960, 970], "No rerun overlaps"),
        ([1000, 1010, 2000], [900, 960, 1005], "shows no clear difference by wall time: its reruns overlap"),
        ([1000, 1000, 1000], [1000], "gets no speed-up, as it adds up 1 run and the base 3."),
    ],
)
def test_the_answer_weighs_the_noise(base_ms, new_ms, said):
    base, new = (merge(ran(product(100), wall_ms) for wall_ms in walls) for walls in (base_ms, new_ms))
    assert said in report(base, new).lead()[-1]


def test_under_the_time_gate_the_best_rerun_counts():
    base = merge(ran(product(ms), 10 * ms, name=f"{ms}.log") for ms in (100, 300))
    new = merge(ran(product(ms), 10 * ms, name=f"{ms}.log") for ms in (50, 70))
    result = report(base, new, max_slowdown_percent=50)
    assert figures(result, "wall_ns", "kernel_ns", "outside_ns", "wall_speed_up") == (500 * MS, 50 * MS, None, 2)


def test_launches_are_taken_for_reruns_only_if_nobody_says_otherwise():
    base, new = (merge(ran(product(100), ms + step) for step in (0, 10, 20)) for ms in (1000, 950))
    assert "No rerun overlaps" in report(base, new).lead()[-1]
    assert "within the usual noise" in report(base, new, reruns=False).lead()[-1]


def test_logs_that_are_declared_reruns_show_their_own_noise():
    base, new = (
        merge(ingest(product(ms), name=f"{ms}.log") for ms in times) for times in ([100, 110, 300], [50, 60, 105])
    )
    assert "its reruns overlap" in report(base, new, reruns=True).lead()[-1]


def test_one_run_around_the_launcher_has_one_wall_time_for_all_ranks():
    job = ran(product(100, rank=0) + product(300, rank=1), 1000)
    assert figures(report(job, job), "wall_ns", "kernel_ns", "outside_ns") == (1000 * MS, 200 * MS, 800 * MS)


def test_ranks_run_at_once():
    ranks = [ran(product(ms, rank=rank), 400 + rank, 390, 60 + rank, rank) for rank, ms in enumerate([100, 300])]
    result = report(ran(product(300) * 2, 802), merge(ranks))
    assert "The number of ranks differs: 1 -> 2." in result.lead()
    assert figures(result, "wall_ns", "cpu_ns", "peak_memory_bytes") == (401 * MS, 780 * MS, 61 * MB)
    assert figures(result, "kernel_ns", "outside_ns", "wall_efficiency_percent") == (200 * MS, 200.5 * MS, 100)
    assert routines(result, "speed_up", "efficiency_percent") == [(3, 150)]
    assert "slowest rank spent 1.50 times the mean" in caveats(result)


def test_rows_by_rank_have_each_ranks_own_time():
    base, new = (product(100, rank=0) + product(ms, rank=1) for ms in (100, 400))
    assert routines(report(base, new, by=("rank",)), "rank", "change_ns") == [(1, 300 * MS), (0, 0)]


def test_a_sum_over_more_threads_gets_no_speed_up_and_leaves_no_time_outside():
    new = ran(product(100, threads=2) + product(100, threads=2, thread=1), 500)
    result = report(ran(product(100) * 2, 600), new)
    assert figures(result, "kernel_speed_up", "outside_ns", "wall_speed_up") == (None, None, 1.2)
    assert routines(result, "speed_up") == [(None,)]
    assert "summed over 2 threads" in caveats(result)


def test_logs_without_rank_tags_are_not_taken_for_ranks():
    result = report(BANNER + product(100) * 2, (BANNER + product(100)) * 2)
    assert figures(result, "ranks", "kernel_speed_up") == (None, None)
    assert result.lead() == [
        "New gets no speed-up, as it adds up the times of 2 processes or logs and the base of 1 thread."
    ]


def test_a_wall_time_that_covers_only_some_logs_is_not_given():
    result = report(ran(product(100), 500), merge([ran(product(100), 500), ingest(product(100))]))
    assert figures(result, "wall_ns", "outside_ns") == (None, None)
    assert "did not measure all its logs" in caveats(result)


def test_calls_that_a_filter_left_out_are_not_outside_the_kernels():
    side = ran(product(100) + dot(time="300.00ms"), 1000, selection=Selection(only=("dgemm",)))
    assert figures(report(side, side), "kernel_ns", "left_out_ns", "outside_ns") == (100 * MS, 300 * MS, 600 * MS)


@pytest.mark.parametrize("cut", [{"exit_code": 1}, {"window": Window(max_calls=1)}])
def test_a_run_that_was_not_seen_to_its_end_is_not_faster(cut):
    result = report(ran(product(100) * 3, 900), ran(product(100) * 2, 300, **cut))
    assert figures(result, "wall_speed_up", "kernel_speed_up", "outside_ns") == (None, None, None)
    assert result.lead() == ["New gets no speed-up, as a run was not seen to its end."]


def test_tracing_and_waiting_are_told():
    base = ran(dot() * 100, 1000, call_cost_ns=3 * MS)
    notes = caveats(report(base, ran(dot() * 100, 2000, cpu_ms=1000, waiting_ms=1000)))
    assert "Base: tracing may have added 300 ms" in notes
    assert "New: Threads waited 1.00 s for a core" in notes


def test_rows_follow_the_fields_and_text_from_a_log_stays_text():
    base, new = (begin("<b>") + product(ms) + end() + product(10) for ms in (10, 50))
    result = report(base, new, by=("region",))
    assert [row[0] for row in result.tables()[1].rows] == ["DGEMM, in region <b>"]
    assert "DGEMM, in region &lt;b&gt;" in "".join(render_html(result))


def test_each_later_run_is_set_against_the_first():
    result = series(product(800), product(500, threads=2), product(400, threads=4), product(400))
    assert result.tables()[1].rows == [
        ["DGEMM", 800 * MS, 500 * MS, 400 * MS, 400 * MS],
        ["  speed-up", None, "1.60", "2.00", "2.00"],
        ["  efficiency", None, "80%", "50%", None],
    ]


def test_a_routine_that_only_one_of_the_runs_replaced_has_one_row():
    result = series(product(80), product(40), product(20, name="SGEMM"))
    assert routines(result, "replaced_by", "cause", run=2) == [("SGEMM", "rate")]
    assert routines(result, "replaced_by", "cause", run=3) == [("SGEMM", "replaced")]


def test_a_line_that_moves_from_run_to_run_has_one_row():
    runs = [traced(call(product(10), f"solve.py:{number}"), source_lines={}) for number in (1, 2, 3)]
    assert routines(series(*runs, by=("site",)), "site", "calls", run=3) == [("solve.py:2", 1)]
