"""Programs that hide their stdout, and programs with workers."""

import json
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.real_mkl.support import calls_in, output_of
from tests.support import COMMAND, mkltrace, need, on_terminal

HERE = Path(__file__).parent / "programs"
SCENE = [sys.executable, str(HERE / "scenes.py")]
PYTEST = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--noconftest", str(HERE / "scenes.py")]
START_METHODS = ["fork", "spawn", "forkserver"]

REDIRECTED = {("DDOT", 1, None): 1, ("DDOT", 2, None): 1, ("DDOT", 3, None): 1, ("DDOT", 4, "hidden"): 1}
OVERLAPPING = {
    ("DDOT", 1, None): 1,
    ("DDOT", 2, "fit/task2"): 2,
    ("DDOT", 2, "fit/task2/inner"): 2,
    ("DDOT", 3, "fit/task3"): 3,
    ("DDOT", 3, "fit/task3/inner"): 3,
    ("DDOT", 9, "fit"): 2,
}


@pytest.fixture
def env(env, tmp_path_factory):
    return env | {"MKLTRACE_TMPDIR": str(tmp_path_factory.mktemp("tmp"))}


@pytest.fixture
def traced(env, tmp_path):
    def traced(command, *options):
        done = mkltrace("run", "-o", tmp_path / "p.json", *options, "--", *command, env=env)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "MKL" not in done.stdout
        return calls_in(json.loads((tmp_path / "p.json").read_text()))

    return traced


def leftovers(env):
    return list(Path(env["MKLTRACE_TMPDIR"]).iterdir())


def wait_for(path):
    for _ in range(3000):
        if path.exists():
            return True
        time.sleep(0.02)
    return False


def test_pytest_s_capture_hides_no_call(traced):
    assert traced(PYTEST) == {("DDOT", 3, "test"): 1}


def test_nor_does_it_under_a_launcher(traced, mpirun):
    assert traced([*mpirun, "--tag-output", *PYTEST, "-q"]).keys() == {("DDOT", 3, "test")}


def test_no_redirection_hides_a_call(traced, env):
    assert (traced([*SCENE, "redirect"]), leftovers(env)) == (REDIRECTED, [])


def test_nor_does_it_on_a_terminal(env, tmp_path):
    shown = on_terminal("run", "-o", tmp_path / "p.json", "--", *SCENE, "redirect", env=env)
    assert (shown, calls_in(json.loads((tmp_path / "p.json").read_text()))) == ("", REDIRECTED)


@pytest.mark.parametrize(("flags", "options"), [([], ["--phase", r"step (\w+)"]), (["-DMARKERS"], [])])
def test_a_c_program_s_buffered_lines_keep_their_place(traced, env, tmp_path, flags, options):
    library = Path(env["MKL_LIBRARY"])
    compiler = need(shutil.which("gcc"), "gcc")
    output_of([compiler, *flags, HERE / "buffered.c", library, f"-Wl,-rpath,{library.parent}", "-o", tmp_path / "app"])
    assert traced([tmp_path / "app"], *options) == {("DDOT", 1, "one"): 1, ("DDOT", 2, "two"): 1}


def test_a_launcher_in_a_job_script_still_tags_the_ranks(env, mpirun, write):
    script = write("job.sh", f"#!/bin/sh\n{shlex.join([*mpirun, '--tag-output', *SCENE, 'dot', '1'])}\n")
    done = mkltrace("run", "--format", "json", "--", "sh", script, env=env)
    (shape,) = json.loads(done.stderr)["shapes"]
    assert sorted(part["rank"] for part in shape["parts"]) == [0, 1, 2, 3]


@pytest.mark.parametrize("redirection", ["", "> /dev/null 2>&1"])
def test_a_process_left_running_goes_on_calling(env, tmp_path, redirection):
    script = f"{shlex.join([*SCENE, 'outlive', str(tmp_path / 'p.json')])} {redirection} &"
    done = mkltrace("run", "-o", tmp_path / "p.json", "--", "sh", "-c", script, env=env)
    assert wait_for(tmp_path / "p.json.survived")
    assert ("WARNING" in done.stderr, leftovers(env)) == (False, [])


