"""Markers and phases keep their place among the calls, and the program keeps its buffers."""

import shutil
import sys

import pytest

from tests.support import dot, need, on_terminal
from tests.tracer.support import Traced, build

MS = 10**6
PYTHON = "import numpy, time\ndef dot(n): numpy.ones(n) @ numpy.ones(n)\n"
PHASES = ["--phase", r"step (\w+)", "--only", "ddot"]
BUFFERED = {"PYTHONUNBUFFERED": ""}


def python(folder, code, options=("--only", "ddot")):
    return Traced(folder, sys.executable, "-c", PYTHON + code, trace=None, options=options, env=BUFFERED)


def test_python_s_printed_phases_need_no_flush(tmp_path):
    traced = python(tmp_path, "print('step', 'one'); dot(3); time.sleep(0.1); print('step two'); dot(4)", PHASES)
    assert traced.counts("n", "region") == {(3, "one"): 1, (4, "two"): 1}
    assert (traced.stdout, traced.stderr) == ("step one\nstep two\n", "")


def test_nor_do_its_markers_even_as_the_buffer_fills(tmp_path):
    code = "for n in range(1000): print('MKLTRACE_BEGIN a'); dot(3); print('MKLTRACE_END a'); dot(4)"
    traced = python(tmp_path, code)
    assert (traced.counts("n", "region"), traced.stderr) == ({(3, "a"): 1000, (4, None): 1000}, "")


def test_python_keeps_its_buffer(tmp_path):
    traced = python(tmp_path, "import os; print('step late'); dot(3); os.write(1, b'early\\n')", PHASES)
    assert traced.stdout == "early\nstep late\n"


def test_c_keeps_its_buffer_and_a_region_ends_when_its_marker_is_printed(tmp_path):
    (tmp_path / "main.c").write_text(
        r"""#include <stdio.h>
        #include <unistd.h>
        double cblas_ddot(int, double *, int, double *, int), x[9];
        int main(void) {
            printf("%s %d %d %d %d %d %d %d %.0Lf\nMKLTRACE_BEGIN %s\n", "late", 1, 2, 3, 4, 5, 6, 7, 8.0L, "a");
            usleep(100000);
            cblas_ddot(3, x, 1, x, 1);
            puts("MKLTRACE_END a");
            cblas_ddot(4, x, 1, x, 1);
            return write(1, "early\n", 6) != 6;
        }"""
    )
    traced = Traced(tmp_path, build(tmp_path, "main.c", "openblas"), trace=None)
    assert traced.counts("n", "region") == {(3, "a"): 1, (4, None): 1}
    assert traced.stdout == "early\nlate 1 2 3 4 5 6 7 8\n"
    assert traced.profile["regions"][0]["wall_ns"] >= 100 * MS


def test_markers_that_waited_in_a_buffer_out_of_sight_give_a_warning(tmp_path):
    code = "out = open(1, 'wb'); out.write(b'step one\\n'); dot(3); out.write(b'step two\\n'); dot(4); out.flush()"
    assert "calls may be in the wrong regions" in python(tmp_path, code, PHASES).stderr


def test_a_region_takes_in_a_static_child_however_short(tmp_path, wholly_static):
    code = f"""
import mkltrace, subprocess
for n in range(1, 41):
    with mkltrace.region(str(n)):
        subprocess.run([{str(wholly_static)!r}, str(n)])
"""
    traced = python(tmp_path, code)
    assert (traced.counts("n", "region"), traced.stdout) == ({(n, str(n)): 1 for n in range(1, 41)}, "")


def test_a_script_s_markers_take_in_programs_of_every_kind(tmp_path, wholly_static, with_static_mkl):
    script = f"""for n in $(seq 20); do
        echo MKLTRACE_BEGIN $n; {wholly_static} $n; {with_static_mkl} $n; /bin/echo MKLTRACE_END
    done"""
    traced = Traced(tmp_path, "sh", "-c", script, trace=None)
    assert (traced.counts("n", "region"), traced.stderr) == ({(n, str(n)): 2 for n in range(1, 21)}, "")
    assert on_terminal("run", "-o", traced.path, "--", "sh", "-c", script) == ""


@pytest.mark.parametrize("relay", ["", "| tee copy", "| cat | cat"])
def test_a_marker_that_is_passed_on_counts_once(tmp_path, with_static_mkl, relay):
    words = "'MKLTRACE_BEGIN a' 3 'MKLTRACE_END a' 4"
    traced = Traced(tmp_path, "sh", "-c", f"{with_static_mkl} {words} {words} {relay}", trace=None)
    assert (traced.counts("n", "region"), traced.stderr) == ({(3, "a"): 2, (4, None): 2}, "")


def test_the_markers_of_a_long_log_that_is_printed_stay_among_its_calls(tmp_path):
    need(shutil.which("cat"), "cat")
    (tmp_path / "app.log").write_text(f"MKLTRACE_BEGIN a\n{dot(3) * 2}MKLTRACE_END a\n{dot(4)}" * 20_000)
    traced = Traced(tmp_path, "cat", "app.log", trace=None)
    assert traced.counts("n", "region") == {(3, "a"): 40_000, (4, None): 20_000}
    assert (traced.stdout, traced.stderr) == ("", "")


@pytest.mark.parametrize("padding", [0, 7, 15])
def test_markers_among_logged_calls_count_even_if_they_never_reach_stdout(tmp_path, padding):
    need(shutil.which("cat"), "cat")
    calls = dot() * 50 + "." * padding + "\n"
    (tmp_path / "app.log").write_text(f"{calls}MKLTRACE_BEGIN a\n{calls}MKLTRACE_END a\n")
    traced = Traced(tmp_path, "sh", "-c", "cat app.log > /dev/null", trace=None)
    assert [region["name"] for region in traced.profile["regions"]] == ["a"]
