import json
import re

import pytest

from mkltrace.aggregate.merge import merge
from mkltrace.errors import InputError
from mkltrace.model.profile import Run
from mkltrace.storage.load import load_profile
from tests.support import FORMATS, dot, ingest, saved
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
        ("stacks", [], "`shapes[0].parts[0].stack` is 0, and there is no such stack"),
        ("stacks", ["abc"] * 3, "`stacks[0]` is wrong (Expected array, got str)"),
        ("stacks", [[1]] * 3, "`stacks[0][0]` is wrong (Expected str, got int)"),
        ("seen_by", "tracer", "`seen_by` is wrong"),
        ("seen_by", ["oracle"], "`seen_by[0]` is wrong"),
        ("source_lines", [{"site": "a.py:1", "text": None}], "`source_lines[0].text` is wrong"),
        ("source_lines", {"a.py:1": "x"}, "`source_lines` is wrong"),
        ("regions", [{"name": "fit", "wall_ns": -1}], "`regions[0].wall_ns` is wrong"),
        ("regions", [{"name": "fit", "wall_ns": 10**400}], "`regions` has a number that is too large"),
        ("regions", [{"name": "fit"}], "`regions[0].wall_ns` is missing"),
        ("diagnostics", [{"code": "x", "severity": "fatal", "message": ""}], "`diagnostics[0].severity` is wrong"),
    ],
)
def test_a_damaged_key_gets_a_clear_message(key, value, message):
    document = json.loads(saved(measured_run())) | {key: value}
    with pytest.raises(InputError, match=re.escape(message)):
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
