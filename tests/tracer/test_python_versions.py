"""The frames of each version of Python. These programs need nothing but the interpreter."""

import json
import os
import re
import subprocess
import sys

import pytest

from tests.support import need
from tests.tracer.support import PROGRAMS, Traced, build, files_of

# `make pythons` names one of each version, and CI the latest.
PYTHONS = os.environ.get("MKLTRACE_TEST_PYTHONS", sys.executable).split()

CALLS = "import ctypes, sys\nctypes.CDLL(sys.argv[1]).cblas_ddot(0, None, 1, None, 1)\n"

SPINS = """\
import threading, time
def spin(end):
    while time.monotonic() < end: pass
def in_a_thread(end):
    while time.monotonic() < end: pass
spin(time.monotonic() + 0.3)
threading.Thread(target=in_a_thread, args=[time.monotonic() + 0.3]).start()
"""


def answer_of(python, expression):
    return subprocess.check_output([python, "-c", f"import sys, sysconfig; print({expression})"], text=True).strip()


@pytest.fixture(scope="module")
def publisher():
    """The last of the Pythons that publish their offsets."""
    publishers = [python for python in PYTHONS if answer_of(python, "sys.version_info >= (3, 13)") == "True"]
    return need(publishers, "Python 3.13 or later (in MKLTRACE_TEST_PYTHONS)")[-1]


@pytest.fixture(scope="module")
def later_python(publisher, tmp_path_factory):
    include = answer_of(publisher, "sysconfig.get_path('include')")
    return build(tmp_path_factory.mktemp("later"), "later_python.c", None, "-shared", "-fPIC", f"-I{include}")


@pytest.fixture
def trace_after(tmp_path, publisher, later_python):
    def trace(change):
        (tmp_path / "calls.py").write_text(CALLS)
        shell = ["sh", "-c", f'LD_PRELOAD="$LD_PRELOAD {later_python}" exec "$@"', "sh"]
        return Traced(tmp_path, *shell, publisher, "calls.py", files_of("reference")[0], env={"CHANGE": change})

    return trace


@pytest.mark.parametrize("python", PYTHONS)
def test_stacks_equal_the_interpreter_s_own(tmp_path, python):
    traced = Traced(tmp_path, python, PROGRAMS / "stacks.py", files_of("reference")[0])
    stacks = {}
    for size, index in traced.counts("incx", "stack"):
        sites = [re.search(r"\((.*)\)$", frame)[1] for frame in traced.profile["stacks"][index]]
        stacks[str(size)] = [os.path.basename(each) for each in sites[:-1]]
    assert stacks == json.loads(traced.stdout)
    assert len(stacks) > 500


@pytest.mark.parametrize("python", PYTHONS)
def test_samples_have_the_lines_of_each_thread(tmp_path, python):
    (tmp_path / "spins.py").write_text(SPINS)
    rows = Traced(tmp_path, python, "spins.py").profile["outside"]
    assert {(row["site"], row["function"]) for row in rows} >= {("spins.py:3", "spin"), ("spins.py:5", "in_a_thread")}


def test_offsets_are_found_wherever_a_later_version_lists_them(trace_after):
    traced = trace_after("more fields")
    assert (traced.counts("site"), traced.stderr) == ({"calls.py:2": 1}, "")


@pytest.mark.parametrize("change", ["no frames", "wrong frame", "wrong caller", "wrong instruction"])
def test_offsets_that_misread_a_known_stack_are_not_used(trace_after, change):
    traced = trace_after(change)
    assert "does not know this Python" in traced.stderr
    assert (traced.exit_code, traced.profile["calls"]) == (0, 1)
    assert "calls.py" not in str(traced.counts("site"))
