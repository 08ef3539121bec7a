"""%%mkltrace, in one real Jupyter kernel and in IPython's terminal."""

import os
import re
import subprocess
import sys
from collections import defaultdict
from typing import NamedTuple

import pytest
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager

from mkltrace.tracer.preload import why_unavailable
from tests.support import ROOT, need

SET_UP = "%load_ext mkltrace\nimport mkltrace, numpy as np\na = np.eye(64)\n"


class Outcome(NamedTuple):
    number: int
    error_name: str | None
    report: dict[str, str]  # by MIME type
    value: str | None
    stderr: str
    traceback: str


def environment_in(folder):
    need(not why_unavailable(), "the tracer")
    own = {key: value for key, value in os.environ.items() if key != "PYTEST_XDIST_WORKER"}
    return own | {"IPYTHONDIR": str(folder), "PYTHONPATH": str(ROOT)}


def outcome_of(client, code):
    messages = defaultdict(list)

    def keep(message):
        messages[message["msg_type"]].append(message["content"])

    reply = client.execute_interactive(code, output_hook=keep, stop_on_error=False, timeout=60)["content"]
    traceback = "\n".join(line for error in messages["error"] for line in error["traceback"])
    return Outcome(
        number=reply["execution_count"],
        error_name=reply.get("ename"),
        report=next((shown["data"] for shown in messages["display_data"]), {}),
        value=next((shown["data"]["text/plain"] for shown in messages["execute_result"]), None),
        stderr="".join(stream["text"] for stream in messages["stream"] if stream["name"] == "stderr"),
        traceback=re.sub(r"\x1b\[[\d;]*m", "", traceback),
    )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kernel")
    only_this_python = KernelSpecManager(kernel_dirs=[])
    manager = KernelManager(
        kernel_spec_manager=only_this_python, transport="ipc", connection_file=str(folder / "kernel.json")
    )
    manager.start_kernel(env=environment_in(folder), cwd=folder)
    client = manager.client()
    try:
        client.start_channels()
        client.wait_for_ready(timeout=60)
        assert outcome_of(client, SET_UP).error_name is None
        yield lambda code: outcome_of(client, code)
    finally:
        client.stop_channels()
        manager.shutdown_kernel()


def test_sites_name_the_cell_and_the_line_that_the_user_sees(run):
    cell = run("%%mkltrace\n\n%pwd\nb = a @ a; '<b>'")
    assert f"In[{cell.number}]:4</td>" in cell.report["text/html"]
    assert re.search("b = a @ a; .*&lt;b&gt;", cell.report["text/html"])
    assert re.search(rf"In\[{cell.number}\]:4 +<module> +b = a @ a", cell.report["text/plain"])


def test_variables_stay_and_the_last_expression_is_displayed(run):
    cell = run("%%mkltrace trace\nb = a @ a\nb.shape")
    assert (cell.value, cell.error_name, cell.stderr) == ("(64, 64)", None, "")
    assert run(f"len(b), trace.select('dgemm').calls, Out[{cell.number}]").value == "(64, 1, (64, 64))"
    assert run("%%mkltrace\na @ a;").value is None


def test_options_choose_the_calls_and_the_tables_but_the_variable_has_all(run):
    body = "a @ a; a[:9] @ a; a[0] @ a[0]"
    text = run(f"%%mkltrace trace --only '?gemm' --by name,n -n 1\n{body}").report["text/plain"]
    assert re.search(r"By name, n\n.*\nDGEMM +\d+ +1 .*\n1 other", text)
    assert "--only ?gemm left out 1 call" in text
    assert run("trace.calls").value == "3"
    text = run(f"%%mkltrace --view args --exclude dgemm --columns calls\n{body}").report["text/plain"]
    assert re.search(r"Routine +Arguments +Calls\nDDOT +n=64 incx=1 incy=1 +1\n\n", text)


