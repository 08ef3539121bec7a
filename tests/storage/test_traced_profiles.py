import json

import pytest

from mkltrace.errors import InputError
from mkltrace.model.merge import merge
from mkltrace.model.profile import Run
from mkltrace.storage.load import load_profile
from tests.support import FORMATS, dot, gemm, ingest, saved, shapes_the_slow_way
from tests.traced import call, ridge_regression, traced

NEW_KEYS = {"seen_by", "stacks", "source_lines", "regions"}


def loaded(text):
    return load_profile(text.encode(), "saved.json")


def measured_run():
    profile = ridge_regression()
    profile.runs.append(Run("python solve.py", None, 0, 900, 1, (), cpu_ns=800, waiting_ns=0, call_cost_ns=120))
    profile.region_wall_ns.update({"fit": 700, "fit/gram": 300})
    return profile


def test_all_that_the_tracer_tells_is_read_back():
    profile = measured_run()
    again = loaded(saved(profile))
    assert set(again.tallies) == set(profile.tallies)
    for member in "slowest", "seen_by", "source_lines", "region_wall_ns", "runs":
        assert getattr(again, member) == getattr(profile, member)
    assert saved(again) == saved(profile)


def test_shapes_share_their_stack():
    document = json.loads(saved(traced(*(call(dot(n)) for n in range(1, 50)), call(dot(99), site=None))))
    assert document["stacks"] == [["<module> (solve.py:30)", "fit (solve.py:12)"]]
    assert {part.get("stack") for shape in document["shapes"] for part in shape["parts"]} == {0, None}


def test_rows_from_the_template_are_those_from_the_encoder():
    profile = traced(call(dot()), call(gemm()), call(gemm(), 'odd "%s".py:1'))
    assert json.loads(saved(profile))["shapes"] == json.loads(json.dumps(shapes_the_slow_way(profile)))


def test_the_profile_of_a_log_has_none_of_the_new_keys():
    document = json.loads(saved(ingest(dot())))
    assert not NEW_KEYS & set(document)
    assert "site" not in document["slowest"][0]


@pytest.mark.parametrize("name", ["profile-1.json", "baseline-1.json"])
def test_a_released_file_was_seen_by_the_log(name):
    assert loaded((FORMATS / name).read_text()).seen_by == {"log"}


def test_the_order_of_merging_does_not_show():
    parts = [traced(call(dot(), "b.py:1")), traced(call(dot(), "a.py:1"), source="other"), ingest(dot())]
    assert saved(merge(parts)) == saved(merge(reversed(parts)))
    assert loaded(saved(merge(parts))).seen_by == {"log", "tracer"}


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("stacks", [], "stack 0 is not among"),
        ("stacks", ["abc"] * 3, "where a list belongs"),
        ("stacks", [[1]] * 3, "where text belongs"),
        ("seen_by", "tracer", "where a list belongs"),
        ("seen_by", ["oracle"], "does not know"),
        ("source_lines", [{"site": "a.py:1", "text": None}], "where text belongs"),
        ("source_lines", {"a.py:1": "x"}, "where a list belongs"),
        ("regions", [{"name": "fit", "wall_ns": -1}], "where a count belongs"),
        ("regions", [{"name": "fit"}], "'wall_ns' is missing"),
    ],
)
def test_a_damaged_key_gets_a_clear_message(key, value, message):
    document = json.loads(saved(measured_run())) | {key: value}
    with pytest.raises(InputError, match=message):
        loaded(json.dumps(document))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"stack": 0', '"stack": -1'),
        ('"stack": 0', '"stack": true'),
        ('"process": 100', '"process": "100"'),
        ('"function": "fit"', '"function": 1'),
        ('"region": null, "site": "solve.py:12"', '"region": null, "site": []'),
        ('"cpu_ns": 800', '"cpu_ns": 0.5'),
    ],
)
def test_so_does_a_damaged_field(old, new):
    with pytest.raises(InputError, match="damaged"):
        loaded(saved(measured_run()).replace(old, new))
