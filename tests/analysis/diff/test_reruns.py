"""The files of a side are reruns only if the user says so, or if `mkltrace run` recorded it."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mkltrace.aggregate.merge import merge
from mkltrace.analysis.diff.compare import Outcome, compare
from mkltrace.analysis.diff.gate import Gate
from mkltrace.commands.diff import diff_runs
from mkltrace.model.profile import Run
from mkltrace.storage.load import load_profile
from mkltrace.storage.save import baseline_json
from tests.support import BANNER, dot, gemm, ingest, line

PASSED, FAILED, INCOMPLETE = Outcome.PASSED, Outcome.FAILED, Outcome.INCOMPLETE
FAST, SLOW = gemm(time="20.00ms"), gemm(time="90.00ms")
IMPORT_NUMPY = BANNER + line("SDOT(2,@,1,@,1)")


def of_rank(rank, log):
    return log if rank is None else "".join(f"[{rank}] {each}" for each in log.splitlines(keepends=True))


def logs(*texts):
    return merge(ingest(text, name=f"{number}.log") for number, text in enumerate(texts))


def launches(*texts_by_rank, commands=None):
    """The profiles of `run`. Each argument is one launch: a log, or a list with the log of each rank."""
    profiles = []
    for number, texts in enumerate(texts_by_rank):
        for rank, text in enumerate(texts) if isinstance(texts, list) else [(None, texts)]:
            profiles.append(ingest(of_rank(rank, text), name=f"{number}-{rank}.json"))
            profiles[-1].runs.append(Run(commands[number] if commands else "./app", rank, 0, 10**9, 0, ()))
    return merge(profiles)


def baseline_of(profile):
    return load_profile("".join(baseline_json(profile)).encode(), "kernels.json")


def outcomes(base, new):
    """Of the time gate: undeclared, with --reruns, and with --one-run."""
    return tuple(compare(base, new, Gate(max_slowdown_percent=50, reruns=each)).outcome for each in (None, True, False))


@pytest.mark.parametrize(
    ("base", "new", "expected"),
    [
        pytest.param([FAST] * 3, [FAST] * 3, (PASSED, PASSED, PASSED), id="no change"),
        pytest.param([FAST] * 3, [SLOW] * 3, (FAILED, FAILED, FAILED), id="all slower"),
        pytest.param([FAST] * 3, [SLOW, FAST, SLOW], (INCOMPLETE, PASSED, FAILED), id="some slower"),
        pytest.param([FAST, SLOW * 2], [SLOW, FAST + SLOW], (INCOMPLETE, FAILED, PASSED), id="only the best is slower"),
        pytest.param([FAST] * 4, [FAST] * 8, (INCOMPLETE, PASSED, FAILED), id="twice the files"),
        pytest.param([FAST, gemm(9)], [SLOW, gemm(9)], (INCOMPLETE, PASSED, FAILED), id="unlike files"),
    ],
)
def test_logs_get_a_verdict_if_it_holds_both_ways(base, new, expected):
    assert outcomes(logs(*base), logs(*new)) == expected


def test_logs_of_different_ranks_are_parts_of_one_run():
    base, new = (logs(of_rank(0, FAST), of_rank(1, second)) for second in (FAST, SLOW))
    assert outcomes(base, new) == (FAILED, FAILED, FAILED)


def test_logs_that_repeat_a_rank_may_be_reruns_or_steps():
    job = of_rank(0, FAST) + of_rank(1, FAST)
    assert outcomes(logs(job, job), logs(job, job.replace("20.00", "90.00"))) == (INCOMPLETE, PASSED, FAILED)


def test_launches_of_one_command_are_reruns():
    assert outcomes(launches(FAST, FAST), launches(SLOW, FAST)) == (PASSED, PASSED, FAILED)


def test_launches_of_several_ranks_are_reruns_and_their_ranks_are_added_up():
    base = launches([FAST, FAST], [FAST, FAST])
    assert outcomes(base, launches([SLOW, SLOW], [FAST, FAST])) == (PASSED, PASSED, FAILED)
    assert outcomes(base, launches([FAST, SLOW], [FAST, SLOW])) == (FAILED, FAILED, FAILED)


def test_launches_of_different_commands_may_be_the_steps_of_one_job():
    base, new = (launches(FAST, second, commands=["./mesh", "./solve"]) for second in (FAST, SLOW))
    assert outcomes(base, new) == (INCOMPLETE, PASSED, FAILED)


def test_more_launches_pass_only_if_they_are_declared_reruns():
    assert outcomes(launches(FAST, FAST), launches(*[FAST] * 5)) == (INCOMPLETE, PASSED, FAILED)


@pytest.mark.parametrize(("counts", "outcome"), [((2, 2, 2), PASSED), ((2, 3, 2), FAILED), ((1, 2, 3), FAILED)])
def test_each_rerun_is_held_to_a_baseline_of_one_run(counts, outcome):
    baseline, reruns = baseline_of(ingest(dot() * 2)), logs(*(dot() * count for count in counts))
    assert compare(baseline, reruns, Gate(reruns=True)).outcome is outcome
    assert [change.new.calls for change in compare(baseline, reruns, Gate()).changes] == [sum(counts)]


def test_more_workers_in_each_rerun_are_no_change():
    baseline = baseline_of(ingest(IMPORT_NUMPY * 2 + dot()))
    assert compare(baseline, logs(*[IMPORT_NUMPY * 5 + dot()] * 3), Gate(reruns=True)).passed


@pytest.mark.parametrize(
    "side",
    [
        pytest.param(logs(FAST, FAST, "it crashed\n"), id="a file without calls"),
        pytest.param(logs(of_rank(0, FAST), of_rank(1, FAST), of_rank(0, FAST)), id="a rank is missing"),
        pytest.param(merge([launches(FAST), launches(FAST)]), id="launches that were added up"),
    ],
)
def test_reruns_that_are_not_whole_cannot_pass(side):
    comparison = compare(ingest(FAST), side, Gate(reruns=True))
    assert (comparison.outcome, [each.code for each in comparison.blind_spots]) == (INCOMPLETE, ["reruns-uneven"])


calls = st.sampled_from([dot(1), dot(2), dot(3), dot(1, "9.00ms"), FAST, SLOW])
files = st.builds(of_rank, st.sampled_from([None, 0, 1]), st.lists(calls, min_size=1, max_size=2).map("".join))
folders = st.lists(files, min_size=1, max_size=4)
gates = st.builds(
    Gate,
    fail_on=st.sampled_from(["change", "increase", "work", "never"]),
    max_slowdown_percent=st.sampled_from([None, 50]),
    reruns=st.sampled_from([None, True, False]),
    tolerance_calls=st.integers(0, 1),
    tolerance_percent=st.just(0),
    slowdown_floor_ns=st.just(0),
    by=st.just(()),
    accepted=st.just(frozenset()),
)


@settings(max_examples=100)
@given(
    base=folders,
    new=st.none() | folders,
    gate=gates,
    pattern=st.sampled_from(["task{}.log", "rank.{}/stdout", "out.{}", "worker-{}"]),
    numbers=st.permutations(range(4)),
)
@example(
    base=[of_rank(0, dot(1)), of_rank(0, dot(2)), of_rank(1, dot(1)), of_rank(1, dot(2))],
    new=[of_rank(0, dot(1)), of_rank(1, dot(1)), of_rank(0, dot(2)), of_rank(1, dot(2))],
    gate=Gate(reruns=True),
    pattern="task{}.log",
    numbers=[1, 0, 2, 3],
)
def test_renaming_the_files_never_changes_a_verdict(tmp_path_factory, base, new, gate, pattern, numbers):
    def verdict(names):
        root = tmp_path_factory.mktemp("sides")
        for side, texts in ("base", base), ("new", new or base[::-1]):
            for name, text in zip(names, texts):
                (root / side / name).parent.mkdir(parents=True, exist_ok=True)
                (root / side / name).write_text(text)
        report = diff_runs([str(root / "base"), str(root / "new")], gate)
        return report.outcome, [each.code for each in report.comparison.blind_spots]

    assert verdict([f"run{number}.log" for number in range(4)]) == verdict(list(map(pattern.format, numbers)))
