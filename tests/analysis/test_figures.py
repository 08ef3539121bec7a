import pytest

from mkltrace.analysis.figures import FIGURES
from mkltrace.reports.remarks import notes as notes_on
from tests.support import line, stats_of

QUERY = line("DGEQRF(300,150,@,300,@,@,-1,0)", "5.00us")
REAL = "".join(line("DGEQRF(300,150,@,300,@,@,2566,0)", time) for time in ("500.00us", "600.00us", "700.00us"))


def of_all_calls(statistic, *log):
    stats = stats_of(*log)
    return FIGURES[statistic](stats.total, stats)


@pytest.mark.parametrize("statistic", ["mean", "min", "median", "p99", "stddev"])
def test_queries_do_not_change_what_describes_the_typical_call(statistic):
    assert of_all_calls(statistic, QUERY * 400, REAL) == of_all_calls(statistic, REAL)


def test_queries_count_in_the_calls_and_the_time():
    assert [of_all_calls(statistic, QUERY * 3, REAL) for statistic in ("calls", "time", "mean")] == [
        6,
        1_815_000,
        600_000,
    ]


def test_a_row_of_only_queries_describes_them():
    assert of_all_calls("mean", QUERY, QUERY.replace("150", "99")) == 5000


def test_a_note_explains_the_mean_only_where_queries_mix_with_real_calls():
    (note,) = notes_on(stats_of(QUERY * 3, REAL))
    assert note.startswith("Workspace queries (3 calls) count in Calls and Time")
    assert not list(notes_on(stats_of(REAL)))
    assert not list(notes_on(stats_of(QUERY)))
