"""What is said of times that are made up."""

import pytest

from mkltrace.model.intervals import Timing
from mkltrace.model.replay import CandidateResult, Comparison, LeftOut, LoggedShape, Replay
from mkltrace.render.html.replay import render_replay
from mkltrace.render.markdown import render_markdown
from mkltrace.render.screen import Screen
from mkltrace.render.terminal import render_terminal
from mkltrace.reports.replay import ReplayReport
from tests.support import gemm, ingest, line

PROFILE = ingest(gemm(1000, time="50ms"))
SHAPE = PROFILE.tallies[0].shape
FFT = ingest(line("FFT(dcfi64,tLim:1,desc:@)")).tallies[0].shape
TUNE = "mkltrace tune -- COMMAND"


def comparison_of(*times_ms, shape=SHAPE, as_is=None):
    """Each time is give or take 1 ms. The first has one thread, the second two, and the program had `as_is`."""
    candidates = []
    for threads, time_ms in enumerate(times_ms, 1):
        timing = Timing(time_ms * 1e6, (time_ms - 1) * 1e6, (time_ms + 1) * 1e6)
        measured = {"timings": {shape: timing}, "total": timing, "peaks": None}
        own = {"is_own": bool(as_is), "is_as_is": threads == as_is}
        candidates.append(CandidateResult("Toy", "1.0", "/lib.so", None, threads, **measured, **own))
    return Comparison([LoggedShape(shape, 1, 50_000_000)], candidates)


def report_of(*times_ms, as_is=None, ffts=(), left_out=()):
    comparisons = [comparison_of(*times_ms, as_is=as_is), *ffts]
    return ReplayReport(Replay(comparisons, list(left_out), [], was_interrupted=False), PROFILE, limit=10)


def test_a_clear_winner_is_named_with_its_advantage():
    assert report_of(11, 21).answer() == [
        "Fastest: Toy 1.0 with 1 thread.",
        "It takes 11.0 ms (10.0 ms to 12.0 ms), and is 1.91 times (1.67 to 2.20) as fast as Toy 1.0 with 2 threads.",
        "To try the candidates on the program itself, and get a command that works:",
        TUNE,
    ]


@pytest.mark.parametrize(("times_ms", "as_is"), [((11, 21), 1), ((11, 12, 21), 2), ((500, 505), 2)])
def test_the_program_keeps_what_it_has_unless_something_is_clearly_faster(times_ms, as_is):
    first, second, *_ = report_of(*times_ms, as_is=as_is).answer()
    assert first == "Keep what you have."
    assert second.startswith(f"Nothing is clearly faster than the program's Toy 1.0 with {as_is} thread")


def test_a_gain_is_stated_over_what_the_program_has_even_if_the_fastest_are_tied():
    assert report_of(11, 12, 15, 21, as_is=4).answer()[:2] == [
        "Faster than what you have: the program's Toy 1.0 with 1 thread.",
        "It takes 11.0 ms (10.0 ms to 12.0 ms), and is 1.91 times (1.67 to 2.20) as fast as the program's Toy 1.0 with "
        "4 threads. There is no clear difference between it and the program's Toy 1.0 with 2 threads.",
    ]


def test_a_clear_gain_counts_though_another_candidate_with_a_wide_interval_is_ahead():
    report = report_of(11, 12, 21, as_is=3)
    candidates = report.replay.comparisons[0].candidates
    candidates[0] = candidates[0]._replace(total=Timing(11e6, 10e6, 30e6))
    assert report.answer()[0] == "Faster than what you have: the program's Toy 1.0 with 2 threads."


def test_ffts_that_stand_apart_have_their_own_answer_and_tables():
    report = report_of(11, 21, as_is=1, ffts=[comparison_of(5, shape=FFT)])
    assert report.answer()[:3:2] == [
        "BLAS and LAPACK (50.0 ms logged). Keep what you have.",
        "FFTs in double precision (50.0 ms logged). Toy 1.0 with 1 thread: 5.00 ms (4.00 ms to 6.00 ms).",
    ]
    tables = {table.title: table.rows for table in report.tables()}
    assert tables["FFTs, on the library that ran them"] == [["#3", "Toy 1.0", 1, 5e6, 4e6, 6e6, 0.1]]
    assert tables["FFTs by shape, one call"] == [["double complex forward in-place 64", "#3", 1, 50e6, 5e6, 0.1]]
    assert "FFTs by shape" in "".join(render_replay(report))


def test_many_ffts_do_not_hide_that_most_of_the_blas_was_left_out():
    ffts = comparison_of(5, shape=FFT)._replace(shapes=[LoggedShape(FFT, 1, 10**9)])
    most = LeftOut(LoggedShape(SHAPE, 1, 100_000_000), "the budget ran out")
    assert "No answer" in report_of(11, 21, ffts=[ffts], left_out=[most]).answer()[0]


@pytest.mark.parametrize(
    ("times_ms", "rivals"), [((11, 12, 21), "Toy 1.0 with 2 threads"), ((11, 12, 12.5), "2 other candidates (#2, #3)")]
)
def test_intervals_that_overlap_are_no_clear_difference(times_ms, rivals):
    assert report_of(*times_ms).answer()[0] == f"No clear difference between Toy 1.0 with 1 thread and {rivals}."


def test_the_pointer_to_tune_can_be_copied_from_every_format():
    report = report_of(11, 21)
    assert f"\n  {TUNE}\n" in "".join(render_terminal(report.document(), Screen(width=80)))
    assert f"\n\n    {TUNE}\n\n" in "".join(render_markdown(report.document()))
    assert f"<pre>{TUNE}</pre>" in "".join(render_replay(report))


def test_nine_candidates_fit_in_80_columns():
    text = "".join(render_terminal(report_of(*range(110, 200, 10)).document(), Screen(width=80)))
    assert [line for line in text.splitlines() if len(line) > 80] == []


def test_text_stays_text_in_a_page():
    left_out = LeftOut(LoggedShape(SHAPE, 1, 1), "<img src=x>")
    assert "<img src=x>" not in "".join(render_replay(report_of(11, left_out=[left_out])))


def test_an_answer_that_rests_on_little_of_the_time_says_so():
    most = LeftOut(LoggedShape(SHAPE, 1, 450_000_000), "the budget ran out")
    answer, *_, coverage = report_of(11, 21, left_out=[most]).headline()
    assert answer.startswith("No answer: 10.0% of the time is too little")
    assert "with 10.0% of the logged time" in coverage
