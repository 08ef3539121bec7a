import csv
import io
from xml.etree import ElementTree

import pytest

from mkltrace.analysis.diff.compare import compare
from mkltrace.analysis.diff.gate import Gate
from mkltrace.render.delimited import render_csv, render_tsv
from mkltrace.render.junit import render_junit
from mkltrace.render.markdown import render_markdown
from mkltrace.render.screen import Screen
from mkltrace.render.terminal import render_terminal
from mkltrace.reports.diff.report import DiffReport
from mkltrace.reports.document import Column, Document, Table, Unit
from tests.support import EXPECTED, LOGS, TORCH, dot, gemm, ingest, report_of

COLUMNS = [
    Column("name", "Routine"),
    Column("args", "Arguments"),
    Column("calls", "Calls", Unit.COUNT),
    Column("time_ns", "Time", Unit.NS),
]


def document(name):
    table = Table("args", "Top", COLUMNS, [[name, "n=1e5", 12345678, 1_472_700]], (["1,200 others", None, 3, 37],))
    return Document(["app.log"], [table], [])


def test_a_table_for_the_terminal():
    assert "".join(render_terminal(document("DDOT"), Screen())).splitlines() == [
        "app.log",
        "",
        "Top",
        "Routine  Arguments          Calls     Time",
        "DDOT     n=1e5         12,345,678  1.47 ms",
        "         1,200 others           3    37 ns",
    ]


def test_a_wide_letter_takes_two_columns():
    table = Table("by", "", COLUMNS[::2], [["対角化", 1], ["setup", 22]])
    found = Document(["app.log"], [table], [])
    assert "".join(render_terminal(found, Screen())).splitlines()[2:] == [
        "Routine  Calls",
        "対角化       1",
        "setup       22",
    ]
    assert "| 対角化    |       1 |\n| setup     |      22 |" in "".join(render_markdown(found))


def test_wide_letters_are_wrapped_and_cut_to_the_screen():
    columns = [Column("region", "Region"), Column("source_text", "Source", Unit.CODE), COLUMNS[2]]
    table = Table("by", "", columns, [["対角化" * 30, "x = 行列" * 30, 1]])
    lines = "".join(render_terminal(Document(["app.log"], [table], []), Screen(80))).splitlines()
    assert max(len(line) + sum(letter > "z" for letter in line) for line in lines) <= 80
    assert "".join(lines).count("化") == 30


@pytest.mark.parametrize("name", [*EXPECTED, TORCH.name])
def test_the_report_of_every_real_log_fits_100_columns(name):
    found = report_of(ingest((LOGS / name).read_bytes()))
    assert max(map(len, "".join(render_terminal(found, Screen())).splitlines())) <= 100


def test_text_from_a_log_stays_text():
    assert "a\\x1b[2J\\nb\\u202e" in "".join(render_terminal(document("a\x1b[2J\nb\u202e"), Screen()))
    markdown = "".join(render_markdown(document("a|<b>*[x](y) @z _u_ v_w")))
    assert r"| a\|&lt;b\>\*\[x\](y) \@z \_u\_ v_w | n=1e5       | 12,345,678 | 1.47 ms |" in markdown


@pytest.mark.parametrize(("render", "delimiter"), [(render_csv, ","), (render_tsv, "\t")])
def test_delimited_output_has_exact_numbers_and_no_formulas(render, delimiter):
    text = "".join(render(document("=cmd|'x',\"y")))
    assert list(csv.reader(io.StringIO(text), delimiter=delimiter)) == [
        ["table", "name", "args", "calls", "time_ns"],
        ["Top", "'=cmd|'x',\"y", "n=1e5", "12345678", "1472700"],
        ["Top", "1,200 others", "", "3", "37"],
    ]


def test_junit_has_a_case_per_routine():
    new = ingest("MKLTRACE_BEGIN <\x01>\n" + dot() + "MKLTRACE_END\n" + dot() + gemm())
    comparison = compare(ingest(dot() + gemm()), new, Gate(by=("region",)))
    root = ElementTree.fromstring("".join(render_junit(DiffReport(comparison, "a -> b"))))
    assert {case.get("name"): [failure.text for failure in case] for case in root.iter("testcase")} == {
        "DDOT": ["n=4 incx=1 incy=1 <\\x01>: 0 -> 1 calls"],
        "DGEMM": [],
    }
    assert (root.get("tests"), root.get("failures")) == ("2", "1")


def test_a_terminal_colours_a_verdict_and_each_change_by_its_direction():
    base, new = ingest(gemm(8) + gemm(8) + dot(5)), ingest(gemm(8) + dot(5) * 3)
    report = DiffReport(compare(base, new, Gate()), "PASSED: a.log -> b.log")
    lines = "".join(render_terminal(report.document(), Screen(has_colour=True))).splitlines()
    coloured = [line.split()[0] for line in lines if line.startswith(("\x1b[31m", "\x1b[32m"))]
    assert coloured == ["\x1b[31mFAILED:", "\x1b[31mmore", "\x1b[32mfewer"]
