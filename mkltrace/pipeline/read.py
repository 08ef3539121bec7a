"""Read files and folders into one profile, spreading the files over an executor where that helps."""

from collections.abc import Sequence
from itertools import repeat
from operator import attrgetter
from threading import Event
from typing import TYPE_CHECKING

from mkltrace import scanner
from mkltrace.model.profile import Profile, merge
from mkltrace.model.shape import FOLDED, Shape
from mkltrace.model.tally import combine
from mkltrace.pipeline.catalog import folded
from mkltrace.pipeline.inputs import file_source
from mkltrace.pipeline.options import Controls, Options
from mkltrace.pipeline.single_pass import Consumer, read_sources
from mkltrace.sources.files import expand, file_size, is_compressed

if TYPE_CHECKING:
    from concurrent.futures import Executor


def read_paths(
    paths: Sequence[str],
    options: Options,
    controls: Controls | None = None,
    exporters: Sequence[Consumer] = (),
    executor: "Executor | None" = None,
    tasks: int = 256,
) -> Profile:
    """An executor gets up to `tasks` runs of files, unless the request needs all calls in one order."""
    files = expand(paths)
    in_order = exporters or options.window.spans_files or (controls and controls.on_own_output)
    if in_order or len(files) < 2 or not (executor or _gains_from_threads(files, options)):
        profile = _read_files(files, options, controls, exporters)
    elif executor:
        profile = _spread(_split(files, tasks), options, None, executor)
    else:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(options.jobs) as threads:
            profile = _spread(_split(files, options.jobs), options, controls, threads)
        if _has_folded(profile):  # which shapes stay apart must not depend on the number of jobs
            profile = _read_files(files, options, controls)
    return limit_shapes(profile, options.max_shapes)


def _gains_from_threads(files: list[str], options: Options) -> bool:
    """One pass already scans on all cores, but it decompresses on one."""
    return scanner.NATIVE and options.jobs > 1 and all(map(is_compressed, files))


def _read_files(
    files: Sequence[str], options: Options, controls: Controls | None, exporters: Sequence[Consumer] = ()
) -> Profile:
    controls = controls or Controls(Event())
    return read_sources([file_source(path, controls) for path in files], options, controls, exporters)


def _spread(tasks: list[list[str]], options: Options, controls: Controls | None, executor: "Executor") -> Profile:
    return merge(executor.map(_read_files, tasks, repeat(options._replace(jobs=1)), repeat(controls)))


def _split(files: list[str], count: int) -> list[list[str]]:
    """Runs of consecutive files of about equal size. A run interprets each text once, a file each time."""
    sizes = [(file_size(path) or 0) + 1 for path in files]
    tasks: list[list[str]] = [[] for _ in range(count)]
    total, before = sum(sizes), 0
    for path, size in zip(files, sizes):
        tasks[(before + size // 2) * count // total].append(path)
        before += size
    return [task for task in tasks if task]


def _has_folded(profile: Profile) -> bool:
    return any(form.keys == (FOLDED,) for form in set(map(attrgetter("shape.form"), profile.tallies)))


def limit_shapes(profile: Profile, max_shapes: int) -> Profile:
    """Hold a merged profile to the limit that each pass keeps, and say so where it bites."""
    if len(profile.tallies) > max_shapes:
        kept: set[Shape] = set()
        for tally in profile.tallies:
            if len(kept) < max_shapes and tally.shape.form.keys != (FOLDED,):
                kept.add(tally.shape)
        profile.tallies = combine(t if t.shape in kept else t._replace(shape=folded(t.shape)) for t in profile.tallies)
    if _has_folded(profile):
        profile.warnings.add(
            f"more than {max_shapes:,} shapes: the rest share one row for each routine (see --max-shapes)"
        )
    return profile
