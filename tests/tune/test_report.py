"""What is said of times that are made up."""

import json

import pytest

from mkltrace.model.tuning import Compared, Problem, Tolerance, Tuned, TuneOptions, Tuning, UsedLibrary, Verdict
from mkltrace.render.earlier_output import refuse_other_file
from mkltrace.render.formats import choose_format, formats_of
from mkltrace.render.screen import Screen
from mkltrace.reports.tune import TuneReport

COMMAND = "LD_PRELOAD=/lib.so ./app '<b>'"
AS_IS = Tuned([UsedLibrary("Old 1.0", None, 1, 100)], "", "./app '<b>'", [4 * 10**9, 5 * 10**9, 6 * 10**9])
FAST = Tuned([UsedLibrary("New 2.0", "Zen", 2, 100)], "LD_PRELOAD=/lib.so", COMMAND, [10**9, 10**9, 2 * 10**9])
WRONG = Tuned([UsedLibrary("Odd", None, 1, 0)], "X=1", "X=1 ./app", problem=Problem("differs", 'it printed "<i>"'))
TUNING = Tuning(
    "./app ***",
    TuneOptions(),
    Verdict.FASTER,
    [FAST, AS_IS, WRONG],
    winner=FAST,
    left_out=[("Y=1", "the budget ran out")],
    blas_percent=80,
    comparison=Compared(3, Tolerance(1e-6, 1e-9), None, '"sum 7.5"'),
)

TEXT = """\
Faster: New 2.0 (Zen) with 2 threads.
It takes 1.00 s (1.00 s to 2.00 s), and is 5.00 times (2.00 to 6.00) as fast as the program as it
  is. Run it so:
  LD_PRELOAD=/lib.so ./app '<b>'

Candidates
    Library  Kernels  Threads  Runs  Wall time    From      To  Speed-up  Result
#1  New 2.0  Zen      2           3     1.00 s  1.00 s  2.00 s      5.00  same
#2  Old 1.0           1           3     5.00 s  4.00 s  6.00 s      1.00  as it is
#3  Odd               1           0                                       differs
#1: LD_PRELOAD=/lib.so
#2: the program as it is
#3: X=1; it printed "<i>"

Left out, Y=1: the budget ran out.
Traced as it is, ./app *** spent 80.0% of its wall time in BLAS and LAPACK.
Checked in each run: the exit code, and 3 numbers on stdout, to 1e-06 of the value, 1e-09 near zero,
  or the last digit. One is in "sum 7.5".
"""


def rendered(name, tuning=TUNING):
    return "".join(choose_format("tune", name, None).render("tune", TuneReport(tuning), Screen()))


def test_text():
    assert rendered("table") == TEXT


def test_json():
    result = json.loads(rendered("json"))
    assert result["compared"] == {"numbers": 3, "relative": 1e-6, "absolute": 1e-9}
    assert result["left_out"] == [{"candidate": "Y=1", "reason": "the budget ran out"}]
    assert result["candidates"][0] == {
        "library": "New",
        "version": "2.0",
        "threads": 2,
        "as_is": False,
        "runs": 3,
        "wall_ns": 10**9,
        "low_ns": 10**9,
        "high_ns": 2 * 10**9,
        "same_result": True,
        "command": COMMAND,
        "winner": True,
        "problem": None,
        "libraries": [{"release": "New 2.0", "kernels": "Zen", "threads": 2, "share_percent": 100}],
    }


def test_the_command_can_be_copied_and_text_stays_text():
    markdown, page = rendered("markdown"), rendered("html")
    assert f"\n\n    {COMMAND}\n\n" in markdown
    assert "<pre>LD_PRELOAD=/lib.so ./app &#x27;&lt;b&gt;&#x27;</pre>" in page
    assert "<i>" not in markdown + page


def test_a_winner_without_numbers_is_called_unchecked():
    unchecked = TUNING._replace(comparison=TUNING.comparison._replace(numbers=0))
    assert TuneReport(unchecked).answer()[-1].startswith("The result is unchecked")
    assert [each["same_result"] for each in json.loads(rendered("json", unchecked))["candidates"]] == [
        None,
        None,
        False,
    ]


def test_a_program_whose_calls_cannot_be_seen_gets_no_answer():
    unseen = TUNING._replace(verdict=Verdict.UNSEEN, candidates=[], winner=None)
    assert (unseen.complete, TuneReport(unseen).answer()[0][:10]) == (False, "No answer:")


def test_without_a_winner_the_answer_is_plain():
    assert TuneReport(TUNING._replace(verdict=Verdict.KEEP, winner=None, candidates=[AS_IS, WRONG])).answer() == [
        "Keep what you have.",
        "No candidate with the same result is clearly faster than the program as it is. "
        "It takes 5.00 s (4.00 s to 6.00 s).",
    ]


@pytest.mark.parametrize("format", formats_of("tune"), ids=lambda each: each.name)
def test_an_earlier_result_may_be_replaced(format, write):
    path = write("result", rendered(format.name) + format.last_line_for("tune"))
    assert refuse_other_file(str(path), "tune", format, "add --force") is None
