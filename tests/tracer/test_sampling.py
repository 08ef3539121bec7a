"""Real programs under the sampler. Their phases last by the clock, so a busy machine changes no share much."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mkltrace.sampler.memory import Memory, Unreadable
from mkltrace.sampler.numpy_loops import has_matrix_product
from mkltrace.sampler.perf import PerfEvent
from mkltrace.sampler.process import Evidence, Process, status_of
from mkltrace.sampler.python_stacks import checked_names, line_at
from tests.support import COMMAND, as_json, mkltrace, need
from tests.tracer.support import PROGRAMS, Traced, build

ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
QUARTER_SECOND = 250_000_000

WORKERS = """\
import multiprocessing, sys, threading, time
def spin(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end: pass
def in_a_thread():
    end = time.monotonic() + 0.6
    while time.monotonic() < end: pass
if __name__ == "__main__":
    worker = multiprocessing.get_context(sys.argv[1]).Process(target=spin, args=[0.6])
    worker.start(); worker.join()
    worker = threading.Thread(target=in_a_thread)
    worker.start(); worker.join()
    time.sleep(0.6) or "a secret"
"""

PRODUCTS = """\
import time
import numpy as np
real = np.random.default_rng(0).random((200, 200))
whole, half, subscripts = (9 * real).astype(int), real.astype(np.float16), "ij,jk"
def repeat(step):
    end = time.monotonic() + 0.3
    while time.monotonic() < end: step()
repeat(lambda: whole @ whole)
repeat(lambda: np.dot(half, half))
repeat(lambda: np.einsum(subscripts, real, real))
repeat(lambda: np.convolve(whole.ravel()[:4000], whole.ravel()[:4000]))
repeat(lambda: (np.einsum("ij,ij->i", real, real), np.einsum(subscripts, real, real, optimize=True), real @ real))
"""


@pytest.fixture
def _has_perf_events():
    try:
        PerfEvent(0, 10**6).close()
    except OSError:
        need(False, "access to perf events")


def rows_of(profile):
    return {row["site"]: row for row in profile["outside"]}


def assert_adds_up(profile):
    assert sum(row["time_ns"] for row in profile["outside"]) == profile["runs"][0]["wall_ns"] - profile["time_ns"]


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_python_gives_the_lines_of_workers_threads_and_waits(tmp_path, start_method):
    (tmp_path / "app.py").write_text(WORKERS)
    profile = Traced(tmp_path, "sh", "-c", f"{sys.executable} app.py {start_method}; true").profile

    rows = rows_of(profile)
    for site, function in ("app.py:4", "spin"), ("app.py:7", "in_a_thread"):
        assert rows[site]["function"] == function
        assert rows[site]["time_ns"] - rows[site]["waiting_ns"] > QUARTER_SECOND
    assert rows["app.py:13"]["waiting_ns"] > QUARTER_SECOND
    assert rows["app.py:13"]["source_text"] == 'time.sleep(0.6) or "***"'
    assert_adds_up(profile)


@pytest.mark.usefixtures("_has_perf_events")
@pytest.mark.parametrize(("flags", "site"), [(["-O0"], "phases.c:23"), (["-O2", "-g0", "-no-pie"], "app+0x")])
def test_native_code_gives_functions_and_with_g_lines(tmp_path, flags, site):
    traced = Traced(tmp_path, build(tmp_path, "phases.c", "openblas", *flags))

    first, second, *others = traced.profile["outside"]
    rows = {row["function"]: row for row in (first, second)}
    assert traced.exit_code == 0
    assert rows["assemble"]["site"].startswith(site)
    assert rows["assemble"]["waiting_ns"] < QUARTER_SECOND < rows["rest"]["waiting_ns"]
    assert not [row for row in others if "blas" in row["site"]]
    assert_adds_up(traced.profile)


@pytest.mark.usefixtures("_has_perf_events")
def test_time_in_the_kernel_is_not_blamed_on_the_line_before(tmp_path):
    rows = rows_of(Traced(tmp_path, build(tmp_path, "phases.c", "reference"), "reading").profile)
    assert rows["(in the kernel)"]["time_ns"] > QUARTER_SECOND


def test_a_call_that_never_returns_is_not_outside(tmp_path):
    program = build(tmp_path, "phases.c", "reference")
    profile = Traced(tmp_path, program, "killed", options=["--operands", "off"]).profile

    [run] = profile["runs"]
    assert profile["untimed"] == 1
    assert run["wall_ns"] - sum(row["time_ns"] for row in profile.get("outside", [])) > 2 * QUARTER_SECOND
    assert run["unreturned_ns"] > 2 * QUARTER_SECOND
    (tmp_path / "saved.json").write_text(json.dumps(profile))
    opening = mkltrace(tmp_path / "saved.json").stdout.partition(",")[0].split()
    assert (opening[0], opening[-2:]) == ("DGEMM", ["never", "returned"])


@pytest.mark.usefixtures("_has_perf_events")
@pytest.mark.parametrize("is_stripped", [False, True])
def test_only_products_in_numpy_s_own_loops_are_marked(tmp_path, is_stripped):
    (tmp_path / "app.py").write_text(PRODUCTS)
    packages = tmp_path / "site-packages"
    if is_stripped:
        original = Path(np.__file__).parent
        shutil.copytree(original, packages / "numpy", copy_function=lambda old, new: Path(new).symlink_to(old))
        (packages / "numpy.libs").symlink_to(original.with_name("numpy.libs"))
        [core] = packages.glob("numpy/_core/_multiarray_umath.*.so")
        core.unlink()
        subprocess.run(["strip", "-o", core, original / "_core" / core.name], check=True)
    traced = Traced(tmp_path, sys.executable, "app.py", env=ONE_THREAD | {"PYTHONPATH": str(packages)})

    loops = {(row["site"], part["loop"]) for row in traced.profile["outside"] for part in row["parts"] if part["loop"]}
    of_dot = "dot" if is_stripped else "float16"
    assert loops >= {("app.py:8", "integers"), ("app.py:9", of_dot), ("app.py:10", "einsum")}
    assert not {site for site, loop in loops if loop not in ("layout", "dot")} & {"app.py:11", "app.py:12"}


def run_confined(folder, *command):
    confined = build(folder, "confined.c", None, output="confined")
    subprocess.run([confined, *COMMAND, "run", "--strict", "-o", "p.json", "--", *command], cwd=folder, check=True)
    return json.loads((folder / "p.json").read_text())


def test_without_perf_events_python_still_has_its_lines(tmp_path):
    (tmp_path / "app.py").write_text("import time\nend = time.monotonic() + 0.6\nwhile time.monotonic() < end: pass\n")
    profile = run_confined(tmp_path, sys.executable, "app.py")

    assert [(each["code"], each["severity"]) for each in profile["diagnostics"]] == [("no-native-samples", "note")]
    assert rows_of(profile)["app.py:3"]["time_ns"] > QUARTER_SECOND


def test_a_program_that_may_not_be_read_gets_a_note_and_keeps_its_calls(tmp_path):
    build(tmp_path, "phases.c", "reference").chmod(0o111)  # so its memory is closed to us too
    profile = run_confined(tmp_path, "./app")

    assert [each["code"] for each in profile["diagnostics"]] == ["no-samples"]
    assert [row["site"] for row in profile["outside"]] == ["(not sampled)"]
    assert as_json(tmp_path / "p.json")["routines"][0]["name"] == "DGEMM"


def test_a_program_that_ends_at_once_still_adds_up(tmp_path):
    assert_adds_up(Traced(tmp_path, "true").profile)


@pytest.mark.parametrize("names", [("a.py\0\0", "fit"), ("", "fit"), ("a.py", ""), ("a.py", "\x01\x7f")])
def test_garbage_is_no_frame(names):
    assert checked_names("a.py", "Mesh.refine.<locals>.split") == ("a.py", "Mesh.refine.<locals>.split")
    with pytest.raises(Unreadable):
        checked_names(*names)


def test_code_that_is_freed_during_a_look_gives_no_name(tmp_path, monkeypatch):
    """The program frees its cell before the look's first read, in the next round before the second, and so on."""
    command = [*COMMAND, "run", "--trace", "blas", "-o", tmp_path / "p.json", "--", sys.executable, "cells.py"]
    read = Memory.read
    files = set()
    with subprocess.Popen(command, cwd=PROGRAMS, stdin=subprocess.PIPE, stderr=subprocess.PIPE, bufsize=0) as program:

        def step():
            program.stdin.write(b".")
            program.stderr.readline()

        def read_and_step(*arguments):
            nonlocal reads_left
            reads_left -= 1
            if reads_left == 0:
                step()
            return read(*arguments)

        pid = int(program.stderr.readline())
        for delay in itertools.count(1):
            process = Process(pid, status_of(pid, pid), Evidence())
            process.busy_threads(status_of(pid, pid))  # finds the interpreter
            reads_left = delay
            with monkeypatch.context() as patch:
                patch.setattr(Memory, "read", read_and_step)
                look = process.waiting_main_thread()
            process.close()
            files |= {re.sub(r" \d+", "", os.path.basename(file)) for file, _, _ in look.python}
            if reads_left > 0:  # the look was over first
                break
            step()
        program.communicate()
    assert files == {"cells.py", "<cell>"}


def test_lines_are_those_of_the_interpreter():
    code = compile(Path(json.decoder.__file__).read_text(), "decoder.py", "exec")
    table = code.co_linetable
    expected = {start: line for start, _, line in code.co_lines() if line}
    assert {start: line_at(sys.version_info.minor, table, code.co_firstlineno, start) for start in expected} == expected


@pytest.mark.parametrize(
    ("subscripts", "shapes", "expected"),
    [
        ("ij,jk->ik", [(100, 100), (100, 100)], True),
        ("bij, bjk -> bik", [(9, 50, 50), (9, 50, 50)], True),
        ("...ij,...jk", [(2, 100, 100), (2, 100, 100)], True),
        ("ij,j", [(1000, 1000), (1000,)], True),
        ("ij,ij->i", [(1000, 1000), (1000, 1000)], False),
        ("ij,ji", [(1000, 1000), (1000, 1000)], False),
        ("i,j->ij", [(1000,), (1000,)], False),
        ("nij,nj->ni", [(10**6, 3, 3), (10**6, 3)], False),
        ("ij,jk->ik", [(10, 10), (10, 10)], False),
    ],
)
def test_an_einsum_is_a_matrix_product_if_a_blas_could_gain(subscripts, shapes, expected):
    assert has_matrix_product(subscripts, shapes) is expected
