"""A fork stands in for a fresh interpreter in most tests, and here both run the same commands."""

import os
import subprocess
import sys

import pytest

from mkltrace.cli.group import COMMANDS
from tests.forks import LATE_VARIABLES
from tests.support import LOG_A, LOG_B, ROOT, dot, mkltrace

# Each goes through its work, since a fork would hide a module that is used and never imported.
ARGUMENTS = {
    "report": ["-", "--format", "html"],
    "diff": [LOG_A, LOG_B, "--fail-on", "work"],
    "baseline": [LOG_A, "-o", "baseline.json"],
    "advise": [LOG_B],
    "replay": [LOG_A, "--library", "missing.so"],
    "export": ["-", "--format", "csv"],
    "tune": ["--", "sh", "-c", "cat; exit 7"],
    "run": ["-o", os.devnull, "--", "sh", "-c", "cat; pwd; echo $COLUMNS >&2; exit 7"],
}

PRINT_WHAT_IMPORTS_READ = """
import os
from tests.forks import import_ahead
look_up = type(os.environ).__getitem__
type(os.environ).__getitem__ = lambda environment, name: print(name) or look_up(environment, name)
import_ahead("mkltrace")
import_ahead("pytest")
"""


@pytest.mark.parametrize("command", COMMANDS)
def test_a_fork_does_what_a_fresh_interpreter_does(command, tmp_path):
    def outcome(fresh):
        log = "of the program\n" * 10_000 + dot() * 2_000  # more than a pipe holds
        done = mkltrace(command, *ARGUMENTS[command], stdin=log, cwd=tmp_path, env={"COLUMNS": "70"}, fresh=fresh)
        files = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
        for name in files:
            (tmp_path / name).unlink()
        return done.returncode, done.stdout, done.stderr, files

    forked = outcome(fresh=False)
    assert forked == outcome(fresh=True)
    assert "No such option" not in forked[2]


def test_a_variable_that_an_import_reads_has_its_effect():
    assert "pure Python" in mkltrace("--version", env={"MKLTRACE_PURE": "1"}).stdout


def test_no_import_reads_a_variable_that_a_fork_sets():
    read = set(subprocess.check_output([sys.executable, "-c", PRINT_WHAT_IMPORTS_READ], cwd=ROOT, text=True).split())
    assert "MKLTRACE_PURE" in read
    assert read & LATE_VARIABLES == set()
