"""The quick reader of a profile's rows, against what `json` makes of the same text."""

import json
import random
from importlib import import_module

import pytest

from mkltrace.errors import InputError
from mkltrace.storage import parts
from mkltrace.storage.layout import parse_lazily
from mkltrace.storage.load import load_profile
from tests.saved_rows import compare_readers, mutated_rows, sound_profiles
from tests.support import dot, ingest, saved


@pytest.fixture(params=["_native", "twin"])
def reader(request, monkeypatch):
    if request.param == "_native":
        request.getfixturevalue("native")
    monkeypatch.setattr(parts, "reader", import_module(f"mkltrace.storage.parts.{request.param}"))


def tallies_by_json(data):
    """On one line, the rows are not for the quick reader."""
    return load_profile(json.dumps(json.loads(data)).encode(), "app.json").tallies


def test_it_reads_all_that_we_write(reader):
    for data in sound_profiles():
        rows = parse_lazily(data, "shapes")["shapes"]
        assert parts.quick_tallies(rows.text, stacks=[]) == tallies_by_json(data)


@pytest.mark.parametrize("name", ['a"calls": 7, .log', "{x}, [y].log", "caf\N{LATIN SMALL LETTER E WITH ACUTE}.log"])
def test_a_file_may_have_any_name(reader, name):
    data = saved(ingest(dot(), name=name)).encode()
    assert [tally.context.file for tally in load_profile(data, "app.json").tallies] == [name]


def test_whatever_it_accepts_means_the_same_to_json(reader):
    chance = random.Random(1)
    accepted = 0
    for _ in range(3000):
        rows = mutated_rows(chance)
        if tallies := parts.quick_tallies(memoryview(rows), stacks=[]):
            accepted += 1
            expected = [part for row in json.loads(b"[%s]" % rows) for part in row["parts"]]
            keys = "calls", "untimed", "time_ns", "min_ns", "max_ns", "squares"
            assert [tally[2:8] for tally in tallies] == [tuple(part[key] for key in keys) for part in expected]
    assert 500 < accepted < 2000


@pytest.mark.parametrize(
    ("sound", "damaged", "message"),
    [
        ('"squares": 25000000', '"squares": 24999999', "contradict"),
        (", 1]]", ", 2]]", "contradict"),
        ('"double", "calls": 1', '"double", "calls": 2', "do not add up"),
        ('"thread": 0', '"thread": "0"', "thread cannot be"),
    ],
)
def test_damage_is_named(reader, sound, damaged, message):
    text = saved(ingest(dot(time="5.00us")))
    with pytest.raises(InputError, match=message):
        load_profile(text.replace(sound, damaged).encode(), "app.json")


def test_the_twins_agree(native):
    chance = random.Random(2)
    for _ in range(3000):
        compare_readers(import_module("mkltrace.storage.parts._native"), mutated_rows(chance))
