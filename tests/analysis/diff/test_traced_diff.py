import json
import shlex

import pytest

from mkltrace.aggregate.merge import merge
from mkltrace.analysis.diff.compare import Outcome, compare
from mkltrace.analysis.diff.gate import Gate
from mkltrace.model.events import Banner
from mkltrace.model.profile import LOG, TRACER
from mkltrace.render.diff_json import change_row
from mkltrace.reports.diff.report import DiffReport
from mkltrace.routines.mkl import SparseRoutine
from mkltrace.storage.load import load_profile
from mkltrace.storage.save import baseline_json
from tests.support import BANNER, as_json, dot, gemm, ingest, line, mkltrace, saved
from tests.traced import call, traced

IMPORT_CHECK = line("SDOT(2,@,1,@,1)")
QR = line("DGEQRF(500,64,@,500,@,@,2048,0)", "1.00ms")
QUERY = line("DGEQRF(500,64,@,500,@,@,-1,0)")
ILAENV = line("ILAENV(1,DGEQRF,U,500,64,-1,-1)")
TRANSPOSE = line("MKL_DOMATCOPY(C,T,500,64,1.0,@,500,@,64)")
RANDOM = "MKL_VERBOSE vdRngUniform(0,0x10,1000,0x20,0,1) 5.00us CNR:OFF Dyn:1 FastMM:1\n"
ZDOTC = line("ZDOTC(@,100,@,1,@,1)", "90.00ms")


def as_baseline(profile, *by):
    return load_profile("".join(baseline_json(profile, by)).encode(), "kernels.json")


def changes(base, new, *by):
    comparison = compare(base, new, Gate(by=by))
    assert comparison.complete
    return [(change.name, *change.field_values, change.added_calls) for change in comparison.changes]


def of_lines(*lines):
    return traced(*(call(each, implementation="oneMKL 2026.2") for each in lines))


def test_a_call_that_moved_is_a_change_only_by_the_field_that_moved():
    base, new = traced(call(dot(), "a.py:1")), traced(call(dot(), "a.py:2", "score"))
    assert changes(base, new) == []
    assert changes(base, new, "site") == [("DDOT", "a.py:1", -1), ("DDOT", "a.py:2", 1)]


def test_processes_are_matched_by_their_order():
    base = traced(call(dot(), process=99), call(gemm(), process=100))
    new = traced(call(gemm(), process=512), call(gemm(), process=512), call(dot(), process=500))
    assert changes(base, new, "process") == [("DGEMM", 2, 1)]


def test_each_rerun_numbers_its_own_processes():
    def reruns(*first_ids):
        runs = [[call(dot(), process=first), call(gemm(), process=first + 1)] for first in first_ids]
        return merge(traced(*calls, source=f"run-{letter}") for letter, calls in zip("ab", runs))

    assert compare(reruns(10, 20), reruns(70, 30), Gate(by=("process",), reruns=True)).passed


@pytest.mark.parametrize(
    ("lacking", "field", "remedy"),
    [
        (ingest(dot()), "site", "mkltrace run"),
        (ingest(dot()), "process", "mkltrace run"),
        (as_baseline(of_lines(dot())), "site", "baseline --by site"),
        (as_baseline(of_lines(dot())), "function", "baseline --by function"),
        (as_baseline(of_lines(dot()), "site"), "process", "use logs or profiles"),
    ],
)
def test_a_side_without_the_field_is_a_blind_spot_and_no_change(lacking, field, remedy):
    for sides in (lacking, of_lines(dot())), (of_lines(dot()), lacking):
        comparison = compare(*sides, Gate(by=(field,)))
        (blind_spot,) = comparison.blind_spots
        assert (comparison.outcome, comparison.changes, remedy in blind_spot.message) == (Outcome.INCOMPLETE, [], True)


@pytest.mark.parametrize("by", [(), ("site",), ("function",), ("site", "function")])
def test_a_baseline_holds_the_fields_that_were_asked_for(by):
    profile = of_lines(dot())
    document = json.loads("".join(baseline_json(profile, by)))
    with_a_site = ("function", "source_text") if "site" in by else ()
    assert set(document["shapes"][0]) == {"name", "library", "args", "calls", *by, *with_a_site}
    assert document["seen_by"] == ["tracer"]
    assert changes(as_baseline(profile, *by), profile, *by) == changes(as_baseline(profile, *by), profile) == []


def test_a_log_cannot_give_a_baseline_by_site():
    done = mkltrace("baseline", "--by", "site", stdin=dot())
    assert (done.returncode, done.stdout, "mkltrace run" in done.stderr) == (2, "", True)


@pytest.mark.parametrize("by", [[], ["--by", "site"]])
def test_accepting_a_change_keeps_the_baseline_s_sites(write, tmp_path, by):
    write("old.json", saved(of_lines(dot())))
    write("new.json", saved(of_lines(dot(), dot())))
    mkltrace("baseline", "old.json", "--by", "site", "-o", "kernels.json", cwd=tmp_path)
    accept = mkltrace("diff", "kernels.json", "new.json", *by, cwd=tmp_path).stdout.splitlines()[-1]
    mkltrace(*shlex.split(accept)[1:], cwd=tmp_path)
    assert mkltrace("diff", "kernels.json", "new.json", "--by", "site", cwd=tmp_path).returncode == 0


@pytest.mark.parametrize("by", [(), ("name",), ("region",)])
def test_what_only_one_side_can_see_is_no_change(by):
    logged, seen = ingest(QR + QUERY + ILAENV + TRANSPOSE), of_lines(QR, ZDOTC)
    assert changes(logged, seen, *by) == changes(seen, logged, *by) == []
    assert changes(as_baseline(seen), logged, *by) == changes(as_baseline(logged), seen, *by) == []


