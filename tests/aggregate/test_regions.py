import pytest

from mkltrace.aggregate import regions
from tests.support import begin, dot, end, ingest


def region_by_size(profile):
    return {tally.shape.args["n"]: tally.context.region for tally in profile.tallies}


NESTED = [dot(1), begin("scf"), dot(2), begin("fock build"), dot(3), end("fock build"), dot(4), end(""), dot(5)]


@pytest.mark.parametrize("blocks", [NESTED, ["".join(NESTED)]])
def test_regions_nest(blocks):
    profile = ingest(*blocks)
    assert (region_by_size(profile), profile.warnings) == (
        {1: None, 2: "scf", 3: "scf/fock build", 4: "scf", 5: None},
        [],
    )


@pytest.mark.parametrize("keep_origin", [True, False])
def test_each_rank_has_its_own_regions(keep_origin):
    first = f"[0] {begin('a')}[1] {dot(1)}[1] {begin('b')}[0] {dot(2)}"
    profile = ingest(
        first, f"[1] {dot(3)}[0] {dot(4)}", f"[0] {end('a')}[0] {dot(5)}[1] {end('b')}", keep_origin=keep_origin
    )
    assert region_by_size(profile) == {1: None, 2: "a", 3: "b", 4: "a", 5: None}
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
    assert ingest(markers, dot()).warnings == [f"app.log: 1 unbalanced region marker: {complaint}"]


def test_a_phase_starts_at_each_matching_line_of_the_program():
    log = dot(1) + "x\ny\nz\nSCF init\n" + dot(2) + begin("r") + dot(3) + end("r") + "12: SCF DDOT\n" + dot(4)
    assert region_by_size(ingest(log, phase=r"^SCF (\w+)")) == {1: None, 2: "init", 3: "init/r", 4: "DDOT"}


def test_the_number_of_regions_is_bounded(monkeypatch):
    monkeypatch.setattr(regions, "MAX_REGIONS", 2)
    profile = ingest(*(f"step {n}\n{dot(n)}" for n in (1, 2, 3, 4)), phase=r"step (\d)")
    assert region_by_size(profile) == {1: "1", 2: "2", 3: "(other regions)", 4: "(other regions)"}
    assert profile.warnings


@pytest.mark.parametrize("ending", ["\r 50%|##  |", '\\n",', '\\r\\n",', "&#010;</stdout>"])
def test_a_region_s_name_ends_with_its_line_however_that_is_written(ending):
    assert region_by_size(ingest(f"MKLTRACE_BEGIN solve{ending}\n", dot(1), end("solve"))) == {1: "solve"}


def test_workers_share_a_region_but_do_not_nest_in_each_other_s():
    log = (
        f"{begin('fit')}MKLTRACE_BEGIN@11 fold\nMKLTRACE_BEGIN@12 fold\n{dot(1)}MKLTRACE_END@11 fold\n{dot(2)}"
        f"MKLTRACE_BEGIN@11 score\n{dot(3)}MKLTRACE_END@12 fold\n{dot(4)}MKLTRACE_END@11 score\n{dot(5)}{end()}"
    )
    profile = ingest(log)
    assert region_by_size(profile) == {1: "fit/fold", 2: "fit/fold", 3: "fit/(mixed regions)", 4: "fit/score", 5: "fit"}
    (warning,) = profile.warnings
    assert warning.startswith("worker processes were in different regions")
