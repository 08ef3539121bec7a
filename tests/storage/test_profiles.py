import json
import random
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkltrace.analysis.columns import Settings
from mkltrace.analysis.report import report
from mkltrace.analysis.study import Study
from mkltrace.errors import Error, InputError
from mkltrace.model.profile import merge
from mkltrace.model.selection import Selection
from mkltrace.pipeline.options import Options
from mkltrace.pipeline.read import read_paths
from mkltrace.storage.load import load_profile
from mkltrace.storage.output import writing
from tests import fuzz
from tests.pipeline.test_properties import REAL_LINES, pieces
from tests.support import EXPECTED, LOGS, ROOT, TORCH, A, counts, dot, gemm, read, saved

VIEWS = ["summary", "name", "args", "raw", "tree", "hist"]
FORMATS = ROOT / "fixtures" / "formats"


def reloaded(profile):
    return load_profile(saved(profile).encode(), "saved.json")


def assert_nothing_is_lost(profile):
    again = reloaded(profile)
    assert saved(again) == saved(profile)
    assert report(Study(again), Settings(), VIEWS) == report(Study(profile), Settings(), VIEWS)


@pytest.mark.parametrize("name", [*EXPECTED, TORCH.name])
def test_a_saved_profile_gives_the_report_of_its_log(name):
    assert_nothing_is_lost(read((LOGS / name).read_bytes()))


@given(st.integers(0, 10**6))
def test_save_then_load_loses_nothing(seed):
    assert_nothing_is_lost(read(b"\n" + fuzz.mutated_log(random.Random(seed), REAL_LINES)))


@given(pieces, pieces, pieces)
def test_merge_is_associative_and_commutative(first, second, third):
    a, b, c = (read("".join(log), name=name, slowest=3) for name, log in zip("abc", (first, second, third)))
    assert saved(merge([merge([a, b]), c])) == saved(merge([a, merge([b, c])])) == saved(merge([c, a, b]))


def test_profiles_and_logs_merge_to_the_result_of_reading_all_at_once(write):
    logs = [str(LOGS / name) for name in ("mkl2026-lapack.log", "mkl2025-impi-torn.log", "mkl2026-fft.log")]
    profile = write("first.json", saved(read_paths(logs[:1], Options())))
    assert saved(read_paths([logs[2], str(profile), logs[1]], Options())) == saved(read_paths(logs, Options()))


def test_a_profile_with_sorted_keys_is_still_one():
    assert counts(read(json.dumps(json.loads(saved(read(dot() + gemm()[:30]))), sort_keys=True, indent=2))) == {
        "DDOT": 1
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"schema": 1', '"schema": 2', "upgrade mkltrace"),
        ("\n}\n", "", "cut short"),
        ('"shapes"', '"shape"', "'shapes' is missing"),
        ('"calls": 1,\n', '"calls": 2,\n', "do not add up"),
        ('"thread": 0', '"thread": []', "thread cannot be"),
        ('"squares": 25000000', '"squares": 1', "contradict"),
        ('"n": 4', '"n": 4.5', "no argument"),
    ],
)
def test_a_newer_or_damaged_profile_gets_a_clear_message(old, new, message):
    with pytest.raises(InputError, match=message):
        load_profile(saved(read(dot())).replace(old, new).encode(), "saved.json")


@pytest.mark.parametrize("name", ["profile-1.json", "baseline-1.json"])
def test_released_formats_still_open_whole(name):
    profile = read_paths([str(FORMATS / name)], Options())
    assert (counts(profile), profile.complete) == (EXPECTED[A.name]["calls"], True)
    assert {tally.shape for tally in profile.tallies} == {tally.shape for tally in read(A.read_bytes()).tallies}
    assert profile.total.time_ns == (EXPECTED[A.name]["time_ns"] if "profile" in name else 0)


def test_today_s_schema_has_every_column_of_the_released_database():
    def columns(database):
        names = [name for (name,) in database.execute("SELECT name FROM sqlite_master")]
        return {(name, row[1]) for name in names for row in database.execute(f"PRAGMA table_info({name})")}

    with (
        closing(sqlite3.connect(f"file:{FORMATS / 'calls-1.db'}?mode=ro", uri=True)) as old,
        closing(sqlite3.connect(":memory:")) as new,
    ):
        new.executescript((ROOT / "mkltrace" / "exporters" / "schema.sql").read_text())
        assert ("calls", "time_ns") in columns(old)
        assert columns(old) <= columns(new)
        assert old.execute("SELECT sum(time_ns) FROM calls").fetchone() == (EXPECTED[A.name]["time_ns"],)


def test_a_failed_write_leaves_the_old_file_and_no_other(write, tmp_path):
    def fill_the_disk():
        with writing(str(path)) as file:
            file.write(b"half")
            raise OSError(28, "No space left on device")

    path = write("out.csv", "old")
    with pytest.raises(Error, match=r"out\.csv: No space left"):
        fill_the_disk()
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


@pytest.mark.parametrize("extension", ["gz", "bz2", "xz", "zst"])
def test_output_is_compressed_as_its_name_says(tmp_path, extension):
    path = tmp_path / f"app.log.{extension}"
    with writing(str(path)) as file:
        file.write(dot().encode() * 100)
    assert path.stat().st_size < 400
    assert read(path.read_bytes()).total.calls == 100


def test_a_filtered_profile_never_passes_off_a_fast_call_as_the_slowest():
    hidden = read(dot(time="9.00s") + gemm(time="1.00s"), slowest=1)
    only = Selection(only=("dgemm",))
    merged = merge(only.apply(profile) for profile in (hidden, read(gemm(time="1.00us"), slowest=1)))
    assert merged.slowest == []
