"""Choose the file for the result of `run`. Many ranks may be given one name, and none may replace another's file."""

import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

import psutil

from mkltrace.cli.live import copy_into
from mkltrace.cli.messages import warn
from mkltrace.cli.options import OutputOptions
from mkltrace.commands.ingest import ingest_paths
from mkltrace.errors import Error
from mkltrace.files.folders import saved_kind
from mkltrace.files.output import check_target, is_stream
from mkltrace.files.paths import file_size, status_of
from mkltrace.model.options import IngestOptions
from mkltrace.model.profile import Run
from mkltrace.tracer.rank_variables import rank_count_in

RANK = "{rank}"
NO_RANK = "no rank is set in PMI_RANK, SLURM_PROCID, RANK or the like"

_Version = tuple[int, int, int]  # of a file; every write changes it


def path_for_rank(template: str, rank: int | None) -> str:
    """Put the rank into the name, and fail before the program runs if that file cannot be written."""
    path = template.replace(RANK, str(rank or 0))
    if RANK in template:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    check_target(path, inputs=[])
    return path


class RunOutput:
    """The file that `run` writes its result to.

    Another process's file that is there at the start is moved aside, so that no stale result keeps the name.
    One that appears during the run keeps the name, and our result gets a spare one. So do our snapshots.
    """

    def __init__(self, template: str, output: OutputOptions, rank: int | None) -> None:
        self.path = self._wanted = path_for_rank(template, rank)
        output.refuse_other_file(self.path)
        self._advice = "" if RANK in template else f"; under MPI, put {RANK} in the name"
        self._earlier = _version_of(self.path)  # the file that the result may replace, if there is one
        self._has_written = False
        if rank is None and RANK in template and not output.force:  # under an unknown launcher, all are rank 0
            self._move_aside(f"{NO_RANK}, and {self.path} may be another process's")
        elif rank is not None:
            self._make_way(rank, is_name_shared=RANK not in template)

    def write(self, write_to: Callable[[str], None]) -> None:
        if is_stream(self.path):
            write_to(self.path)
            return
        self._replace(write_to)
        if self.path != self._wanted:
            reason = f"another process has written {self._wanted} meanwhile"
            warn(f"{reason}, so this result is in {self.path}{self._advice}")

    def put_snapshot(self, content: BinaryIO) -> None:
        self._replace(partial(copy_into, content=content))

    def _replace(self, write_to: Callable[[str], None]) -> None:
        """Write a hidden file, and give it the name. If another process has taken that, we keep to a spare one."""
        real_path = os.path.realpath(self.path)
        hidden = os.path.join(os.path.dirname(real_path), f".{_spare_name(os.path.basename(self._wanted))}")
        try:
            write_to(hidden)
            if self._has_written and (present := _version_of(real_path)) and _is_only_touched(present, self._earlier):
                self._earlier = present
            version = _version_of(hidden)
            if not _take_name(hidden, real_path, self._earlier):
                self.path = shutil.move(hidden, _spare_name(self._wanted))
                version = _version_of(self.path)
            self._earlier, self._has_written = version, True
        except Error as error:
            raise Error(str(error).replace(hidden, self.path)) from None
        finally:
            Path(hidden).unlink(missing_ok=True)

    def _make_way(self, rank: int, is_name_shared: bool) -> None:
        run = _only_run_of(self.path)
        owner = run.rank if run else None
        if run and owner not in (None, rank) and run.exit_code is None and _is_from_this_launch(self.path):
            self._earlier = None  # the snapshot of a rank that is running, and will come back to it
        elif owner not in (None, rank):
            self._move_aside(f"{self.path} is the profile of rank {owner}")
        elif owner is None and is_name_shared and _is_from_this_launch(self.path):
            self._move_aside(f"another rank may have written {self.path}")  # a page or a table does not tell its rank

    def _move_aside(self, reason: str) -> None:
        self._earlier = None
        if file_size(self.path):  # an empty one is another process's claim
            spare = _spare_name(self.path)
            with suppress(FileNotFoundError):  # another process has moved it first
                os.rename(self.path, spare)
                warn(f"{reason}: that file is now {spare}{self._advice}")


def _take_name(file: str, path: str, version: _Version | None) -> bool:
    """Put the file at the path, if that is free or as it was. A reader never finds it empty or half written."""
    if version is not None and _version_of(path) == version:
        shutil.copymode(path, file)
        os.replace(file, path)
        return True
    try:
        try:
            os.link(file, path)  # unlike a rename, it fails if another process has come first
        except OSError:  # or if the file system has no links
            Path(path).touch(exist_ok=False)
            os.replace(file, path)
    except FileExistsError:
        return False
    return True


def _version_of(path: str) -> _Version | None:
    status = status_of(path)
    return (status.st_ino, status.st_size, status.st_mtime_ns) if status else None


def _is_only_touched(present: _Version, earlier: _Version | None) -> bool:
    return earlier is not None and present[:2] == earlier[:2]


def _only_run_of(path: str) -> Run | None:
    """Return the run whose profile the file is, if it is one."""
    runs = ingest_paths([path], IngestOptions(keep_origin=False)).runs if saved_kind(path) == "profile" else []
    return runs[0] if len(runs) == 1 else None


def _is_from_this_launch(path: str) -> bool:
    """Return whether the file was written after a launcher of several ranks had started."""
    status, launcher = status_of(path), psutil.Process().parent()
    return bool(status and launcher and rank_count_in(os.environ) > 1 and status.st_mtime >= launcher.create_time())


def _spare_name(path: str) -> str:
    """Return a new name beside the path. It has the same extensions, which tell the format and the compression."""
    folder, name = os.path.split(path)
    stem, dot, extensions = name.partition(".")
    return os.path.join(folder, f"{stem}-{os.urandom(4).hex()}{dot}{extensions}")
