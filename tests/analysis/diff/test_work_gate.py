import json
from xml.etree import ElementTree

import pytest

from mkltrace.aggregate.merge import merge
from mkltrace.analysis.diff.compare import Outcome, compare
from mkltrace.analysis.diff.gate import Gate
from mkltrace.reports.diff.report import DiffReport
from mkltrace.storage.load import load_profile
from mkltrace.storage.save import baseline_json
from tests.support import FORMATS, LOG_A, LOG_B, as_json, dot, gemm, ingest, line, mkltrace
from tests.traced import call, traced

COPY = "DCOPY({},@,1,@,1)"
UNKNOWN = line("DLARTG(@,@,@,@,@)")
QUERY = line("DGEQRF(500,64,@,500,@,@,-1,0)")


def as_baseline(profile):
    return load_profile("".join(baseline_json(profile)).encode(), "kernels.json")


def gated(base, new, **options):
    """The same whether the base is a log or a baseline."""
    gate = Gate(fail_on="work", **options)
    against_log, against_baseline = (
        compare(side(ingest(base)), ingest(new), gate) for side in (lambda x: x, as_baseline)
    )
    assert growths(against_log) == growths(against_baseline)
    return against_baseline


def growths(comparison):
    return [
        (each.name, each.difference.measure.value, each.difference.base, each.difference.new)
        for each in comparison.changes
    ]


def test_larger_matrices_fail_although_the_count_is_the_same():
    comparison = gated(gemm(100), gemm(300), tolerance_percent=5)
    assert comparison.outcome is Outcome.FAILED
    assert growths(comparison) == [("DGEMM", "flops", 2 * 100**3, 2 * 300**3)]


def test_the_same_work_in_other_shapes_and_counts_passes():
    comparison = gated(gemm(100), gemm(100, 25, 100) * 4)
    assert (comparison.passed, comparison.changes, comparison.tolerated) == (True, [], 0)


@pytest.mark.parametrize(("n", "passes"), [(105, True), (106, False)])
def test_the_tolerance_is_a_share_of_the_base(n, passes):
    assert gated(gemm(100), gemm(100, n, 100), tolerance_percent=5).passed is passes


def test_less_work_is_told_and_passes():
    comparison = gated(gemm(100) + dot(), gemm(50))
    assert comparison.passed
    assert [change.direction(comparison.gate) for change in comparison.changes] == ["removed", "less"]


def test_a_saving_does_not_pay_for_an_old_routine_with_another_job():
    assert not gated(gemm(100) + dot(10), gemm(10) + dot(20), tolerance_percent=5).passed


INVERSE = line("DGESV(300,300,@,300,@,@,300,0)")  # 72 MFLOP by LAWN 41
SOLVE = line("DGESV(300,1,@,300,@,@,300,0)")  # 18 MFLOP
CHOLESKY = line("DPOTRF(L,300,@,300,0)") + line("DPOTRS(L,300,1,@,300,@,300,0)")  # 9 MFLOP
COLUMN = line("DGEMV(N,100,100,@,@,100,@,1,@,@,1)")  # a hundredth of gemm(100)
SINGLE = gemm(100).replace("DGEMM", "SGEMM")


@pytest.mark.parametrize(
    ("base", "new"),
    [
        pytest.param(INVERSE, CHOLESKY, id="cheaper routines are new"),
        pytest.param(INVERSE + CHOLESKY, CHOLESKY * 2, id="they were in use before"),
        pytest.param(SOLVE, line("DGETRF(300,300,@,300,@,0)") + line("DGETRS(N,300,1,@,300,@,@,300,0)"), id="split"),
        pytest.param(INVERSE + line(COPY.format(900)), CHOLESKY + line(COPY.format(900)) * 2, id="with more copies"),
        pytest.param(gemm(100) * 99, gemm(100) * 98 + line("DSYRK(U,N,100,100,@,@,100,@,@,100)"), id="one of many"),
        pytest.param(gemm(100) + COLUMN * 100, gemm(100) * 2, id="columns were stacked"),
        pytest.param(gemm(100), SINGLE, id="in single precision"),
    ],
)
def test_work_that_went_to_a_cheaper_routine_passes(base, new):
    comparison = gated(base, new, tolerance_percent=5)
    assert comparison.passed
    assert "paid for by savings" in str(DiffReport(comparison, "").tables()[0].rows)


