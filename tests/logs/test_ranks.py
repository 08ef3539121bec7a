import json

import pytest

from tests.support import BANNER, dot, gemm, ingest, primitive

pytestmark = pytest.mark.usefixtures("loops")


def ranks_of(*blocks):
    return {tally.shape.name: tally.context.rank for tally in ingest(*blocks).tallies}


@pytest.mark.parametrize(
    ("prefix", "rank"),
    [
        ("[3] ", 3),
        ("[1,12]<stdout>:", 12),
        ("[0]<stdout>: ", 0),
        ("[1,5][node7:4242]<stdout>: ", 5),
        ("[prterun-node7-4242@1,6]<stdout>: ", 6),
        ("[Fri Dec 25 01:56:43 2026][1,2]<stdout>: ", 2),
        ('<stdout rank="7">', 7),
        (" 17: ", 17),
        ("2026-12-25T01:56:43.1234567Z 17: ", 17),
        ("[12:30:01] 4: ", 4),
        ("[2026-12-25T01:56:43.220Z] 4: ", 4),
        ("Dec 25 01:56:43 nid001234 4: ", 4),
        ("nid001234 8: ", 8),
        ("x1000c0s0b0n0.example 8: ", 8),
        ("[default1]:", 1),
        ("[rank9]: ", 9),
        ("[1,0]<stdout>:unfinished[1,3]<stdout>:", 3),
        ("[0] unfinished[3] ", 3),
        ("2: step 4: ", 2),
        ("2026-12-25T01:56:43.1234567Z [4] ", 4),
        ("[Fri Dec 25 01:56:43 2026]<stdout>: ", None),
        ("2026-12-25T01:56:43.1234567Z ", None),
        ("12:30:01: ", None),
        ("[1766627803] ", None),
        ("[27326] ", None),
        ("app[812]: ", None),
        ("app[812] ", None),
        ("test_solver.py::test_size[4] ", None),
        ("test_solver.py::test_size[2-4] ", None),
        ("step 4: ", None),
        ("resnet50 7: ", None),
        ("12345: ", None),
        ("Epoch [3] ", None),
        ("solver-1  | ", None),
    ],
)
def test_a_tag_means_the_same_for_regular_lines_and_for_others(prefix, rank):
    coloured = gemm().replace("DGEMM", "\x1b[1mDGEMM\x1b[0m")
    log = prefix + dot() + prefix + coloured + prefix + primitive("sum", "4")
    assert ranks_of(log) == {"DDOT": rank, "DGEMM": rank, "sum": rank}


@pytest.mark.parametrize("tag", ["[1,3]<stdout>:", "3: ", "[3] "])
def test_a_tag_counts_inside_a_container_s_json(tag):
    lines = (json.dumps({"log": tag + text, "time": "12:00:01"}) for text in (dot(), primitive("sum", "4")))
    assert ranks_of("\n".join(lines).replace("<", "\\u003c").replace(">", "\\u003e")) == {"DDOT": 3, "sum": 3}


def test_ctest_s_number_is_no_rank_but_a_tag_after_it_is():
    log = "7: Test command: /build/solver\n" + "7: " + dot() + "7: [2] " + gemm()
    assert ranks_of(log) == {"DDOT": None, "DGEMM": 2}
    assert ranks_of(log + "7: 3: " + BANNER + "7: 3: " + gemm(name="SGEMM"))["SGEMM"] == 3


def test_a_number_after_other_text_is_a_rank_only_once_it_stood_before_a_banner():
    for tag in "login 1: ", "pod solver [1] ", "app-7  | 1: ", "1768378500.123 1: ":
        assert ranks_of(tag + BANNER, tag + dot() + (tag + primitive("sum", "4")) * 2) == {"DDOT": 1, "sum": 1}
    assert ranks_of("Epoch 0:  10%|" + BANNER, "Epoch 0:  20%|" + dot()) == {"DDOT": None}
    assert ranks_of("size 100: " + BANNER + dot() + "size 200: " + gemm()) == {"DDOT": None, "DGEMM": None}


def test_a_large_number_is_a_rank_in_a_log_that_has_small_ones():
    assert ranks_of("[4095] " + dot() + "[0] " + gemm()) == {"DDOT": 4095, "DGEMM": 0}


@pytest.mark.parametrize(
    ("first", "second"), [("[0] ", "[11] "), (" 0: ", "11: "), ("[1,0]<stdout>:", "[1,11]<stdout>:")]
)
@pytest.mark.parametrize("torn", [gemm(123)[:25], primitive("sum", "4")[:40]])
@pytest.mark.parametrize(("call", "name"), [(dot(), "DDOT"), (primitive("reorder", "4"), "reorder")])
def test_a_line_spliced_into_another_keeps_its_own_rank(first, second, torn, call, name):
    assert ranks_of(first + torn + second + call) == {name: 11}
