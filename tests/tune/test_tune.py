"""Whole tunings, mostly on toy libraries whose DGEMM sleeps, so that no load on the machine can change their order."""

import json
import signal
import subprocess
import time
from threading import Event

import psutil
import pytest

import mkltrace as api
from mkltrace.measure.tune import trials
from mkltrace.measure.tune.lines import Program, Setting
from mkltrace.measure.tune.results import DOUBLE
from mkltrace.model.options import ReplayControls
from mkltrace.model.tuning import TuneOptions
from mkltrace.tracer.preload import why_unavailable
from tests.support import COMMAND, mkltrace, need, on_terminal
from tests.tracer.support import build_library, build_text, files_of

TOY = """
#include <stdlib.h>
#include <unistd.h>
void dgemm_(char *ta, char *tb, int *m, int *n, int *k, double *alpha, double *a, int *lda, double *b, int *ldb,
            double *beta, double *c, int *ldc) {{ c[0] = a[0] * b[0]; {} }}
"""
TOYS = {
    "slow": 'if (getenv("SLEEP")) usleep(atoi(getenv("SLEEP")));',
    "fast": "",
    "wrong": "c[0] += 1;",
    "crashing": "abort();",
    "hanging": "pause();",
}
APP = r"""
#include <stdio.h>
#include <unistd.h>
void dgemm_(char *, char *, int *, int *, int *, double *, double *, int *, double *, int *, double *, double *, int *);
static double a[200 * 200] = {1.5}, c[200 * 200], one = 1;
static int n = 200;
int main(int count, char **words)
{
    if (scanf("%lf", a) < 0 && count > 2)
        return 1;
    dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &one, c, &n);
    fprintf(count > 1 ? fopen(words[1], "w") : stdout, "square %.2f by %d\n", c[0], getpid());
}
"""


@pytest.fixture(scope="module")
def toys(tmp_path_factory):
    need(not why_unavailable(), "the tracer")
    folder = tmp_path_factory.mktemp("toys")
    for name, ending in TOYS.items():
        build_library(folder, f"lib{name}blas.so", TOY.format(ending))
    build_text(folder, APP, None, "-Wl,--no-as-needed", folder / "libslowblas.so")
    return folder


def tune(folder, *arguments, **settings):
    done = mkltrace("tune", "--format", "json", *arguments, cwd=folder, **settings)
    return done, json.loads(done.stdout or "null")


def test_the_fastest_with_the_right_result_wins_and_its_command_works(toys, monkeypatch):
    monkeypatch.chdir(toys)
    monkeypatch.setattr(trials, "_ENOUGH_WITNESSES", 2)
    libraries = [f"lib{name}blas.so" for name in ("wrong", "crashing", "fast")]
    result = api.tune(["env", "SLEEP=700000", "./app"], libraries=libraries, threads=1)

    winner, as_is, wrong, crashing = result["candidates"]
    assert (result["kind"], result["complete"], result["verdict"]) == ("tune", True, "faster")
    assert (winner["library"], winner["winner"], winner["same_result"]) == ("libfastblas.so", True, True)
    assert winner["high_ns"] < 7e8 <= as_is["low_ns"]
    assert (as_is["as_is"], as_is["command"]) == (True, "SLEEP=700000 ./app")
    assert (wrong["same_result"], wrong["wall_ns"], crashing["same_result"]) == (False, None, False)
    assert wrong["problem"].startswith('it printed "square 3.25')
    assert crashing["problem"] == "it ended with a signal (Aborted)"
    assert subprocess.check_output(winner["command"], shell=True, input=b"3").startswith(b"square 9.00")


def test_a_number_that_only_seemed_steady_is_no_difference(tmp_path):
    script = f"cd {tmp_path}; echo >>runs; echo sum 7.5; echo ${{FIGURE:-$(($(wc -l <runs) / 5))}}"
    program = Program.of(["sh", "-c", script])
    measured = trials.Trials(program, None, TuneOptions(), ReplayControls(Event()), tmp_path)
    measured.time(measured.as_is)
    measured.compare_within(DOUBLE)
    assert measured.time(trials.Trial(Setting({"FIGURE": "9"})))
    assert measured.expected.comparison.numbers == 1


def test_a_candidate_that_hangs_is_stopped(toys, monkeypatch):
    monkeypatch.setattr(trials, "_TIME_TO_LOAD_NS", 0)
    result = api.tune(toys / "app", libraries=toys / "libhangingblas.so", threads=1)
    assert result["answer"][0] == "Keep what you have."
    assert result["candidates"][1]["problem"].startswith("it hangs")


