"""What it cannot see, it says, and a gate does not pass on such a run."""

import subprocess
import sys

import pytest

from tests.support import mkltrace
from tests.tracer.support import Traced, build, files_of


def assert_is_unseen(traced, words):
    assert words in traced.stderr
    assert (traced.exit_code, traced.profile["complete"]) == (0, False)
    assert mkltrace("diff", traced.path, traced.path).returncode == 2


def test_static_mkl_needs_its_log(tmp_path, with_static_mkl, wholly_static):
    assert_is_unseen(Traced(tmp_path, with_static_mkl, "3"), "app has static MKL")
    assert_is_unseen(Traced(tmp_path, "sh", "-c", f"{wholly_static} 3"), "app has static MKL")


def test_strict_makes_a_blind_spot_fail_the_run(tmp_path, with_static_mkl):
    assert Traced(tmp_path, with_static_mkl, "3", options=["--strict"]).exit_code == 2


def test_a_program_that_only_asks_for_mkl_s_variable_has_no_static_mkl(tmp_path):
    (tmp_path / "asks.c").write_text(
        '#include <stdlib.h>\n__attribute__((constructor)) void f() { getenv("MKL_VERBOSE"); }'
    )
    assert Traced(tmp_path, build(tmp_path, "products.c", "openblas", "asks.c", "-O0")).profile["complete"]


def test_a_static_program_with_another_blas(tmp_path):
    (tmp_path / "main.c").write_text("void dgemm_(void) {} int main(void) {}")
    app = build(tmp_path, "main.c", None, "-static")
    assert_is_unseen(Traced(tmp_path, "sh", "-c", app, trace=None), "app is a static program")


def test_a_routine_that_is_not_in_the_table_counts_without_a_shape(tmp_path):
    (tmp_path / "main.c").write_text(
        "double dnew_(); int main(void) { int n = 0; for (int i = 0; i < 3; i++) dnew_(&n, &n, &n); }"
    )
    (tmp_path / "blas.c").write_text("void dgemm_(void) {} double dnew_(void) { return 0; } void dunused_(void) {}")
    blas = build(tmp_path, "blas.c", None, "-shared", "-fPIC", output="libnewblas.so")
    traced = Traced(tmp_path, build(tmp_path, "main.c", None, blas))
    assert_is_unseen(traced, "dnew_ is not in the tracer's table")
    assert (traced.counts("shape"), traced.profile["untimed"]) == ({"DNEW": 3}, 3)


def test_a_bare_name_outside_mkl_may_take_values_and_so_is_not_read(tmp_path):
    (tmp_path / "main.c").write_text("int ddot(int); int main(void) { return ddot(4) != 4; }")
    (tmp_path / "blas.c").write_text("void dgemm_(void) {} int ddot(int n) { return n; }")
    blas = build(tmp_path, "blas.c", None, "-shared", "-fPIC", output="libnewblas.so")
    assert_is_unseen(Traced(tmp_path, build(tmp_path, "main.c", None, blas)), "ddot is not in the tracer's table")


@pytest.mark.parametrize(("flags", "words"), [([], "has a static ddot_"), (["-static"], "is a static program")])
def test_a_program_with_a_plain_blas_linked_in(tmp_path, flags, words):
    (tmp_path / "main.c").write_text("double ddot_(void) { return 0; } int main(void) { return ddot_(); }")
    assert_is_unseen(Traced(tmp_path, build(tmp_path, "main.c", None, *flags)), words)


def test_a_library_with_a_blas_linked_in(tmp_path):
    (tmp_path / "solver.c").write_text("void dgemm_(void) {} void solve(void) { dgemm_(); }")
    (tmp_path / "main.c").write_text("void solve(void); int main(void) { solve(); }")
    solver = build(tmp_path, "solver.c", None, "-shared", "-fPIC", "-Wl,-Bsymbolic", output="libsolver.so")
    assert_is_unseen(Traced(tmp_path, build(tmp_path, "main.c", None, solver)), "libsolver.so has a static BLAS")


def test_a_hidden_openblas_that_started_before_a_capture(tmp_path):
    (tmp_path / "solver.c").write_text(
        '#include <stdlib.h>\n__attribute__((constructor)) void f() { getenv("OPENBLAS_BLOCK_FACTOR"); }'
    )
    solver = build(tmp_path, "solver.c", None, "-shared", "-fPIC", "-O0", output="libsolver.so")
    script = f"import ctypes, numpy, mkltrace\nctypes.CDLL({str(solver)!r})\nwith mkltrace.capture(): pass"
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "libsolver.so has a static OpenBLAS" in done.stderr


