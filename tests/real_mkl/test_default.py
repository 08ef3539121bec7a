"""With no option: the tracer, and MKL's log for the calls that only it shows."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import FORMATS, as_json, mkltrace, need
from tests.tracer.support import Traced, build

SOURCE = Path(__file__).parent / "programs" / "mixed.c"
IN_EACH_ROUND = ("DGEMM", "mkl_sparse_d_mv", "vdRngUniform", "FFT", "DDOT")


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    include = Path(sys.prefix, "include")
    need((include / "mkl.h").exists(), "mkl-include (make real-mkl)")
    folder = tmp_path_factory.mktemp("mixed")
    (folder / "mixed.c").write_text(SOURCE.read_text())
    return build(folder, "mixed.c", "mkl", f"-I{include}")


def made(threads, rounds):
    counts = dict.fromkeys(IN_EACH_ROUND, threads * rounds)
    return counts | {"mkl_sparse_d_create_csr": threads, "vslNewStream": threads, "DSYEV": 1, "MKL_DGETRFNP": 1}


def calls_by_name(traced):
    """Without the calls that MKL makes itself."""
    return {name: calls for (name, is_query), calls in traced.counts("name", "query").items() if not is_query}


@pytest.mark.parametrize("trace", [None, "mkl"])
def test_threads_give_exact_counts_and_add_no_output(tmp_path, mixed, trace):
    traced = Traced(tmp_path, mixed, "4", "2000", trace=trace)
    assert (calls_by_name(traced), traced.stdout, traced.stderr) == (made(4, 2000), "done\n", "")
    assert traced.profile.get("seen_by", ["log"]) == (["log"] if trace else ["log", "tracer"])


def test_a_dgemm_is_never_logged_whatever_other_threads_call(tmp_path, mixed):
    """A preloaded function takes the place of the one with which MKL makes up a line."""
    (tmp_path / "spy.c").write_text(
        r"""#include <stdarg.h>
        #include <stdio.h>
        #include <string.h>
        #include <unistd.h>
        int mkl_serv_snprintf_s(char *text, size_t size, size_t count, const char *format, ...) {
            if (strstr(format, "DGEMM("))
                write(2, "made up\n", 8);
            va_list arguments;
            va_start(arguments, format);
            return vsnprintf(text, size, format, arguments);
        }"""
    )
    spy = {"LD_PRELOAD": os.fspath(build(tmp_path, "spy.c", None, "-w", "-shared", "-fPIC", output="spy.so"))}
    assert Traced(tmp_path, mixed, "4", "50", trace="mkl", env=spy).stderr.count("made up") == 200
    assert Traced(tmp_path, mixed, "4", "50", trace=None, env=spy).stderr == ""


def test_the_user_s_own_switch_changes_nothing(tmp_path, mixed):
    traced = Traced(tmp_path, mixed, trace=None, env={"MKL_VERBOSE": "1"})
    assert (calls_by_name(traced), traced.stdout) == (made(1, 1), "done\n")


def test_the_user_s_own_log_file_is_written_and_each_call_counts_once(tmp_path, mixed):
    traced = Traced(tmp_path, mixed, trace=None, env={"MKL_VERBOSE": "1", "MKL_VERBOSE_OUTPUT_FILE": "own.log"})
    assert (calls_by_name(traced), traced.counts("query").keys()) == (made(1, 1), {None})
    assert as_json(tmp_path / "own.log")["calls"] == sum(made(1, 1).values()) + 1  # with the query


def test_it_tells_of_mkl_what_the_log_would(tmp_path, mixed):
    settings = {"MKL_CBWR": "COMPATIBLE", "MKL_THREADING_LAYER": "SEQUENTIAL"}
    traced = Traced(tmp_path, mixed, trace=None, env=settings)
    assert traced.counts("cnr", "library").keys() == {("COMPATIBLE", "mkl")}
    assert [banner["threading"] for banner in traced.profile["banners"]] == ["sequential"]


@pytest.mark.parametrize("name", ["old-default-mixed.json", "old-default-mixed-trace-blas.json"])
def test_an_old_baseline_passes_against_the_same_program_only(tmp_path, mixed, name):
    """Release 1740953 made them of `mixed 1 3`, with no option and with --trace blas.

    That could not see sparse calls, and said so. So its program was built with -DWITHOUT_SPARSE.
    """
    if "blas" in name:
        (tmp_path / "mixed.c").write_text(SOURCE.read_text())
        mixed = build(tmp_path, "mixed.c", "mkl", f"-I{sys.prefix}/include", "-DWITHOUT_SPARSE")
    for rounds, exit_code in ("3", 0), ("4", 1):
        done = mkltrace("diff", FORMATS / name, Traced(tmp_path, mixed, "1", rounds, trace=None).path)
        assert done.returncode == exit_code, done.stdout


def test_so_does_an_old_baseline_of_tests(tmp_path, env):
    """Release 1740953 made it with ROUNDS=1."""
    shutil.copy(SOURCE.with_name("suite.py"), tmp_path / "test_suite.py")
    shutil.copy(FORMATS / "old-default-pytest.json", tmp_path / "kernels.json")
    for rounds, summary in ("1", "2 passed"), ("2", "1 failed, 1 passed"):
        command = [sys.executable, "-m", "pytest", "--mkltrace-baseline=kernels.json"]
        done = subprocess.run(command, cwd=tmp_path, env=env | {"ROUNDS": rounds}, capture_output=True, text=True)
        assert f"= {summary} in" in done.stdout
