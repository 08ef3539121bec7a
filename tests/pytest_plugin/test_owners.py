"""Every call of a suite belongs to something that the baseline gates, and the plugin changes no test."""

import json
import re
from importlib.util import find_spec

import pytest

from tests.support import need

GATE = "--mkltrace-baseline=kernels.json"
UPDATE = "--mkltrace-update"
XDIST = ("-p", "xdist", "-n", "2")

WORK = """
import os
import numpy as np

def work(place, size=40):
    for _ in range(100 if os.environ.get("MORE") else 1):
        np.linalg.solve(np.eye(size), np.ones(size))
"""
CONFTEST = """
import pytest
from work import work

work("conftest")

def pytest_sessionstart(): work("hook")

def pytest_runtest_setup(item):
    if item.name == "test_hooked": work("hook of a test")

@pytest.fixture(scope="session", params=[10, 90])
def size(request): return request.param

@pytest.fixture(scope="session")
def model(size):
    work("shared", size)
    yield
    work("shared teardown", size)
"""
SUITE = """
import unittest
import pytest
from work import work

work("import")

def pytest_generate_tests(metafunc):
    if metafunc.function.__name__ == "test_hooked": work("collection")

@pytest.fixture
def own():
    yield
    work("teardown")

def test_hooked(): pass
def test_first(model): pass
def test_second(model, own): import lazy

@pytest.mark.xfail
def test_xpass(): work("xpass")

@pytest.mark.xfail(strict=True)
def test_xfail():
    work("xfail")
    assert False

def test_skipped():
    work("skip")
    pytest.skip()

class TestClass(unittest.TestCase):
    @classmethod
    def tearDownClass(cls): work("class")
    def test_it(self): pass
"""
SOLVES_BY_ENTRY = {
    "[hooks]": 1,
    "conftest.py::[import]": 1,
    "conftest.py::[fixture model-10]": 2,
    "conftest.py::[fixture model-90]": 2,
    "lazy.py::[import]": 1,
    "test_it.py::[import]": 1,
    "test_it.py::[collection]": 1,
    "test_it.py::TestClass::[fixture _unittest_setUpClass_fixture_TestClass]": 1,
    "test_it.py::test_hooked::[teardown]": 1,
    "test_it.py::test_second[10]::[teardown]": 1,
    "test_it.py::test_second[90]::[teardown]": 1,
    "test_it.py::test_xpass": 1,
    "test_it.py::test_xfail": 1,
    "test_it.py::test_skipped": 1,
}


@pytest.fixture
def suite(project):
    files = {"work.py": WORK, "conftest.py": CONFTEST, "test_it.py": SUITE, "lazy.py": "import work; work.work('lazy')"}
    for name, text in files.items():
        project.write(name, text)
    return project


def stored(project):
    return json.loads((project.folder / "kernels.json").read_text())


def failed(run):
    """The entries that pytest's summary has as failed. Its last line and its JUnit file must have as many."""
    names = set(re.findall(r"(?m)^FAILED (.*?)(?:::\[calls])?(?: - .*)?$", run.output))
    assert run.output.splitlines()[-1].strip("= ").startswith(f"{len(names)} failed")
    assert run.junit_failures == len(names)
    return names