def test_a_program_does_not_block_once_we_are_killed(env, tmp_path):
    script = f"echo ready; exec {shlex.join([*SCENE, 'outlive', str(tmp_path / 'go')])} > /dev/null 2>&1"
    with subprocess.Popen([*COMMAND, "run", "--", "sh", "-c", script], env=env, stdout=subprocess.PIPE) as run:
        run.stdout.readline()
        run.send_signal(signal.SIGKILL)
    (tmp_path / "go").touch()
    assert wait_for(tmp_path / "go.survived")


@pytest.mark.parametrize("method", START_METHODS)
def test_run_keeps_the_regions_of_workers_apart_and_so_does_its_log(traced, tmp_path, method):
    assert traced([*SCENE, "overlap", method], "--log", tmp_path / "app.log") == OVERLAPPING
    assert calls_in(json.loads(mkltrace(tmp_path / "app.log", "--format", "json").stdout)) == OVERLAPPING


def test_the_calls_of_a_worker_that_died_in_a_region_are_kept(traced):
    assert traced([*SCENE, "lose_workers"]) == {("DDOT", 1, None): 1, ("DDOT", 2, "doomed"): 2}


def test_in_a_plain_pipe_a_worker_s_markers_say_whose_they_are(env):
    log = output_of([*SCENE, "overlap", "spawn"], env | {"MKL_VERBOSE": "1"})
    owners = {name: owner for owner, name in re.findall(r"MKLTRACE_BEGIN(@\d+)? (fit|task\d)", log)}
    assert (owners["fit"], len(set(owners.values()))) == ("", 3)
    assert f"MKLTRACE_END{owners['task2']} task2\n" in log


@pytest.mark.parametrize("method", START_METHODS)
def test_capture_has_the_calls_and_regions_of_its_workers(env, tmp_path, method):
    assert output_of([*SCENE, "capture_overlap", method, tmp_path / "p.json"], env) == ""
    assert (calls_in(json.loads((tmp_path / "p.json").read_text())), leftovers(env)) == (OVERLAPPING, [])


def test_run_around_a_capture_has_them_too(traced, tmp_path):
    assert traced([*SCENE, "capture_overlap", "spawn", tmp_path / "inner.json"]) == OVERLAPPING


@pytest.mark.parametrize("method", START_METHODS)
def test_a_pool_from_one_capture_is_quiet_after_it_and_heard_in_the_next(env, method):
    done = subprocess.run([*SCENE, "reuse_pool", method], env=env, capture_output=True, text=True, timeout=100)
    assert (done.stdout, done.stderr) == ("2 3\n", "")


@pytest.mark.parametrize("method", START_METHODS)
def test_an_older_pool_raises_if_it_works_but_not_if_it_idles(env, method):
    output = output_of([*SCENE, "use_older_pool", method], env)
    assert re.match(r"1\nFalse .* was started before the block", output)


def test_a_trace_cannot_be_read_early_and_knows_a_region_without_calls(env):
    assert re.fullmatch(r".*read it after the block\n1 0 0\n", output_of([*SCENE, "ask_early"], env))


def test_capture_has_the_calls_that_only_the_log_shows_and_prints_none(env):
    assert output_of([*SCENE, "capture_random_numbers"], env) == "DDOT2 vdRngUniform2 vslNewStream\n"


def test_a_log_that_was_on_before_a_capture_gets_the_block_s_calls_too(env):
    output = output_of([*SCENE, "capture_random_numbers"], env | {"MKL_VERBOSE": "1"})
    assert (output.count(" DDOT("), output.count(" vdRngUniform(")) == (3, 3)
    assert output.endswith("DDOT2 vdRngUniform2 vslNewStream\n")


def test_capture_raises_for_a_blind_spot_as_on_any_library(env):
    code = """if 1:
        import ctypes, os, subprocess, sys, mkltrace
        with mkltrace.capture():
            ctypes.CDLL(os.environ["MKL_LIBRARY"]).cblas_ddot(0, None, 1, None, 1)
            subprocess.run([sys.executable, "-c", ""], env={"MKLTRACE_READERS": ""})
    """
    done = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert (done.returncode, "was started without LD_PRELOAD" in done.stderr) == (1, True)
