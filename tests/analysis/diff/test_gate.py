"""A gate that could not see or compare everything never passes, and no added check turns a failure into a pass."""

import json
from collections import Counter
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mkltrace.aggregate.merge import merge
from mkltrace.aggregate.regions import MAX_REGIONS
from mkltrace.analysis.diff.compare import Outcome, compare
from mkltrace.analysis.diff.gate import Gate
from mkltrace.model.diagnostics import UNREADABLE_INPUT, Diagnostic, Severity
from mkltrace.model.options import Window
from mkltrace.model.profile import Run
from mkltrace.model.selection import Selection
from mkltrace.render.diff_json import render_diff
from mkltrace.render.junit import render_junit
from mkltrace.reports.diff.report import DiffReport
from mkltrace.storage.load import load_profile
from mkltrace.storage.save import baseline_json
from tests.support import BANNER, begin, dot, end, gemm, ingest, line, primitive, saved

TIME_GATE = Gate(max_slowdown_percent=50)
IMPORT_NUMPY = BANNER + line("SDOT(2,@,1,@,1)", "9.00ms")

calls = st.sampled_from([dot(1), dot(2), dot(1, "9.00ms"), gemm(4), gemm(4, name="SGEMM", time="9.00ms")])
logs = st.lists(calls, min_size=1, max_size=6).map("".join)
gates = st.builds(
    Gate,
    by=st.sampled_from([(), ("name",), ("region",), ("name", "threads")]),
    fail_on=st.sampled_from(["change", "increase", "never"]),
    tolerance_calls=st.integers(0, 2),
    tolerance_percent=st.sampled_from([0, 50]),
    max_slowdown_percent=st.none(),
    slowdown_floor_ns=st.sampled_from([0, 5_000_000]),
    reruns=st.sampled_from([None, True, False]),
    accepted=st.just(frozenset()),
)


def folder(logs, name="out-{}.log"):
    return merge(ingest(log, name=name.format(number)) for number, log in enumerate(logs))


def as_profile(profile):
    return load_profile(saved(profile).encode(), "profile.json")


def as_baseline(profile):
    return load_profile("".join(baseline_json(profile)).encode(), "kernels.json")


def traced(log, name="app", exit_code=0):
    profile = ingest(log, name=name)
    profile.runs.append(Run("./app", None, exit_code, 10**9, 0, ()))
    return profile


def left_running(log):
    profile = traced(log)
    profile.diagnostics.add(Diagnostic("left-running", Severity.BLIND_SPOT, "the program left a process running"))
    return profile


def cut_short(log):
    profile = ingest(log)
    profile.diagnostics.add(UNREADABLE_INPUT.of("app.log", reason="it is cut short"))
    return profile


BLINDED = {
    "crashed": lambda log: traced(log, exit_code=139),
    "exited with 1": lambda log: traced(log, exit_code=1),
    "left running": left_running,
    "cut short": cut_short,
    "damaged": lambda log: ingest(log + gemm()[:30]),
    "damaged baseline": lambda log: as_baseline(ingest(log + gemm()[:30])),
    "filtered to nothing": lambda log: ingest(log, selection=Selection(only=("zgemm",))),
}
CODES = {
    "crashed": "program-failed",
    "exited with 1": "program-failed",
    "left running": "left-running",
    "cut short": "unreadable-input",
    "damaged": "damaged-lines",
    "damaged baseline": "damaged-lines",
    "filtered to nothing": "no-calls",
}


def verdicts(comparison):
    """As the headline, the JSON and JUnit give them."""
    report = DiffReport(comparison, "base -> new")
    suite = ElementTree.fromstring("".join(render_junit(report)))
    is_clean = suite.get("failures") == suite.get("errors") == "0"
    return report.verdict().startswith("PASSED"), json.loads("".join(render_diff(report)))["passed"], is_clean


