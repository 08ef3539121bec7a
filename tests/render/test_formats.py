import csv
import io
from xml.etree import ElementTree

import pytest

from mkltrace import units
from mkltrace.analysis.columns import Settings
from mkltrace.analysis.diff.compare import Gate, compare
from mkltrace.analysis.document import COUNT, NS, Column, Document, Table
from mkltrace.analysis.report import report
from mkltrace.render.delimited import render_delimited
from mkltrace.render.junit import render_junit
from mkltrace.render.markdown import render_markdown
from mkltrace.render.text import Screen, render_text
from tests.support import EXPECTED, LOGS, TORCH, dot, gemm, read, study

COLUMNS = [
    Column("name", "Routine"),
    Column("args", "Arguments"),
    Column("calls", "Calls", COUNT),
    Column("time_ns", "Time", NS),
]


def document(name):
    table = Table("args", "Top", COLUMNS, [[name, "n=1e5", 12345678, 1_472_700]], (["1,200 others", None, 3, 37],))
    return Document(["app.log"], [table], [])


def test_a_table_for_the_terminal():
    assert "".join(render_text(document("DDOT"), Screen())).splitlines() == [
        "app.log",
        "",
        "Top",
        "Routine  Arguments       Calls     Time",
        "DDOT     n=1e5      12,345,678  1.47 ms",
        "1,200 others                 3    37 ns",
    ]


@pytest.mark.parametrize("name", [*EXPECTED, TORCH.name])
def test_the_report_of_every_real_log_fits_100_columns(name):
    found = report(study((LOGS / name).read_bytes()), Settings(), ["summary", "name", "args", "raw", "tree", "hist"])
    assert max(map(len, "".join(render_text(found, Screen())).splitlines())) <= 100


def test_text_from_a_log_stays_text():
    assert "a\\x1b[2J\\nb\\u202e" in "".join(render_text(document("a\x1b[2J\nb\u202e"), Screen()))
    markdown = "".join(render_markdown(document("a|<b>*[x](y) @z _u_ v_w")))
    assert r"| a\|&lt;b>\*\[x\](y) \@z \_u\_ v_w | n=1e5 | 12,345,678 | 1.47 ms |".replace("b>", r"b\>") in markdown


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_delimited_output_has_exact_numbers_and_no_formulas(delimiter):
    text = "".join(render_delimited(document("=cmd|'x',\"y"), delimiter))
    assert list(csv.reader(io.StringIO(text), delimiter=delimiter)) == [
        ["table", "name", "args", "calls", "time_ns"],
        ["Top", "'=cmd|'x',\"y", "n=1e5", "12345678", "1472700"],
        ["Top", "1,200 others", "", "3", "37"],
    ]


def test_junit_has_a_case_per_routine():
    new = read("MKLTRACE_BEGIN <\x01>\n" + dot() + "MKLTRACE_END\n" + dot() + gemm())
    root = ElementTree.fromstring("".join(render_junit(compare(read(dot() + gemm()), new, Gate(by=("region",))))))
    assert {case.get("name"): [failure.text for failure in case] for case in root.iter("testcase")} == {
        "DDOT": ["n=4 incx=1 incy=1 <\\x01>: 0 -> 1 calls"],
        "DGEMM": [],
    }
    assert (root.get("tests"), root.get("failures")) == ("2", "1")


@pytest.mark.parametrize(
    ("ns", "text"),
    [
        (0, "0 ns"),
        (999, "999 ns"),
        (1000, "1.00 us"),
        (99_960, "100 us"),
        (999_600, "1.00 ms"),
        (12_345_680 * 10**6, "12,346 s"),
    ],
)
def test_durations(ns, text):
    assert units.duration(ns) == text


def test_reading_durations():
    assert list(map(units.parse_duration, ["37ns", "1.5 ms", "2", "1e-3s", "2min"])) == [
        37,
        1_500_000,
        2 * 10**9,
        10**6,
        12 * 10**10,
    ]
    with pytest.raises(ValueError, match="not a time"):
        units.parse_duration("-5ms")
