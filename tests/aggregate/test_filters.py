import pytest

from mkltrace.model.options import Window
from mkltrace.model.selection import Selection
from tests.support import begin, counts, dot, end, gemm, ingest

IN_REGIONS = dot() + begin("scf") + dot() + begin("fock") + dot() + end() + dot() + end() + dot()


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
    log = IN_REGIONS + gemm() + gemm(name="SGEMM")
    for profile in ingest(log, selection=selection), selection.apply(ingest(log)):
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
    profile = ingest(*blocks, window=window)
    assert sorted(call.line for call in profile.slowest) == lines
    assert (profile.left_out.by_label, profile.lines, profile.complete) == (left_out, lines[-1], True)


def test_each_rank_warms_up_by_itself():
    profile = ingest(f"[0] {dot()}[1] {dot()}[1] {dot()}", window=Window(warmup=1))
    assert [(tally.context.rank, tally.calls) for tally in profile.tallies] == [(1, 1)]


@pytest.mark.parametrize(
    ("options", "left_out"),
    [
        ({"selection": Selection(only=("dgemm",)), "window": Window(max_calls=2)}, {"--only dgemm": (2, 10_000)}),
        ({"selection": Selection(exclude=("ddot",)), "window": Window(max_time_ns=1)}, {"--exclude ddot": (1, 5000)}),
        ({"window": Window(warmup=1, max_calls=1)}, {"--warmup 1": (2, 10_000)}),
    ],
)
def test_nothing_after_an_early_stop_counts_as_left_out(options, left_out):
    profile = ingest((dot() + gemm()) * 3 + dot(9), **options)
    assert profile.left_out.by_label == left_out
    assert profile.total.calls + profile.left_out.calls == profile.lines


@pytest.mark.parametrize(
    ("selection", "unmatched"),
    [
        (Selection(exclude=("dd*", "ddot", "zdot")), ["--exclude zdot"]),
        (Selection(exclude=("dgemm",), regions=("scf",)), []),
        (Selection(only=("dgemm", "ddot", "x"), exclude=("ddot",)), ["--only x"]),
        (Selection(only=("dgemm",), regions=("fock", "io")), ["--region io"]),
    ],
)
def test_only_a_glob_that_matches_no_call_of_the_input_is_unmatched(selection, unmatched):
    for profile in ingest(IN_REGIONS + gemm(), selection=selection), selection.apply(ingest(IN_REGIONS + gemm())):
        assert selection.unmatched(profile) == unmatched
