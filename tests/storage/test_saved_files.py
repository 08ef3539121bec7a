import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkltrace.storage.save import baseline_json
from tests.support import counts, dot, gemm, in_blocks, ingest, saved

LOG = dot() * 2 + gemm()
BASELINE = "".join(baseline_json(ingest(LOG)))


@pytest.mark.parametrize("text", [BASELINE, saved(ingest(LOG))], ids=["baseline", "profile"])
@given(chance=st.randoms(), indent=st.sampled_from([None, 0, 2, "\t"]), block_size=st.sampled_from([1, 50, 10**6]))
def test_a_saved_file_opens_whatever_the_order_of_its_keys(text, chance, indent, block_size):
    members = [*json.loads(text).items(), ("_comment", "reviewed")]
    chance.shuffle(members)
    profile = ingest(*in_blocks(json.dumps(dict(members), indent=indent) + "\n", block_size))
    assert (counts(profile), profile.complete) == ({"DDOT": 2, "DGEMM": 1}, True)


def test_even_if_its_schema_comes_after_megabytes_of_shapes():
    rows = json.loads(BASELINE)["shapes"][:1] * 40_000
    document = {"shapes": rows, "complete": True, "kind": "baseline", "schema": 1}
    assert counts(ingest(*in_blocks(json.dumps(document, indent=2), 1 << 20))) == {"DDOT": 80_000}


def test_a_row_may_be_spread_over_lines():
    assert counts(ingest(BASELINE.replace(', "args"', ',\n "args"'))) == {"DDOT": 2, "DGEMM": 1}


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"<<<<<<< HEAD\n{BASELINE}=======\n{BASELINE}>>>>>>> main\n", 1),
        (BASELINE.replace('  "shapes": [\n', '  "shapes": [\n<<<<<<< HEAD\n=======\n>>>>>>> main\n'), 6),
    ],
    ids=["around", "inside"],
)
def test_merge_conflict_markers_are_named(text, line):
    (problem,) = ingest(text, name="kernels.json").problems
    assert problem.startswith(f"kernels.json: line {line} is a merge-conflict marker")


@pytest.mark.parametrize(
    "start",
    [
        json.dumps({"schema": 1, "shapes": [{"n": 4}]}, indent=2),
        json.dumps({"kind": "baseline", "lr": 0.1}, indent=2),
        json.dumps({"errors": [], "calls": 0}),
        "<<<<<<< start",
    ],
)
def test_a_program_s_own_json_starts_a_log(start):
    assert counts(ingest(f"{start}\n{dot()}")) == {"DDOT": 1}