@pytest.mark.parametrize("how", BLINDED)
@given(log=logs, other=st.none() | logs, gate=gates | st.just(TIME_GATE), is_base=st.booleans(), is_saved=st.booleans())
def test_a_gate_that_could_not_see_everything_never_passes(how, log, other, gate, is_base, is_saved):
    blind, sound = BLINDED[how](log), ingest(other or log)
    if is_saved:
        blind = as_profile(blind)
    comparison = compare(blind, sound, gate) if is_base else compare(sound, blind, gate)
    assert verdicts(comparison) == (False, False, False)
    first = comparison.blind_spots[0]
    assert (first.source, first.severity) == ("base" if is_base else "new", Severity.BLIND_SPOT)
    assert is_saved or first.code == CODES[how]


@given(logs, gates)
def test_a_whole_log_passes_against_itself(log, gate):
    assert verdicts(compare(ingest(log), as_profile(ingest(log)), gate)) == (True, True, True)


@settings(max_examples=150)
@given(
    logs, st.lists(st.none() | logs, min_size=1, max_size=4), st.lists(st.none() | logs, min_size=1, max_size=4), gates
)
@example(dot(), [None] * 4, [None] * 8, Gate())
@example(dot(), [None, None, dot() * 2], [None, dot() * 2, dot() * 2], Gate())
@example(dot(), [None] * 3, [dot() * 2] * 3, Gate(tolerance_calls=1))
def test_the_time_gate_turns_no_failure_into_a_pass(usual, base_logs, new_logs, gate):
    base, new = folder(log or usual for log in base_logs), folder(log or usual for log in new_logs)
    if compare(base, new, gate._replace(max_slowdown_percent=50)).passed:
        assert compare(base, new, gate).passed


@given(st.lists(st.integers(1, 6), min_size=1), st.lists(st.integers(1, 6), min_size=1), st.integers(1, 6))
def test_the_limit_on_shapes_neither_hides_a_change_nor_invents_one(base_sizes, new_sizes, limit):
    def limited(sizes):
        return ingest(*map(dot, sizes), max_shapes=limit)

    if Counter(base_sizes) != Counter(new_sizes):
        assert not compare(as_baseline(limited(base_sizes)), limited(new_sizes), Gate()).passed
    assert not compare(limited(base_sizes), limited(reversed(base_sizes)), Gate()).failed
    assert compare(limited(base_sizes), limited(reversed(base_sizes)), Gate(by=("name",))).passed


def test_too_many_regions_matter_only_where_regions_do():
    log = "".join(begin(f"step{number}") + dot() + end() for number in range(MAX_REGIONS + 2))
    profile, steps = ingest(log), Selection(regions=("step*",))
    assert compare(profile, profile, Gate()).passed
    assert compare(as_baseline(profile), profile, Gate(by=("region",))).outcome is Outcome.INCOMPLETE
    for selected in as_profile(ingest(log, selection=steps)), steps.apply(as_baseline(profile)):
        assert compare(selected, selected, Gate()).outcome is Outcome.INCOMPLETE


def test_a_baseline_that_lacks_an_rnn_s_direction_still_passes_but_a_new_one_tells_directions_apart():
    def lstm(direction):
        return ingest(primitive("rnn", "l1t2mb3sic4slc4dhc4dic4").replace(",,,", f",,alg:vanilla_lstm {direction},"))

    one_way, both_ways = lstm("direction:unidirectional"), lstm("direction:bidirectional_sum")
    assert compare(as_baseline(lstm("")), both_ways, Gate()).passed
    assert compare(as_baseline(one_way), both_ways, Gate()).failed


def test_a_side_that_was_read_in_part_passes_only_against_another_such():
    cut = as_profile(ingest(dot() * 2, window=Window(max_calls=1)))
    assert compare(ingest(dot()), cut, Gate()).outcome is Outcome.INCOMPLETE
    assert compare(cut, cut, Gate()).passed


def test_a_failure_beside_a_damaged_line_still_reads_as_one():
    assert compare(ingest(dot()), ingest(dot() * 2 + gemm()[:30]), Gate()).outcome is Outcome.FAILED


def test_the_json_has_each_blind_spot_as_a_line_and_with_its_code():
    comparison = compare(traced(dot(), exit_code=3), ingest(dot() + gemm()[:30]), Gate())
    result = json.loads("".join(render_diff(DiffReport(comparison, ""))))
    assert [(each["code"], each["severity"]) for each in result["diagnostics"]] == [
        ("program-failed", "blind-spot"),
        ("damaged-lines", "blind-spot"),
    ]
    assert result["blind_spots"] == [each["message"] for each in result["diagnostics"]]