def test_nor_is_it_a_slowdown():
    assert compare(ingest(QR), of_lines(QR, ZDOTC), Gate(max_slowdown_percent=50)).passed


@pytest.mark.parametrize("by", [(), ("name",)])
def test_all_else_is_compared_as_ever(by):
    assert changes(ingest(QR + QUERY), of_lines(QR, QR), *by) == [("DGEQRF", 1)]
    assert changes(ingest(QR + ZDOTC), of_lines(QR, QUERY), *by) == [("DGEQRF", 1), ("ZDOTC", -1)]
    assert changes(of_lines(QR), of_lines(QR, ZDOTC), *by) == [("ZDOTC", 1)]
    assert changes(ingest(QR + ILAENV), ingest(QR), *by) == [("ILAENV", -1)]


def test_a_side_seen_both_ways_is_excused_only_what_the_other_cannot_see():
    both = merge([of_lines(QR, ZDOTC), ingest(ILAENV)])
    assert changes(of_lines(QR), both) == [("ZDOTC", 1)]
    assert changes(ingest(QR), both) == [("ILAENV", 1)]


def seen_both_ways(*lines):
    profile = of_lines(*lines)
    profile.seen_by = {LOG, TRACER}
    return profile


@pytest.mark.parametrize("by", [(), ("name",)])
@pytest.mark.parametrize(
    "old",
    [
        pytest.param(ingest(QR + QUERY + ILAENV + RANDOM), id="MKL's log"),
        pytest.param(of_lines(QR, ZDOTC), id="the tracer alone"),
        pytest.param(seen_both_ways(QR, QUERY, ILAENV, ZDOTC, RANDOM), id="the tracer with the whole log"),
    ],
)
def test_an_old_baseline_holds_for_the_tracer_with_the_log_for_the_rest(old, by):
    assert changes(as_baseline(old), seen_both_ways(QR, ZDOTC, RANDOM), *by) == []
    assert changes(as_baseline(old), seen_both_ways(QR, QR, ZDOTC, RANDOM), *by) == [("DGEQRF", 1)]


def test_calls_that_both_sides_could_see_are_compared():
    base = as_baseline(seen_both_ways(QR, RANDOM))
    assert changes(base, seen_both_ways(QR, QUERY, RANDOM, RANDOM)) == [("DGEQRF", 1), ("vdRngUniform", 1)]
    assert changes(as_baseline(ingest(QR)), seen_both_ways(QR, RANDOM)) == [("vdRngUniform", 1)]


def test_a_program_that_had_no_mkl_cannot_gain_its_calls_unnoticed():
    on_openblas = as_baseline(traced(call(QR)))
    assert changes(on_openblas, seen_both_ways(QR, RANDOM)) == [("vdRngUniform", 1)]


def test_a_routine_without_arguments_is_excused_only_if_the_tracer_does_not_know_it():
    unknown = call(QR)._replace(shape=SparseRoutine.shape_of("mkl_sparse_d_mv", {}))
    base = as_baseline(traced(call(QR), unknown, call(line("DROTG(@,@,@,@)"))))
    assert changes(base, ingest(QR)) == [("DROTG", -1)]


def test_another_library_is_a_change_only_by_library():
    base, new = traced(call(dot(), implementation="OpenBLAS 0.3.30")), traced(call(dot(), implementation="BLIS 0.9.0"))
    assert changes(base, new) == []
    assert changes(base, new, "library") == [("DDOT", "blis", 1), ("DDOT", "openblas", -1)]


def test_an_unknown_library_cannot_be_checked():
    base, new = traced(call(dot(), implementation="libfast.so")), traced(call(dot(), implementation="OpenBLAS 0.3.30"))
    comparison = compare(base, new, Gate(by=("library",)))
    assert (comparison.changes, [each.code for each in comparison.blind_spots]) == ([], ["library-unknown"])
    assert changes(base, new) == []


def test_a_row_names_the_library_that_ran_most_of_its_calls():
    new = traced(call(dot(), implementation="BLIS 0.9.0"), *[call(dot(), implementation="OpenBLAS 0.3.30")] * 2)
    (change,) = compare(of_lines(dot()), new, Gate()).changes
    assert change_row(change, Gate())["library"] == "openblas"


def test_a_note_says_what_was_not_compared(write):
    logged, seen = QR + QUERY * 3 + ILAENV, of_lines(QR, QUERY, ZDOTC)
    notes = list(DiffReport(compare(ingest(logged), seen, Gate()), "").notes())
    assert notes == [
        "Base was seen by MKL's log, and new by the tracer.",
        "Not compared, as only base could see them: workspace queries of DGEQRF (2 calls), ILAENV (1 call).",
        "Not compared, as only new could see them: ZDOTC (1 call).",
    ]
    result = as_json("diff", write("app.log", logged), write("traced.json", saved(seen)))
    assert result["passed"]
    assert result["not_compared"][-1] == {"side": "new", "name": "ZDOTC", "query": False, "calls": 1}


def importing(*processes):
    checks = [call(IMPORT_CHECK, process=process) for process in processes]
    return traced(*checks, call(dot(), process=1), banner=Banner("oneMKL 2025.3"))


def test_the_processes_of_a_trace_are_those_that_made_the_import_check():
    assert (importing(5, 6, 6).processes, as_baseline(importing(5, 6, 7)).processes) == (2, 3)


def test_more_workers_are_no_change_but_more_such_calls_are():
    assert changes(importing(5), importing(7, 8, 9)) == changes(as_baseline(importing(5, 6)), importing(7)) == []
    assert changes(ingest(BANNER + IMPORT_CHECK + dot()), importing(7, 8)) == []
    assert changes(importing(5), importing(7, 7)) == [("SDOT", 1)]
