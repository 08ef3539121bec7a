"""Python's stacks, the wheels' own OpenBLAS, and `capture`."""

import os
import shutil
import subprocess
import sys
import tempfile

import pytest

from tests.tracer.support import PROGRAMS, Traced, files_of, site


def test_numpy_scipy_and_scikit_learn_s_workers_have_the_user_s_lines_and_the_same_results(tmp_path):
    shutil.copy(PROGRAMS / "science.py", tmp_path)
    env = {"OMP_NUM_THREADS": "2"}
    traced = Traced(tmp_path, sys.executable, "science.py", env=env)

    calls = traced.counts("name", "site", "function")
    assert (
        calls["DSYRK", site("science.py", "gram"), "fit"] == calls["DPOTRF", site("science.py", "cholesky"), "fit"] == 1
    )
    assert {each.partition(":")[0] for each in traced.counts("site")} == {"science.py"}
    assert {thread for each, thread in traced.counts("site", "thread") if each == site("science.py", "kmeans")} == {
        0,
        1,
    }
    assert {"site": site("science.py", "gram"), "text": "gram = a.T @ a"} in traced.profile["source_lines"]
    assert any("(sklearn/cluster/_kmeans.py:" in stack[-1] for stack in traced.stacks_of("DGEMM"))
    assert traced.stdout == subprocess.check_output(
        [sys.executable, "science.py"], cwd=tmp_path, env=os.environ | env, text=True
    )


def test_joblib_s_workers_are_told_apart(tmp_path):
    script = """if 1:
        import os, joblib, numpy as np
        def work(n):
            np.ones((n, 2)) @ np.ones((2, 2))
            return os.getpid()
        print(*joblib.Parallel(2)(joblib.delayed(work)(n) for n in range(2, 8)))
    """
    (tmp_path / "jobs.py").write_text(script)
    traced = Traced(tmp_path, sys.executable, "jobs.py")
    products = {
        (n, process, each)
        for name, n, process, each in traced.counts("name", "n", "process", "site")
        if name == "DGEMM"
    }
    assert products == {(n, int(pid), "jobs.py:4") for n, pid in enumerate(traced.stdout.split(), 2)}
    assert traced.exit_code == 0


def test_the_default_run_gives_sites_on_numpy_from_pypi(tmp_path):
    (tmp_path / "fit.py").write_text("import numpy\nx = numpy.ones(9)\nfor _ in range(7):\n    x @ x\n")
    traced = Traced(tmp_path, sys.executable, "fit.py", trace=None, options=["--only", "ddot"])
    assert (traced.counts("site"), traced.profile["seen_by"]) == ({"fit.py:4": 7}, ["tracer"])


@pytest.fixture
def scene():
    def run(*arguments):
        env = os.environ | {"MKLTRACE_TMPDIR": temporary}
        done = subprocess.run(
            [sys.executable, "captures.py", *arguments],
            cwd=PROGRAMS,
            env=env,
            capture_output=True,
            text=True,
            timeout=100,
        )
        assert (done.stderr, os.listdir(temporary)) == ("", [])
        return done.stdout.splitlines()

    with tempfile.TemporaryDirectory() as temporary:
        yield run


def test_capture_sees_a_blas_that_the_block_imports(scene):
    assert scene("import_inside") == [f"{site('captures.py', 'multiply')} multiply"]


def test_captures_nest_and_leave_nothing_behind(scene):
    assert scene("nested") == ["[('size4', 1)]", "[('size3', 1), ('size4', 1), ('size5', 1)]", "[] None"]


def test_a_process_may_capture_any_number_of_times(scene):
    assert scene("many") == ["{1}"]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pool_from_one_capture_is_quiet_after_it_and_heard_in_the_next(scene, method):
    assert scene("reuse_pool", method) == ["[('main/size2', 1), ('main/size3', 2)]", "[('size5', 1)]"]


def test_capture_sees_a_ctypes_function_that_was_looked_up_before(scene):
    assert scene("looked_up_before", files_of("openblas")[0]) == ["1"]


@pytest.mark.parametrize(
    ("name", "words"),
    [("older_pool", "was started before the block"), ("own_environment", "without LD_PRELOAD"), ("no_blas", "no BLAS")],
)
def test_capture_raises_where_it_could_not_see(scene, name, words):
    (message,) = scene("refused", name)
    assert message.startswith("False")
    assert words in message


def test_run_and_a_capture_inside_it_both_have_the_calls(tmp_path):
    traced = Traced(tmp_path, sys.executable, PROGRAMS / "captures.py", "many")
    assert (traced.stdout, traced.counts("name", "region")["DGEMM", "size2"]) == ("{1}\n", 30)
