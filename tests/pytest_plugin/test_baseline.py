import json
import shlex
import shutil
import subprocess
from argparse import ArgumentParser
from unittest.mock import Mock

import pytest

from mkltrace import Error
from mkltrace.pytest_plugin import pytest_addoption
from mkltrace.pytest_plugin.settings import Settings
from mkltrace.storage.suite_baseline import SuiteBaseline
from tests.support import FORMATS, need

GATE = "--mkltrace-baseline=kernels.json"
UPDATE = "--mkltrace-update"
XDIST = ("-p", "xdist", "-n", "2")
SUITE = """
import os
import pytest

SIZE = int(os.environ.get("SIZE", 100))

def test_pure():
    if os.environ.get("IMPURE"):
        __import__("model").fit()

@pytest.mark.parametrize("name", ["a::b", "c"])
def test_fit(name):
    from model import fit
    fit(SIZE)

@pytest.mark.kernel_gate(False)
def test_erratic():
    from model import fit
    fit(2 + os.getpid() % 97)
"""
FITS = {"test_fit[a::b]", "test_fit[c]"}


@pytest.fixture
def gated(project):
    """With the baseline that the first release of the plugin wrote for these tests."""
    project.write("tests/test_it.py", SUITE)
    shutil.copy(FORMATS / "pytest-1.json", project.folder / "kernels.json")
    return project


def entries(project):
    return json.loads((project.folder / "kernels.json").read_text())["tests"]


def test_workers_of_xdist_write_a_sorted_entry_for_each_test(project):
    project.write("tests/test_it.py", SUITE + "\ndef test_broken(): assert False\n")
    run = project.pytest(GATE, UPDATE, *XDIST)
    written = entries(project)
    assert list(written) == [f"tests/test_it.py::{name}" for name in (*sorted(FITS), "test_pure")]
    assert written["tests/test_it.py::test_pure"] == []
    cholesky = {"name": "DPOTRF", "library": "openblas", "args": {"uplo": "L", "n": 100, "lda": 100}, "calls": 1}
    assert cholesky in written["tests/test_it.py::test_fit[c]"]
    assert "tests/test_it.py::test_fit[c]: " in run.output
    assert "model.py:8  factor = np.linalg.cholesky(gram)" in run.output


def test_the_tests_that_changed_fail_and_tell_where_and_how_to_accept_it(gated):
    run = gated.pytest(GATE, "--capture=tee-sys", "--mkltrace-fail-on=change", WASTE="1", IMPURE="1")
    assert set(run.failures) == {*FITS, "test_pure"}
    explanation = run.failures["test_fit[c]"]
    assert "more    DPOTRF uplo=L n=100 lda=100" in explanation
    assert "DPOTRF at model.py:10 (1 call): again = np.linalg.cholesky(gram)" in explanation

    def calls():  # the old file says "mkl" for every library, and its first update corrects that
        return {test: [{**row, "library": None} for row in rows] for test, rows in entries(gated).items()}

    before = calls()
    _, *accept = shlex.split(explanation.splitlines()[-1])
    assert gated.pytest(*accept, WASTE="1").exit_code == 0
    assert [test for test, rows in calls().items() if rows != before[test]] == ["tests/test_it.py::test_fit[c]"]
    assert entries(gated).keys() == before.keys()


def test_a_partial_run_from_elsewhere_finds_its_entry_and_misses_no_other(gated):
    (gated.folder / "pytest.ini").unlink()  # so pytest's own root moves too
    run = gated.pytest("--mkltrace-baseline", "../kernels.json", "-k", "pure", cwd="tests")
    assert run.exit_code == 0
    assert "Compared 1 test with ../kernels.json: 0 failed." in run.output
    assert "Vanished" not in run.output


def test_a_renamed_test_is_held_to_its_old_entry_and_then_updated(gated):
    gated.write("tests/test_it.py", SUITE.replace('"a::b"', '"new"'))
    run = gated.pytest(GATE, *XDIST)
    assert run.exit_code == 0
    assert "one that has vanished: 1 test\n  tests/test_it.py::test_fit[new]\n" in run.output
    assert gated.pytest(GATE, "-k", "new", WASTE="1").exit_code == 1

    gated.pytest(GATE, UPDATE, "-k", "new")
    assert [test.partition("::")[2] for test in entries(gated)] == ["test_fit[c]", "test_fit[new]", "test_pure"]


def test_the_gate_on_work_allows_a_harmless_change_of_size(gated):
    strict = '\n@pytest.mark.kernel_gate(tolerance="1%")\ndef test_pure(): test_fit("")\n'
    gated.write("tests/test_it.py", SUITE + strict)
    document = json.loads((gated.folder / "kernels.json").read_text())
    document["tests"]["tests/test_it.py::test_pure"] = document["tests"]["tests/test_it.py::test_fit[c]"]
    gated.write("kernels.json", json.dumps(document))

    run = gated.pytest(GATE, "--mkltrace-fail-on=work", "--mkltrace-tolerance=5%", SIZE="101")
    assert (run.passed, set(run.failures)) == ({*FITS, "test_erratic"}, {"test_pure"})
    assert "increases in work against kernels.json" in run.failures["test_pure"]


