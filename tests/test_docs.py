"""The examples in the README and the manual."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import LOG_A, ROOT, as_json, dot, mkltrace

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def commands_with_output(page):
    for block in code_blocks(page, "console"):
        for example in re.split(r"(?m)^\$ ", block)[1:]:
            command, _, shown = example.partition("\n")
            yield command, shown


def is_shown_by(shown, output):
    """A line of three dots stands for any lines."""
    excerpts = re.split(r"(?m)^\.\.\.\n", shown)
    return re.fullmatch("(?:.*\n)*".join(map(re.escape, excerpts)), output)


@pytest.mark.parametrize("page", [page for page in PAGES if code_blocks(page, "console")], ids=lambda page: page.name)
def test_a_page_shows_real_output(page, tmp_path):
    (tmp_path / "fixtures").symlink_to(ROOT / "fixtures")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for command, shown in commands_with_output(page):
        output = subprocess.run(
            command, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True
        ).stdout
        assert is_shown_by(shown, output), f"{command}\n{output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def python_examples_with_output():
    page = (ROOT / "docs" / "python.md").read_text()
    return re.findall(r"```python\n([^`]*)```\n\n```text\n([^`]*)```", page)


@pytest.mark.parametrize("index", range(len(code_blocks("python.md", "text"))))
def test_a_python_example_prints_what_is_shown(index, tmp_path):
    (tmp_path / "fixtures").symlink_to(ROOT / "fixtures")
    code, shown = python_examples_with_output()[index]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == shown


@pytest.fixture
def extended(tmp_path):
    """A folder with a copy of the package, to which the examples of architecture.md are added as it says."""
    shutil.copytree(ROOT / "mkltrace", tmp_path / "mkltrace")
    for code in code_blocks("architecture.md", "python"):
        path = code.splitlines()[0].removeprefix("# ")
        (tmp_path / path).write_text(code)

    def register(package, imported, after, row):
        table = tmp_path / "mkltrace" / package / "__init__.py"
        table.write_text(imported + "\n" + table.read_text().replace(after, f"{after} {row},"))

    register(
        "reports/views",
        "from mkltrace.reports.views import operations",
        after="summary.summary_view,",
        row='"operations": operations.operations_view',
    )
    register("logs/dialects", "from mkltrace.logs.dialects.toy import Toy", after='"mkl": Mkl,', row='"toy": Toy')
    return tmp_path


def test_the_example_view_works(extended):
    rows = mkltrace(LOG_A, "--view", "operations", "--format", "csv", cwd=extended).stdout.splitlines()
    assert rows[1].startswith("By operation,gemm,21,")


def test_the_example_dialect_works_beside_the_others_and_its_profiles_open(extended):
    log = "TOY_LOG solve n=100 250us\n" + dot() + "[1] TOY_LOG solve n=100 50us\nTOY_LOG sol\n"
    mkltrace("-o", "profile.json", stdin=log, cwd=extended)
    profile = as_json("profile.json", cwd=extended)
    shapes = [(shape["name"], shape["args"]["n"], shape["time_ns"]) for shape in profile["shapes"]]
    assert (shapes, profile["lines"]["damaged"]) == ([("solve", 100, 300_000), ("DDOT", 4, 5000)], 1)
