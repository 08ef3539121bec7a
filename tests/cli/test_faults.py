"""Trouble from outside the logs. None of it may look like a failed gate, or leave a file behind."""

import os
import resource
import signal
import subprocess
import time

import pytest

from tests.support import COMMAND, LOG_A, ROOT, dot


def diff_with(**settings):
    return subprocess.run([*COMMAND, "diff", LOG_A, LOG_A], capture_output=True, text=True, timeout=60, **settings)


@pytest.mark.parametrize("module", ["click", "greenlet"])
@pytest.mark.parametrize("error", ["ImportError('failed to map\\nsegment')", "MemoryError()", "SystemError()"])
def test_a_failed_import_gives_one_line_and_exit_2(write, tmp_path, module, error):
    write(f"{module}.py", f"raise {error}")
    done = diff_with(env=os.environ | {"PYTHONPATH": f"{tmp_path}{os.pathsep}{ROOT}"})
    assert (done.returncode, done.stderr.count("\n"), done.stderr[:10]) == (2, 1, "mkltrace: ")


@pytest.mark.parametrize("megabytes", [28, 34, 40])
def test_a_memory_cap_never_fails_the_gate(megabytes):
    done = diff_with(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20,) * 2))
    # At a few caps, which move with the environment, a C library crashes as it loads. That is no exit code 1 either.
    assert done.returncode < 0 or (done.returncode, done.stderr.count("\n")) in [(0, 0), (2, 1)]


@pytest.mark.parametrize(("name", "number"), [("calls.csv", signal.SIGTERM), ("calls.db", signal.SIGHUP)])
def test_a_signal_leaves_no_temporary_file(tmp_path, name, number):
    command = [*COMMAND, "export", "-o", tmp_path / name]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)
    ) as process:
        process.stdin.write(dot().encode())
        process.stdin.flush()
        while process.poll() is None and not list(tmp_path.iterdir()):
            time.sleep(0.02)
        process.send_signal(number)
        assert (process.wait(timeout=60), list(tmp_path.iterdir())) == (-number, [])