def test_the_default_report_has_the_findings(run):
    report = run("%%mkltrace --operands all\n(a * float('nan')) @ a").report
    assert all("Top findings" in text and "non-finite" in text for text in report.values())
    assert set(report) == {"text/plain", "text/html"}


def test_a_cell_without_calls_says_so(run):
    assert run("%%mkltrace\npass").report == {"text/plain": "The cell made no BLAS, LAPACK or FFT calls."}


@pytest.mark.parametrize("error", ["ZeroDivisionError", "KeyboardInterrupt", "mkltrace.Error"])
def test_an_exception_fails_the_cell_as_usual_and_the_trace_is_kept(run, error):
    cell = run(f"%%mkltrace trace\na @ a\nraise {error}('mine')")
    assert cell.error_name == error.removeprefix("mkltrace.")
    assert re.findall(r"(?m)^(?:Cell|File) .*", cell.traceback) == [f"Cell In[{cell.number}], line 3"]
    assert "DGEMM" in cell.report["text/html"]
    assert run("trace.calls").value == "1"


def test_a_syntax_error_shows_as_usual(run):
    cell = run("%%mkltrace\n1\n2 +* 3")
    assert re.findall(r"(?:Cell|File) .*", cell.traceback) == [f"Cell In[{cell.number}], line 3"]
    assert cell.error_name


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("--only gemm", "did you mean '?gemm'?"),
        ("--view names", "'names' is not one of"),
        ("-n many", "invalid int value"),
        ("--fast", "unrecognized arguments: --fast"),
        ("--only '?gemm", "no closing quotation"),
        ("my-trace", "no name for a variable"),
        ("\nawait something", "top-level await"),
    ],
)
def test_a_wrong_request_is_one_line_and_the_cell_does_not_run(run, rest, message):
    cell = run(f"%%mkltrace {rest}\nhas_run = True")
    assert (cell.error_name, cell.traceback, cell.stderr.count("\n")) == ("UsageError", "", 1)
    assert message in cell.stderr
    assert run("'has_run' in dir()").value == "False"


def test_a_field_that_turns_out_unknown_does_not_lose_the_trace(run):
    cell = run("%%mkltrace kept --by sight\na @ a")
    assert "'sight' is neither a field" in cell.stderr
    assert run("kept.calls").value == "1"


def test_workers_of_an_untraced_cell_are_seen_and_their_sites_name_the_cell(run):
    work = "Parallel(2)(delayed(square)() for _ in range(4));"
    defining = run(f"from joblib import Parallel, delayed\ndef square():\n    return a @ a\n{work}")
    cell = run(f"%%mkltrace --only dgemm\n{work}")
    assert re.search(rf"In\[{defining.number}\]:3 +square +return a @ a +DGEMM +4 ", cell.report["text/plain"])


def test_unloading_leaves_children_alone_and_loading_again_works(run):
    assert run("%unload_ext mkltrace\nimport os\n'MKLTRACE_READERS' in os.environ").value == "False"
    assert run("%%mkltrace\na @ a").error_name == "UsageError"
    run("%load_ext mkltrace")
    assert "DGEMM" in run("%%mkltrace\na @ a").report["text/plain"]


def test_the_manuals_example(run):
    cells = re.findall(r"```ipython\n(.*?)```", (ROOT / "docs" / "python.md").read_text(), re.DOTALL)
    *_, last = [run(cell) for cell in cells]
    run(SET_UP)
    assert re.search(r"In\[\d+\]:3 +<module> +x = np.linalg.solve", last.report["text/plain"])


def test_a_terminal_shows_text(tmp_path):
    typed = SET_UP + "%%mkltrace\nb = a @ a\n\n\n"
    command = [sys.executable, "-m", "IPython", "--simple-prompt", "--no-banner"]
    shown = subprocess.run(command, input=typed, env=environment_in(tmp_path), capture_output=True, text=True).stdout
    assert re.search(r"In\[4\]:2 +<module> +b = a @ a +DGEMM", shown)
