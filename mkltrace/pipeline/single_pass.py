"""Read a sequence of sources once, in order."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial

from mkltrace import scanner
from mkltrace.batch import Batch
from mkltrace.consumers import CONSUMERS
from mkltrace.errors import Error, InputError
from mkltrace.model.profile import Merger, Profile
from mkltrace.model.tally import combine
from mkltrace.pipeline.broadcast import broadcast
from mkltrace.pipeline.filters import apply_filters
from mkltrace.pipeline.inputs import Part, Source, parts_of
from mkltrace.pipeline.options import Controls, Options
from mkltrace.pipeline.places import place
from mkltrace.pipeline.reader import KEYWORDS, Reader
from mkltrace.pipeline.threads import ordered_map

Consumer = Callable[[Iterable[Batch]], object]


def read_sources(
    sources: Sequence[Source], options: Options, controls: Controls, exporters: Sequence[Consumer] = ()
) -> Profile:
    """What goes wrong with one source is among the profile's `problems`, and the rest is still read."""
    profile, merger = Profile(slowest_limit=options.slowest), Merger()
    consumers: list[Consumer] = [partial(consumer, profile=profile) for consumer in CONSUMERS]
    broadcast(
        batches_of(sources, options, controls, profile, None if exporters else merger.add), [*consumers, *exporters]
    )
    merger.add(profile)
    return merger.result()


def batches_of(
    sources: Sequence[Source],
    options: Options,
    controls: Controls,
    profile: Profile,
    on_saved: Callable[[Profile], object] | None = None,
) -> Iterator[Batch]:
    """Yield the calls that pass the filters. Saved profiles are refused unless `on_saved` takes them."""
    reader = Reader(options)

    def scan(part: Part) -> tuple[Part, scanner.Scan | None]:
        if part.is_profile:
            return part, None
        return part._replace(data=b""), scanner.scan(part.data, KEYWORDS, options.phase is not None)

    def read(scanned: Iterable[tuple[Part, scanner.Scan | None]]) -> Iterator[Batch]:
        started = False
        for part, chunk in scanned:
            if chunk is None:
                if on_saved is None:
                    raise _no_single_calls(part)
                on_saved(_load_saved(part, options))
                continue
            if not started:
                profile.sources.append(part.source.name)
            started = not part.is_last
            if part.problem:
                profile.problems.add(part.problem)
            batch = reader.read(part.source.name, chunk, part.unfinished_line, part.is_last)
            yield batch._replace(source_rank=part.source.rank)

    jobs = options.jobs if scanner.NATIVE else 1  # the Python scanner holds the GIL
    may_block = any(source.may_block for source in sources)
    with closing(ordered_map(scan, parts_of(sources, controls), jobs, _size_of, may_block)) as scanned:
        yield from apply_filters(place(read(scanned), reader.catalog, profile, options.by_origin), options, profile)


def _size_of(scanned: tuple[Part, scanner.Scan | None]) -> int:
    """Roughly, in bytes of memory."""
    part, chunk = scanned
    if chunk is None:
        return len(part.data)
    lines = sum(len(line) + 150 for _, line in chunk.other_lines)
    return 2000 + lines + 150 * len(chunk.texts) + sum(column.nbytes for column in chunk[4:])


def _load_saved(part: Part, options: Options) -> Profile:
    from mkltrace.storage.load import load_profile

    try:
        profile = options.selection.apply(load_profile(part.data, part.source.name))
    except InputError as error:
        return Profile(sources=[part.source.name], problems={f"{part.source.name}: {error}"})
    # A baseline was made with the filters that its diffs repeat, so it has been through them.
    is_filtered = options.for_diff and profile.is_baseline
    if any(options.window) and not is_filtered:
        raise _no_single_calls(part)
    if options.phase and not is_filtered:
        profile.warnings.add(f"--phase has no effect on {part.source.name}, which is a saved profile")
    if options.for_diff and options.by_origin:  # saved runs stay apart, though each calls its log <stdin>
        profile.tallies = [
            tally._replace(context=tally.context._replace(file=f"{part.source.name}:{tally.context.file}"))
            for tally in profile.tallies
        ]
    if not options.by_origin:
        profile.tallies = combine(
            tally._replace(context=tally.context._replace(file=None, rank=None)) for tally in profile.tallies
        )
    return profile


def _no_single_calls(part: Part) -> Error:
    return Error(f"{part.source.name} is a saved profile, which has no single calls: use its log")
