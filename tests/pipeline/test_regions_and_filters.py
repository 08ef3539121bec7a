import pytest

from mkltrace.model.selection import Selection
from mkltrace.pipeline import places
from mkltrace.pipeline.options import Window
from tests.support import counts, dot, gemm, read


def regions(profile):
    return {tally.shape.args["n"]: tally.context.region for tally in profile.tallies}


def begin(name):
    return f"MKLTRACE_BEGIN {name}\n"


def end(name):
    return f"MKLTRACE_END {name}\n"


NESTED = [dot(1), begin("scf"), dot(2), begin("fock build"), dot(3), end("fock build"), dot(4), end(""), dot(5)]


@pytest.mark.parametrize("blocks", [NESTED, ["".join(NESTED)]])
def test_regions_nest(blocks):
    profile = read(*blocks)
    assert (regions(profile), profile.warnings) == ({1: None, 2: "scf", 3: "scf/fock build", 4: "scf", 5: None}, set())


@pytest.mark.parametrize("by_origin", [True, False])
def test_each_rank_has_its_own_regions(by_origin):
    first = f"[0] {begin('a')}[1] {dot(1)}[1] {begin('b')}[0] {dot(2)}"
    profile = read(first, f"[1] {dot(3)}[0] {dot(4)}", f"[0] {end('a')}[0] {dot(5)}[1] {end('b')}", by_origin=by_origin)
    assert regions(profile) == {1: None, 2: "a", 3: "b", 4: "a", 5: None}
    assert profile.rank_time_ns == {0: 15_000, 1: 10_000}


@pytest.mark.parametrize(
    ("markers", "complaint"),
    [
        (begin("a"), "'a' has no END"),
        (end("a"), "END of 'a' has no BEGIN, line 1"),
        (begin("a") + begin("b") + end("a"), "'b' is still open at the END of 'a', line 3"),
    ],
)
def test_unbalanced_markers_give_a_warning(markers, complaint):
    assert read(markers, dot()).warnings == {f"app.log: 1 unbalanced region marker: {complaint}"}


def test_a_phase_starts_at_each_matching_line_of_the_program():
    log = dot(1) + "x\ny\nz\nSCF init\n" + dot(2) + begin("r") + dot(3) + end("r") + "12: SCF DDOT\n" + dot(4)
    assert regions(read(log, phase=r"^SCF (\w+)")) == {1: None, 2: "init", 3: "init/r", 4: "DDOT"}


def test_the_number_of_regions_is_bounded(monkeypatch):
    monkeypatch.setattr(places, "MAX_REGIONS", 2)
    profile = read(*(f"step {n}\n{dot(n)}" for n in (1, 2, 3, 4)), phase=r"step (\d)")
    assert regions(profile) == {1: "1", 2: "2", 3: "(other regions)", 4: "(other regions)"}
    assert profile.warnings


@pytest.mark.parametrize(
    ("selection", "kept", "left_out"),
    [
        (Selection(only=("?gemm",)), {"DGEMM": 1, "SGEMM": 1}, [("--only ?gemm", (5, 25_000))]),
        (Selection(exclude=("d*", "x")), {"SGEMM": 1}, [("--exclude d*", (6, 30_000))]),
        (Selection(regions=("SCF",)), {"DDOT": 3}, [("--region SCF", (4, 20_000))]),
        (Selection(regions=("scf/f*",)), {"DDOT": 1}, [("--region scf/f*", (6, 30_000))]),
    ],
)
def test_a_selection_gives_the_same_on_a_log_and_on_its_profile(selection, kept, left_out):
    log = "".join(NESTED) + gemm() + gemm(name="SGEMM")
    for profile in read(log, selection=selection), selection.apply(read(log)):
        assert (counts(profile), profile.left_out.items()) == (kept, left_out)
        assert {call.shape.name for call in profile.slowest} == set(kept)


STEPS = [dot(1 + i % 2, f"{i}.00ms") for i in range(1, 9)]


@pytest.mark.parametrize("blocks", [STEPS, ["".join(STEPS)]])
@pytest.mark.parametrize(
    ("window", "lines", "left_out"),
    [
        (Window(warmup=2), [5, 6, 7, 8], {"--warmup 2": (4, 10_000_000)}),
        (Window(skip=3, max_calls=2), [4, 5], {"--skip 3": (3, 6_000_000)}),
        (Window(max_time_ns=6_000_000), [1, 2, 3], {}),
        (Window(max_time_ns=6_000_001, max_calls=7), [1, 2, 3, 4], {}),
        (Window(min_time_ns=7_000_000), [7, 8], {"--min-time 7.00 ms": (6, 21_000_000)}),
    ],
)
def test_windows(blocks, window, lines, left_out):
    profile = read(*blocks, window=window)
    assert sorted(call.line for call in profile.slowest) == lines
    assert (profile.left_out.by_label, profile.lines, profile.complete) == (left_out, lines[-1], True)


def test_each_rank_warms_up_by_itself():
    profile = read(f"[0] {dot()}[1] {dot()}[1] {dot()}", window=Window(warmup=1))
    assert [(tally.context.rank, tally.calls) for tally in profile.tallies] == [(1, 1)]


@pytest.mark.parametrize("ending", ["\r 50%|##  |", '\\n",', '\\r\\n",', "&#010;</stdout>"])
def test_a_region_s_name_ends_with_its_line_however_that_is_written(ending):
    assert regions(read(f"MKLTRACE_BEGIN solve{ending}\n", dot(1), end("solve"))) == {1: "solve"}
