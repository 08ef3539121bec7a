"""It runs inside other people's programs."""

import os
import platform
import stat
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support import as_json
from tests.tracer.support import Traced, build, build_library, build_text, counts


def untimed_in(traced):
    return {row["name"]: (row["calls"], row["untimed"]) for row in traced.profile["routines"]}


def test_a_call_that_an_exception_or_a_longjmp_leaves_counts_without_a_time(tmp_path, hazards):
    traced = Traced(tmp_path, hazards, "exceptions")
    assert (traced.stdout, untimed_in(traced)) == ("caught 7\n", {"DGEES": (3, 2), "DDOT": (5, 0)})


def test_a_call_from_a_callback_counts_and_its_time_counts_once(tmp_path, hazards):
    calls = untimed_in(Traced(tmp_path, hazards, "nested"))
    assert (calls["DGEES"], calls["DDOT"][1]) == ((1, 1), 0)


def test_what_was_counted_survives_sigkill_with_the_call_in_progress(tmp_path, hazards):
    traced = Traced(tmp_path, hazards, "killed", options=["--log", "app.log"])
    assert (untimed_in(traced), traced.exit_code) == ({"DDOT": (300_000, 0), "DGEES": (1, 1)}, 128 + 9)
    from_log = as_json(tmp_path / "app.log")
    assert (from_log["calls"], from_log["complete"], traced.profile["complete"]) == (300_001, False, False)


def test_errno_descriptors_and_dlerror_stay_as_they_were(tmp_path, hazards):
    assert Traced(tmp_path, hazards, "errno").stdout == "unchanged\n"


def test_threads_that_come_and_go_share_a_few_numbers(tmp_path, hazards):
    by_thread = Traced(tmp_path, hazards, "threads").counts("thread")
    assert sum(by_thread.values()) == 100_000
    assert set(by_thread) <= {0, 1, 2, 3}


def test_a_child_forked_while_another_thread_calls_has_its_own_count(tmp_path, hazards):
    traced = Traced(tmp_path, hazards, "forks")
    assert traced.counts("n") == {1: 1, 2: 100_000, 3: 200}
    assert sorted(traced.counts("process").values()) == [10] * 20 + [100_001]


@pytest.mark.parametrize(("flags", "calls"), [([], {1: 3, 2: 3}), (["-nostartfiles", "-DNO_CONSTRUCTOR"], {2: 3})])
def test_a_library_that_is_loaded_later_and_again(tmp_path, hazards, flags, calls):
    plugin = build(tmp_path, "plugin.c", "reference", "-shared", "-fPIC", *flags, output="plugin.so")
    assert Traced(tmp_path, hazards, "reloads", plugin, "deepbind").counts("n") == calls


@pytest.mark.parametrize("binding", ["lazy", "now"])
def test_a_function_that_only_shares_a_routine_s_name_is_left_alone(tmp_path, binding):
    (tmp_path / "own.c").write_text("int dswap(int a, int b) { return a - b; }")
    (tmp_path / "main.c").write_text("int dswap(int, int); int main(void) { return dswap(9, 3) + dswap(2, 1); }")
    own = build(tmp_path, "own.c", None, "-shared", "-fPIC", output="libown.so")
    traced = Traced(tmp_path, build(tmp_path, "main.c", "mkl", own, f"-Wl,-z,{binding}"))
    codes = [each["code"] for each in traced.profile["diagnostics"]]
    assert (traced.exit_code, traced.profile["calls"], codes) == (7, 0, ["program-failed"])


def test_a_call_is_no_point_of_cancellation(tmp_path, hazards):
    traced = Traced(tmp_path, hazards, "cancelled")
    assert (traced.stdout, traced.profile["calls"]) == ("done\n", 5000)


def test_a_long_call_is_in_the_region_in_which_it_started(tmp_path, hazards):
    assert Traced(tmp_path, hazards, "outlasts").counts("name", "region") == {
        ("DGEES", "first"): 1,
        ("DDOT", "second"): 1,
    }


def test_a_python_that_is_unloaded_again(tmp_path, hazards):
    libpython = Path(sysconfig.get_config_var("LIBDIR"), sysconfig.get_config_var("INSTSONAME"))
    if ".so" not in libpython.name or not libpython.exists():
        pytest.skip("this Python has no shared library")
    traced = Traced(tmp_path, hazards, "unloads", libpython)
    assert (traced.exit_code, traced.profile["calls"]) == (0, 1)