def test_check_judges_files_and_every_run_gets_the_piped_input(toys):
    options = ["--library", "libwrongblas.so", "--threads", "1", "--check", "grep -q 'square 16.00' 'the result'"]
    done, result = tune(toys, *options, "--", "./app", "the result", "needs input", stdin="4")
    assert (done.returncode, result["verdict"], result["compared"]) == (0, "keep", None)
    assert [each["same_result"] for each in result["candidates"]] == [True, False]
    assert "will run several times" in done.stderr.splitlines()[0]


def test_a_program_that_hardly_calls_blas_runs_only_once_and_is_unchecked(toys, tmp_path):
    done, result = tune(tmp_path, "--", "sh", "-c", f"echo >>runs; {toys}/app out; sleep 0.2")
    assert (done.returncode, result["verdict"], result["answer"][0]) == (0, "little-blas", "Keep what you have.")
    assert [(each["as_is"], each["runs"], each["same_result"]) for each in result["candidates"]] == [(True, 1, None)]
    assert (tmp_path / "runs").read_text() == "\n"


def test_a_program_that_fails_only_when_it_is_run_again(toys, tmp_path):
    done, _ = tune(tmp_path, "--library", toys / "libfastblas.so", "--", "sh", "-c", f"mkdir results && {toys}/app")
    assert done.returncode == 2
    assert "fails as it is when it is run again: it ended with exit code 1: mkdir:" in done.stderr


def test_a_run_that_exceeds_the_budget_is_stopped_and_replay_is_offered(toys):
    done, result = tune(toys, "--budget", "0.3s", "--", "sleep", "100")
    assert (done.returncode, result["complete"], result["verdict"]) == (2, False, "too-long")
    assert result["answer"][-1] == "mkltrace replay profile.json"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_ends_the_program_and_gives_what_there_is(toys, tmp_path, number):
    script = f"{toys}/app; if [ -e first ]; then echo $$ >id; mv id pid; exec sleep 100; fi; touch first"
    command = [*COMMAND, "tune", "--format", "json", "--library", toys / "libfastblas.so", "--", "sh", "-c", script]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        while not (tmp_path / "pid").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
        result = json.loads(process.stdout.read())
    assert (process.returncode, result["complete"]) == (130, False)
    assert result["candidates"][0]["library"] == "libslowblas.so"
    pid = int((tmp_path / "pid").read_text())
    assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_a_terminal_shows_progress(toys):
    shown = on_terminal("tune", "--", "sleep", "0.3")
    assert shown.index("will run several times") < shown.index("Tuning:") < shown.index("Keep what you have.")


def test_inside_a_launcher_it_refuses(toys):
    done, _ = tune(toys, "--", "./app", env={"OMPI_COMM_WORLD_RANK": "0", "OMPI_COMM_WORLD_SIZE": "2"})
    assert done.returncode == 2
    assert "put the launcher inside" in done.stderr


def test_a_variable_that_the_program_overrides_makes_no_candidate(toys, tmp_path):
    app = build_text(tmp_path, APP, "openblas-whole")
    script = f"OPENBLAS_NUM_THREADS=1 OPENBLAS_CORETYPE= exec {app}"
    _, result = tune(tmp_path, "--library", "openblas", "--threads", "2", "--", "sh", "-c", script)
    assert [each["as_is"] for each in result["candidates"]] == [True]
    assert "copies another candidate" in result["left_out"][0]["reason"]


def test_under_mpirun_the_reference_is_left_by_plain_variables(toys, tmp_path, mpirun, monkeypatch):
    monkeypatch.setattr("mkltrace.measure.tune.race._MAX_ROUNDS", 1)
    app, (openblas,) = build_text(tmp_path, APP, "reference"), files_of("openblas-whole")
    result = api.tune([*mpirun, app], libraries=openblas, threads=1)
    (candidate,) = [each for each in result["candidates"] if not each["as_is"]]
    assert (candidate["library"], candidate["threads"], candidate["same_result"]) == ("OpenBLAS", 1, True)
    assert f"OPENBLAS_NUM_THREADS=1 LD_PRELOAD={openblas} mpirun " in candidate["command"]


@pytest.mark.parametrize("arguments", [{"command": []}, {"command": ["true", 1]}, {"command": "true", "check": 1}])
def test_the_function_checks_its_arguments(arguments):
    with pytest.raises(api.Error, match=", not "):
        api.tune(**arguments)
