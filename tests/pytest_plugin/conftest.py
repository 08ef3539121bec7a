import os
from textwrap import dedent
from typing import NamedTuple
from xml.etree import ElementTree

import pytest

from mkltrace.tracer.preload import why_unavailable
from tests.forks import Forks
from tests.support import need

_FORKS = Forks("pytest", late_variables=["GROWN", "IMPURE", "MORE", "SIZE", "WASTE"])  # only the suites read these

MODEL = """\
import os

import numpy as np


def fit(size=20):
    gram = np.eye(size) * 2
    factor = np.linalg.cholesky(gram)
    if os.environ.get("WASTE"):
        again = np.linalg.cholesky(gram)
    return factor
"""


class Run(NamedTuple):
    exit_code: int
    output: str
    failures: dict  # the text of each test's failure or error, by its name
    passed: set
    junit_failures: int  # the count at the head of that file


class Project:
    """A folder with tests, on which a real pytest runs."""

    def __init__(self, folder):
        self.folder = folder
        self.write("model.py", MODEL)
        self.write("pytest.ini", "[pytest]\npythonpath = .\n")

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(dedent(text))

    def pytest(self, *arguments, cwd=".", **variables):
        junit = self.folder / "junit.xml"
        junit.unlink(missing_ok=True)
        # Only the plugins that are named, as the others would double the time.
        command = ["-p", "mkltrace", "-q", f"--junitxml={junit}", *arguments]
        environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "OPENBLAS_NUM_THREADS": "1", **variables}
        done = _FORKS.run(command, input=b"", env=environment, cwd=self.folder / cwd, timeout=100)
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert "INTERNALERROR" not in done.stdout
        assert "Traceback" not in done.stderr
        cases = list(ElementTree.parse(junit).iter("testcase")) if junit.exists() else []
        failures = {case.get("name"): case[0].text for case in cases if len(case) and case[0].tag != "skipped"}
        passed = {case.get("name") for case in cases if not len(case)}
        count = int(ElementTree.parse(junit).find("testsuite").get("failures")) if junit.exists() else 0
        return Run(done.returncode, done.stdout + done.stderr, failures, passed, count)


@pytest.fixture
def project(tmp_path):
    need(not why_unavailable(), "the tracer")
    return Project(tmp_path)
