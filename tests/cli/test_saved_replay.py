"""The JSON of a replay is shown again in any format, with nothing measured."""

import json

import pytest

from tests.support import FORMATS, as_json, mkltrace

SAVED = FORMATS / "replay-1.json"


@pytest.mark.parametrize("command", ["report", "replay"])
def test_it_becomes_a_page_with_the_saved_answer(tmp_path, command):
    for _ in range(2):
        assert mkltrace(command, SAVED, "-o", tmp_path / "replay.html").returncode == 0
    page = (tmp_path / "replay.html").read_text()
    assert all(text in page for text in (*json.loads(SAVED.read_text())["answer"], "DPOTRF", "ILAENV"))


@pytest.mark.parametrize("name", ["replay-1.json", "replay-2.json"])
def test_it_keeps_its_figures(name):
    stored, shown = json.loads((FORMATS / name).read_text()), as_json(FORMATS / name)
    assert all(shown[key] == stored[key] for key in ("left_out", "complete"))
    for now, then in zip(shown["candidates"], stored["candidates"], strict=True):
        assert now.items() >= then.items()


def test_an_incomplete_one_stays_so(write):
    done = mkltrace(write("replay.json", SAVED.read_text().replace('"complete": true', '"complete": false')))
    assert (done.returncode, "INCOMPLETE" in done.stdout) == (2, True)


def test_a_damaged_one_is_told_by_its_key(write):
    done = mkltrace(write("replay.json", SAVED.read_text().replace('"time_ns": 412515', '"time_ns": 0')))
    assert (done.returncode, "`candidates[0].shapes[1].time_ns` is wrong" in done.stderr) == (2, True)
