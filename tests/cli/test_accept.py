"""A blind spot that the user accepts by its code, on the command line and in Python."""

import csv
import json
import shlex
import subprocess
import sys

import pytest

import mkltrace as api
from mkltrace.analysis.diff.blind_spots import BLIND_SPOT_CODES
from mkltrace.storage.save import profile_json
from mkltrace.tracer.diagnostics import LEFT_RUNNING, STATIC_BLAS
from tests.support import gemm, ingest, mkltrace
from tests.test_docs import declared_severities

STATIC = STATIC_BLAS.of(name="libmd.so", detail="BLAS")
ACCEPT = ("--accept", "static-blas")


@pytest.fixture
def saved(write):
    def save(name, log, *blind_spots):
        profile = ingest(log, name=name.replace(".json", ".log"))
        profile.diagnostics.update(blind_spots)
        return write(name, "".join(profile_json(profile)))

    return save


def test_every_blind_spot_can_be_named_and_nothing_else():
    declared = {code for code, severities in declared_severities().items() if "blind-spot" in severities}
    assert set(BLIND_SPOT_CODES) == declared - {"snapshot"} | {"untyped"}


def test_only_the_accepted_blind_spot_is_passed_over_and_changes_still_fail(saved):
    base = saved("base.json", gemm(), STATIC)
    refused = mkltrace("diff", base, base)
    assert (refused.returncode, "--accept static-blas " in refused.stderr) == (2, True)

    accepted = mkltrace("diff", base, base, *ACCEPT)
    assert (accepted.returncode, accepted.stderr) == (0, "")
    assert accepted.stdout.startswith("PASSED: no change in the calls (accepted: static-blas)\n")
    assert mkltrace("diff", base, saved("more.json", gemm() * 2, STATIC), *ACCEPT).returncode == 1
    assert mkltrace("diff", base, saved("other.json", gemm(), LEFT_RUNNING.of(name="")), *ACCEPT).returncode == 2


def test_the_exit_code_follows_the_verdict_when_damage_is_accepted(write):
    log = write("torn.log", gemm() + gemm()[:30] + "\n")
    assert mkltrace("diff", log, log, "--strict", "--accept", "damaged-lines").returncode == 2
    assert mkltrace("diff", log, log, "--strict", "--accept", "damaged-lines,strict-damage").returncode == 0


@pytest.mark.parametrize(
    ("form", "runs"),
    [
        *((form, 2) for form in ("table", "markdown", "json", "csv", "junit", "html")),
        ("json", 3),
        ("csv", 3),
        ("html", 3),
    ],
)
def test_every_format_shows_what_was_accepted(saved, form, runs):
    done = mkltrace("diff", *[saved("run.json", gemm(), STATIC)] * runs, *ACCEPT, "--format", form)
    assert (done.returncode, "static-blas" in done.stdout, "libmd.so" in done.stdout) == (0, True, True)
    if form == "csv":
        rows = [row for row in csv.DictReader(done.stdout.splitlines()) if row["table"] == "Accepted"]
        assert [row["code"] for row in rows] == ["static-blas"] * 2


@pytest.mark.parametrize("code", ["static-blass", "damage"])
def test_a_code_of_no_blind_spot_is_an_error(saved, code):
    run = saved("run.json", gemm())
    for command in ("diff", run, run), ("baseline", run):
        done = mkltrace(*command, "--accept", code)
        assert (done.returncode, done.stdout, "--accept" in done.stderr) == (2, "", True)
    with pytest.raises(api.Error, match="accept"):
        api.diff(run, run, accept=code)


def test_a_baseline_keeps_the_blind_spot_that_it_accepted(saved, write):
    run, kernels = saved("run.json", gemm(), STATIC), saved("kernels.json", gemm() * 5)
    whole = saved("whole.json", gemm())
    mkltrace("baseline", kernels, "-o", baseline := kernels.with_name("baseline.json"))
    assert mkltrace("baseline", run, "-o", baseline).returncode == 2

    failed = mkltrace("diff", baseline, run, *ACCEPT)
    _, *command = shlex.split(failed.stdout.splitlines()[-1])
    done = mkltrace(*command)
    assert (done.returncode, "Accepted static-blas" in done.stderr) == (0, True)
    assert mkltrace("diff", baseline, whole).returncode == 2
    assert mkltrace("diff", baseline, whole, *ACCEPT).returncode == 0


@pytest.mark.filterwarnings("error")
def test_python_accepts_a_blind_spot(saved):
    base, more = saved("base.json", gemm(), STATIC), saved("more.json", gemm() * 2, STATIC)
    assert api.diff(base, base, accept="static-blas") == []
    assert len(api.diff(base, more, accept=["static-blas", "dlsym"])) == 1
    result = api.compare(base, base, accept="static-blas")
    assert (result["passed"], [row["code"] for row in result["accepted"]]) == (True, ["static-blas"] * 2)


def test_python_saves_a_baseline_with_an_accepted_blind_spot(saved, tmp_path):
    with pytest.warns(UserWarning, match="libmd.so"):
        profile = api.load(saved("run.json", gemm(), STATIC))
    with pytest.raises(api.Error, match="calls may be missing"):
        profile.save_baseline(tmp_path / "kernels.json")
    profile.save_baseline(tmp_path / "kernels.json", accept="static-blas")
    assert api.diff(tmp_path / "kernels.json", profile, accept="static-blas") == []


@pytest.mark.parametrize("empty_sides", [[0], [1]])
def test_an_incomplete_side_without_calls_gets_a_verdict(saved, empty_sides):
    sides = [saved(f"{n}.json", "", STATIC) if n in empty_sides else saved(f"{n}.json", gemm()) for n in (0, 1)]
    for options in [], ["--max-slowdown", "50%"]:
        done = mkltrace("diff", *sides, *options, "--format", "json")
        result = json.loads(done.stdout)
        assert (done.returncode, result["complete"], result["passed"]) == (2, False, False)
    assert mkltrace("diff", *sides, *ACCEPT, "--fail-on", "work").returncode != 0  # nothing is left to compare
    with pytest.warns(UserWarning, match="libmd.so"):
        assert not api.compare(*sides)["complete"]


@pytest.mark.parametrize(("accept", "said"), [("no-library", "False\n"), ("dlsym", "")])
def test_a_capture_accepts_only_the_named_blind_spot_and_keeps_it(accept, said):
    code = f"import mkltrace\nwith mkltrace.capture(accept={accept!r}) as trace: pass\nprint(trace.complete)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, "library was loaded" in done.stderr) == (said, not said)