@pytest.mark.parametrize(
    ("base", "new"),
    [
        pytest.param(CHOLESKY, INVERSE, id="the new routine is dearer"),
        pytest.param(INVERSE, CHOLESKY * 9, id="it is called too often"),
        pytest.param(INVERSE + gemm(100), CHOLESKY + gemm(100) * 2, id="another job has doubled"),
        pytest.param(INVERSE + CHOLESKY, CHOLESKY * 6 + gemm(260), id="one saving would pay twice"),
        pytest.param(INVERSE, UNKNOWN, id="the new work is unknown"),
        pytest.param(INVERSE, gemm(10) + gemm(-1), id="some of it is unknown"),
        pytest.param(SINGLE, gemm(100), id="the same FLOPs in double precision"),
        pytest.param(gemm(100), SINGLE * 2, id="twice the FLOPs in single precision"),
        pytest.param(gemm(100), COLUMN * 100, id="the same FLOPs column by column"),
        pytest.param(line(COPY.format(10**7)), gemm(100), id="only a copy was saved"),
    ],
)
def test_a_saving_hides_nothing_that_got_worse(base, new):
    assert gated(base, new, tolerance_percent=5).failed


def test_a_saving_pays_only_in_its_own_place():
    base, new = traced(call(gemm(100), "a.py:1")), traced(call(gemm(10), "a.py:1"), call(SINGLE, "b.py:1"))
    assert compare(base, new, Gate(fail_on="work", tolerance_percent=5)).passed
    assert compare(base, new, Gate(("site",), fail_on="work", tolerance_percent=5)).failed


def test_only_what_every_rerun_saves_pays():
    def reruns(*logs):
        return merge(ingest(log, name=name) for name, log in zip("ab", logs))

    gate = Gate(fail_on="work", reruns=True)
    assert compare(reruns(INVERSE, INVERSE), reruns(CHOLESKY, CHOLESKY), gate).passed
    assert compare(reruns(INVERSE, INVERSE), reruns(CHOLESKY, CHOLESKY + INVERSE), gate).failed


def test_a_new_routine_fails():
    assert growths(gated(dot(), dot() + gemm(10), tolerance_percent=500)) == [("DGEMM", "flops", 0, 2000)]


def test_a_routine_without_flops_is_gated_by_its_bytes():
    comparison = gated(line(COPY.format(100)), line(COPY.format(300)))
    assert growths(comparison) == [("DCOPY", "bytes", 2 * 8 * 100, 2 * 8 * 300)]
    assert comparison.failed


def test_unknown_work_is_gated_by_count_and_the_report_says_so():
    same, more = gated(dot() + UNKNOWN, dot() + UNKNOWN), gated(dot() + UNKNOWN, dot() + UNKNOWN * 2)
    assert same.passed
    assert "Gated by count, as their work is unknown: calls of DLARTG." in DiffReport(same, "").notes()
    assert (growths(more), more.failed) == ([("DLARTG", "calls", 1, 2)], True)


def test_one_call_of_unknown_work_does_not_hide_the_growth_of_the_others():
    illegal = gemm(-1)
    assert gated(gemm(10) + illegal, gemm(20) + illegal).failed
    assert gated(gemm(10) + illegal, gemm(10) + illegal * 2).failed


def test_workspace_queries_are_no_work():
    assert gated(dot() + QUERY, dot() + QUERY * 9).passed


def test_a_failed_call_counts_as_in_a_baseline():
    assert gated(line("DPOTRF(U,60,@,60,7)"), line("DPOTRF(U,60,@,60,0)")).changes == []


@pytest.mark.parametrize(
    ("new", "passes"), [(gemm(10) * 12, True), (gemm(10) * 13, False), (gemm(10) * 9 + gemm(12), False)]
)
def test_a_tolerance_in_calls_lets_in_more_calls_but_no_larger_ones(new, passes):
    assert gated(gemm(10) * 10, new, tolerance_calls=2).passed is passes


def test_shapes_that_were_not_kept_apart_cannot_pass():
    log = gemm(10) + gemm(11) + gemm(12)
    comparison = compare(ingest(log), ingest(log, max_shapes=1), Gate(fail_on="work"))
    assert not comparison.complete


def test_one_heavier_rerun_fails():
    def reruns(*sizes):
        return merge(ingest(dot(time="9.00ms") + gemm(size), name=name) for name, size in zip("abc", sizes))

    gate = Gate(fail_on="work", reruns=True)
    assert compare(reruns(10, 10, 10), reruns(10, 10, 10), gate).passed
    assert compare(reruns(10, 10, 10), reruns(9, 10, 11), gate).failed