@pytest.mark.parametrize(("scene", "words"), [("next", "dlsym(RTLD_NEXT)"), ("namespace", "loaded with dlmopen")])
def test_ways_of_the_loader_that_it_cannot_follow(tmp_path, hazards, scene, words):
    assert_is_unseen(Traced(tmp_path, hazards, scene), words)


def test_a_program_that_may_write_no_file_runs_on(tmp_path, products):
    traced = Traced(tmp_path, "sh", "-c", f"ulimit -f 0; exec {products}")
    assert_is_unseen(traced, "could not record all calls")
    assert traced.profile["runs"][0]["exit_code"] == 0


def test_an_unknown_python_keeps_its_counts(tmp_path):
    (tmp_path / "python.c").write_text('const char *Py_GetVersion(void) { return "3.99.0 (main)"; }')
    traced = Traced(tmp_path, build(tmp_path, "products.c", "openblas", "python.c", "-rdynamic"))
    assert "does not know this Python (3.99.0)" in traced.stderr
    assert (traced.profile["calls"], traced.profile["complete"]) == (1001, True)


def test_a_full_disk_does_not_stop_the_program(tmp_path, hazards):
    traced = Traced(tmp_path, hazards, "quota")
    assert_is_unseen(traced, "could not record all calls")
    assert traced.stdout == "done\n"
    assert 0 < traced.profile["calls"] < 100_000


def test_a_child_that_declines_the_tracer(tmp_path, products):
    traced = Traced(tmp_path, "sh", "-c", f"{products}; MKLTRACE_READERS= {products}")
    assert_is_unseen(traced, "app was started without LD_PRELOAD")


def test_but_not_a_child_that_can_call_no_blas(tmp_path, products):
    script = f"{sys.executable} -c 'import ctypes.util; ctypes.util.find_library(\"m\")'; env -i /bin/uname; {products}"
    assert Traced(tmp_path, "sh", "-c", script).profile["complete"]


@pytest.mark.parametrize(
    "command", ['env -i PATH="$PATH" gcc -c -x c /dev/null', "sleep 6 >&- 2>&- &", "sleep 4 2>&- &"]
)
def test_nor_a_tool(tmp_path, products, command):
    traced = Traced(tmp_path, "sh", "-c", f"{products}; {command}", trace=None)
    assert (traced.stderr, traced.profile["complete"]) == ("", True)


def test_a_program_that_removes_the_tracer_s_own_folder(tmp_path, products):
    traced = Traced(tmp_path, "sh", "-c", f"rm -r .mkltrace-*; {products}", env={"MKLTRACE_TMPDIR": str(tmp_path)})
    assert_is_unseen(traced, "was removed")


def test_a_process_that_is_left_running(tmp_path):
    script = f"""if 1:
        import ctypes, os, time
        read, write = os.pipe()
        if not os.fork():
            ctypes.CDLL({str(files_of("reference")[0])!r}).cblas_ddot(0, None, 1, None, 1)
            os.closerange(0, 10)
            time.sleep(6)
        else:
            os.close(write)
            os.read(read, 1)
    """
    assert_is_unseen(Traced(tmp_path, sys.executable, "-c", script), "left a process running")


def test_one_that_has_made_no_call_yet_is_named(tmp_path):
    traced = Traced(tmp_path, "sh", "-c", "(sleep 6; true) > /dev/null 2>&1 &")
    assert_is_unseen(traced, "sh, process ")


def test_so_is_one_that_has_overwritten_its_variables_to_rename_itself(tmp_path):
    (tmp_path / "late.c").write_text(
        """#include <dlfcn.h>
        #include <string.h>
        #include <unistd.h>
        int main(int count, char **words, char **variables) {
            while (*variables) { memset(*variables, ' ', strlen(*variables)); variables++; }
            close(1), close(2);
            return !fork() && !sleep(5) && !dlopen("libblas.so.3", RTLD_NOW);
        }"""
    )
    assert_is_unseen(Traced(tmp_path, build(tmp_path, "late.c", None)), "(app, process ")


def test_ranks_on_other_machines(tmp_path, products):
    launcher = tmp_path / "mpirun"
    launcher.write_text(f"#!/bin/sh\nOMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=8 {products}\n")
    launcher.chmod(0o755)
    assert_is_unseen(Traced(tmp_path, launcher), "only 1 of 8 ranks ran")


def test_another_platform_is_refused_before_the_program_starts(tmp_path):
    script = "import platform; platform.machine = lambda: 'ppc64le'; from mkltrace.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "run", "--trace", "blas", "echo", "ran"], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (2, "")
    assert "needs Linux with glibc on x86-64 or aarch64" in done.stderr


def test_the_logs_of_other_libraries_need_a_run_of_their_own():
    done = mkltrace("run", "--trace", "blas,onednn", "echo", "ran")
    assert (done.returncode, done.stdout, "not with onednn" in done.stderr) == (2, "", True)
