"""While the plugin works with the originals, a test's other threads keep their mocks."""

import gc
import os
import pathlib
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import pytest

from mkltrace.pytest_plugin.mocks import note_originals, without_mocks


@pytest.fixture
def elsewhere():
    """Return a function that calls another on a second thread."""
    note_originals()
    with ThreadPoolExecutor(1) as pool:
        yield lambda function: pool.submit(function).result()


@pytest.mark.parametrize(
    ("name", "fake", "look"),
    [
        ("os.listdir", lambda _: ["fake"], lambda: os.listdir("/")),
        ("os.scandir", mock.Mock(side_effect=OSError), lambda: next(os.walk("/"), None)),  # a bare name in os
        ("builtins.open", mock.mock_open(read_data="fake"), lambda: read(__file__)),
        ("shutil.os", mock.Mock(statvfs=lambda _: os.statvfs("/proc")), lambda: shutil.disk_usage("/").total),
        ("pathlib.Path.exists", lambda path: path.name, lambda: Path(__file__).exists()),
        ("pathlib.Path", lambda _: "fake", lambda: pathlib.Path("/")),
        ("sys.platform", "win32", lambda: sys.platform),
        ("os.environ", {}, lambda: os.environ.get("PATH")),
    ],
)
def test_only_the_plugin_s_thread_gets_the_original(elsewhere, name, fake, look):
    real = look()
    with mock.patch(name, fake):
        faked = look()
        with without_mocks():
            seen = [look(), elsewhere(look)]
        seen.append(look())
    assert real != faked
    assert seen == [real, faked, faked]


def read(path):
    with open(path) as file:
        return file.read()


def test_what_was_deleted_stays_so_for_other_threads(elsewhere, monkeypatch):
    monkeypatch.delattr(os, "pread")
    with without_mocks():
        assert (hasattr(os, "pread"), elsewhere(lambda: hasattr(os, "pread"))) == (True, False)


def test_what_another_thread_changes_meanwhile_stays_changed(elsewhere):
    real, patch = os.remove, mock.patch("os.remove")
    with mock.patch.dict(os.environ):
        fake = patch.start()
        with without_mocks():
            os.environ["OF_THE_PLUGIN"] = "1"
            assert elsewhere(lambda: os.remove) is fake
            elsewhere(patch.stop)
            elsewhere(lambda: os.environ.update(OF_THE_TEST="1"))
        assert os.environ.keys() & {"OF_THE_PLUGIN", "OF_THE_TEST"} == {"OF_THE_TEST"}
    assert os.remove is real


def test_a_finalizer_keeps_its_mocks(elsewhere, tmp_path):
    precious = tmp_path / "precious"
    precious.touch()

    class Garbage:
        def __del__(self):
            os.remove(precious)

    with mock.patch("os.remove") as remove:
        garbage = Garbage()
        garbage.cycle = garbage
        with without_mocks():
            del garbage
            _ = [[] for _ in range(200_000)]  # enough for a collection
        gc.collect()
    assert (precious.exists(), remove.call_count) == (True, 1)
