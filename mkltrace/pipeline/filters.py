"""Leave calls out of the stream, and count what was left out."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate

from mkltrace.batch import Batch
from mkltrace.model.profile import Profile
from mkltrace.model.selection import Selection
from mkltrace.pipeline.options import Options, Window
from mkltrace.units import duration, plural


def apply_filters(batches: Iterable[Batch], options: Options, profile: Profile) -> Iterable[Batch]:
    window = options.window
    if any(options.selection):
        batches = _select(batches, options.selection, profile)
    if window.warmup:
        batches = _drop_warmup(batches, window.warmup, profile)
    if window.skip:
        batches = _skip(batches, window.skip, profile)
    if window.max_calls is not None or window.max_time_ns is not None:
        batches = _stop_early(iter(batches), window, profile, options.read_to_end)
    if window.min_time_ns:
        batches = _drop_short(batches, window.min_time_ns, profile)
    return batches


def _keep(batch: Batch, keep: Iterable[object], option: str, profile: Profile) -> Batch:
    kept = batch.select(keep)
    if kept is not batch:
        profile.left_out.add(option, len(batch.ids) - len(kept.ids), batch.time_ns() - kept.time_ns())
    return kept


def _select(batches: Iterable[Batch], selection: Selection, profile: Profile) -> Iterator[Batch]:
    for batch in batches:
        options = {}
        for kind_id in batch.distinct:
            shape, context = batch.kinds[kind_id]
            options[kind_id] = selection.left_out_by(shape.name, context.region)
        for option in filter(None, set(options.values())):
            others = {kind_id for kind_id, its_option in options.items() if its_option != option}
            batch = _keep(batch, map(others.__contains__, batch.ids), option, profile)
        yield batch


def _drop_warmup(batches: Iterable[Batch], count: int, profile: Profile) -> Iterator[Batch]:
    """Each process starts cold, so each file and rank has its own first calls."""
    seen: Counter[tuple[int, int | None]] = Counter()
    shape_numbers: dict[object, int] = {}
    for batch in batches:
        kinds = batch.kinds
        numbers = {i: shape_numbers.setdefault(kinds[i][0], len(shape_numbers)) for i in batch.distinct}
        keep = []
        for key in zip(map(numbers.__getitem__, batch.ids), batch.call_ranks()):
            keep.append(warm := seen[key] >= count)
            if not warm:
                seen[key] += 1
        if batch.ends_source:
            seen.clear()
        yield _keep(batch, keep, f"--warmup {count}", profile)


def _skip(batches: Iterable[Batch], count: int, profile: Profile) -> Iterator[Batch]:
    left = count
    for batch in batches:
        size = len(batch.ids)
        yield _keep(batch, map(left.__le__, range(size)), f"--skip {count}", profile) if left else batch
        left = max(left - size, 0)


def _stop_early(batches: Iterator[Batch], window: Window, profile: Profile, read_to_end: bool) -> Iterator[Batch]:
    """End with the call that reaches either limit. Unless asked to read on, nothing after its line counts as read."""
    calls = time_ns = 0
    for batch in batches:
        ends = []
        if window.max_calls is not None:
            ends.append((window.max_calls - calls, f"--max-calls {window.max_calls}"))
        if window.max_time_ns is not None:
            elapsed = list(accumulate((max(time, 0) for time in batch.times), initial=time_ns))
            ends.append((bisect_left(elapsed, window.max_time_ns), f"--max-time {duration(window.max_time_ns)}"))
            time_ns = elapsed[-1]
        size, option = min(ends)
        if size > len(batch.ids):
            calls += len(batch.ids)
            yield batch
            continue
        if read_to_end:
            yield _keep(batch, map(size.__gt__, range(len(batch.ids))), option, profile)
            yield from (_keep(later, (), option, profile) for later in batches)
            return
        last_line = batch.first_line + batch.lines[size - 1]
        profile.notes.add(
            f"{option} stopped reading at {batch.source}:{last_line}, after {plural(calls + size, 'call')}."
        )
        yield batch.select(map(size.__gt__, range(len(batch.ids))))._replace(
            line_count=last_line - batch.first_line + 1,
            events=[(line, event) for line, event in batch.events if line <= last_line],
        )
        return


def _drop_short(batches: Iterable[Batch], min_ns: int, profile: Profile) -> Iterator[Batch]:
    """An untimed call is not known to be short, so it stays."""
    for batch in batches:
        keep = (not 0 <= time < min_ns for time in batch.times)
        yield _keep(batch, keep, f"--min-time {duration(min_ns)}", profile)