def test_each_call_has_one_entry_whatever_runs_and_more_of_them_fail(suite):
    assert suite.pytest(GATE, UPDATE, *XDIST).exit_code == 0
    entries = stored(suite)["tests"] | stored(suite)["outside"]
    solves = {name: row["calls"] for name, rows in entries.items() for row in rows if row["name"] == "DGESV"}
    assert solves == SOLVES_BY_ENTRY

    assert suite.pytest(GATE, "--mkltrace-fail-on=change").exit_code == 0
    subset = suite.pytest(GATE, "--mkltrace-fail-on=change", "-k", "second and 90")
    assert (subset.exit_code, "Vanished" in subset.output) == (0, False)

    run = suite.pytest(GATE, "-vv", MORE="1")
    assert (run.exit_code, failed(run)) == (1, set(SOLVES_BY_ENTRY))
    assert "more    DGESV" in run.failures["[fixture model-10]"]

    # A baseline of only tests, as an earlier release wrote it, passes and says what it lacks.
    tests = {name: rows for name, rows in stored(suite)["tests"].items() if not name.endswith(("xfail", "skipped"))}
    suite.write("kernels.json", json.dumps({"schema": 1, "kind": "pytest", "seen_by": ["tracer"], "tests": tests}))
    run = suite.pytest(GATE)
    assert run.exit_code == 0
    assert "an earlier release wrote kernels.json: 2 tests and 11 other entries" in run.output


def test_set_ups_that_differ_do_not_share_an_entry(project):
    project.write("work.py", WORK)
    project.write(
        "test_it.py",
        """
        import os
        import pytest
        from work import work

        LARGE, SMALL = [90], [80 if "GROWN" in os.environ else 20]

        @pytest.fixture(scope="session")
        def size(request): return request.param[0]

        @pytest.fixture(scope="session")
        def model(size): work("", size)

        @pytest.mark.parametrize("size", [LARGE], indirect=True)
        def test_large(model): pass

        @pytest.mark.skip
        @pytest.mark.parametrize("size", [SMALL], indirect=True)
        def test_skipped(model): pass

        @pytest.mark.parametrize("size", [LARGE, SMALL], indirect=True)
        def test_both(model): pass

        @pytest.mark.parametrize("size", [SMALL], indirect=True)
        def test_small(model): pass

        @pytest.fixture(scope="module", params=[[], 0, "0", pytest.param({})])
        def own(request): work("", 10 + request.param_index)

        def test_own(own): pass
        """,
    )
    project.pytest(GATE, UPDATE)
    entries = {name.removeprefix("test_it.py::"): rows for name, rows in stored(project)["outside"].items()}
    assert {name: row["args"]["n"] for name, rows in entries.items() for row in rows if row["name"] == "DGESV"} == {
        "test_large[size0]::[fixture model-?]": 90,
        "test_both[size0]::[fixture model-?]": 90,
        "test_both[size1]::[fixture model-?]": 20,
        "test_small[size0]::[fixture model-?]": 20,
        "[fixture own-#0]": 10,
        "[fixture own-0]": 11,
        "[fixture own-'0']": 12,
        "[fixture own-#3]": 13,
    }
    run = project.pytest(GATE, "--mkltrace-fail-on=change", "-k", "not large", GROWN="1")
    assert failed(run) == {f"test_it.py::test_{name}::[fixture model-?]" for name in ("both[size1]", "small[size0]")}


def test_only_what_has_the_calls_of_something_gone_passes_without_an_entry(project):
    project.write("work.py", WORK)
    before = """
        import pytest
        from work import work

        @pytest.fixture(scope="module")
        def shared(): work("", 30)

        @pytest.mark.parametrize("name", ["a"])
        def test_cases(name, shared): work("", 40)

        def test_small(): work("", 20)
        def test_large(): work("", 300)
        """
    project.write("test_it.py", before)
    project.pytest(GATE, UPDATE)

    (project.folder / "test_it.py").unlink()
    project.write("test_moved.py", before.replace("shared", "model"))
    assert project.pytest(GATE).exit_code == 0

    grown = before.replace('small(): work("", 20)', 'grown(): work("", 60)').replace('["a"]', '["b", "c"]')
    project.write("test_moved.py", grown.replace('large(): work("", 300)', "without_calls(): pass"))
    run = project.pytest(GATE)
    assert (run.exit_code, failed(run)) == (1, {"test_moved.py::test_grown", "test_moved.py::test_cases[c]"})

    project.pytest(GATE, UPDATE)
    assert list(stored(project)["outside"]) == ["test_moved.py::[fixture shared]"]