def test_by_site_an_edit_above_a_call_is_no_change(gated):
    by_site = (GATE, "--mkltrace-by=site", "tests/test_it.py::test_fit[c]")
    assert "kernels.json has no site for this test" in gated.pytest(*by_site).failures["test_fit[c]"]
    gated.pytest(*by_site, UPDATE)
    gated.write("model.py", "# a new line\n" + (gated.folder / "model.py").read_text())
    assert gated.pytest(*by_site).passed == {"test_fit[c]"}


def test_a_gate_that_compares_nothing_does_not_pass(gated):
    (gated.folder / "tests/test_it.py").rename(gated.folder / "tests/test_moved.py")
    run = gated.pytest(GATE, "-k", "pure")
    assert (run.exit_code, "no test was compared" in run.failures["[mkltrace]"]) == (1, True)

    run = gated.pytest("--mkltrace-baseline=new.json", UPDATE, "-k", "pure")
    assert (run.exit_code, "new.json would check nothing" in run.output) == (1, True)
    assert not (gated.folder / "new.json").exists()


def test_a_bad_request_gets_one_line(project):
    run = project.pytest(GATE)
    (line,) = run.output.split("\n\n")[0].splitlines()
    assert run.exit_code == pytest.ExitCode.USAGE_ERROR
    assert "kernels.json does not exist: add --mkltrace-update" in line


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--mkltrace-baseline="], "needs the name of a file"),
        ([UPDATE], "--mkltrace-update needs --mkltrace-baseline"),
        ([GATE, "--mkltrace-by=rank"], "cannot be compared by 'rank'"),
        (["--mkltrace-accept=untraced"], "'untraced'"),
        ([GATE, UPDATE], "line 2 is a merge-conflict marker"),
    ],
)
def test_a_bad_request_is_refused(tmp_path, arguments, cause):
    (tmp_path / "kernels.json").write_text('{\n<<<<<<< HEAD\n"a": 1}')
    parser = ArgumentParser()
    pytest_addoption(Mock(getgroup=lambda *_: Mock(addoption=parser.add_argument)))
    with pytest.raises(Error, match=cause) as refusal:
        Settings.of(parser.parse_args(arguments), tmp_path)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ((FORMATS / "baseline-1.json").read_text(), "no baseline of tests"),
        ('{"schema": 1, "kind": "pytest", "tests": {"a": [], "a": []}}', "'a' is there twice"),
        ('{"schema": 1, "kind": "pytest", "tests": []}', "is damaged"),
        ('{"schema": 9}', "upgrade mkltrace"),
        ("[]", "is damaged"),
    ],
)
def test_a_damaged_file_is_refused(content, cause):
    with pytest.raises(Error, match=cause):
        SuiteBaseline.parse(content.encode())


def test_changes_to_neighbouring_tests_merge(tmp_path):
    need(shutil.which("git"), "git")
    row = {"name": "DDOT", "library": "mkl", "args": {"n": 1}, "calls": 1}
    versions = {"ours": ([row], []), "base": ([], []), "theirs": ([], [row])}
    for name, (first, last) in versions.items():
        (tmp_path / name).write_text("".join(SuiteBaseline({"t.py::a": first, "t.py::b": last}).text()))
    merged = subprocess.check_output(["git", "merge-file", "-p", *versions], cwd=tmp_path)
    assert SuiteBaseline.parse(merged).rows_by_test == {"t.py::a": [row], "t.py::b": [row]}


def test_a_test_that_fails_or_is_skipped_in_its_own_way_is_not_compared(project):
    project.write(
        "test_it.py",
        """
        import os, unittest
        import pytest
        from model import fit

        BROKEN = "WASTE" in os.environ

        class TestIt(unittest.TestCase):
            def test_skipped(self):
                if BROKEN: self.skipTest("why")
                fit()

            def test_subtest(self):
                with self.subTest():
                    fit()
                    assert not BROKEN
        """,
    )
    project.pytest(GATE, UPDATE)
    before = entries(project)
    output = project.pytest(GATE, "--mkltrace-fail-on=change", WASTE="1").output
    assert "Compared 0 tests with kernels.json: 0 failed." in output
    assert "changes in the calls" not in output

    project.pytest(GATE, UPDATE, WASTE="1")
    assert entries(project) == before


def test_doctests_vanish_only_from_a_run_that_looks_for_them(project):
    project.write("test_it.py", '""">>> _ = fit()"""\nfrom model import fit\ndef test_it(): fit(3)\n')
    project.pytest(GATE, UPDATE, "--doctest-modules")
    project.pytest(GATE, UPDATE)
    assert list(entries(project)) == ["test_it.py::[doctest] test_it", "test_it.py::test_it"]

    project.write("test_it.py", "from model import fit\ndef test_it(): fit(3)\n")
    assert "Vanished: 1 test\n  test_it.py::[doctest] test_it\n" in project.pytest(GATE, "--doctest-modules").output
