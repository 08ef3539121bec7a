"""macOS and Windows, played by a Python that has their `sys.platform` and lacks what they lack."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest

import mkltrace
from mkltrace.files import paths
from mkltrace.files.output import check_target
from tests.golden.test_golden import CASES, MIXED, PAGE_ASSETS, A, B, dump, stored_outputs
from tests.support import ROOT, gemm

NEEDS_LINUX = "needs Linux; here, mkltrace can only read logs and profiles"
LINUX_ONLY = re.search(r"LINUX_ONLY := (.*)", (ROOT / "Makefile").read_text())[1]
GOLDEN = [
    *(name for name in CASES if name.endswith("help")),
    *("report-json", "report-html", "report-passthrough", "report-saved-profile", "advise-sites", "baseline-json"),
    *("diff-table", "diff-html", "diff-junit", "export-csv", "export-chrome", "export-sqlite"),
]
REFUSED = {"run": "run -- true", "tune": "tune -- true", "replay": f"replay {A}", "--replay": f"advise --replay {A}"}
COMMANDS = {
    **{name: CASES[name] for name in GOLDEN},
    **REFUSED,
    "version": "--version",
    "pattern": "diff logs/mkl2025-regression-[ab].log.zst",
    "pattern-of-routines": f"{MIXED} --exclude m*.log",
    "folder": "ranks --by file --format csv",
}
SUITE = """
import pytest
def test_plain(): pass
def test_traced(kernel_trace): pass
@pytest.mark.kernel_calls({"?gemm": 1})
def test_limited(): pass
"""
PYTEST = "import pytest; raise SystemExit(pytest.main('-qs -p no:cacheprovider -p mkltrace.pytest_plugin {}'.split()))"
PROGRAMS = {
    "api": f"from mkltrace import *; print(load({A!r}).calls > 0, diff({A!r}, {A!r}), bool(diff({A!r}, {B!r})))",
    "api-capture": "import mkltrace; mkltrace.capture().__enter__()",
    "api-replay": f"import mkltrace; mkltrace.replay({A!r})",
    "api-tune": "import mkltrace; mkltrace.tune(['true'])",
    "pytest": PYTEST.format("test_suite.py"),
    "pytest-traced": PYTEST.format("test_suite.py --mkltrace-baseline=kernels.json"),
    "hasten": "from mkltrace.commands import snapshots; snapshots.INTERVAL_S = 0",
}


@pytest.fixture(scope="module", params=["darwin", "win32"])
def system(request, tmp_path_factory):
    """The platform, the working folder, and the outputs of each step."""
    folder = tmp_path_factory.mktemp(request.param)
    for name in "logs", "formats", MIXED, "sites.json":
        (folder / name).symlink_to(ROOT / "fixtures" / name)
    (folder / "test_suite.py").write_text(SUITE)
    (folder / "ranks").mkdir()
    for rank in 0, 1:
        (folder / "ranks" / f"{rank}.log").write_text(gemm() * (2 - rank))

    steps = {name: [shlex.split(command), ""] for name, command in COMMANDS.items()} | PROGRAMS
    steps["pipe"] = [["-o", "piped.json"], gemm() * 3]
    steps["modules"] = "import sys; print(*sys.modules)"
    environment = {**os.environ, "COLUMNS": "100", "PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "tests.elsewhere", request.param]
    subprocess.run(command, input=json.dumps(steps).encode(), cwd=folder, env=environment, check=True, timeout=120)
    return request.param, folder, json.loads((folder / "outputs.json").read_text())


def test_what_only_reads_gives_the_output_of_linux(system):
    _, folder, outputs = system
    outputs["export-sqlite"]["sql"] = dump(folder / "calls.db")
    for name in GOLDEN:
        assert {stream: re.sub(PAGE_ASSETS, "", text) for stream, text in outputs[name].items()} == stored_outputs(name)
    assert outputs["version"]["exit"] == "0\n"
    assert re.findall(r"ranks/[\w.]*", outputs["folder"]["stdout"]) == ["ranks/0.log", "ranks/1.log"]
    assert outputs["api"] == {"stdout": "True [] True\n", "exit": "0\n"}


def test_no_module_is_imported_that_mypy_checks_only_for_linux(system):
    *_, outputs = system
    files = outputs["modules"]["stdout"].replace(".", "/").split()
    assert "mkltrace/render/html/page" in files
    assert [file for file in files if re.match(LINUX_ONLY, file)] == []


def test_what_needs_linux_says_so_in_one_line(system):
    *_, outputs = system
    for what in REFUSED:
        assert outputs[what] == {"stderr": f"mkltrace: {what} {NEEDS_LINUX}\n", "exit": "2\n"}
    for what in "capture", "replay", "tune":
        assert outputs[f"api-{what}"] == {"exit": f"Error: {what} {NEEDS_LINUX}\n"}
    assert outputs["pytest-traced"] == {"stderr": f"mkltrace: --mkltrace-baseline {NEEDS_LINUX}\n", "exit": "2\n"}


def test_of_a_suite_only_the_traced_tests_fail(system):
    *_, outputs = system
    shown = outputs["pytest"]["stdout"]
    assert "1 failed, 1 passed, 1 error" in shown
    assert {f"kernel_trace {NEEDS_LINUX}", f"kernel_calls {NEEDS_LINUX}"} <= set(shown.splitlines())


def test_a_pipe_gets_its_profile_but_no_snapshots(system):
    _, folder, outputs = system
    warning = "mkltrace: warning: snapshots need Linux, so piped.json is written when the input ends\n"
    assert outputs["pipe"] == {"stderr": warning, "exit": "0\n"}
    assert mkltrace.load(folder / "piped.json").calls == 3


def test_patterns_of_files_are_expanded_where_the_shell_does_not(system):
    platform, _, outputs = system
    assert (outputs["pattern"] == stored_outputs("diff-table")) == (platform == "win32")
    assert "--exclude m*.log matches nothing" in outputs["pattern-of-routines"]["stderr"]


def test_files_without_numbers_are_told_apart_by_name(write, monkeypatch):
    log, profile = write("app.log", gemm()), write("app.json", "{}")
    monkeypatch.setattr(paths, "status_of", lambda path: os.stat_result([0] * 10))
    check_target(str(profile), inputs=[str(log)])
    with pytest.raises(mkltrace.Error, match="it is one of the inputs"):
        check_target(str(log), inputs=[f"{log.parent}/./app.log"])
