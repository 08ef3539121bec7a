"""Every file in fixtures/formats opens whole. fixtures/README.md says how each was made."""

import json
import sqlite3
from collections import Counter
from contextlib import closing

import msgspec
import pytest

from mkltrace import diff
from mkltrace.analysis.fields import groups_by
from mkltrace.api.profiles import public_profile
from mkltrace.storage import result_schema
from mkltrace.storage.suite_baseline import SuiteBaseline
from tests.support import FORMATS, counts, ingest, mkltrace, saved

WITHOUT_FFT = FORMATS / "profile-1-filtered.json"
APP_CALLS = {"DDOT": 3, "DGEMM": 2, "FFT": 4}  # as app.c makes them
ON_OPENBLAS = {"DDOT": "openblas", "DGEMM": "openblas", "FFT": "fftw"}
ON_MKL = dict.fromkeys(APP_CALLS, "mkl")


def each(pattern):
    return pytest.mark.parametrize("name", sorted(path.name for path in FORMATS.glob(pattern)))


def text_of(name):
    return json.loads((FORMATS / name).read_text())


def opened(name):
    return ingest((FORMATS / name).read_bytes(), name=name)


def without_library(value):
    if isinstance(value, list):
        return list(map(without_library, value))
    if isinstance(value, dict):
        return {key: without_library(own) for key, own in value.items() if key != "library"}
    return value


def summed(rows, *keys):
    totals = Counter()
    for row in rows:
        totals[tuple(row.get(key) for key in keys)] += row["calls"]
    return totals


@each("profile-*.json")
def test_a_profile_is_saved_again_with_all_that_it_held(name):
    old, new = without_library(text_of(name)), without_library(json.loads(saved(opened(name))))
    texts = "notes", "warnings", "problems"
    assert {text for key in texts for text in old[key]} == {row["message"] for row in new["diagnostics"]}
    for key in old.keys() - {"schema", "complete", *texts, "routines", "shapes", "subtotals"}:
        if "outputs" not in name or key != "slowest":  # test_restore.py has its shapes, which have changed
            assert kept_keys(new[key], old[key]) == old[key], key

    def parts(document):
        return sorted(json.dumps(part, sort_keys=True) for row in document["shapes"] for part in row["parts"])

    assert summed(new["shapes"], "name") == summed(old["shapes"], "name")
    assert "outputs" in name or parts(new) == parts(old)
    keys = "name", "file", "rank", "region"
    assert summed(new.get("subtotals", []), *keys) == summed(old.get("subtotals", []), *keys)


def kept_keys(new, old):
    """The new value without the keys that have been added since the old was written."""
    if isinstance(old, list):
        return [kept_keys(*pair) for pair in zip(new, old, strict=True)]
    return {key: kept_keys(new[key], old[key]) for key in old} if isinstance(old, dict) else new


@each("baseline-*.json")
def test_a_baseline_has_the_calls_of_its_text(name):
    profile, document = opened(name), text_of(name)
    rows = [{"name": tally.shape.name, **tally.context._asdict(), "calls": tally.calls} for tally in profile.tallies]
    keys = "name", "region", "site", "function"
    assert summed(rows, *keys) == summed(document["shapes"], *keys)
    assert (profile.complete, profile.damaged) == (document["complete"], document.get("damaged", 0))
    assert profile.source_lines == {row["site"]: row["source_text"] for row in document["shapes"] if "site" in row}


@each("calls-*.log")
def test_a_call_log_has_the_calls_of_its_text(name):
    lines = (FORMATS / name).read_text().splitlines()
    names = [json.loads(line)["name"] for line in lines if line.startswith('{"kind"')]
    calls = [[int(word) for word in line.split()] for line in lines if line[0].isdigit()]
    profile = opened(name)
    assert counts(profile) == Counter(names[kind] for kind, _, _ in calls)
    assert profile.total.time_ns == sum(max(time_ns, 0) for *_, time_ns in calls)
    assert profile.seen_by == ({"log", "tracer"} if "both" in name else {"tracer"})
    assert profile.complete == ("unseen" not in name)


@each("pytest-*.json")
def test_a_baseline_of_tests_has_the_calls_of_its_text(name):
    baseline = SuiteBaseline.parse((FORMATS / name).read_bytes())
    rewritten = json.loads("".join(baseline.text()))
    assert without_library(rewritten["tests"]) == without_library(text_of(name)["tests"])
    for test, rows in text_of(name)["tests"].items():
        profile = baseline.profile_of(test, name)
        assert profile.total.calls == sum(row["calls"] for row in rows)
        assert {tally.library for tally in profile.tallies} <= {"unknown" if "-1" in name else "openblas"}


@each("calls-*-openblas.db")
def test_a_database_has_the_calls_and_tells_its_version(name):
    with closing(sqlite3.connect(f"file:{FORMATS / name}?mode=ro", uri=True)) as database:
        assert dict(database.execute("SELECT name, count(*) FROM calls GROUP BY name")) == APP_CALLS
        [(version,)] = database.execute("PRAGMA user_version")
        assert dict(database.execute("SELECT name, library FROM calls")) == {1: ON_MKL, 2: ON_OPENBLAS}[version]


@each("replay-*.json")
def test_a_replay_s_result_gives_its_rates(name):
    [candidate] = msgspec.json.decode((FORMATS / name).read_bytes(), type=result_schema.ReplayResult)["candidates"]
    [rates] = opened(name).attainable
    assert rates.double_gflops == text_of(name)["candidates"][0]["attainable"]["gflops"]["double"]
    assert rates.library == f"oneMKL {candidate['version']}"


