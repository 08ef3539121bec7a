"""The examples in the README and the manual."""

import os
import pkgutil
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from functools import partial
from importlib import import_module
from pathlib import Path

import pytest

from mkltrace.model.diagnostics import DiagnosticType
from mkltrace.tracer.preload import why_unavailable
from tests.support import LOG_A, ROOT, as_json, dot, mkltrace, need

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDE = ROOT / "docs" / "guide.md"
SOURCE_PATH = re.compile(r"`(\w[\w/.]*(?:/|\.(?:py|c|h|inc|tsv|toml|md|js|sql)))`")
USERS_FILES = {"test_fit.py", "conftest.py", "dist/"}


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def commands_with_output(page, language):
    for block in code_blocks(page, language):
        for example in re.split(r"(?m)^\$ ", block)[1:]:
            command, _, shown = example.partition("\n")
            yield command, shown


def is_shown_by(shown, output):
    """A line of three dots stands for any lines."""
    excerpts = re.split(r"(?m)^\.\.\.\n", shown)
    return re.fullmatch("(?:.*\n)*".join(map(re.escape, excerpts)), output)


def steady_lines(text):
    """Leave out lines with figures, and the wrapped ends of sentences, which are indented by two or nine."""
    unsteady = re.compile(r"\d|^(  | {9})\S|^\.\.\.$|^$")
    return {" ".join(line.split()) for line in text.splitlines() if not unsteady.search(line)}


@pytest.fixture
def shell(tmp_path):
    (tmp_path / "fixtures").symlink_to(ROOT / "fixtures")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    return partial(subprocess.run, shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True)


def check_exact_examples(page, shell):
    for command, shown in commands_with_output(page, "console"):
        output = shell(command).stdout
        assert is_shown_by(shown, output), f"{command}\n{output}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page != GUIDE and code_blocks(page, "console")], ids=lambda page: page.name
)
def test_a_page_shows_real_output(page, shell):
    check_exact_examples(page, shell)


def test_the_guide_can_be_followed(shell):
    """Its first examples, in blocks of `text`, have times that differ from run to run."""
    need(not why_unavailable(), "the tracer")
    for command, shown in commands_with_output(GUIDE, "text"):
        result = shell(command, check=True)
        assert steady_lines(shown) <= steady_lines(result.stdout + result.stderr), command
    check_exact_examples(GUIDE, shell)

    finding_in_the_readme = code_blocks(ROOT / "README.md", "text")[0]
    assert steady_lines(finding_in_the_readme) <= steady_lines(shell("mkltrace ridge.json").stdout)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", linked.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_source_path_in_the_manual_exists():
    """A path starts at the root or at the package."""
    paths = {path for page in PAGES for path in SOURCE_PATH.findall(page.read_text())} - USERS_FILES
    assert {"model/tally.py", "tracer/c/calls.c", "logs/scanner/"} <= paths
    assert [path for path in sorted(paths) if not ((ROOT / path).exists() or (ROOT / "mkltrace" / path).exists())] == []


def declared_severities():
    """Return the severities that each code is declared with, in a module's constants or in its tables."""

    def types_in(value):
        if isinstance(value, DiagnosticType):
            yield value
        elif isinstance(value, dict):
            for each in list(value.values()):
                yield from types_in(each)

    severities = defaultdict(set)
    for module in pkgutil.walk_packages([str(ROOT / "mkltrace")], "mkltrace."):
        if module.name.rpartition(".")[2].startswith("_"):  # __main__, and libraries of C
            continue
        constants = {name: value for name, value in vars(import_module(module.name)).items() if name.isupper()}
        for declared in types_in(constants):
            severities[declared.code].add(declared.severity.value)
    return severities


def test_no_code_is_declared_with_two_severities():
    assert {code: found for code, found in declared_severities().items() if len(found) > 1} == {}


def test_the_reference_lists_exactly_the_declared_codes_and_severities():
    reference = (ROOT / "docs" / "reference.md").read_text()
    section = reference.partition("## Diagnostic codes\n")[2].partition("\n## ")[0]
    listed = [
        (code, severity.replace(" ", "-"))
        for codes, severity in re.findall(r"(?m)^\| (`.*?) \| (.*?) \|", section)
        for code in re.findall(r"`(.*?)`", codes)
    ]
    declared = [(code, severity) for code, found in declared_severities().items() for severity in found]
    assert sorted(listed) == sorted([*declared, ("untyped", "any")])


def python_examples_with_output():
    page = (ROOT / "docs" / "python.md").read_text()
    return re.findall(r"```python\n([^`]*)```\n\n```text\n([^`]*)```", page)


@pytest.mark.parametrize("index", range(len(code_blocks("python.md", "text"))))
def test_a_python_example_prints_what_is_shown(index, tmp_path):
    (tmp_path / "fixtures").symlink_to(ROOT / "fixtures")
    code, shown = python_examples_with_output()[index]
    if "capture()" in code:
        need(not why_unavailable(), "the tracer")
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == shown


@pytest.fixture
def extended(tmp_path):
    """A folder with a copy of the package, to which the examples of CONTRIBUTING.md are added as it says."""
    shutil.copytree(ROOT / "mkltrace", tmp_path / "mkltrace")
    for code in code_blocks("CONTRIBUTING.md", "python"):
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
