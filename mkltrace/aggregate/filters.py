"""Leave calls out of the batches, and count in the profile what each option left out."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from mkltrace import arrays
from mkltrace.arrays import select_calls, total_ns
from mkltrace.model.batch import MISSING, Batch
from mkltrace.model.diagnostics import STOPPED_READING
from mkltrace.model.options import IngestOptions, Window
from mkltrace.model.profile import Profile
from mkltrace.model.selection import Selection
from mkltrace.model.shape import Context, Shape
from mkltrace.model.tally import Tally
from mkltrace.routines.trivial import ALL_TRIVIAL, shows_the_floor
from mkltrace.units import duration, plural

_NO_SINGLE_CALLS_NS = 2**63 - 1  # `fold` names the calls that took longer than this, which none does


def apply_filters(batches: Iterable[Batch], options: IngestOptions, profile: Profile) -> Iterator[Batch]:
    """Yield each batch with only the calls that pass."""
    if options.selection.keeps_all and options.window.keeps_all:
        yield from batches
        return
    counter = _LeftOutCounter(options.selection, profile)
    for batch in _filtered(counter.watch(batches), options, counter):
        counter.count(batch)
        yield batch
    counter.close()


def _filtered(batches: Iterable[Batch], options: IngestOptions, counter: "_LeftOutCounter") -> Iterable[Batch]:
    window = options.window
    if not options.selection.keeps_all:
        batches = _select(batches, options.selection, counter)
    if window.warmup:
        batches = _drop_warmup(batches, window.warmup, counter)
    if window.skip:
        batches = _skip(batches, window.skip, counter)
    if window.max_calls is not None or window.max_time_ns is not None:
        batches = _end_early(iter(batches), window, options.read_to_end, counter)
    if window.min_time_ns:
        batches = _drop_short(batches, window.min_time_ns, counter)
    return batches


class _Drop(NamedTuple):
    option: str
    before: Batch
    after: Batch


class _LeftOutCounter:
    """Counts the calls that each option leaves out, and the trivial calls of the whole input for the timer floor.

    A later filter may stop reading in the middle of a batch. So nothing is counted until the batch
    has passed them all, and then only as far as it was read.
    """

    def __init__(self, selection: Selection, profile: Profile) -> None:
        self.profile = profile
        self._selection = selection
        self._unfiltered: Batch  # the one on its way through the filters
        self._drops: list[_Drop] = []
        self._trivial_calls = arrays.Accumulator()
        self._trivial_slots = array("q")  # by tally id: 0 for a trivial call, else MISSING

    def watch(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        for batch in batches:
            self._unfiltered = batch
            yield batch

    def keep_only(self, batch: Batch, keep: Iterable[object], option: str) -> Batch:
        kept = select_calls(batch, keep)
        if kept is not batch:
            self._drops.append(_Drop(option, batch, kept))
        return kept

    def count(self, filtered: Batch) -> None:
        """Count what was dropped from a batch that has now passed all the filters."""

        def as_read(batch: Batch) -> Batch:
            if filtered.line_count == self._unfiltered.line_count:
                return batch
            return _up_to_line(batch, filtered.first_line + filtered.line_count - 1)

        for drop in self._drops:
            before, after = as_read(drop.before), as_read(drop.after)
            dropped_ns = total_ns(before.times_ns) - total_ns(after.times_ns)
            self.profile.left_out.add(drop.option, before.size - after.size, dropped_ns)
        self._drops.clear()
        self._tally_trivial_calls(as_read(self._unfiltered))

    def close(self) -> None:
        self.profile.floor_tallies = self._trivial_calls.drain([(ALL_TRIVIAL, Context())], Tally)
        self._selection.note_unselectable_regions(self.profile)

    def _tally_trivial_calls(self, batch: Batch) -> None:
        for tally_id in range(len(self._trivial_slots), len(batch.catalog)):
            self._trivial_slots.append(0 if shows_the_floor(*batch.catalog[tally_id]) else MISSING)
        if batch.size:
            self._trivial_calls.fold(self._trivial_slots, batch.tally_ids, batch.times_ns, _NO_SINGLE_CALLS_NS)


def _select(batches: Iterable[Batch], selection: Selection, counter: _LeftOutCounter) -> Iterator[Batch]:
    for batch in batches:
        ids_by_option = defaultdict(set)
        for tally_id in arrays.distinct(batch.tally_ids):
            shape, context = batch.catalog[tally_id]
            counter.profile.offered.add((shape.name, context.region))
            if option := selection.left_out_by(shape.name, context.region):
                ids_by_option[option].add(tally_id)
        for option, left_out_ids in ids_by_option.items():
            keep = [tally_id not in left_out_ids for tally_id in batch.tally_ids]
            batch = counter.keep_only(batch, keep, option)
        yield batch


def _drop_warmup(batches: Iterable[Batch], count: int, counter: _LeftOutCounter) -> Iterator[Batch]:
    """Drop the first calls of each shape. Each process starts cold, so each file and rank has its own."""
    shape_numbers: dict[Shape, int] = {}  # a number is much quicker to look up than a shape
    dropped: Counter[tuple[int, int | None]] = Counter()  # by that number and the rank
    for batch in batches:
        number_of = {
            tally_id: shape_numbers.setdefault(batch.catalog.shapes[tally_id], len(shape_numbers))
            for tally_id in arrays.distinct(batch.tally_ids)
        }
        keep = []
        for tally_id, rank in zip(batch.tally_ids, batch.call_ranks()):
            key = number_of[tally_id], rank
            is_warm = dropped[key] >= count
            if not is_warm:
                dropped[key] += 1
            keep.append(is_warm)
        if batch.ends_source:
            dropped.clear()
        yield counter.keep_only(batch, keep, f"--warmup {count}")


def _skip(batches: Iterable[Batch], count: int, counter: _LeftOutCounter) -> Iterator[Batch]:
    to_skip = count
    for batch in batches:
        if to_skip:
            keep = [index >= to_skip for index in range(batch.size)]
            to_skip = max(to_skip - batch.size, 0)
            batch = counter.keep_only(batch, keep, f"--skip {count}")
        yield batch


class _Limit(NamedTuple):
    calls: int  # how many calls of a batch it takes to reach it
    option: str


def _end_early(
    batches: Iterator[Batch], window: Window, read_to_end: bool, counter: _LeftOutCounter
) -> Iterator[Batch]:
    """End with the call that reaches --max-calls or --max-time."""
    calls_before = time_before_ns = 0
    for batch in batches:
        limit = min(_limits(batch, window, calls_before, time_before_ns))
        if limit.calls > batch.size:
            calls_before += batch.size
            if window.max_time_ns is not None:
                time_before_ns += total_ns(batch.times_ns)
            yield batch
            continue

        keep = [index < limit.calls for index in range(batch.size)]
        kept = counter.keep_only(batch, keep, limit.option)
        if read_to_end:
            yield kept
            for later in batches:
                yield counter.keep_only(later, [], limit.option)
        else:
            last_line = batch.line_of(limit.calls - 1)
            calls = plural(calls_before + limit.calls, "call")
            place = f"{batch.source}:{last_line}"
            counter.profile.diagnostics.add(STOPPED_READING.of(option=limit.option, place=place, calls=calls))
            yield _up_to_line(kept, last_line)
        return


def _limits(batch: Batch, window: Window, calls_before: int, time_before_ns: int) -> Iterator[_Limit]:
    if window.max_calls is not None:
        yield _Limit(window.max_calls - calls_before, f"--max-calls {window.max_calls}")
    if window.max_time_ns is not None:
        times_ns = (0 if time_ns == MISSING else time_ns for time_ns in batch.times_ns)
        elapsed_ns = list(accumulate(times_ns, initial=time_before_ns))
        yield _Limit(bisect_left(elapsed_ns, window.max_time_ns), f"--max-time {duration(window.max_time_ns)}")


def _up_to_line(batch: Batch, last_line: int) -> Batch:
    """Return the batch as if nothing after that line had been read."""
    calls_read = bisect_right(batch.line_offsets, last_line - batch.first_line)
    read = select_calls(batch, (index < calls_read for index in range(batch.size)))
    events = [(line, event) for line, event in batch.events if line <= last_line]
    markers = read.markers.first(bisect_right(batch.markers.line_offsets, last_line - batch.first_line))
    return read._replace(line_count=last_line - batch.first_line + 1, markers=markers, events=events)


def _drop_short(batches: Iterable[Batch], min_time_ns: int, counter: _LeftOutCounter) -> Iterator[Batch]:
    """Drop the calls below that time. An untimed call is not known to be short, so it stays."""
    for batch in batches:
        keep = [time_ns >= min_time_ns or time_ns == MISSING for time_ns in batch.times_ns]
        yield counter.keep_only(batch, keep, f"--min-time {duration(min_time_ns)}")