def test_the_report_names_the_shape_that_grew_and_its_line():
    small = call(gemm(10), "solve.py:21")
    base, new = traced(small, call(gemm(20))), traced(small, call(gemm(30)))
    (table,) = DiffReport(compare(as_baseline(base), new, Gate(fail_on="work")), "").document().tables
    assert table.rows[0][1] == "DGEMM, most in transa=N transb=N m=30 n=30 k=30 lda=30 ldb=30 ldc=30"
    assert table.notes == ["DGEMM at solve.py:12 (1 call): gram = features.T @ features"]


def test_the_command_gates_a_real_run():
    result = as_json("diff", LOG_A, LOG_B, "--fail-on", "work", "--tolerance", "5%")
    (cholesky,) = (row for row in result["changes"] if row["name"] == "DPOTRF")
    one_call = 600**3 // 3 + 600**2 // 2 + 600 // 6  # LAWN 41
    assert (cholesky["base_work"], cholesky["new_work"], cholesky["fails"]) == (one_call, 10 * one_call, True)
    assert (result["passed"], result["gated_by_count"]) == (False, ["ILAENV"])


def test_junit_gives_the_work():
    done = mkltrace("diff", LOG_A, LOG_B, "--fail-on", "work", "--format", "junit")
    failure = ElementTree.fromstring(done.stdout).find(".//testcase[@name='DPOTRF']/failure")
    assert (done.returncode, failure.text) == (1, "72.2 MFLOP -> 722 MFLOP")


@pytest.mark.parametrize("name", ["baseline-1", "baseline-1-outputs"])
def test_a_baseline_of_the_first_format_serves(name):
    profile = FORMATS / f"{name.replace('baseline', 'profile')}.json"
    done = mkltrace("diff", FORMATS / f"{name}.json", profile, "--fail-on", "work", "--format", "json")
    assert (done.returncode, json.loads(done.stdout)["changes"]) == (0, [])


@pytest.mark.parametrize(
    ("base", "new", "passes"),
    [
        pytest.param(gemm(100) * 10, gemm(100) * 15, True, id="half as many steps again"),
        pytest.param(gemm(100) * 10, gemm(100) * 19, False, id="nearly twice as many"),
        pytest.param(gemm(3) * 7, gemm(3) * 25, True, id="a tiny solver takes other steps"),
        pytest.param(gemm(3) * 7, gemm(3) * 14, False, id="it is run twice"),
        pytest.param(gemm(3) * 7, gemm(3) * 71, False, id="it takes ten times the steps"),
        pytest.param(gemm(100), gemm(100) + dot(), True, id="a rare branch calls a small routine"),
        pytest.param(gemm(100), gemm(100) + dot() * 9 + QUERY * 9, True, id="it does so nine times"),
        pytest.param(gemm(400), gemm(400) + dot() * 10, False, id="a new routine is in a loop"),
        pytest.param(gemm(400) + dot(0), gemm(400) + dot() * 300, False, id="so is one that had only an empty call"),
        pytest.param(dot() * 999, dot() * 999 + UNKNOWN * 10, False, id="so is one of unknown work"),
        pytest.param(gemm(400), gemm(400) + line(COPY.format(400)), True, id="a new copy of a column"),
        pytest.param(gemm(400), gemm(400) + line(COPY.format(400**2)), False, id="FLOPs excuse no bytes"),
        pytest.param(line(COPY.format(10**7)), line(COPY.format(10**7)) + gemm(100), False, id="nor bytes FLOPs"),
        pytest.param(gemm(100) + dot(), gemm(100) + dot() * 100, False, id="a small routine is in a loop"),
        pytest.param(dot() * 99 + UNKNOWN, dot() * 99 + UNKNOWN * 2, True, id="one more call of unknown work"),
        pytest.param(dot() + UNKNOWN, dot() + UNKNOWN * 2, False, id="that is much of all"),
        pytest.param("", dot(), False, id="there was no call"),
    ],
)
def test_the_gate_for_another_machine_tells_rounding_from_more_work(base, new, passes):
    gate = Gate(fail_on="work", tolerance_percent=75, tolerates_rounding=True)
    assert compare(ingest(base), ingest(new), gate).failed is not passes
