"""Python's results against those of the command, given the same options."""

import csv
import json
import pickle

import pandas
import pytest

import mkltrace
from tests import support
from tests.support import LOG_A, LOGS, ROOT, TORCH, as_json, dot, gemm

SITES = ROOT / "fixtures" / "sites.json"
RANKS = LOGS / "mkl2025-scalapack-impi-tagged.log"
FIGURES = {
    "calls": "calls",
    "time": "time_ns",
    "share": "share_percent",
    "mean": "mean_ns",
    "stddev": "stddev_percent",
    "gflops": "gflops",
    "covered": "covered_percent",
    "gbs": "gbs",
}
FILTERS = [
    (LOG_A, "--only ?gemm,ddot --exclude s* --warmup 1", {"only": ["?gemm", "ddot"], "exclude": "s*", "warmup": 1}),
    (LOG_A, "--skip 5 --max-calls 90 --min-time 6us", {"skip": 5, "max_calls": 90, "min_time_s": 6e-6}),
    (LOG_A, "--max-time 20ms", {"max_time_s": 0.02}),
    (TORCH, "--region classifier", {"region": "classifier"}),
]


def table_of(*arguments):
    done = support.mkltrace(*arguments, "-n", "0", "--columns", ",".join(FIGURES), "--format", "csv")
    return list(csv.DictReader(done.stdout.splitlines()))


