"""What the tracer sees of operands. Which elements it reads is in test_operand_bounds.py."""

import json
import shutil
import subprocess
import sys
from collections import Counter, defaultdict

import pytest

import mkltrace
from mkltrace.model.sight import NonFinite, Sight, Structure
from mkltrace.storage.load import load_profile
from tests.tracer.support import PROGRAMS, Traced

ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}


def tallies_in(path):
    return load_profile(path.read_bytes(), path.name).tallies


class Seen:
    def __init__(self, folder, operands, *scenes, **variables):
        command = sys.executable, shutil.copy(PROGRAMS / "operands.py", folder), *scenes
        self.traced = Traced(folder, *command, options=["--operands", operands], env=ONE_THREAD | variables)
        self.sights = defaultdict(Counter)  # by region
        for tally in tallies_in(self.traced.path):
            self.sights[tally.context.region][tally.context.sight or Sight()] += tally.calls

    def share(self, region, trait, how="proven"):
        """Return the calls with that trait, and all calls."""
        sights = self.sights[region]
        return sum(calls for sight, calls in sights.items() if trait in getattr(sight, how)), sights.total()

    def only(self, region):
        [sight] = self.sights[region]
        return sight


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    return Seen(tmp_path_factory.mktemp("all"), "all", "repeats", "structures", "identities", "numbers", "loops")


@pytest.mark.parametrize(
    ("region", "trait", "proven", "calls"),
    [
        ("copies", "repeated", 4, 5),
        ("other options", "repeated", 0, 3),
        ("other right sides", "repeated", 2, 3),
        ("another thread", "repeated", 1, 1),
        ("moves", "repeated", 0, 3),
        ("one element differs", "repeated", 0, 4 * 19 * 17),
        ("permutations", "repeated", 0, 3000),
        ("identity", "identity", 1, 1),
        ("almost", "identity", 0, 1),
        ("shifted", "identity", 0, 1),
        ("twice", "identity", 0, 1),
        ("real", "real", 2, 2),
        ("one imaginary part", "real", 0, 6),
        ("hermitian diagonal", "real", 1, 1),
        ("copies", "real", 0, 5),
        ("subnormal", "subnormal", 2, 2),
        ("least normal", "subnormal", 0, 2),
        ("rows", "stackable", 38, 40),  # two calls show how far apart the vectors are
        ("columns", "stackable", 38, 40),
        ("changing matrix", "stackable", 0, 40),
    ],
)
def test_a_look_at_all_proves_each_trait_exactly_where_it_holds(seen, region, trait, proven, calls):
    assert seen.share(region, trait) == (proven, calls)


def test_vectors_that_come_from_earlier_results_are_not_stackable(seen):
    proven, calls = seen.share("recurrence", "stackable")
    assert calls == 39 + 39 + 37 + 30
    assert proven <= 1 + 8  # at lags of three and ten, so many vectors after the second were indeed there beforehand


def test_a_look_at_all_leaves_no_call_out(seen):
    assert all(sight.is_whole for region, sights in seen.sights.items() if region for sight in sights)


def structure_by_definition(n, nonzero, below, above):
    if below == above == 0:
        return Structure("a", "diagonal" if nonzero else "sparse")
    if below + above + 1 <= n / 8:
        return Structure("a", "banded", below, above)
    if nonzero <= n * n / 20:
        return Structure("a", "sparse")
    return Structure("a", "triangular") if 0 in (below, above) else None


def test_the_structure_and_the_share_of_nonzeros_are_those_that_numpy_finds(seen):
    truths = json.loads(seen.traced.stdout)
    forms = set()
    for region, truth in truths.items():
        sight = seen.only(region)
        assert sight.structure == structure_by_definition(**truth), truth
        assert sight.nonzero_ppm == pytest.approx(1e6 * truth["nonzero"] / truth["n"] ** 2, rel=0.05)
        forms.add(sight.structure and sight.structure.form)
    assert forms == {None, "diagonal", "banded", "sparse", "triangular"}