def test_a_blind_spot_fails_the_run_wherever_it_is_until_it_is_accepted(project):
    project.write(
        "test_it.py",
        """
        import subprocess, sys
        import pytest
        from model import fit

        def hide(): subprocess.run([sys.executable, "-c", ""], env={"MKLTRACE_READERS": ""})

        @pytest.fixture(scope="module")
        def shared(): hide()

        def test_shared(shared): fit()

        @pytest.mark.kernel_gate(accept="untraced-child")
        @pytest.mark.kernel_calls({"?potrf": 1})
        def test_marked(kernel_trace):
            hide()
            fit()
            assert kernel_trace.select("?potrf").calls == 1
        """,
    )
    run = project.pytest(GATE, UPDATE)
    assert (run.exit_code, failed(run)) == (1, {"test_it.py::[fixture shared]"})
    assert "--mkltrace-accept=untraced-child" in run.output

    run = project.pytest(GATE, "--mkltrace-accept=untraced-child")
    assert (run.exit_code, "Accepted untraced-child: " in run.output) == (0, True)


def test_the_plugin_changes_no_test(project):
    need(find_spec("pyfakefs"), "pyfakefs")
    project.write(
        "test_it.py",
        """
        import os, random, sys, threading
        from concurrent.futures import ThreadPoolExecutor
        from unittest import mock
        import numpy as np
        import pytest
        from model import fit

        FITS = 2 if "WASTE" in os.environ else 1
        seen = set()

        @pytest.mark.parametrize("trial", range(2))
        def test_generators_stay_unseeded(trial):
            drawn = {random.random(), np.random.random(), np.random.default_rng().random()}
            assert not drawn & seen
            seen.update(drawn)
            fit()

        def test_a_fake_file_system(fs, kernel_trace):
            fit()
            assert kernel_trace.select("?potrf").calls >= 1
            assert not os.path.exists(__file__)

        def test_a_removed_folder(tmp_path, monkeypatch, capfd):
            monkeypatch.chdir(tmp_path)
            tmp_path.rmdir()
            fit()
            assert capfd.readouterr() == ("", "")

        class TestSharedMocks:
            @pytest.fixture(scope="class")
            def mocks(self):
                names = ["builtins.open", "os.mkdir", "os.getpid", "time.monotonic_ns", "pathlib.Path.touch"]
                with mock.patch.dict(os.environ, clear=True), mock.patch("sys.platform", "win32"):
                    yield [mock.patch(name).start() for name in names]
                    mock.patch.stopall()

            @pytest.mark.parametrize("trial", range(2))
            def test_mocks(self, mocks, trial):
                for _ in range(FITS): fit()
                assert os.environ.keys() <= {"PYTEST_CURRENT_TEST"}
                assert [each.mock_calls for each in mocks if each is not os.getpid] == [[]] * 4

        @pytest.fixture
        def removing(tmp_path):
            precious, stop = tmp_path / "precious", threading.Event()
            precious.touch()
            def remove():
                while not stop.wait(0.0002): os.remove(precious)
            with mock.patch("os.remove"), ThreadPoolExecutor() as pool:
                removal = pool.submit(remove)
                yield
                stop.set()
            assert precious.exists() and not removal.exception()

        def test_a_thread_keeps_its_mocks(removing): fit()

        class TestSharedFileSystem:
            @pytest.mark.parametrize("trial", range(2))
            def test_shared_fake(self, fs_class, trial):
                fit()
                assert not os.path.exists(__file__)
        """,
    )
    options = "-p", "pyfakefs.pytest_plugin", GATE
    run = project.pytest(*options, UPDATE)
    assert (run.exit_code, len(run.passed)) == (0, 9), run.output
    run = project.pytest(*options, WASTE="1")
    assert (run.passed, "Compared 9 tests with kernels.json: 9 failed." in run.output) == (set(), True)
