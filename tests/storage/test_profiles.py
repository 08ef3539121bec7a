import json
import random
import re
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkltrace.aggregate.merge import merge
from mkltrace.commands.ingest import ingest_paths
from mkltrace.errors import InputError
from mkltrace.model.options import IngestOptions
from mkltrace.model.selection import Selection
from mkltrace.render.exports.sqlite import SCHEMA_PATH
from mkltrace.storage.load import load_profile
from tests.samples import mutated_log, pieces
from tests.support import EXPECTED, FORMATS, LOG_A, LOGS, TORCH, counts, dot, gemm, ingest, report_of, saved


def reloaded(profile):
    return load_profile(saved(profile).encode(), "saved.json")


def assert_nothing_is_lost(profile):
    again = reloaded(profile)
    assert saved(again) == saved(profile)
    assert {tally[:-1] for tally in again.tallies} == {tally[:-1] for tally in profile.tallies}  # but the histogram
    assert report_of(again) == report_of(profile)


@pytest.mark.parametrize("name", [*EXPECTED, TORCH.name])
def test_a_saved_profile_gives_the_report_of_its_log(name):
    assert_nothing_is_lost(ingest((LOGS / name).read_bytes()))


@given(st.integers(0, 10**6))
def test_save_then_load_loses_nothing(seed):
    assert_nothing_is_lost(ingest(b"\n" + mutated_log(random.Random(seed))))


@given(pieces, pieces, pieces)
def test_merge_is_associative_and_commutative(first, second, third):
    a, b, c = (ingest("".join(log), name=name, slowest=3) for name, log in zip("abc", (first, second, third)))
    assert saved(merge([merge([a, b]), c])) == saved(merge([a, merge([b, c])])) == saved(merge([c, a, b]))


def test_profiles_and_logs_merge_to_the_result_of_reading_all_at_once(write):
    logs = [str(LOGS / name) for name in ("mkl2026-lapack.log", "mkl2025-impi-torn.log", "mkl2026-fft.log")]
    profile = write("first.json", saved(ingest_paths(logs[:1], IngestOptions())))
    assert saved(ingest_paths([logs[2], str(profile), logs[1]], IngestOptions())) == saved(
        ingest_paths(logs, IngestOptions())
    )


def test_a_profile_with_sorted_keys_is_still_one():
    document = json.loads(saved(ingest(dot() + gemm()[:30])))
    assert counts(ingest(json.dumps(document, sort_keys=True, indent=2))) == {"DDOT": 1}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"schema": 2', '"schema": 3', "upgrade mkltrace"),
        ("\n}\n", "", "cut short"),
        ('"untimed": 0,\n', '"untimed": 0\n', "(line 7: expected ',' or '}')"),
        ('"shapes"', '"shape"', "`shapes` is missing"),
        ('"diagnostics"', '"diagnostic"', "`diagnostics` is missing"),
        ('"calls": 1,\n', '"calls": 2,\n', "`shapes` do not add up"),
        ('"double", "calls": 1', '"double", "calls": "1"', "`shapes[0].calls` is wrong (Expected int, got str)"),
        ('"double", "calls": 1', '"double", "calls": 2', "`shapes[0].parts` do not add up"),
        ('"thread": 0', '"thread": []', "`shapes[0].parts[0].thread` is wrong"),
        ('"squares": 25000000', '"squares": 1', "`shapes[0].parts[0]` has statistics that contradict"),
        ('"n": 4', '"n": 4.5', "[0].args[...]` is wrong"),
        ('"n": 4', f'"n": {10**400}', "`shapes[0].args.n` has a number that is too large"),
    ],
)
def test_a_newer_or_damaged_profile_gets_a_clear_message(old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_profile(saved(ingest(dot())).replace(old, new).encode(), "saved.json")


@pytest.mark.parametrize("name", ["profile-1.json", "baseline-1.json"])
def test_released_formats_still_open_whole(name):
    profile = ingest_paths([str(FORMATS / name)], IngestOptions())
    assert (counts(profile), profile.complete) == (EXPECTED[LOG_A.name]["calls"], True)
    assert {tally.shape for tally in profile.tallies} == {tally.shape for tally in ingest(LOG_A.read_bytes()).tallies}
    assert profile.total.time_ns == (EXPECTED[LOG_A.name]["time_ns"] if "profile" in name else 0)


def test_today_s_schema_has_every_column_of_the_released_database():
    def columns(database):
        names = [name for (name,) in database.execute("SELECT name FROM sqlite_master")]
        return {(name, row[1]) for name in names for row in database.execute(f"PRAGMA table_info({name})")}

    with (
        closing(sqlite3.connect(f"file:{FORMATS / 'calls-1.db'}?mode=ro", uri=True)) as old,
        closing(sqlite3.connect(":memory:")) as new,
    ):
        new.executescript(SCHEMA_PATH.read_text())
        assert ("calls", "time_ns") in columns(old)
        assert columns(old) <= columns(new)
        assert old.execute("SELECT sum(time_ns) FROM calls").fetchone() == (EXPECTED[LOG_A.name]["time_ns"],)


def test_a_filtered_profile_never_passes_off_a_fast_call_as_the_slowest():
    hidden = ingest(dot(time="9.00s") + gemm(time="1.00s"), slowest=1)
    only = Selection(only=("dgemm",))
    merged = merge(only.apply(profile) for profile in (hidden, ingest(gemm(time="1.00us"), slowest=1)))
    assert merged.slowest == []
