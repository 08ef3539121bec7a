"""Routines that replaced one another are one change."""

import pytest

from mkltrace.analysis.diff.compare import compare
from mkltrace.analysis.diff.gate import Gate
from mkltrace.render.delimited_diff import render_csv
from mkltrace.reports.diff.report import DiffReport
from mkltrace.reports.diff.times import label_of
from tests.support import LOGS, begin, dot, end, gemm, ingest, line

QR, DC = ((LOGS / f"mkl2026-dftbplus-{solver}.log.zst").read_bytes() for solver in ("qr", "dc"))


def syev(n=100, jobz="V", lwork=900):
    return line(f"DSYEV({jobz},L,{n},@,{n},@,@,{lwork},0)", "9.00ms")


def syevd(n=100, jobz="V", lwork=900):
    return line(f"DSYEVD({jobz},L,{n},@,{n},@,@,{lwork},@,{lwork},0)", "4.00ms")


def syrk(n=8):
    return line(f"DSYRK(L,N,{n},{n},@,@,{n},@,@,{n})")


GESV = line("DGESV(50,2,@,50,@,@,50,0)")
POSV = line("DPOSV(L,50,2,@,50,@,50,0)")
GESVD = line("DGESVD(A,A,40,30,@,40,@,@,40,@,30,@,900,0)")
GESDD = line("DGESDD(A,40,30,@,40,@,@,40,@,30,@,900,@,0)")
GELS = line("DGELS(N,40,30,2,@,40,@,40,@,900,0)")
GELSD = line("DGELSD(40,30,2,@,40,@,40,@,@,30,@,900,@,0)")
SYMM = line("DSYMM(R,L,8,6,@,@,6,@,8,@,@,8)")
BATCH = line("DGEMM_BATCH_STRIDED(N,N,8,8,8,@,@,8,64,@,8,64,@,@,8,64,100)")


def report(base, new, **gate):
    return DiffReport(compare(ingest(base), ingest(new), Gate(**gate)), "")


def told(base, new, **gate):
    result = report(base, new, **gate)
    return [result.describe(edit) for edit in result.edits]


def time_rows(base, new, **gate):
    timing = report(base, new, **gate).timing
    return [label_of(routine, timing) for routine in timing.routines]


@pytest.mark.parametrize(("by", "size"), [((), " n=640"), (("name",), "")])
def test_the_solver_of_dftbplus_is_one_change(by, size):
    assert told(QR, DC, by=by) == [f"DSYGV -> DSYGVD{size}, 22 calls"]
    assert time_rows(QR, DC, by=by)[0] == "DSYGV -> DSYGVD"


@pytest.mark.parametrize(
    ("base", "new", "expected"),
    [
        (GESV, POSV, "DGESV -> DPOSV n=50 nrhs=2, 1 call"),
        (GESVD, GESDD, "DGESVD -> DGESDD m=40 n=30, 1 call"),
        (GELSD, GELS, "DGELSD -> DGELS m=40 n=30 nrhs=2, 1 call"),
        (gemm(8, 6, 6), SYMM, "DGEMM -> DSYMM m=8 n=6, 1 call"),
        (gemm() * 5, gemm() * 2 + syrk() * 3, "DGEMM -> DSYRK n=8 k=8, 3 calls"),
        (gemm() * 100, BATCH, "DGEMM -> DGEMM_BATCH_STRIDED m=8 n=8 k=8, 1 call"),
        (gemm(name="SGEMM") * 2, gemm() * 2, "SGEMM -> DGEMM, same shape, 2 calls"),
        (syev(), syevd(jobz="N"), "DSYEV -> DSYEVD n=100 jobz=V -> N, 1 call"),
        (syev() * 10, syevd() * 12, "DSYEV -> DSYEVD n=100, 10 calls"),
        (syev(10) + syev(20), syevd(10) + syevd(20), "DSYEV -> DSYEVD, 2 sizes, 2 calls"),
        (syev(), syevd(lwork=-1) + syevd(), "DSYEV -> DSYEVD n=100, with more workspace queries, 1 call"),
    ],
    ids=lambda value: "" if "MKL" in value else value,
)
def test_another_routine_for_the_same_problem_is_one_change_in_both_tables(base, new, expected):
    routines = " ".join(expected.split()[:3]).rstrip(",")
    assert told(base, new) == [expected]
    assert [text.partition(",")[0] for text in told(base, new, by=("name",))] == [routines]
    assert time_rows(base, new) == [routines]


@pytest.mark.parametrize(
    ("base", "new"),
    [
        pytest.param(syev(50), POSV, id="another problem"),
        pytest.param(syev(100), syevd(2000), id="another size"),
        pytest.param(gemm(5, 8, 8), syrk(), id="a product that is not square"),
        pytest.param(gemm() * 100 + syrk(), gemm() * 99 + syrk() * 30, id="counts that do not fit"),
        pytest.param(dot(), syev() + syevd(), id="both are new"),
    ],
)
@pytest.mark.parametrize("by", [(), ("name",)])
def test_unrelated_routines_stay_apart(base, new, by):
    assert not any("->" in text for text in told(base, new, by=by) + time_rows(base, new, by=by))


def test_the_sizes_that_were_not_replaced_keep_a_row_of_their_own():
    base, new = gemm() + gemm(900, time="10.00ms"), syrk() + gemm(900, time="10.00ms") * 5
    assert told(base, new)[1] == "DGEMM -> DSYRK n=8 k=8, 1 call"
    assert told(base, new, by=("name",)) == ["DGEMM", "DSYRK"]
    assert time_rows(base, new) == ["DGEMM", "DGEMM -> DSYRK"]


def test_routines_in_other_regions_are_not_paired_by_region():
    base, new = begin("a") + syev() + end(), begin("b") + syevd() + end()
    assert told(base, new, by=("name", "region")) == ["DSYEV, in region a", "DSYEVD, in region b"]


def test_a_half_that_is_tolerated_leaves_the_other_alone():
    base, new = gemm() * 100, gemm() * 99 + syrk()
    assert told(base, new, by=("name",), tolerance_percent=5) == ["DSYRK"]


def test_the_gate_on_work_says_whether_a_replacement_pays():
    assert told(GESV, POSV, fail_on="work") == ["DGESV -> DPOSV, 1 call, paid for by savings"]
    assert told(POSV, GESV, fail_on="work") == ["DPOSV -> DGESV, 1 call, not paid for by savings"]


def test_the_csv_keeps_its_rows_and_columns():
    header, *rows = "".join(render_csv(report(QR, DC, by=("name",)))).splitlines()
    assert header == "table,change,args,base_calls,new_calls,time_change_ns,flops_change"
    assert [row.split(",")[:3] for row in rows] == [["Changes", "removed", "DSYGV"], ["Changes", "added", "DSYGVD"]]
