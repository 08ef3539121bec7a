import csv
import io

import pytest

from mkltrace.model.events import Marker
from mkltrace.render.screen import Screen
from mkltrace.render.terminal import render_terminal
from mkltrace.reports.views import DEFAULT_VIEWS
from tests.support import LOG_A, ROOT, dot, gemm, ingest, line, mkltrace, report_of, saved
from tests.traced import SOURCE_LINES, call, ridge_regression, traced

LONG_SITE = "/opt/conda/lib/python3.12/site-packages/sklearn/cluster/_kmeans.py:700"


def table_of(profile, view, **options):
    (table,) = report_of(profile, [view], **options).tables
    return table


def keys(table):
    return [column.key for column in table.columns]


def labels(table):
    return [row[0] for row in table.all_rows]


def shown(profile, views, width, **options):
    return "".join(render_terminal(report_of(profile, views, **options), Screen(width))).splitlines()


def test_the_fixture_is_the_profile_that_the_tests_build():
    assert (ROOT / "fixtures" / "sites.json").read_text() == saved(ridge_regression())


def test_the_top_sites_follow_the_summary_only_where_there_are_sites():
    assert [table.view for table in report_of(ridge_regression(), DEFAULT_VIEWS).tables][:2] == ["summary", "sites"]
    assert "sites" not in [table.view for table in report_of(ingest(dot()), DEFAULT_VIEWS).tables]


def test_a_site_has_its_function_its_text_and_the_routine_with_most_time():
    profile = traced(call(gemm(time="9.00us")), call(dot()), call(dot(time="1.00us")), call(dot(), site=None))
    assert table_of(profile, "sites").rows == [
        ["solve.py:12", "fit", SOURCE_LINES["solve.py:12"], "DGEMM", 3, 15_000, 75.0],
        ["(no site)", None, None, "DDOT", 1, 5000, 25.0],
    ]


@pytest.mark.parametrize("view", ["sites", "by"])
def test_a_stripped_library_gets_no_empty_columns(view):
    table = table_of(traced(call(dot(), "libfem.so+0x1a2b", function=None)), view, by=("site",))
    assert not {"function", "source_text"} & set(keys(table))


@pytest.mark.parametrize(
    ("by", "columns"),
    [
        (("site",), ["site", "function", "source_text", "calls"]),
        (("function", "site"), ["function", "site", "source_text", "calls"]),
        (("site", "name"), ["site", "name", "function", "source_text"]),
        (("function",), ["function", "calls", "time_ns", "share_percent"]),
    ],
)
def test_a_table_by_site_adds_the_function_and_the_text(by, columns):
    assert keys(table_of(ridge_regression(), "by", by=by))[:4] == columns


def test_processes_go_by_their_ids():
    assert labels(table_of(traced(call(dot(), process=9), call(dot(), process=10)), "by", by=("process",))) == [9, 10]


@pytest.mark.parametrize("width", [80, 100])
def test_long_paths_and_texts_fit_the_screen_unwrapped(width):
    text = "centers = " + "update(centers) + " * 20
    profile = traced(call(gemm(time="9.00ms"), LONG_SITE, "lloyd"), source_lines={LONG_SITE: text})
    lines = shown(profile, ["sites", "by"], width, by=("site",))
    assert max(map(len, lines)) <= width
    assert sum("/_kmeans.py:700" in each for each in lines) == 2
    assert sum(each.startswith("    centers = update(") and each.endswith("...") for each in lines) == 2


def test_the_text_goes_beneath_its_row_only_for_lack_of_room():
    assert "    gram = features.T @ features" in shown(ridge_regression(), ["sites"], 80)
    assert "    gram = features.T @ features" not in shown(ridge_regression(), ["sites"], 100)


def test_a_slow_call_shows_its_site_in_place_of_its_line():
    table = table_of(traced(call(dot())), "raw")
    assert (keys(table)[4:], table.rows[0][4:]) == (["site"], ["solve.py:12"])


def tree_of(*by):
    calls = [call(dot(), "a.py:1", "step"), call(dot(time="1.00us"), site=None)]
    return labels(table_of(traced(Marker("phase", "fit", None), *calls), "tree", by=by))


def test_sites_lie_beneath_each_shape():
    assert tree_of() == [
        "[fit]",
        "  BLAS 1",
        "    DDOT",
        "      n=4 incx=1 incy=1",
        "        a.py:1",
        "        (no site)",
    ]


def test_or_as_by_orders_them_below_the_regions():
    assert tree_of("process", "function", "rank", "site")[:8] == [
        "[fit]",
        "  process 100",
        "    step",
        "      a.py:1",
        "        BLAS 1",
        "          DDOT",
        "            n=4 incx=1 incy=1",
        "    (no function)",
    ]


def test_the_tree_of_a_log_gets_no_empty_level():
    assert table_of(ingest(dot()), "tree", by=("site",)) == table_of(ingest(dot()), "tree")


@pytest.mark.parametrize("command", [["report", "--view", "sites,tree,raw", "--by", "site"], ["advise"]])
def test_text_from_a_profile_stays_text(command):
    odd = "=<b>x</b>|\x1b[31m\n"
    inverse = call(line("DGETRI(500,@,500,@,@,900,0)", "9.00ms"), odd, odd)
    profile = saved(traced(inverse, source_lines={odd: odd}))

    def output(format_name):
        return mkltrace(*command, "--format", format_name, stdin=profile).stdout

    assert "\\x1b[31m" in output("table")
    assert "\x1b" not in output("table")
    assert "<b>" not in output("markdown")
    assert "<b>x" not in mkltrace("--format", "html", stdin=profile).stdout
    assert not any(cell.startswith("=") for row in csv.reader(io.StringIO(output("csv"))) for cell in row)


@pytest.mark.parametrize("option", ["--by=site", "--by=function,process", "--view=sites"])
def test_a_log_gets_one_line_on_how_to_record_them(option):
    done = mkltrace(LOG_A, option)
    (warning,) = done.stderr.splitlines()
    assert (done.returncode, "`mkltrace run` records them" in warning) == (0, True)
