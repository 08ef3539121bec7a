"""However a log was saved, it holds the same calls as the plain one, for every library."""

import json
import textwrap

import pytest

from tests.logs.dialects.test_cublas import product
from tests.support import BANNER, begin, counts, dot, end, gemm, in_blocks, ingest, primitive

pytestmark = pytest.mark.usefixtures("loops")

RELU = primitive("eltwise", "16x32", "0.0219727").replace(",,,", ",,alg:eltwise_relu alpha:0 beta:0,")
LOG = BANNER + gemm(12) + RELU + "".join(product()) + primitive("matmul", "64x32:32x8", "1.76685") + dot()


def calls_in(*blocks):
    profile = ingest(*blocks)
    calls = {(tally.shape, tally.context.rank, tally.calls, tally.time_ns) for tally in profile.tallies}
    return calls, profile.damaged, {banner.version for banner in profile.banners}


def each_line(change):
    return "".join(change(line) + "\n" for line in LOG.splitlines())


def at_column(line, width, margin=""):
    return "\n".join(margin + line[start : start + width] for start in range(0, len(line), width))


def coloured(word):
    return LOG.replace(word, f"\x1b[01;31m\x1b[K{word}\x1b[m\x1b[K")


def notebook(output, source=(), **layout):
    cell = {"cell_type": "code", "outputs": [{"text": output.splitlines(keepends=True)}], "source": list(source)}
    return json.dumps({"cells": [cell], "nbformat": 4}, **layout)


SAVED = {
    **{f"grep {word}": coloured(word) for word in ("onednn_verbose", "verbose", "onednn", "matmul", "cuBLAS", "val")},
    "carriage returns": LOG.replace("\n", "\r"),
    "windows": LOG.replace("\n", "\r\n"),
    "no-break spaces": LOG.replace("MKL_VERBOSE ", "MKL_VERBOSE\N{NO-BREAK SPACE}"),
    "journal": each_line(lambda line: json.dumps({"MESSAGE": line, "PRIORITY": "6"})),
    "docker": each_line(lambda line: json.dumps({"log": line + "\n", "stream": "stdout"})),
    "CSV": each_line(lambda line: f'12:00:01,"{line}",info'),
    "logfmt": each_line(lambda line: f'level=info msg="{line}" a=1'),
    "tput sgr0": each_line(lambda line: line + "\x1b(B\x1b[m"),
    "HTML": LOG.replace("\n", "<br>\n"),
    "container": each_line(lambda line: at_column(line, 70, margin="app-1  | ")),
    "one JSON string": json.dumps({"stdout": LOG}),
    "Python's repr": repr(LOG.encode()),
    "notebook": notebook(LOG, indent=1),
    "notebook on one line": notebook(LOG),
    "word wrap": each_line(lambda line: textwrap.fill(line, 70, break_on_hyphens=False)),
    "quoted mail": each_line(lambda line: at_column(line, 70, margin="> ")),
    "decimal comma": LOG.replace(",0.0219727", ",0,0219727").replace(",1.76685", ",1,76685"),
    "UTF-8, then UTF-16": BANNER.encode() + LOG.removeprefix(BANNER).encode("utf-16-le"),
}


def test_the_plain_log_is_read_as_written():
    profile = ingest(LOG)
    assert counts(profile) == {"DGEMM": 1, "eltwise": 1, "cublasDgemm_v2": 1, "matmul": 1, "DDOT": 1}
    assert (profile.total.time_ns, profile.damaged) == (5000 + 21_973 + 1_766_850 + 5000, 0)


@pytest.mark.parametrize("how", SAVED)
def test_a_saved_log_has_the_same_calls_wherever_its_blocks_end(how):
    assert calls_in(SAVED[how]) == calls_in(*in_blocks(SAVED[how], 61)) == calls_in(LOG)


def test_a_log_may_be_wrapped_at_any_column():
    for width in range(50, 180):
        assert calls_in(each_line(lambda line, width=width: at_column(line, width))) == calls_in(LOG), width


def test_a_wrapped_line_may_have_a_tag_on_each_piece():
    wrapped = each_line(lambda line: at_column(line, 60, margin="[2] "))
    assert calls_in(wrapped) == calls_in(each_line(lambda line: "[2] " + line))


def test_digits_on_the_next_line_end_a_time_only_in_a_log_that_wraps_at_that_width():
    call = primitive("sum", "4", "81\n2.5")
    wrapped_alike = at_column(BANNER, call.index("\n"))
    assert ingest(call).total.time_ns == 81_000_000
    assert ingest(wrapped_alike + call).total.time_ns == 812_500_000


@pytest.mark.parametrize("name", ['test["a"]', r"fit $\rho$", r"C:\new\run"])
@pytest.mark.parametrize("save", [str, notebook])
def test_a_region_s_name_may_hold_quotes_and_backslashes(name, save):
    assert ingest(save(begin(name) + dot() + end(name))).tallies[0].context.region == name


def test_lines_that_do_not_finish_a_torn_call_are_still_read():
    profile = ingest(gemm()[:40] + "\nstep 1\n" + begin("solve") + dot() + end(), phase=r"step \d")
    assert ([tally.context.region for tally in profile.tallies], profile.damaged) == (["step 1/solve"], 1)


REGIONS = dot(1) + begin("a") + primitive("sum", "4", operation="create") + dot(2) + end("a") + dot(3)
SOURCE = ['print("MKLTRACE_BEGIN a")\n', begin("quoted"), dot(9)]


@pytest.mark.parametrize(
    "log",
    [
        REGIONS.replace("\n", "\r"),
        "".join("pod-7d9f solver " + line for line in REGIONS.splitlines(keepends=True)),
        "".join(json.dumps({"MESSAGE": line, "PRIORITY": "6"}) + "\n" for line in REGIONS.splitlines()),
        "+ echo MKLTRACE_BEGIN b\nUse MKLTRACE_BEGIN and MKLTRACE_END\n  print('MKLTRACE_BEGIN c')\n" + REGIONS,
        "".join(f'12:00:01,"{line}"\n' for line in REGIONS.splitlines()),
        "".join(f"{line!r}\n" for line in REGIONS.encode().splitlines(keepends=True)),
        notebook(REGIONS, SOURCE),
        notebook(REGIONS, SOURCE, indent=1),
    ],
)
def test_markers_keep_their_place_among_the_calls(log):
    profile = ingest(log)
    assert {tally.shape.args["n"]: tally.context.region for tally in profile.tallies} == {1: None, 2: "a", 3: None}
    assert (profile.damaged, list(profile.warnings)) == (0, [])


@pytest.mark.parametrize("form", ["(pid=7) {} [repeated 3x across cluster]", "app: message repeated 31 times: [ {}]"])
def test_a_line_that_a_logger_let_stand_for_several_counts_once_and_is_damage(form):
    profile = ingest(dot() + form.format(dot().rstrip()) + "\n")
    assert (profile.total.calls, profile.damaged) == (2, 1)
