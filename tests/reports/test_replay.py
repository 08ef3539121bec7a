"""What is said of times that are made up."""

import pytest

from mkltrace.model.intervals import Timing
from mkltrace.model.replay import CandidateResult, LeftOut, LoggedShape, Replay
from mkltrace.render.html.replay import render_replay
from mkltrace.render.markdown import render_markdown
from mkltrace.render.screen import Screen
from mkltrace.render.terminal import render_terminal
from mkltrace.reports.replay import ReplayReport
from tests.support import gemm, ingest

PROFILE = ingest(gemm(1000, time="50ms"))
SHAPE = PROFILE.tallies[0].shape
SELECTION = f"export LD_PRELOAD=/{'long_folder/' * 10}lib.so OMP_NUM_THREADS=1"


def report_of(*times_ms, left_out=()):
    """Each time is give or take 1 ms."""
    candidates = []
    for threads, time_ms in enumerate(times_ms, 1):
        timing = Timing(time_ms * 1e6, (time_ms - 1) * 1e6, (time_ms + 1) * 1e6)
        measured = {"timings": {SHAPE: timing}, "borrowed": frozenset(), "total": timing, "peaks": None}
        candidates.append(CandidateResult("Toy", "1.0", "/lib.so", None, threads, SELECTION, **measured))
    replay = Replay([LoggedShape(SHAPE, 1, 50_000_000)], list(left_out), candidates, [], was_interrupted=False)
    return ReplayReport(replay, PROFILE, limit=10)


def test_a_clear_winner_is_named_with_its_advantage():
    assert report_of(11, 21).answer() == [
        "Fastest: Toy 1.0 with 1 thread.",
        "It takes 11.0 ms (10.0 ms to 12.0 ms), and is 1.91 times (1.67 to 2.20) as fast as Toy 1.0 with 2 threads. "
        "To select it:",
        SELECTION,
    ]


@pytest.mark.parametrize(
    ("times_ms", "rivals"), [((11, 12, 21), "Toy 1.0 with 2 threads"), ((11, 12, 12.5), "2 other candidates (#2, #3)")]
)
def test_intervals_that_overlap_are_no_clear_difference(times_ms, rivals):
    assert report_of(*times_ms).answer()[0] == f"No clear difference between Toy 1.0 with 1 thread and {rivals}."


def test_the_selection_can_be_copied_from_every_format():
    report = report_of(11, 21)
    assert f"\n  {SELECTION}\n" in "".join(render_terminal(report.document(), Screen(width=80)))
    assert f"\n\n    {SELECTION}\n\n" in "".join(render_markdown(report.document()))
    assert f"<pre>{SELECTION}</pre>" in "".join(render_replay(report))


def test_nine_candidates_fit_in_80_columns():
    text = "".join(render_terminal(report_of(*range(110, 200, 10)).document(), Screen(width=80)))
    assert [line for line in text.splitlines() if len(line) > 80] == [f"  {SELECTION}"]


def test_text_stays_text_in_a_page():
    left_out = LeftOut(LoggedShape(SHAPE, 1, 1), "<img src=x>")
    assert "<img src=x>" not in "".join(render_replay(report_of(11, left_out=[left_out])))


def test_an_answer_that_rests_on_little_of_the_time_says_so():
    most = LeftOut(LoggedShape(SHAPE, 1, 450_000_000), "the budget ran out")
    answer, coverage = report_of(11, 21, left_out=[most]).headline()
    assert answer.startswith("No answer: 10.0% of the time is too little")
    assert "with 10.0% of the logged time" in coverage