def test_thousands_of_unreadable_files_are_one_line():
    broken = ingest(dot())
    broken.diagnostics |= {UNREADABLE_INPUT.of(f"{number}.log", reason="it is cut short") for number in range(3000)}
    (note,) = DiffReport(compare(ingest(dot()), broken, Gate()), "").notes()
    assert note.endswith("and 2,997 more.")


def test_a_blind_spot_that_is_accepted_leaves_the_others():
    base, new = traced(dot(), exit_code=3), ingest(dot() + gemm()[:30])
    assert compare(base, new, Gate(accepted={"program-failed"})).outcome is Outcome.INCOMPLETE
    assert compare(base, new, Gate(accepted={"program-failed", "damaged-lines"})).passed


@pytest.mark.parametrize(("time", "slower"), [("9.00s", [("DGEMM", 0, 9 * 10**9)]), ("15.00ms", [])])
def test_a_new_routine_may_take_only_the_time_of_the_one_it_replaces(time, slower):
    base, new = ingest(gemm(name="SGEMM", time="10.00ms")), ingest(gemm(time=time))
    slowdowns = compare(base, new, TIME_GATE._replace(fail_on="never")).slowdowns
    assert [(name, before.time_ns, after.time_ns) for name, before, after in slowdowns] == slower


def test_the_time_gate_cannot_pass_calls_without_a_time():
    assert compare(as_baseline(ingest(dot())), ingest(dot()), TIME_GATE).outcome is Outcome.INCOMPLETE


@pytest.mark.parametrize("field", ["threads", "thread", "device", "rank", "file", "implementation"])
def test_a_field_that_a_baseline_lacks_makes_no_change_and_hides_none(field):
    log, gate = f"[0] {dot()}", Gate(by=(field,))
    same = compare(as_baseline(ingest(log)), ingest(log), gate)
    assert (same.changes, same.outcome) == ([], Outcome.INCOMPLETE)
    assert compare(as_baseline(ingest(log)), ingest(log * 2), gate).outcome is Outcome.FAILED


@pytest.mark.parametrize("new_name", ["new/{}.log", "/tmp/other-{}.txt"])
def test_by_file_pairs_the_files_of_the_sides(new_name):
    base, gate = folder([dot(), gemm()], "base/{}.log"), Gate(by=("file",))
    assert compare(base, folder([dot(), gemm()], new_name), gate).passed
    assert compare(base, folder([gemm(), dot()], new_name), gate).failed
    assert compare(ingest(dot(), name="a.log"), ingest(dot(), name=new_name), gate).passed


@pytest.mark.parametrize("gate", [Gate(), Gate(by=("name",))])
@pytest.mark.parametrize("stored", [as_profile, as_baseline])
@pytest.mark.parametrize(("before", "after"), [(2, 5), (5, 2)])
def test_more_or_fewer_workers_that_import_numpy_are_no_change(before, after, stored, gate):
    comparison = compare(stored(ingest(IMPORT_NUMPY * before + dot())), ingest(IMPORT_NUMPY * after + dot()), gate)
    assert comparison.passed
    assert f"({before} -> {after}) moved with the number of processes" in DiffReport(comparison, "").notes()[0]


def test_the_same_call_without_a_new_process_is_a_change():
    comparison = compare(ingest(IMPORT_NUMPY), ingest(IMPORT_NUMPY + line("SDOT(2,@,1,@,1)")), Gate())
    assert comparison.failed
    assert "--exclude sdot" in DiffReport(comparison, "").notes()[0]


def test_junit_has_times_in_seconds_and_stays_small():
    new = ingest("".join(gemm(size, time="1.00ms") for size in range(1, 3001)))
    text = "".join(render_junit(DiffReport(compare(ingest(dot()), new, Gate()), "")))
    times = {case.get("name"): float(case.get("time")) for case in ElementTree.fromstring(text).iter("testcase")}
    assert times == {"DDOT": 0, "DGEMM": 3}
    assert "3,000 differences in all" in text
    assert len(text) < 10_000
