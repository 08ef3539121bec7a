"""Read logs and saved profiles into one profile. This is where `files`, `logs`, `aggregate` and `storage` meet."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, NoReturn

from mkltrace.aggregate.aggregators import EventCollector
from mkltrace.aggregate.merge import Merger, merge, with_first_shapes_apart
from mkltrace.aggregate.origins import move_calls
from mkltrace.aggregate.profiling import Consumer, filtered_batches, profile_of
from mkltrace.errors import Error, InputError
from mkltrace.files.compression import is_compressed
from mkltrace.files.copies import without_copies
from mkltrace.files.folders import input_files, saved_kind
from mkltrace.files.paths import file_size, is_file, source_name
from mkltrace.files.sources import Hooks, Source, file_source
from mkltrace.logs import scanner
from mkltrace.logs.chunks import CallLog, SavedProfile
from mkltrace.logs.reader import read_batches
from mkltrace.logs.threads import default_jobs
from mkltrace.model.batch import Batch
from mkltrace.model.catalog import Catalog
from mkltrace.model.diagnostics import COUNTED_ONCE, PHASE_IGNORED, TOO_MANY_SHAPES, UNREADABLE_INPUT
from mkltrace.model.options import IngestOptions, Window
from mkltrace.model.profile import Profile, Total
from mkltrace.model.shape import Context
from mkltrace.model.subtotals import without_file_and_rank
from mkltrace.model.tally import by_routine
from mkltrace.model.trace import TraceChunk
from mkltrace.routines.trivial import ALL_TRIVIAL, floor_calls
from mkltrace.text import first_few
from mkltrace.tracer.batches import batches_of

if TYPE_CHECKING:
    from concurrent.futures import Executor

_MAX_NAMED = 3


def ingest_paths(
    paths: Sequence[str],
    options: IngestOptions,
    hooks: Hooks | None = None,
    consumers: Sequence[Consumer] = (),
    executor: "Executor | None" = None,
    max_tasks: int = 256,
) -> Profile:
    """Read files and folders. They are spread over the executor, or over threads, where that is possible and helps."""
    given = input_files(paths)
    needs_single_calls = bool(consumers or options.phase or not options.window.keeps_all)
    files = _each_call_once(given, hooks or Hooks(), needs_single_calls)
    needs_one_order = consumers or options.window.spans_files or (hooks and hooks.on_own_output)
    can_spread = len(files) > 1 and not needs_one_order
    if can_spread and executor:
        profile = _spread(files, max_tasks, executor, options, hooks=None)
    elif can_spread and _gains_from_threads(files, options):
        profile = _spread_over_threads(files, options, hooks)
    else:
        profile = _ingest_files(files, options, hooks, consumers)
    if left_out := Counter(given) - Counter(files):
        names = first_few(list(map(source_name, left_out)), _MAX_NAMED)
        profile.diagnostics.add(COUNTED_ONCE.of(names=", ".join(names)))
    return limit_shapes(profile, options.max_shapes)


def ingest_sources(
    sources: Sequence[Source], options: IngestOptions, hooks: Hooks, consumers: Sequence[Consumer] = ()
) -> Profile:
    """Return the profile of these sources, read in one pass. One that cannot be read is a blind spot of it."""
    merger = Merger(options)

    def merge_saved(saved: SavedProfile) -> None:
        merger.add(_load_saved(saved, options))

    on_saved = _refuse if consumers else merge_saved
    if hooks.onlooker:  # it needs no single calls, so a saved profile will do
        consumers = [*consumers, *hooks.onlooker.consumers]
    with closing(read_batches(sources, options, hooks, on_saved, _read_call_log)) as batches:
        merger.add(profile_of(batches, options, consumers))
    return merger.result()


def ingest_trace_chunks(
    trace_chunks: Iterable[TraceChunk], name: str, options: IngestOptions, consumers: Sequence[Consumer] = ()
) -> Profile:
    """Return the profile of what the tracer gives."""
    batches = batches_of(trace_chunks, name, Catalog(options.max_shapes, options.selection))
    return merge([profile_of(batches, options, consumers)])


def iter_batches(path: str, options: IngestOptions, profile: Profile) -> Iterator[Batch]:
    """Yield the calls of a log or a folder. The profile gets all that the lines held besides."""
    hooks = Hooks()
    files = _each_call_once(input_files([path]), hooks, needs_single_calls=True)
    sources = [file_source(file, hooks) for file in files]
    events = EventCollector(profile)
    batches = read_batches(sources, options, hooks, _refuse, _read_call_log)
    for batch in filtered_batches(batches, options, profile):
        events.add(batch)
        yield batch


def limit_shapes(profile: Profile, max_shapes: int) -> Profile:
    """Hold a merged profile to the limit that each pass keeps, and say so where it bites."""
    if len(profile.tallies) > max_shapes:
        profile.tallies = with_first_shapes_apart(profile.tallies, max_shapes)
    if _has_other_shapes(profile):
        profile.diagnostics.add(TOO_MANY_SHAPES.of(limit=max_shapes))
    return profile


def _each_call_once(files: list[str], hooks: Hooks, needs_single_calls: bool) -> list[str]:
    """Return the files without those that only repeat the calls of others."""
    if len(files) == 1:
        return files
    files = without_copies(files, hooks.stop)
    kinds = {file: saved_kind(file) for file in files if is_file(file)}
    if "profile" not in kinds.values():
        return files
    from mkltrace.commands.duplicates import repeated_inputs  # noqa: PLC0415 - as for a saved profile

    def total_of_log(log: str, max_calls: int | None) -> Total:
        options = IngestOptions(window=Window(max_calls=max_calls), keep_origin=False, jobs=default_jobs())
        total = _ingest_files([log], options, Hooks(hooks.stop)).total
        return Total(total.calls, total.time_ns)

    logs = [file for file, kind in kinds.items() if kind is None]
    profiles = [file for file, kind in kinds.items() if kind == "profile"]
    repeated = repeated_inputs(logs, profiles, total_of_log, needs_single_calls)
    return [file for file in files if file not in repeated]


def _ingest_files(
    files: Sequence[str], options: IngestOptions, hooks: Hooks | None, consumers: Sequence[Consumer] = ()
) -> Profile:
    hooks = hooks or Hooks()
    return ingest_sources([file_source(path, hooks) for path in files], options, hooks, consumers)


def _gains_from_threads(files: list[str], options: IngestOptions) -> bool:
    """Return whether to read the files side by side. One pass scans on all cores, but decompresses on one."""
    return scanner.IS_NATIVE and options.jobs > 1 and all(map(is_compressed, files))


def _spread_over_threads(files: list[str], options: IngestOptions, hooks: Hooks | None) -> Profile:
    from concurrent.futures import ThreadPoolExecutor  # noqa: PLC0415 - it would add a twentieth to every start

    with ThreadPoolExecutor(options.jobs) as threads:
        profile = _spread(files, options.jobs, threads, options, hooks)
    if _has_other_shapes(profile):  # which shapes stay apart must not depend on the number of jobs
        return _ingest_files(files, options, hooks)
    return profile


def _spread(
    files: list[str], max_tasks: int, executor: "Executor", options: IngestOptions, hooks: Hooks | None
) -> Profile:
    ingest_task = partial(_ingest_files, options=options._replace(jobs=1), hooks=hooks)
    return merge(executor.map(ingest_task, _split_into_tasks(files, max_tasks)), options)


def _split_into_tasks(files: list[str], count: int) -> list[list[str]]:
    """Return runs of files with about equally many bytes. A task parses each distinct text only once."""
    sizes = [(file_size(path) or 0) + 1 for path in files]
    total = sum(sizes)
    tasks: list[list[str]] = [[] for _ in range(count)]
    start = 0
    for path, size in zip(files, sizes):
        middle = start + size // 2
        tasks[middle * count // total].append(path)
        start += size
    return [task for task in tasks if task]


def _has_other_shapes(profile: Profile) -> bool:
    routines = set(map(by_routine, profile.tallies))
    return any(routine.is_other_shapes for routine in routines)


def _load_saved(saved: SavedProfile, options: IngestOptions) -> Profile:
    """Apply the options to a saved profile, as far as that can be done without its single calls."""
    from mkltrace.storage.load import load_profile  # noqa: PLC0415 - with json, a twentieth of a start

    try:
        profile = options.selection.apply(load_profile(saved.data, saved.name))
    except InputError as error:
        return Profile(sources=[saved.name], diagnostics={UNREADABLE_INPUT.of(saved.name, reason=error)})

    if not profile.sources:  # the result of a replay, which has no calls
        return profile

    # A baseline was made with the filters that its diffs repeat, so it has been through them.
    if not (options.for_diff and profile.is_baseline):
        if not options.window.keeps_all:
            _refuse(saved)
        if options.phase:
            profile.diagnostics.add(PHASE_IGNORED.of(name=saved.name))

    if not options.selection.keeps_all:  # it has kept all the tallies, with their origins, for the timer floor
        trivial = floor_calls(profile.tallies_for_floor)
        profile.floor_tallies = [trivial.as_tally(ALL_TRIVIAL, Context())] if trivial.calls else []
    _keep_wanted_origins(profile, saved.name, options)
    return profile


def _keep_wanted_origins(profile: Profile, name: str, options: IngestOptions) -> None:
    if not options.keep_origin:
        profile.subtotals = None
        move_calls(profile, without_file_and_rank)
    elif options.for_diff:
        # Saved runs stay apart, though each may call its log <stdin>.
        move_calls(profile, lambda context: context._replace(file=f"{name}:{context.file}"))


def _read_call_log(log: CallLog, catalog: Catalog) -> Iterator[Batch]:
    from mkltrace.storage.call_log import read_trace_chunks  # noqa: PLC0415 - as for a saved profile

    return batches_of(read_trace_chunks(log.lines), log.name, catalog)


def _refuse(saved: SavedProfile) -> NoReturn:
    raise Error(f"{saved.name} is a saved profile, which has no single calls: use its log")
