from pathlib import Path

import pandas
import pytest

import mkltrace
from mkltrace.storage.diff_schema import ChangeRow, DiffResult
from tests.api.typed import conforms
from tests.support import FORMATS, LOG_A, LOG_B, LOGS, ROOT, as_json, gemm

SOLVERS = [LOGS / f"mkl2026-dftbplus-{name}.log.zst" for name in ("qr", "dc", "dc-2threads")]


@pytest.mark.parametrize(
    ("runs", "keywords", "options"),
    [
        ([LOG_A, LOG_B], {"fail_on": "work", "tolerance": ["5%", 3]}, "--fail-on work --tolerance 5% --tolerance 3"),
        ([LOG_A, LOG_B], {"max_slowdown": "50%", "slowdown_floor_s": 0.001}, "--max-slowdown 50% --slowdown-floor 1ms"),
        ([LOG_A, ROOT / "fixtures" / "sites.json"], {"by": "name,site"}, "--by name,site"),
        (SOLVERS, {"fail_on": "never"}, "--fail-on never"),
    ],
)
def test_compare_gives_the_command_s_json(runs, keywords, options):
    result = mkltrace.compare(*runs, **keywords)
    assert result == as_json("diff", *runs, *options.split())
    assert conforms(result, DiffResult)
    assert list(pandas.DataFrame(result["runs"])["run"]) == list(range(1, len(runs) + 1))


def test_diff_returns_only_what_fails_the_gate():
    increases = mkltrace.diff(LOG_A, LOG_B, by="name", fail_on="increase")
    assert [row["name"] for row in increases] == ["DGEMM", "DPOTRF"]
    assert mkltrace.diff(LOG_A, LOG_B, fail_on="work", tolerance="30000%") == []


def test_diff_fails_on_a_slowdown_alone(write):
    base, new = write("base.log", gemm(time="10.00ms")), write("new.log", gemm(time="90.00ms"))
    (row,) = mkltrace.diff(base, new, max_slowdown="50%")
    assert (row["change"], row["new_calls"], row["new_time_ns"]) == ("slower", 1, 90_000_000)
    assert conforms(row, ChangeRow)


def test_a_log_beside_its_own_profile_counts_once(write):
    log = write("base.log", gemm())
    mkltrace.load(log).save(Path(log).with_suffix(".json"))
    assert mkltrace.diff(Path(log).parent, log) == []


def test_reruns_are_declared_by_a_keyword(write, tmp_path):
    for side, times_ms in ("base", [100, 100, 100]), ("new", [100, 100, 400]):
        for number, ms in enumerate(times_ms):
            write(f"{side}/{number}.log", gemm(time=f"{ms}.00ms"))
    sides = tmp_path / "base", tmp_path / "new"
    assert mkltrace.diff(*sides, max_slowdown="50%", reruns=True) == []
    assert [row["change"] for row in mkltrace.diff(*sides, max_slowdown="50%", reruns=False)] == ["slower"]
    with pytest.raises(mkltrace.Error, match="reruns=True or reruns=False"):
        mkltrace.diff(*sides, max_slowdown="50%")
    result = mkltrace.compare(*sides, max_slowdown="50%")
    assert (result["complete"], result["diagnostics"][-1]["code"]) == (False, "reruns-undeclared")
    assert conforms(result, DiffResult)


def test_the_saved_base_may_lie_among_the_new_logs(write):
    log = Path(write("logs/app.log", gemm()))
    mkltrace.load(write("old.log", gemm())).save(log.with_name("base.json"))
    assert mkltrace.diff(log.with_name("base.json"), log.parent) == []


def test_a_meaningless_comparison_is_refused_as_by_the_command():
    with pytest.raises(mkltrace.Error, match="needs times on both sides"):
        mkltrace.compare(FORMATS / "baseline-1.json", LOG_A, max_slowdown="50%")
    with pytest.raises(mkltrace.Error, match="nothing to compare"):
        mkltrace.compare(LOG_A, mkltrace.load(LOG_A).select("zgemm"), fail_on="increase")


@pytest.mark.parametrize(
    "keywords", [{"fail_on": "more"}, {"tolerance": 0.05}, {"max_slowdown": 50}, {"by": 3}, {"reruns": "yes"}]
)
def test_a_bad_option_raises(keywords):
    with pytest.raises(mkltrace.Error):
        mkltrace.diff(LOG_A, LOG_A, **keywords)
