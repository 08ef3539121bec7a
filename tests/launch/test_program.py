"""What `run` measures of real programs. Load only makes these times longer, so each has just a lower bound."""

import os
import pickle
import subprocess
import sys

import pytest

from tests.support import ROOT, dot, ingest

MS = 10**6
BURN = """
import os, time
def burn(seconds):
    while time.process_time() < seconds:
        pass
"""
# In a process of its own, as tracing takes over the signals.
TRACE = """
import pickle, sys
from mkltrace.model.options import IngestOptions
from mkltrace.commands.run import run_program
options = IngestOptions(phase="step (.*)")
traced = run_program([sys.executable, "-c", sys.argv[1]], [], None, sys.argv[2], options, print)
sys.stderr.buffer.write(pickle.dumps((traced.profile.runs[0], traced.profile.region_wall_ns)))
"""


@pytest.fixture
def trace(tmp_path):
    def trace(code):
        command = [sys.executable, "-c", TRACE, code, tmp_path / "app.log"]
        return pickle.loads(subprocess.run(command, capture_output=True, check=True, cwd=ROOT, timeout=100).stderr)

    return trace


def test_cpu_time_leaves_out_sleep_and_a_logged_call_has_no_measured_cost(trace):
    run, _ = trace(f"{BURN}burn(0.2); time.sleep(0.5); print({dot()!r})")
    assert 190 * MS < run.cpu_ns < run.wall_ns - 300 * MS
    assert run.call_cost_ns is None


def test_cpu_time_has_a_child_that_nobody_waited_for(trace):
    run, _ = trace(
        f"{BURN}ours, its = os.pipe()\nif os.fork(): os.close(its); os.read(ours, 1)\nelse: burn(0.5); time.sleep(1)"
    )
    assert run.cpu_ns > 400 * MS


@pytest.mark.skipif(not os.path.exists("/proc/self/schedstat"), reason="this kernel does not tell")
def test_four_processes_on_one_core_wait_longer_than_they_run(trace):
    on_one_core = "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    run, _ = trace(f"{BURN}{on_one_core}; os.fork(); os.fork(); burn(0.2); time.sleep(1)")
    assert run.waiting_ns > run.cpu_ns


def test_many_quick_calls_get_their_cost_measured(trace):
    run, _ = trace("import numpy\nx = numpy.ones(2)\nfor _ in range(1000): x @ x")
    assert run.call_cost_ns > 0


def test_regions_and_phases_get_wall_times_and_the_log_keeps_its_names(trace, tmp_path):
    run, wall_ns = trace(
        "import mkltrace, time\n"
        "print('step one'); print('MKLTRACE_BEGIN printed'); time.sleep(1); print('MKLTRACE_END')\n"
        "print('step two')\n"
        f"with mkltrace.region('own'): print({dot()!r}, flush=True); time.sleep(0.1)\n"
        "time.sleep(1)"
    )
    assert set(wall_ns) == {"one", "one/printed", "two", "two/own"}
    assert min(wall_ns["one/printed"], wall_ns["two"]) > 300 * MS
    assert wall_ns["two/own"] >= 100 * MS
    assert wall_ns["one"] + wall_ns["two"] <= run.wall_ns

    log = (tmp_path / "app.log").read_text()
    assert [context.region for context in ingest(log).contexts] == ["two/own"]


def test_workers_add_up_in_their_own_region_only(trace):
    run, wall_ns = trace(
        "import mkltrace, os, time\n"
        "with mkltrace.region('fit'):\n"
        "    for _ in range(3):\n"
        "        if not os.fork():\n"
        "            with mkltrace.region('task'): time.sleep(0.3)\n"
        "            os._exit(0)\n"
        "    for _ in range(3): os.wait()\n"
    )
    assert wall_ns["fit/task"] >= 900 * MS
    assert 300 * MS <= wall_ns["fit"] <= run.wall_ns