def assert_same_figures(rows, table):
    assert len(rows) == len(table)
    for row, shown in zip(rows, table):
        expected = {key: float(shown[key]) for key in FIGURES.values() if shown[key]}
        known = {key: row[key] for key in FIGURES.values() if row[key] is not None}
        assert known == pytest.approx(expected, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize(("log", "flags", "keywords"), FILTERS)
def test_filters_keep_the_same_profile_and_the_same_calls(log, flags, keywords):
    assert json.loads(mkltrace.load(log, **keywords).report("json")) == as_json(log, *flags.split())
    exported = support.mkltrace("export", log, "--format", "jsonl", *flags.split()).stdout.splitlines()
    assert [call["line"] for call in mkltrace.iter_calls(log, **keywords)] == [
        json.loads(line)["line"] for line in exported
    ]


def test_phases_name_regions(write):
    log = write("app.log", "step 1\n" + dot() + "step 2\n" + gemm() + gemm())
    rows = mkltrace.load(log, phase=r"step (\d)").by("phase")
    assert [(row["phase"], row["calls"]) for row in rows] == [("2", 2), ("1", 1)]
    assert [call["name"] for call in mkltrace.iter_calls(log, phase=r"step (\d)", region="1")] == ["DDOT"]


def test_shapes_past_the_limit_share_a_row(write):
    with pytest.warns(UserWarning, match="more than 1 shapes"):
        profile = mkltrace.load(write("app.log", dot(1) + dot(2) + dot(3)), max_shapes=1)
    assert [row["calls"] for row in profile.shapes] == [2, 1]


@pytest.mark.parametrize(
    "read", [mkltrace.load, lambda *paths, **filters: list(mkltrace.iter_calls(*paths, **filters))]
)
class TestBothWaysToRead:
    @pytest.mark.parametrize(
        ("keywords", "expected"),
        [
            ({"only": "gemm"}, ["--only gemm matches nothing", "the filters left out every call"]),
            ({"phase": "step"}, ["--phase step matches nothing before a call"]),
        ],
    )
    def test_a_filter_that_matches_nothing_warns_the_caller(self, write, read, keywords, expected):
        with pytest.warns(UserWarning, match="--|filters") as caught:
            read(write("app.log", gemm()), **keywords)
        assert [(str(each.message), each.filename) for each in caught] == [(text, __file__) for text in expected]

    @pytest.mark.parametrize(
        "keywords",
        [
            {"only": ""},
            {"exclude": [3]},
            {"region": None},
            {"phase": "("},
            {"phase": b"step"},
            {"warmup": -1},
            {"skip": 1.5},
            {"max_calls": 0},
            {"max_time_s": 0},
            {"min_time_s": "5ms"},
            {"min_time_s": float("inf")},
        ],
    )
    def test_a_wrong_value_is_named(self, read, keywords):
        with pytest.raises(mkltrace.Error, match=f"^{next(iter(keywords))}"):
            read(LOG_A, **keywords)

    def test_a_saved_profile_refuses_a_window(self, read):
        with pytest.raises(mkltrace.Error, match="no single calls"):
            read(SITES, skip=1)


@pytest.mark.parametrize(("view", "member"), [("name", "routines"), ("args", "shapes")])
def test_rows_have_the_keys_of_the_json_and_the_figures_of_the_tables(view, member):
    rows = getattr(mkltrace.load(LOG_A), member)
    for row, saved in zip(rows, as_json(LOG_A)[member], strict=True):
        saved.pop("parts", None)
        assert {key: row[key] for key in saved} == saved
    assert_same_figures(rows, table_of(LOG_A, "--view", view))


def test_a_rate_needs_evidence_and_is_marked_if_nominal():
    rows = {row["name"]: row for row in mkltrace.load(LOG_A).routines}
    assert rows["SGEMM"]["gflops"] == pytest.approx(20 * 2 * 200 * 1000 * 300 / 33_090_000)
    assert (rows["DDOT"]["gflops"], rows["DDOT"]["gbs"]) == (None, None)  # at the timer floor
    assert (rows["SGEMM"]["gflops_nominal"], rows["DSYEVR"]["gflops_nominal"]) == (False, True)
    assert b"mkltrace" not in pickle.dumps(rows)


@pytest.mark.parametrize(
    ("logs", "fields"), [([RANKS], "rank"), ([LOG_A, RANKS], "file,family"), ([LOG_A], "name,m,n"), ([SITES], "site")]
)
def test_grouping_gives_the_table_of_by(logs, fields):
    rows = mkltrace.load(*logs).by(fields)
    table = [row for row in table_of(*logs, "--by", fields) if row["table"].startswith("By ")]
    assert_same_figures(rows, table)
    for field in [*fields.split(","), "function"] if fields == "site" else fields.split(","):
        assert ["-" if row[field] is None else str(row[field]) for row in rows] == [
            row[field].lstrip("'") for row in table
        ]


@pytest.mark.parametrize("log", [LOGS / "mkl2025-numpy-fft.log.zst", SITES, RANKS])
def test_advice_is_the_commands(log):
    assert mkltrace.advise(log) == mkltrace.advise(mkltrace.load(log)) == as_json("advise", log)["findings"]


def test_pandas_takes_findings():
    findings = pandas.DataFrame(mkltrace.advise(SITES))
    assert findings[["rule", "name"]].values.tolist() == [["explicit-inverse", "DGESV"]]
    solves_ns, products_ns = 0.75 * 18_000_000, 120_000  # the LU is a quarter of the work
    assert findings["time_ns"][0] == pytest.approx(solves_ns - products_ns, rel=0.03)


def test_advice_on_a_baseline_warns_that_it_has_no_times(tmp_path):
    mkltrace.load(LOG_A).save_baseline(tmp_path / "base.json")
    with pytest.warns(UserWarning, match="no times"):
        assert mkltrace.advise(tmp_path / "base.json", replay=True) == []


@pytest.mark.parametrize(
    ("flags", "keywords"),
    [
        ("", {}),
        ("--format html", {"format": "html"}),
        ("--format markdown --view tree,hist -n 2", {"format": "markdown", "views": "tree,hist", "rows": 2}),
        (
            "--by family --columns calls,share --sort calls --total-time 2",
            {"by": "family", "columns": ["calls", "share"], "sort": "calls", "total_time_s": 2},
        ),
    ],
)
def test_a_report_is_the_commands(flags, keywords):
    assert mkltrace.load(LOG_A).report(**keywords) == support.mkltrace(LOG_A, *flags.split()).stdout


@pytest.mark.parametrize(
    "keywords",
    [{"format": "junit"}, {"views": "names"}, {"rows": -1}, {"columns": "speed"}, {"sort": 1}, {"total_time_s": 0}],
)
def test_a_wrong_option_of_a_report_is_named(keywords):
    with pytest.raises(mkltrace.Error, match=f"^{next(iter(keywords))}"):
        mkltrace.load(SITES).report(**keywords)


def test_a_report_warns_of_an_unknown_field():
    with pytest.warns(UserWarning, match="--by sight matches nothing"):
        mkltrace.load(SITES).report(by="sight")


def test_a_baseline_is_the_commands(tmp_path):
    mkltrace.load(SITES).save_baseline(tmp_path / "base.json", by="site")
    assert (tmp_path / "base.json").read_text() == support.mkltrace("baseline", SITES, "--by", "site").stdout


@pytest.mark.filterwarnings("ignore:.*damaged")
@pytest.mark.parametrize(
    ("log", "by", "message"),
    [
        (gemm() + gemm()[:30], (), "1 damaged line"),
        (dot(), (), "a baseline of nothing"),
        (gemm(), "site", "no sites"),
        (gemm(), "rank", "not one of site, function"),
    ],
)
def test_a_baseline_that_could_check_nothing_replaces_no_file(write, log, by, message):
    earlier = write("base.json", "earlier")
    with pytest.raises(mkltrace.Error, match=message):
        mkltrace.load(write("app.log", log)).select("dgemm").save_baseline(earlier, by=by)
    assert earlier.read_text() == "earlier"