@each("advise-*.json")
def test_stored_advice_fits_the_schema(name):
    assert msgspec.json.decode((FORMATS / name).read_bytes(), type=result_schema.AdviceResult) == text_of(name)


@pytest.mark.parametrize("kind", ["advise", "diff"])
def test_a_result_is_not_taken_for_calls(kind):
    [problem] = opened(f"{kind}-1.json").problems
    assert f"it is the result of mkltrace {kind}" in problem


@pytest.mark.parametrize(
    ("name", "libraries"),
    [
        ("profile-1-openblas.json", ON_OPENBLAS),
        ("calls-1-openblas.log", ON_OPENBLAS),
        ("profile-2-openblas.json", ON_OPENBLAS),
        ("calls-2-openblas.log", ON_OPENBLAS),
        ("baseline-2-openblas.json", ON_OPENBLAS),
        ("baseline-1-openblas.json", dict.fromkeys(APP_CALLS, "unknown")),
        ("profile-1-unseen.json", {"DDOT": "unknown", "DSUM": "unknown"}),
        ("baseline-1-run.json", ON_MKL),
        ("profile-1-run.json", ON_MKL),
        ("profile-1-both.json", ON_MKL),
        ("profile-1-subtotals.json", ON_MKL),
    ],
)
def test_every_row_names_the_library_that_ran_it(name, libraries):
    document = json.loads(saved(opened(name)))
    lists = "routines", "shapes", "slowest", "first_calls", "subtotals"
    assert {(row["name"], row["library"]) for key in lists for row in document.get(key, [])} == set(libraries.items())


def test_old_subtotals_of_a_traced_job_get_their_library_too():
    document = text_of("profile-1-subtotals.json") | {"seen_by": ["tracer"]}
    text = json.dumps(document).replace('"device": "CPU"', '"device": "CPU", "implementation": "BLIS", "process": 7')
    assert {row["library"] for row in json.loads(saved(ingest(text)))["subtotals"]} == {"blis"}


@each("profile-*-subtotals.json")
def test_a_large_job_still_tells_its_ranks(name):
    groups = groups_by(opened(name), ("rank",))
    assert {rank: group.calls for (rank,), group in groups.items()} == {0: 9, 1: 10, 2: 11}
    assert {row["rank"]: row["calls"] for row in public_profile(opened(name)).by("rank")} == {0: 9, 1: 10, 2: 11}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("profile-1-run.json", {}),
        ("profile-1-of-baseline.json", {"from-baseline": "note"}),
        ("profile-1-stopped.json", {"stopped-reading": "note"}),
        ("profile-1-warnings.json", {"too-many-shapes": "warning", "unbalanced-markers": "warning"}),
        ("profile-2-warnings.json", {"too-many-shapes": "warning", "unbalanced-markers": "warning"}),
        ("profile-1-subtotals.json", {"too-many-origins": "warning"}),
        ("profile-1-left-running.json", {"left-running": "blind-spot"}),
        ("profile-1-stdout-only.json", {"log-elsewhere": "blind-spot"}),
        ("profile-1-many-regions.json", {"region-past-limit": "blind-spot", "too-many-regions": "warning"}),
        ("profile-1-workers.json", {"mixed-regions": "warning", "region-of-workers": "blind-spot"}),
        ("profile-1-unreadable.json", {"unreadable-input": "blind-spot"}),
        ("profile-1-killed.json", {"untyped": "blind-spot"}),
        ("calls-1-unseen.log", {"untyped": "blind-spot"}),
        ("calls-2-unseen.log", {"unseen-calls": "blind-spot"}),
        ("baseline-1-incomplete.json", {"from-baseline": "note", "saved-incomplete": "blind-spot"}),
        ("baseline-2-incomplete.json", {"from-baseline": "note", "unreadable-input": "blind-spot"}),
    ],
)
def test_each_diagnostic_has_its_code(name, expected):
    assert {each.code: each.severity.value for each in opened(name).diagnostics} == expected


def test_an_old_problem_stays_a_blind_spot_whatever_its_words():
    document = text_of("profile-1-run.json") | {"problems": ["stopped reading at noon.log: Input/output error"]}
    assert not ingest(json.dumps(document)).complete


@pytest.mark.parametrize("new", ["app.log", "profile-1-openblas.json", "calls-2-openblas.log"])
@pytest.mark.parametrize("base", ["1-run", "1-openblas", "1-sites", "2-openblas"])
def test_a_baseline_passes_against_the_same_calls_on_any_library_and_fails_on_others(base, new):
    baseline = FORMATS / f"baseline-{base}.json"
    assert diff(baseline, FORMATS / new) == []
    assert [row["name"] for row in diff(baseline, WITHOUT_FFT)] == ["FFT"]


def test_a_baseline_by_site_passes_by_site():
    assert diff(FORMATS / "baseline-1-sites.json", FORMATS / "calls-2-openblas.log", by=["shape", "site"]) == []


@pytest.mark.parametrize(
    "name",
    [
        *(f"profile-1-{case}.json" for case in ("failed", "killed", "left-running", "stdout-only", "unreadable")),
        *(f"profile-1-{case}.json" for case in ("many-regions", "workers", "unseen", "warnings")),
        *("baseline-1-damaged.json", "baseline-1-incomplete.json", "calls-1-unseen.log"),
    ],
)
def test_what_no_gate_of_version_1_passed_is_still_refused(name):
    assert mkltrace("diff", FORMATS / name, FORMATS / name).returncode == 2
