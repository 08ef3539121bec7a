import json

import pytest

from mkltrace.aggregate.merge import merge
from mkltrace.analysis.stats import Stats
from mkltrace.errors import InputError
from mkltrace.model.outside import NOT_SAMPLED, Spot
from mkltrace.render.folded import render_folded
from mkltrace.reports.advice import advise
from mkltrace.reports.lead import lead
from mkltrace.storage.load import load_profile
from mkltrace.storage.save import baseline_json
from tests.support import gemm, mkltrace, report_of, saved
from tests.traced import call, sampled, traced

MS = 1_000_000
MESH = Spot("mesh.py:40", "refine", ("<module> (solve.py:30)", "refine (mesh.py:40)"))
READ = Spot("solve.py:5", "load", ("load (solve.py:5)",), is_waiting=True)
PRODUCT = Spot("solve.py:21", "check", ("check (solve.py:21)",))  # its text has an @


def run_with(outside_ns, in_calls="50.00ms", rank=None):
    return sampled(traced(call(gemm(400, time=in_calls))), outside_ns, rank)


def ordinary(**settings):
    times_ms = {MESH: 600, MESH._replace(is_waiting=True): 100, READ: 200, Spot(NOT_SAMPLED): 50}
    return run_with({spot: MS * time_ms for spot, time_ms in times_ms.items()}, **settings)


def findings_on(profile):
    return [each for each in advise(Stats(profile)) if each.rule == "outside-blas"]


def test_the_view_tells_waiting_and_adds_up_when_cut():
    [table] = report_of(ordinary(), ["outside"], limit=1).tables
    assert table.all_rows == [
        ["mesh.py:40", "refine", 700 * MS, 70, 100 * MS],
        ["2 others", None, 250 * MS, 25, 200 * MS],
    ]


def test_the_view_by_name_has_every_line(tmp_path):
    path = tmp_path / "p.json"
    path.write_text(saved(run_with({Spot(f"mesh.py:{line}"): MS * line for line in range(1, 31)})))
    assert mkltrace(path, "--view", "outside").stdout.count("mesh.py:") == 30


def test_the_view_says_so_if_there_are_no_samples():
    assert "There are no samples" in mkltrace("--view", "outside", stdin=gemm()).stdout


def test_under_a_tenth_in_calls_the_first_sentence_points_to_the_lines():
    assert lead(Stats(ordinary()))[0].startswith(
        "No BLAS will help, as calls are only 5.0% of the wall time: look at mesh.py:40 (70.0%) and "
        "solve.py:5 (20.0%, mostly waiting). Of the calls, DGEMM costs most"
    )
    assert lead(Stats(ordinary(in_calls="110.00ms")))[0].startswith("DGEMM costs most")


def test_the_lines_are_stored_and_those_of_ranks_add_up():
    ranks = [load_profile(saved(ordinary(rank=rank)).encode(), "p.json") for rank in (0, 1)]
    assert ranks[0].outside == ordinary().outside
    rows = json.loads(saved(merge(ranks)))["outside"]
    assert [(row["site"], row["function"], row["time_ns"], row["waiting_ns"]) for row in rows] == [
        ("mesh.py:40", "refine", 1400 * MS, 200 * MS),
        ("solve.py:5", "load", 400 * MS, 400 * MS),
        ("(not sampled)", "", 100 * MS, 0),
    ]


def test_a_row_whose_stack_is_missing_is_refused():
    document = json.loads(saved(ordinary()))
    document["outside"][0]["parts"][0]["stack"] = 99
    with pytest.raises(InputError, match="outside"):
        load_profile(json.dumps(document).encode(), "p.json")


def test_a_baseline_has_no_samples():
    assert list(baseline_json(ordinary(), ("site",))) == list(baseline_json(run_with({}), ("site",)))


def test_folded_stacks_have_the_whole_run():
    assert list(render_folded(ordinary())) == [
        "(not sampled);(outside calls) 50000000\n",
        "<module> (solve.py:30);fit (solve.py:12);DGEMM 50000000\n",
        "<module> (solve.py:30);refine (mesh.py:40);(outside calls) 600000000\n",
        "<module> (solve.py:30);refine (mesh.py:40);(waiting) 100000000\n",
        "load (solve.py:5);(waiting) 200000000\n",
    ]


@pytest.mark.parametrize(
    ("loop", "cause", "cure"),
    [("integers", "integers", "float64"), ("float16", "float16", "float32"), ("einsum", "without", "optimize=True")],
)
def test_a_product_with_a_fifth_of_the_run_is_found_with_its_cause(loop, cause, cure):
    [finding] = findings_on(run_with({PRODUCT._replace(loop=loop): 200 * MS, MESH: 750 * MS}))
    assert (finding.sites[0].name, finding.time_ns, finding.share_percent) == ("solve.py:21", 200 * MS, 20)
    assert cause in finding.evidence
    assert cure in finding.remedy


@pytest.mark.parametrize(
    "outside_ns",
    [
        {PRODUCT: 900 * MS},
        {PRODUCT._replace(loop="integers"): 190 * MS, PRODUCT: 760 * MS},
        {Spot("solve.py:12", loop="layout"): 900 * MS},  # that line has reached a BLAS
        {MESH._replace(loop="integers"): 400 * MS, MESH: 500 * MS},  # samples of the next line's product
    ],
)
def test_a_slow_line_is_no_finding_without_proof(outside_ns):
    assert not findings_on(run_with(outside_ns))


@pytest.mark.parametrize("format", ["table", "markdown", "html"])
def test_a_run_without_calls_still_has_its_report(tmp_path, format):
    path = tmp_path / "p.json"
    path.write_text(saved(sampled(traced(), {PRODUCT._replace(loop="integers"): 900 * MS})))
    shown = mkltrace(path, "--format", format).stdout
    assert "No BLAS will help" in shown
    assert "outside-blas" in shown
    assert mkltrace("baseline", path).returncode == 2
