"""A figure has one value, whichever way a user asks for it."""

import csv
import io
import re

import pytest

import mkltrace
from tests.support import LOG_A, LOGS, as_json, gemm, line
from tests.support import mkltrace as run

QUERY = line("DGEQRF(300,150,@,300,@,@,-1,0)", "5.00us")
REAL = "".join(line("DGEQRF(300,150,@,300,@,@,2566,0)", time) for time in ("2.00ms", "9.00ms"))
COLUMNS = "calls,time,share,mean,stddev,min,median,p99,max,gflops,gbs"


def table_of(*arguments):
    output = run(*arguments, "-n", "0", "--format", "csv", "--columns", COLUMNS).stdout
    return [row for row in csv.DictReader(io.StringIO(output)) if row["table"] != "Summary"]


def test_the_median_of_a_routine_leaves_its_queries_out_everywhere(write):
    log = write("app.log", QUERY * 3 + REAL)
    [in_table] = table_of(log, "--view", "name")
    [in_json] = as_json(log)["routines"]
    [in_python] = mkltrace.load(log).routines
    [by_size] = mkltrace.load(log).by("m")
    for row in in_table, in_json, in_python, by_size:
        assert [int(row[key]) for key in ("min_ns", "median_ns", "p99_ns")] == [2_000_000, 5_500_000, 9_000_000]


@pytest.mark.parametrize(
    "log", [LOG_A, LOGS / "mkl2025-pathologies.log.zst", LOGS.parent / "applications" / "qe-mpi2-tagged.log.zst"]
)
def test_python_and_the_json_have_the_figures_of_the_table(log):
    table = {row["name"]: row for row in table_of(log, "--view", "name")}
    for row in [*mkltrace.load(log).routines, *as_json(log)["routines"]]:
        shown = table[row["name"]]
        for key in (row.keys() & shown.keys()) - {"name"}:
            expected = pytest.approx(float(shown[key]), rel=1e-5, abs=0.5 * key.endswith("ns")) if shown[key] else None
            assert row[key] == expected, (row["name"], key)


@pytest.mark.parametrize(
    ("options", "share", "base", "heading"),
    [([], "75.0", "the time in calls", "% of calls"), (["--total-time", "10s"], "30.0", "the wall time", "% of wall")],
)
def test_the_headline_the_tables_and_the_page_have_one_base(write, options, share, base, heading):
    log = write("app.log", gemm(2000, time="3.00s") + gemm(1000, time="1.00s", name="SGEMM"))
    text, page = (run(log, *options, "--format", name).stdout for name in ("table", "html"))
    assert f"DGEMM costs most: 3.00 s, {share}% of {base}." in text
    assert re.search(rf"Time  {heading} .*\nDGEMM +1 +3.00 s +{share} ", text)
    assert f"3.00 s, {share}% of {base}." in page
    assert set(re.findall(r"% of (?:wall|calls)", text + page)) == {heading}
