import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkltrace.aggregate.merge import merge
from mkltrace.analysis.diff.compare import compare
from mkltrace.analysis.diff.edits import edits_of
from mkltrace.analysis.diff.gate import Gate
from mkltrace.reports.diff.changes_table import label_edit
from mkltrace.reports.diff.report import DiffReport
from tests.support import BANNER, LOG_A, LOG_B, LOGS, STATE, dot, gemm, ingest

logs = st.lists(st.sampled_from([dot(1), dot(2), dot(3), gemm(4), gemm(5), gemm(4, name="SGEMM")])).map("".join)


def compared(base, new, **gate):
    return compare(ingest(base), ingest(new), Gate(**gate))


def as_runs(logs):
    return merge(ingest(log, name=f"run-{number}.log") for number, log in enumerate(logs))


def test_a_real_regression_reads_as_its_three_changes():
    report = DiffReport(compared(LOG_A.read_bytes(), LOG_B.read_bytes()), "a -> b")
    assert [(label_edit(edit, Gate()), report.describe(edit)) for edit in report.edits] == [
        ("changed", "SGEMM -> DGEMM, same shape, 20 calls"),
        ("more", "DPOTRF uplo=U n=600 lda=600"),
        ("changed", "DGEQRF n=64 -> 96; DORGQR n=k=64 -> 96, 4 calls"),
    ]


@pytest.mark.parametrize(
    ("base", "new"),
    [
        (LOG_A.name, "mkl2025-regression-a-rerun.log.zst"),
        (LOG_A.name, "mkl2025-regression-a-contended.log.zst"),
        ("mkl2025-fft.log", "mkl2026-fft.log"),
    ],
)
def test_reruns_thread_counts_and_junk_strides_change_nothing(base, new):
    assert compared((LOGS / base).read_bytes(), (LOGS / new).read_bytes()).changes == []


@given(logs)
def test_a_profile_against_itself_is_empty(log):
    assert compared(log, log).changes == []


@given(logs, logs)
def test_swapping_the_sides_mirrors_the_result(base, new):
    forth, back = compared(base, new).changes, compared(new, base).changes
    assert [(c.base.tallies, c.new.tallies) for c in forth] == [(c.new.tallies, c.base.tallies) for c in back]
    assert sum(change.added_calls for change in forth) == new.count("\n") - base.count("\n")
    told = [change for edit in edits_of(forth) for change in edit.changes]
    assert sorted(told, key=lambda change: change.sort_key()) == forth


@pytest.mark.parametrize(
    ("new", "gate", "fails"),
    [
        pytest.param(dot(1) * 99, {}, True, id="one call fewer"),
        pytest.param(dot(1) * 99, {"fail_on": "increase"}, False, id="fewer is no increase"),
        pytest.param(dot(1) * 101, {"fail_on": "increase"}, True, id="an increase"),
        pytest.param(dot(1) * 101, {"fail_on": "never"}, False, id="never"),
        pytest.param(dot(1) * 102, {"tolerance_percent": 2}, False, id="at the tolerance"),
        pytest.param(dot(1) * 103, {"tolerance_percent": 2}, True, id="past the tolerance"),
        pytest.param(dot(1) * 100 + gemm(), {"tolerance_percent": 99}, True, id="no percentage allows a new shape"),
        pytest.param(dot(1) * 100 + gemm(), {"tolerance_calls": 1}, False, id="a number allows a new shape"),
        pytest.param(dot(2) * 100, {}, True, id="another size"),
        pytest.param(dot(2) * 100, {"by": ("name",)}, False, id="another size by name"),
        pytest.param("MKLTRACE_BEGIN r\n" + dot(1) * 100, {}, False, id="another region"),
        pytest.param("MKLTRACE_BEGIN r\n" + dot(1) * 100, {"by": ("region",)}, True, id="another region by region"),
    ],
)
def test_the_gate(new, gate, fails):
    assert compared(dot(1) * 100, new, **gate).failed == fails


@pytest.mark.parametrize(
    ("base_ms", "new_ms", "fails"),
    [
        ([20], [31], True),
        ([20], [29], False),
        ([2], [6], False),
        ([20, 90], [80, 21, 70], False),
        ([90, 20], [40] * 3, True),
    ],
)
def test_the_time_gate_compares_the_best_runs_above_a_floor(base_ms, new_ms, fails):
    base = as_runs(dot(time=f"{ms}.00ms") for ms in base_ms)
    new = as_runs(dot(time=f"{ms}.00ms") for ms in new_ms)
    comparison = compare(base, new, Gate(max_slowdown_percent=50, reruns=True))
    assert (comparison.changes, comparison.failed) == ([], fails)


def test_the_document_tells_of_damage_the_environment_and_the_work():
    new = BANNER.replace("Update 3", "Update 4") + gemm(10, state=STATE.replace("OFF", "AUTO")) * 2 + gemm()[:30]
    document = DiffReport(compared(BANNER + gemm(10), new), "a -> b").document()
    assert document.headline[0] == "FAILED: 1 change in the calls, 1 damaged line in new may hide calls"
    assert document.tables[-1].rows[0][2:] == [1, 2, 5000, 2000]
    assert document.headline[2:4] == [
        "The version differs: oneMKL 2025.3 -> oneMKL 2025.4.",
        "The CNR mode differs: CNR off -> CNR AUTO.",
    ]
    assert document.notes[1:] == ["Cannot pass: new: 1 damaged line may hide calls."]


@pytest.mark.parametrize(("base", "new", "found"), [([10] * 3, [5, 10, 16], [(10, 16)]), ([5, 10], [10, 5, 5], [])])
def test_runs_that_disagree_are_not_averaged(base, new, found):
    base_runs, new_runs = as_runs(dot() * calls for calls in base), as_runs(dot() * calls for calls in new)
    changes = compare(base_runs, new_runs, Gate(max_slowdown_percent=50, reruns=True)).changes
    assert [(change.base.calls, change.new.calls) for change in changes] == found
