"""Leave calls out of the batches, and count in the profile what each option left out."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import NamedTuple

from mkltrace.arrays import select_calls
from mkltrace.model.batch import MISSING, Batch
from mkltrace.model.options import IngestOptions, Window
from mkltrace.model.profile import Profile
from mkltrace.model.selection import Selection
from mkltrace.model.shape import Shape
from mkltrace.units import duration, plural


def apply_filters(batches: Iterable[Batch], options: IngestOptions, profile: Profile) -> Iterable[Batch]:
    window = options.window
    if not options.selection.keeps_all:
        batches = _select(batches, options.selection, profile)
    if window.warmup:
        batches = _drop_warmup(batches, window.warmup, profile)
    if window.skip:
        batches = _skip(batches, window.skip, profile)
    if window.max_calls is not None or window.max_time_ns is not None:
        batches = _end_early(iter(batches), window, options.read_to_end, profile)
    if window.min_time_ns:
        batches = _drop_short(batches, window.min_time_ns, profile)
    return batches


def _filtered(batch: Batch, keep: Iterable[object], option: str, profile: Profile) -> Batch:
    kept = select_calls(batch, keep)
    if kept is not batch:
        profile.left_out.add(option, batch.size - kept.size, batch.time_ns - kept.time_ns)
    return kept


def _select(batches: Iterable[Batch], selection: Selection, profile: Profile) -> Iterator[Batch]:
    for batch in batches:
        ids_by_option = defaultdict(set)
        for tally_id in batch.distinct_ids:
            shape, context = batch.catalog[tally_id]
            if option := selection.left_out_by(shape.name, context.region):
                ids_by_option[option].add(tally_id)
        for option, left_out_ids in ids_by_option.items():
            keep = [tally_id not in left_out_ids for tally_id in batch.tally_ids]
            batch = _filtered(batch, keep, option, profile)
        yield batch


def _drop_warmup(batches: Iterable[Batch], count: int, profile: Profile) -> Iterator[Batch]:
    """Each process starts cold, so each file and rank has its own first calls."""
    shape_numbers: dict[Shape, int] = {}  # a number is much quicker to look up than a shape
    dropped: Counter[tuple[int, int | None]] = Counter()  # by that number and the rank
    for batch in batches:
        number_of = {
            tally_id: shape_numbers.setdefault(batch.catalog.shapes[tally_id], len(shape_numbers))
            for tally_id in batch.distinct_ids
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
        yield _filtered(batch, keep, f"--warmup {count}", profile)


def _skip(batches: Iterable[Batch], count: int, profile: Profile) -> Iterator[Batch]:
    to_skip = count
    for batch in batches:
        if to_skip:
            keep = [index >= to_skip for index in range(batch.size)]
            to_skip = max(to_skip - batch.size, 0)
            batch = _filtered(batch, keep, f"--skip {count}", profile)
        yield batch


class _Limit(NamedTuple):
    calls: int  # how many calls of a batch it takes to reach it
    option: str


def _end_early(batches: Iterator[Batch], window: Window, read_to_end: bool, profile: Profile) -> Iterator[Batch]:
    """End with the call that reaches --max-calls or --max-time."""
    calls_before = time_before_ns = 0
    for batch in batches:
        limit = min(_limits(batch, window, calls_before, time_before_ns))
        if limit.calls > batch.size:
            calls_before += batch.size
            if window.max_time_ns is not None:
                time_before_ns += batch.time_ns
            yield batch
            continue

        keep = [index < limit.calls for index in range(batch.size)]
        if read_to_end:
            yield _filtered(batch, keep, limit.option, profile)
            for later in batches:
                yield _filtered(later, [], limit.option, profile)
        else:
            last_line = batch.line_of(limit.calls - 1)
            calls = plural(calls_before + limit.calls, "call")
            profile.notes.add(f"{limit.option} stopped reading at {batch.source}:{last_line}, after {calls}.")
            yield _up_to_line(select_calls(batch, keep), last_line)
        return


def _limits(batch: Batch, window: Window, calls_before: int, time_before_ns: int) -> Iterator[_Limit]:
    if window.max_calls is not None:
        yield _Limit(window.max_calls - calls_before, f"--max-calls {window.max_calls}")
    if window.max_time_ns is not None:
        times_ns = (0 if time_ns == MISSING else time_ns for time_ns in batch.times_ns)
        elapsed_ns = list(accumulate(times_ns, initial=time_before_ns))
        yield _Limit(bisect_left(elapsed_ns, window.max_time_ns), f"--max-time {duration(window.max_time_ns)}")


def _up_to_line(batch: Batch, last_line: int) -> Batch:
    """Nothing after that line counts as read."""
    events = [(line, event) for line, event in batch.events if line <= last_line]
    return batch._replace(line_count=last_line - batch.first_line + 1, events=events)


def _drop_short(batches: Iterable[Batch], min_time_ns: int, profile: Profile) -> Iterator[Batch]:
    """An untimed call is not known to be short, so it stays."""
    for batch in batches:
        keep = [time_ns >= min_time_ns or time_ns == MISSING for time_ns in batch.times_ns]
        yield _filtered(batch, keep, f"--min-time {duration(min_time_ns)}", profile)