def test_a_band_is_told_as_the_caller_sees_it(seen):
    assert seen.only("row-major").structure == Structure("a", "banded", below=0, above=2)
    assert seen.only("symmetric").structure == Structure("a", "banded", below=1, above=1)


def test_within_the_budget_a_few_steps_of_a_loop_are_proven_and_the_rest_suspected(tmp_path):
    seen = Seen(tmp_path, "auto", "loops", STEPS="3000")

    proven, calls = seen.share("rows", "stackable")
    assert 0 < proven < calls / 4
    assert seen.share("rows", "stackable", "suspected")[0] > calls / 2
    assert seen.share("far apart", "stackable")[0] > 0
    assert seen.share("changing matrix", "stackable")[0] == 0
    assert seen.share("changing matrix", "stackable", "refuted")[0] > 0
    assert seen.share("recurrence", "stackable")[0] == 0


def test_nothing_is_looked_at_when_operands_are_off(tmp_path):
    seen = Seen(tmp_path, "off", "identities")
    assert {sight for sights in seen.sights.values() for sight in sights} == {Sight()}


def run_alone(folder, scene, **variables):
    subprocess.run(
        [sys.executable, PROGRAMS / "operands.py", scene], cwd=folder, env=ONE_THREAD | variables, check=True
    )


def non_finite_in(tallies):
    sights = [(tally.shape.name, tally.context.sight) for tally in tallies for _ in range(tally.calls)]
    return [(name, sight.non_finite) for name, sight in sights if sight and sight.non_finite]


@pytest.mark.parametrize("operands", ["auto", "all"])
def test_only_the_first_nan_and_an_infinity_before_it_are_told(tmp_path, operands):
    run_alone(tmp_path, "non_finite", OPERANDS=operands)

    told = {path.stem: non_finite_in(tallies_in(path)) for path in tmp_path.glob("*.json")}
    later_nan = "DDOT", NonFinite("received", "x", is_nan=True, is_surely_first=False)
    passage = "received" if operands == "all" else told["added to"][0][1].passage
    assert {name: set(calls) for name, calls in told.items()} == {
        "large": {("DGEMV", NonFinite("received", "a", is_nan=True, is_surely_first=True))},
        "second": {("CGEMM", NonFinite("received", "b", is_nan=False, is_surely_first=True)), later_nan},
        "overflow": {("DGEMM", NonFinite("made", "c", is_nan=False, is_surely_first=True)), later_nan},
        "result": {("DDOT", NonFinite("made", "result", is_nan=False, is_surely_first=True)), later_nan},
        "overwritten": {("DGETRF", NonFinite("received", "a", is_nan=True, is_surely_first=True))},
        "added to": {("DGEMM", NonFinite(passage, "c", is_nan=True, is_surely_first=True))},
        "unread": {("DDOT", NonFinite("received", "x", is_nan=True, is_surely_first=True))},
    }


def test_an_infinity_is_told_though_the_call_never_returns(tmp_path):
    seen = Seen(tmp_path, "auto", "hang")
    untimed = [tally for tally in tallies_in(seen.traced.path) if tally.untimed]
    assert non_finite_in(untimed) == [("DGESDD", NonFinite("received", "a", is_nan=False, is_surely_first=True))]


def test_a_capture_does_not_repeat_the_calls_of_the_one_before(tmp_path):
    run_alone(tmp_path, "two_captures")

    def repeats_in(name):
        tallies = tallies_in(tmp_path / f"{name}.json")
        return sum(tally.calls for tally in tallies if tally.context.sight and "repeated" in tally.context.sight.proven)

    assert [repeats_in(name) for name in ("first", "second", "off")] == [2, 2, 0]


def test_a_capture_refuses_an_unknown_way_to_look():
    refusal = pytest.raises(mkltrace.Error, match="operands must be one of auto, all, off, not 'some'")
    with refusal, mkltrace.capture(operands="some"):
        pass
