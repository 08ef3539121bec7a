import pytest

from mkltrace.aggregate.merge import merge
from mkltrace.analysis.diff.compare import compare
from mkltrace.analysis.diff.gate import Gate
from mkltrace.storage.load import load_profile
from mkltrace.storage.save import baseline_json
from tests.support import dot, gemm
from tests.traced import call, traced


def program(*lines):
    """Each line is its site, its function, its text and its calls."""
    calls = [call(each, site, function) for site, function, _, logged in lines for each in logged]
    return traced(*calls, source_lines={site: text for site, _, text, _ in lines if text})


@pytest.fixture(params=["profile", "baseline"])
def changes(request):
    def changes(base, new, **options):
        if request.param == "baseline":
            base = load_profile("".join(baseline_json(base, ("site",))).encode(), "kernels.json")
        comparison = compare(base, new, Gate(by=("site",), **options))
        assert comparison.complete
        return sorted((*change.field_values, change.added_calls) for change in comparison.changes)

    return changes


def test_lines_that_take_each_other_s_numbers_are_no_change(changes):
    base = program(("a.py:1", "f", "x @ x", [gemm()]), ("a.py:2", "f", "y @ y", [dot()] * 3))
    new = program(("a.py:2", "f", "x @ x", [gemm()]), ("a.py:3", "f", "y @ y", [dot()] * 3))
    assert changes(base, new) == []


def test_functions_in_another_order_or_file_are_no_change(changes):
    base = program(("a.py:2", "f", "x @ x", [dot()]), ("a.py:6", "g", "x @ x", [dot()] * 2))
    assert changes(base, program(("a.py:6", "f", "x @ x", [dot()]), ("a.py:2", "g", "x @ x", [dot()] * 2))) == []
    assert changes(base, program(("a.py:2", "f", "x @ x", [dot()]), ("b.py:9", "g", "x @ x", [dot()] * 2))) == []


def test_a_line_that_moved_and_calls_more_is_one_change_at_its_new_place(changes):
    base, new = program(("a.py:1", "f", "x @ x", [dot()])), program(("a.py:8", "f", "x @ x", [dot()] * 5))
    assert changes(base, new) == [("a.py:8", 4)]


def test_calls_that_went_from_one_line_to_another_are_a_change(changes):
    base = program(("a.py:1", "f", "x @ x", [dot()]), ("a.py:2", "f", "y @ y", [dot()] * 9))
    new = program(("a.py:1", "f", "x @ x", [dot()] * 9), ("a.py:2", "f", "y @ y", [dot()]))
    assert changes(base, new) == [("a.py:1", 8), ("a.py:2", -8)]


def test_calls_that_went_to_another_function_are_a_change(changes):
    base, new = program(("a.py:1", "f", "x @ x", [dot()])), program(("a.py:5", "g", "x @ x", [dot()]))
    assert changes(base, new) == [("a.py:1", -1), ("a.py:5", 1)]


def test_a_copy_of_a_line_is_the_only_change(changes):
    base = program(("a.py:4", "f", "x @ x", [dot()]))
    new = program(("a.py:2", "f", "x @ x", [dot()]), ("a.py:4", "f", "x @ x", [dot()]))
    assert changes(base, new) == [("a.py:2", 1)]


def test_a_deleted_line_is_not_confused_with_the_one_that_took_its_number(changes):
    base = program(("a.py:1", "f", "x @ x", [dot()] * 2), ("a.py:2", "f", "y @ y", [dot()]))
    assert changes(base, program(("a.py:1", "f", "y @ y", [dot()]))) == [("a.py:1 (before)", -2)]


def test_a_reworded_line_is_no_change(changes):
    base, new = program(("a.py:1", "f", "x @ x", [dot()])), program(("a.py:3", "f", "vector @ vector", [dot()]))
    assert changes(base, new) == []


def test_a_rebuilt_library_has_other_offsets(changes):
    base = program(("libfem.so+0xff0", "step", "", [dot()]), ("libfem.so+0x1010", "step", "", [dot()] * 2))
    new = program(("libfem.so+0x2000", "step", "", [dot()]), ("libfem.so+0x2030", "step", "", [dot()] * 3))
    assert changes(base, new) == [("libfem.so+0x2030", 1)]


def test_the_gate_on_work_follows_a_line_whose_sizes_changed(changes):
    base, new = program(("a.py:1", "f", "x @ x", [dot(100)])), program(("a.py:7", "f", "x @ x", [dot(101)]))
    assert changes(base, new, fail_on="work", tolerance_percent=5) == []


def test_a_line_that_moved_in_every_rerun_is_no_change():
    base = program(("a.py:1", "f", "x @ x", [dot()]))
    reruns = merge(traced(call(dot(), "b.py:7", "f"), source=name, source_lines={"b.py:7": "x @ x"}) for name in "abc")
    assert compare(base, reruns, Gate(by=("site",), reruns=True)).passed


def test_a_baseline_with_whole_paths_and_whole_lines_still_passes(changes):
    lines = [(1, "f('ridge.dat') @ x  # fit", "f('***') @ x"), (2, "x @ x", "x @ x"), (3, "x @ x", "x @ x")]
    base = program(*((f"/home/ada/a.py:{number}", None, old, [dot()] * number) for number, old, _ in lines))
    new = program(*((f".../a.py:{number}", None, new, [dot()] * number) for number, _, new in lines))
    assert changes(base, new) == []
