"""The recipes and the pytest examples of docs/ci.md, as far as they run without a CI server."""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from mkltrace.tracer.preload import why_unavailable
from tests.support import need
from tests.test_docs import code_blocks, is_shown_by

SOLVE = "import os, numpy\nnumpy.linalg.cholesky(numpy.eye(int(os.environ['SIZE'])))\n"


@pytest.fixture
def shell(tmp_path):
    need(not why_unavailable(), "the tracer")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def shell(script, **variables):
        environment = os.environ | {"PATH": path, "OPENBLAS_NUM_THREADS": "1", **variables}
        return subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)

    return shell


def test_each_recipe_catches_a_larger_matrix(shell, write, tmp_path):
    github, gitlab = (
        "\n".join(re.findall(r"(?m)^ *- (?:run: )?(.*)", block)) for block in code_blocks("ci.md", "yaml")
    )
    write("solve.py", SOLVE)
    shell("mkltrace run -o good.json -- python solve.py && mkltrace baseline good.json -o kernels.json", SIZE="30")

    assert shell(github, SIZE="30", GITHUB_STEP_SUMMARY="/dev/null").returncode == 0
    assert shell(gitlab, SIZE="30").returncode == 0

    assert shell(github, SIZE="40", GITHUB_STEP_SUMMARY="summary.md").returncode == 1
    assert "DPOTRF" in (tmp_path / "summary.md").read_text()

    assert shell(gitlab, SIZE="40").returncode == 1
    assert ElementTree.parse(tmp_path / "kernels.xml").find(".//testcase[@name='DPOTRF']/failure") is not None


def test_the_plugin_s_examples_do_what_is_shown(shell, write):
    write("test_fit.py", "\n\n".join(code_blocks("ci.md", "python")))
    _, _, shown = code_blocks("ci.md", "text")[0].partition("\n")
    output = shell("pytest -q -p mkltrace --strict-markers", PYTEST_DISABLE_PLUGIN_AUTOLOAD="1").stdout
    assert is_shown_by(shown, output), output
    assert "1 failed, 2 passed" in output
