"""Each call counts once, however often the inputs hold it."""

import gzip
import lzma
import shutil

import pytest

from mkltrace.commands.ingest import ingest_paths
from mkltrace.errors import Error
from mkltrace.model.options import IngestOptions
from mkltrace.model.selection import Selection
from tests.samples import CUBLAS_RECORD
from tests.support import as_json, dot, gemm, ingest, mkltrace, saved

LOG = dot(time="5.01us") * 60 + gemm(time="7.77us") * 40
OTHER = dot(time="5.02us") * 60 + gemm(time="7.77us") * 40


def read(*paths, **options):
    return ingest_paths(list(map(str, paths)), IngestOptions(**options))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("app.log.gz", gzip.compress(LOG.encode())),
        ("app.log.bak.xz", lzma.compress(LOG.encode())),
        ("app.log~", LOG),
        ("app (1).log", LOG),
        ("app - Copy.log", LOG),
        ("archive/app.log.gz", gzip.compress(LOG[:4000].encode())),
        ("app.json", saved(ingest(LOG))),
        ("elsewhere.json", saved(ingest(LOG, name="/scratch/job/app.log.zst"))),
        ("piped.json", saved(ingest(LOG, name="<stdin>"))),
        ("filtered.json", saved(ingest(LOG, selection=Selection(only=("dgemm",))))),
        ("while-it-ran.json", saved(ingest(dot(time="5.01us") * 9))),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_a_copy_or_a_profile_beside_its_log_is_left_out_and_named(write, tmp_path, name, content):
    log, copy = write("app.log", LOG), write(name, content)
    profile = read(tmp_path)
    assert (profile.total.calls, profile.sources, profile.complete) == (100, [str(log)], True)
    assert [str(copy) in each.message for each in profile.diagnostics if each.code == "counted-once"] == [True]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("app.log.gz", gzip.compress(OTHER.encode())),
        ("app.log.old", LOG[: -len(gemm())] + gemm(time="7.78us")),
        ("app.log.1", LOG),
        ("rank1/app.log", LOG),
        ("yesterday.json", saved(ingest(OTHER))),
        ("other.json", saved(ingest(LOG, name="other.log"))),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_other_calls_count_whatever_their_file_is_called(write, tmp_path, name, content):
    write("app.log", LOG)
    write(name, content)
    assert read(tmp_path).total.calls == 200


def test_a_file_counts_once_under_all_its_names(write, tmp_path):
    log = write("logs/run7.log", LOG)
    (tmp_path / "logs/latest.log").symlink_to(log)
    (tmp_path / "kept.log").hardlink_to(log)
    profile = read(log.parent, log, tmp_path / "kept.log")
    assert (profile.total.calls, profile.sources) == (100, [str(log)])


def test_a_damaged_archive_is_no_copy(write, tmp_path):
    write("app.log", LOG)
    write("app.log.gz", gzip.compress(OTHER.encode())[:-9])
    assert not read(tmp_path).complete


def test_a_merged_profile_beside_its_parts_is_left_out(write, tmp_path):
    write("0.log", LOG)
    write("1.json", saved(ingest(OTHER, name="1.log")))
    write("all.json", saved(read(tmp_path)))
    assert read(tmp_path).total.calls == 200
    (tmp_path / "1.json").unlink()
    with pytest.raises(Error, match=r"all\.json may hold the calls of .*0\.log"):
        read(tmp_path)


def test_an_equal_number_of_untimed_calls_proves_nothing(write, tmp_path):
    first, second = write("0/app.log", CUBLAS_RECORD), write("1/app.log", CUBLAS_RECORD)
    profile = write("0.json", saved(read(first)))
    assert read(profile, second).total.calls == 2 * read(profile, first).total.calls == 2 * read(first).total.calls


def launch(*options, rank=0):
    mkltrace("run", *options, "--", "sh", "-c", f"printf '{dot()}'", env={"PMI_RANK": str(rank)})


def test_of_a_run_the_profile_serves_a_report_and_the_log_an_export(tmp_path):
    launch("-o", tmp_path / "p.json", "--log", tmp_path / "calls.log")
    profile = as_json(tmp_path)
    assert (profile["calls"], len(profile["runs"])) == (1, 1)
    assert read(tmp_path / "p.json", shutil.copy(tmp_path / "p.json", tmp_path / ".sent.json")).total.calls == 1
    assert len(mkltrace("export", tmp_path, "--format", "jsonl").stdout.splitlines()) == 1


def test_merged_launches_count_once_or_are_refused(write, tmp_path):
    for rank in 0, 1:
        launch("-o", tmp_path / "{rank}.json", rank=rank)
    merged = write("all.json", saved(read(tmp_path)))
    launch("-o", tmp_path / "rerun.json")
    assert read(tmp_path).total.calls == 3
    assert read(merged, shutil.copy(merged, tmp_path / "sent.json")).total.calls == 2
    with pytest.raises(Error, match=r"all\.json holds the calls of .*0\.json and others"):
        read(merged, tmp_path / "0.json")
