"""The marker and the fixture, which need no flag."""

from importlib.metadata import requires


def test_limits_fail_the_test_and_name_the_lines(project):
    project.write(
        "test_it.py",
        """
        import unittest
        from unittest.mock import mock_open
        import numpy as np
        import pytest
        from model import fit

        limit = pytest.mark.kernel_calls

        @limit({"?potrf": 2, "?getri": 0})
        def test_within(): fit()

        @limit({"?potrf": 1})
        def test_beyond(monkeypatch):
            monkeypatch.setattr("builtins.open", mock_open())  # it is still there when the calls are read
            monkeypatch.setattr("os.listdir", lambda folder: [])
            fit()

        def test_marked_by_itself(request): request.applymarker(limit({"?potrf": 0}))

        @limit({"?syevd": 1})
        def test_a_workspace_query_is_no_call(): np.linalg.eigh(np.eye(9))

        @limit({"?potrf": 0})
        def test_its_own_failure_comes_first():
            fit()
            assert False, "its own"

        @limit({"?potrf": 0, "?gesv": 0})
        class TestClass(unittest.TestCase):
            @limit({"?potrf": 2})
            def test_nearest(self): fit()

            @limit({"?potrf": 2})
            def test_inherited(self): np.linalg.inv(np.eye(9))

        @pytest.mark.xfail(strict=True)
        @limit({"?potrf": 0})
        def test_expected_to_fail(): fit()
        """,
    )
    run = project.pytest(WASTE="1")
    assert run.passed == {"test_within", "test_a_workspace_query_is_no_call", "test_nearest"}
    assert "needs --mkltrace" in run.failures.pop("test_marked_by_itself")
    assert set(run.failures) == {"test_beyond", "test_its_own_failure_comes_first", "test_inherited"}
    assert run.failures["test_beyond"].splitlines() == [
        "2 calls of ?potrf, and at most 1 allowed",
        "  DPOTRF at model.py:10 (1 call): again = np.linalg.cholesky(gram)",
        "  DPOTRF at model.py:8 (1 call): factor = np.linalg.cholesky(gram)",
    ]
    assert "its own" in run.failures["test_its_own_failure_comes_first"]
    assert "= mkltrace =" not in run.output


def test_a_test_has_its_own_calls_and_those_of_its_workers(project):
    project.write("lazy.py", "from model import fit\nfit()\n")
    project.write(
        "test_it.py",
        """
        import multiprocessing, runpy, subprocess, sys
        from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
        import pytest
        from model import fit

        fit()
        pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))

        @pytest.fixture(scope="module", params=[1, 2])
        def shared():
            yield fit()
            fit()

        @pytest.fixture(scope="session")
        def late(): fit()

        @pytest.fixture
        def own(): fit()

        def factorizations(trace):
            return trace.select("?potrf").calls

        def test_untraced_and_starts_the_pool(): pool.submit(fit).result()

        def test_the_pool_of_another_test(kernel_trace):
            pool.submit(fit).result()
            assert factorizations(kernel_trace) == 1

        def test_fixtures(own, shared, request, kernel_trace):
            assert factorizations(kernel_trace) == 1
            request.getfixturevalue("late")
            fit()
            assert factorizations(kernel_trace) == 2

        def test_imports(kernel_trace):
            import lazy
            assert kernel_trace.calls == 0
            runpy.run_path(lazy.__file__)
            assert factorizations(kernel_trace) == 1

        def test_workers(kernel_trace):
            ThreadPoolExecutor().submit(fit).result()
            with multiprocessing.get_context("fork").Pool(1) as forked:
                forked.apply(fit)
            subprocess.run([sys.executable, "-c", "import model; model.fit()"], check=True)
            assert (factorizations(kernel_trace), kernel_trace.select("sdot").calls) == (3, 0)
        """,
    )
    run = project.pytest("--capture=sys")
    assert (run.failures, len(run.passed)) == ({}, 6)


def test_a_gated_test_that_cannot_be_checked_is_an_error(project):
    project.write(
        "test_it.py",
        """
        import subprocess, sys
        import pytest

        limit = pytest.mark.kernel_calls
        SERVER = "import model; print(flush=True); input(); model.fit(); print(flush=True); input()"

        @limit({"?potrf": 0})
        def test_no_blas(): pass

        @limit({"potrf": 0})
        def test_typing_error(): import numpy

        @limit({"?potrf": "1"})
        def test_no_number(): pass

        @limit({"?potrf": 0})
        def test_child_without_the_tracer(): subprocess.run([sys.executable, "-c", ""], env={"MKLTRACE_READERS": ""})

        @pytest.fixture(scope="module")
        def server():
            pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            with subprocess.Popen([sys.executable, "-c", SERVER], env={"MKLTRACE_READERS": ""}, **pipes) as process:
                process.stdout.readline()
                yield process
                process.kill()

        @limit({"?potrf": 0})
        def test_shared_server_without_the_tracer(server):
            server.stdin.write(b"\\n")
            server.stdin.flush()
            server.stdout.readline()
        """,
    )
    run = project.pytest("-s", "-p", "xdist", "-n", "1")
    assert (run.exit_code, run.passed) == (1, set())
    assert "5 errors" in run.output
    assert "no BLAS, LAPACK or FFT library was loaded" in run.failures["test_no_blas"]
    assert "did you mean '?potrf'?" in run.failures["test_typing_error"]
    assert "one dictionary of routines and counts" in run.failures["test_no_number"]
    assert "started without LD_PRELOAD" in run.failures["test_child_without_the_tracer"]
    assert "worked during it" in run.failures["test_shared_server_without_the_tracer"]


def test_without_the_tracer_only_gated_tests_suffer(project):
    project.write("conftest.py", "from mkltrace.tracer import preload\npreload._built_path = lambda: ''")
    project.write(
        "test_it.py",
        """
        import pytest
        from model import fit

        def test_free(): fit()

        @pytest.mark.kernel_calls({"?potrf": 9})
        def test_gated(): fit()
        """,
    )
    run = project.pytest("--mkltrace")
    assert run.passed == {"test_free"}
    assert "the tracer was not built" in run.failures["test_gated"]
    assert "Calls may be missing: the tracer was not built" in run.output


def test_unused_it_loads_and_changes_nothing(project):
    project.write(
        "test_it.py",
        """
        import os, sys
        import pytest

        def test_untouched():
            loaded = {name for name in sys.modules if name.startswith("mkltrace")}
            assert loaded == {"mkltrace", "mkltrace.pytest_plugin"}
            assert "MKLTRACE_READERS" not in os.environ

        @pytest.fixture
        def marking(request): request.applymarker(pytest.mark.kernel_calls({"?potrf": 0}))

        def test_marked_too_late(marking): pass
        """,
    )
    run = project.pytest("--strict-markers", "-Werror")
    assert run.passed == {"test_untouched"}
    assert "needs --mkltrace" in run.failures["test_marked_too_late"]
    assert [each for each in requires("mkltrace") if "pytest" in each and "extra" not in each] == []


def test_an_installed_package_whose_tests_run_is_the_user_s_own_code(project):
    project.write("site-packages/solver/__init__.py", (project.folder / "model.py").read_text())
    project.write("site-packages/solver/test_it.py", "import solver\ndef test_it(): solver.fit()\n")
    run = project.pytest("--mkltrace", "site-packages/solver")
    assert "solver/__init__.py:8  factor = np.linalg.cholesky(gram)" in run.output