def test_a_plugin_that_prefers_its_own_blas_gets_that(tmp_path, hazards):
    (tmp_path / "blas.c").write_text("void dgemm_(void) {} int cblas_ddot(void) { return 7; }")
    (tmp_path / "own.c").write_text(
        """#include <dlfcn.h>
        #include <stdio.h>
        void work(void) { int (*dot)() = dlsym(0, "cblas_ddot"); printf("%d ", dot(0, 0, 1, 0, 1) == 7); }"""
    )
    blas = build(tmp_path, "blas.c", None, "-shared", "-fPIC", output="libownblas.so")
    plugin = build(tmp_path, "own.c", None, "-shared", "-fPIC", "-Wl,--no-as-needed", blas, output="plugin.so")
    traced = Traced(tmp_path, hazards, "reloads", plugin, "deepbind")
    assert (traced.stdout.split()[-1], traced.profile["complete"]) == ("1", False)


def test_a_blas_whose_name_ends_in_64_may_have_narrow_integers(tmp_path):
    (tmp_path / "blas.c").write_text("void dgemm_(void) {} void ddot_(void) {}")
    (tmp_path / "main.c").write_text(
        "void ddot_(); int main(void) { int n[] = {4, 1, 1}; ddot_(n, 0, n + 1, 0, n + 1); }"
    )
    blas = build(tmp_path, "blas.c", None, "-shared", "-fPIC", output="libblas_lp64.so")
    assert Traced(tmp_path, build(tmp_path, "main.c", None, blas)).counts("shape") == {"DDOT n=4 incx=1 incy=1": 1}


def test_a_helper_that_exits_just_after_the_program_counts(tmp_path, products):
    traced = Traced(tmp_path, "sh", "-c", f"(sleep 0.2; {products}) > /dev/null 2>&1 &")
    assert (traced.exit_code, traced.profile["calls"]) == (0, 1001)


def test_a_program_that_is_rebuilt_does_not_get_the_old_one_s_lines(tmp_path):
    source = "double cblas_ddot(); int main(void) { return cblas_ddot(N, 0, 0, 0, 0); }"
    (tmp_path / "old.c").write_text(source.replace("N", "0"))
    (tmp_path / "new.c").write_text(source.replace("N", "-1"))
    build(tmp_path, "old.c", "reference")
    build(tmp_path, "new.c", "reference", output="new")
    sites = Traced(tmp_path, "sh", "-c", "./app; sleep 0.5; mv new app; ./app").counts("n", "site")
    assert (-1, "new.c:1") in sites
    assert (0, "new.c:1") not in sites


def test_a_hundred_thousand_shapes_are_all_kept(tmp_path, hazards):
    assert Traced(tmp_path, hazards, "shapes").counts("incx") == dict.fromkeys(range(1, 100_001), 1)


@pytest.mark.parametrize("ending", ["", "> /dev/null", "| cat | cat"])
def test_printed_markers_are_exact_wherever_the_output_goes(tmp_path, hazards, ending):
    traced = Traced(tmp_path, "sh", "-c", f"{hazards} markers {ending}", options=["--phase", "^step (.)"])
    assert traced.counts("n", "region") == {(1, "outer"): 200, (2, "outer/inner"): 400, (3, "2"): 1}
    assert (traced.stdout, traced.stderr) == ("" if "null" in ending else "step 2\n", "")


def test_its_files_are_private_and_removed(tmp_path, products):
    temporary = tmp_path / "temporary files"
    temporary.mkdir()
    script = f'{products} > /dev/null; stat -c %a "$MKLTRACE_TMPDIR"/.m*'
    traced = Traced(tmp_path, "sh", "-c", script, env={"MKLTRACE_TMPDIR": str(temporary)})
    assert (int(traced.stdout, 8), traced.profile["calls"], os.listdir(temporary)) == (stat.S_IRWXU, 1001, [])


@pytest.mark.parametrize("inside", [True, False])
def test_the_ranks_of_mpirun_are_told_apart(tmp_path, products, mpirun, inside):
    tracer = [sys.executable, "-m", "mkltrace", "run", "--trace", "blas", "-o", "ranks/{rank}.json", "--"]
    command = [*mpirun, *tracer, products] if inside else [*tracer, *mpirun, products]
    assert os.spawnvp(os.P_WAIT, "env", ["env", "-C", tmp_path, *command]) == 0
    profile = as_json(tmp_path / "ranks")
    assert (counts(profile, "rank"), profile["complete"]) == (dict.fromkeys(range(4), 1001), True)


def test_a_window_goes_by_the_order_of_time_across_processes(tmp_path, products):
    script = f"{products} 3; {products} 5; {products} 7"
    traced = Traced(tmp_path, "sh", "-c", script, options=["--skip", "2", "--max-calls", "6", "--log", "app.log.zst"])
    assert sorted(traced.counts("process").values()) == [2, 4]
    assert as_json(tmp_path / "app.log.zst")["calls"] == 18


def test_a_thread_with_little_stack_to_spare_survives(tmp_path):
    code = """if 1:
        import numpy, sys, threading
        x = numpy.ones(9)
        threading.stack_size((32 if sys.version_info < (3, 15) else 52) * 1024)  # the least that it allows
        threading.Thread(target=lambda: x @ x).start()
    """
    traced = Traced(tmp_path, sys.executable, "-c", code)
    assert (traced.exit_code, traced.counts("name")["DDOT"]) == (0, 1)


@pytest.fixture(scope="module")
def little_stacks(tmp_path_factory):
    return build(tmp_path_factory.mktemp("little"), "little_stacks.c", "openblas", "-Wl,-z,now")


@pytest.mark.parametrize("scene", ["thread", "coroutine", "handler"])
def test_it_takes_little_of_the_program_s_stack(tmp_path, little_stacks, scene):
    """In a thread, that includes what its thread-local variables take."""
    env = {"LD_BIND_NOW": "1"}  # else the loader's own needs would hide the tracer's
    alone = int(subprocess.check_output([little_stacks, scene], env=env))
    traced = Traced(tmp_path, little_stacks, scene, env=env)
    assert traced.profile["calls"] == 3001
    assert int(traced.stdout) - alone < 1280


def test_a_second_handler_on_the_alternate_stack_does_not_overwrite_the_first(tmp_path, little_stacks):
    traced = Traced(tmp_path, little_stacks, "interrupted")
    assert (traced.exit_code, traced.profile["calls"]) == (0, 3001)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it switches stacks in assembly")
def test_a_coroutine_whose_stack_ends_with_a_wild_return_address(tmp_path):
    source = """
        #include <fftw3.h>
        #include <sys/mman.h>
        #include <unistd.h>
        fftw_complex data[8];
        fftw_plan plan;
        void coroutine(void) { fftw_execute(plan); _exit(0); }
        int main(void) {
            plan = fftw_plan_dft_1d(8, data, data, FFTW_FORWARD, FFTW_ESTIMATE);
            char *stack = mmap(0, 2 << 16, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            mprotect(stack, 1 << 16, PROT_READ | PROT_WRITE);
            __asm__("mov %0, %%rsp; push $0x10; jmp coroutine" : : "r"(stack + (1 << 16)));
        }"""
    traced = Traced(tmp_path, build_text(tmp_path, source, "fftw"))
    assert (traced.exit_code, traced.counts("function")) == (0, {"coroutine": 1})


def test_routines_that_mkl_declares_with_one_parameter_more(tmp_path):
    """In LAPACK's dlasyf_aa.f, the length of `uplo` follows `work`."""
    panels = ["SLASYF_AA", "DLASYF_AA", "CLASYF_AA", "ZLASYF_AA", "CLAHEF_AA", "ZLAHEF_AA"]
    calls = [f'{name.lower()}_("L", &one, &one, &one, a, &one, pivots, h, &one, work, 1L);' for name in panels]
    source = f"""int main(void) {{
        int one = 1, pivots[2];
        double a[4] = {{2}}, h[4] = {{2}}, work[4];
        {"".join(calls)} }}"""
    traced = Traced(tmp_path, build_text(tmp_path, source, "openblas-whole", "-Wno-implicit-function-declaration"))
    assert (traced.exit_code, traced.counts("name")) == (0, dict.fromkeys(panels, 1))


def test_a_complex_function_of_gfortran_s_has_no_parameter_for_its_result(tmp_path):
    lapack = build_library(tmp_path, "libtestlapack.so", "void dgetrf_(void) {} void zlarnd_(void) {}")
    main = "void zlarnd_(); int main(void) { zlarnd_(&(int){2}, (int[]){7, 7, 7, 7}); }"
    assert Traced(tmp_path, build_text(tmp_path, main, None, lapack)).counts("shape") == {"ZLARND idist=2": 1}
