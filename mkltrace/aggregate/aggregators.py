"""The loops that fill a profile. Each runs in its own greenlet, and sees every batch."""

from array import array
from collections.abc import Callable, Collection, Iterable
from heapq import nlargest
from itertools import groupby, islice
from operator import attrgetter
from typing import TypeVar

from mkltrace import arrays
from mkltrace.model.batch import MISSING, Batch
from mkltrace.model.catalog import Catalog
from mkltrace.model.diagnostics import CODES_OF_THE_WHOLE_JOB, UNREADABLE_INPUT, Diagnostic
from mkltrace.model.events import Banner, Creation, Damage, Failure, SeenBy, SourceLine
from mkltrace.model.profile import DAMAGE_SAMPLES, LOG, TRACER, Call, DamagedLine, FirstCalls, Profile
from mkltrace.model.shape import Shape
from mkltrace.model.tally import Tally
from mkltrace.text import decoded, shorten

Key = TypeVar("Key")

_WATCHED_CALLS = 100  # of each source. Later ones held little start-up in real logs, and there may be 10,000 sources.
_MIN_START_UP_NS = 1_000_000

_SAMPLE_WIDTH = 72
_MAX_DISTINCT = 1000  # of each of these events
_OTHER_BANNERS = Banner("other versions")
_OTHER_PRIMITIVES = "(other primitives)"
_OTHER_FAILURES = Failure("", "other messages")
_RECENT_DAMAGE = 1000


def tally_section(
    batches: Iterable[Batch], profile: Profile, section: str, keep_tallies: Callable[[list[Tally]], object]
) -> None:
    """Add up the calls of one section into tallies, and keep its slowest calls."""
    slowest = _Slowest(profile.slowest_limit)
    for catalog, its_batches in groupby(batches, attrgetter("catalog")):
        if tallies := _tallies_of(its_batches, catalog, section, slowest):
            keep_tallies(tallies)
    profile.slowest += slowest.calls


def _tallies_of(batches: Iterable[Batch], catalog: Catalog, section: str, slowest: "_Slowest") -> list[Tally]:
    """Return a tally for each of the section's ids that has calls. The accumulator has a slot for each."""
    accumulator = arrays.Accumulator()
    own_ids = catalog.ids_by_section[section]
    slots = array("q")  # by tally id: its place in `own_ids`, or MISSING for an id of another section
    slot_count = 0
    for batch in batches:
        if not (batch.size and own_ids):
            continue
        slots += array("q", [MISSING]) * (len(catalog) - len(slots))
        arrays.put(arrays.int_array(range(slot_count, len(own_ids))), memoryview(own_ids[slot_count:]), slots)
        slot_count = len(own_ids)
        if slow_calls := accumulator.fold(slots, batch.tally_ids, batch.times_ns, slowest.threshold_ns(batch)):
            slowest.add(batch, arrays.from_bytes(slow_calls))
    del slots  # for a million shapes, the tallies need its memory
    shapes, contexts = map(catalog.shapes.__getitem__, own_ids), map(catalog.contexts.__getitem__, own_ids)
    return accumulator.drain(zip(shapes, contexts), Tally)


class _Slowest:
    """Holds the slowest `limit` calls so far, and perhaps some more, as a long list is sorted only now and then."""

    def __init__(self, limit: int) -> None:
        self.calls: list[Call] = []
        self._limit = limit
        self._last_kept: Call | None = None  # when the list was last cut to the limit

    def threshold_ns(self, batch: Batch) -> int:
        """Return the time that a call of this batch must exceed to be among them."""
        last = self._last_kept
        if last is None:
            return MISSING
        wins_a_tie = (batch.source, batch.line_of(0)) <= (last.source, last.line)
        return last.time_ns - 1 if wins_a_tie else last.time_ns

    def add(self, batch: Batch, indexes: Iterable[int]) -> None:
        for index in nlargest(self._limit, indexes, key=batch.times_ns.__getitem__):
            shape, context = batch.catalog[batch.tally_ids[index]]
            time_ns, line = batch.times_ns[index], batch.line_of(index)
            self.calls.append(Call(shape, time_ns, batch.source, line, context.region, context.site, context.library))
        if len(self.calls) >= self._limit + self._limit // 2:
            self.calls = sorted(self.calls, key=Call.slowest_first)[: self._limit]
            self._last_kept = self.calls[-1]


def total_rank_times(batches: Iterable[Batch], profile: Profile) -> None:
    """Add up the time of each rank. That is cheap, so it is done even where the tallies have no origins."""
    for batch in batches:
        if not batch.size or batch.ranks == [None]:
            continue
        for rank, time_ns in zip(batch.ranks, arrays.totals_by(batch.rank_ids, batch.times_ns, len(batch.ranks))):
            if rank is not None and time_ns is not None:
                profile.rank_time_ns[rank] += time_ns


def collect_first_calls(batches: Iterable[Batch], profile: Profile) -> None:
    """Keep the first call of each shape in each process, if it is slow enough to hold a library's start-up."""
    calls_to_watch = _WATCHED_CALLS
    shapes_seen: dict[tuple[int | None, int | None], set[Shape]] = {}  # by rank and process
    for batch in batches:
        if batch.starts_source:
            calls_to_watch, shapes_seen = _WATCHED_CALLS, {}
        for tally_id, rank, time_ns in islice(zip(batch.tally_ids, batch.call_ranks(), batch.times_ns), calls_to_watch):
            shape, context = batch.catalog[tally_id]
            seen = shapes_seen.setdefault((rank, context.process), set())
            if time_ns >= _MIN_START_UP_NS and shape not in seen:
                is_first_of_process = not seen
                profile.add_first_calls(shape, context, FirstCalls(1, time_ns, opening_calls=int(is_first_of_process)))
            seen.add(shape)
        calls_to_watch = max(calls_to_watch - batch.size, 0)


def collect_events(batches: Iterable[Batch], profile: Profile) -> None:
    collector = EventCollector(profile)
    for batch in batches:
        collector.add(batch)


def _or_pooled(key: Key, known: Collection[Key], pool: Key) -> Key:
    return key if key in known or len(known) < _MAX_DISTINCT else pool


class EventCollector:
    """Counts the sources and their lines, and keeps what those held besides calls."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        # A line may be damaged for two dialects, one of which tells only later, and it counts once.
        self._recently_damaged: dict[int, None] = {}

    def add(self, batch: Batch) -> None:
        profile = self._profile
        if batch.starts_source:
            profile.sources.append(batch.source)
            profile.seen_by.add(TRACER if batch.is_traced else LOG)
            self._recently_damaged.clear()
        profile.predates_python_ffts |= batch.predates_python_ffts
        if batch.problem:
            profile.diagnostics.add(UNREADABLE_INPUT.of(batch.source, reason=batch.problem))
        profile.lines += batch.line_count

        for line, event in batch.events:
            if isinstance(event, Banner):
                profile.banners[_or_pooled(event, profile.banners, _OTHER_BANNERS)] += 1
            elif isinstance(event, Failure):
                profile.failures[_or_pooled(event, profile.failures, _OTHER_FAILURES)] += 1
            elif isinstance(event, Creation):
                profile.creation.add(
                    _or_pooled(event.name, profile.creation.by_label, _OTHER_PRIMITIVES), 1, event.time_ns
                )
            elif isinstance(event, Damage):
                self._count_damage(line)
                self._sample_damage(batch.source, line, event.text)
            elif isinstance(event, SeenBy):
                profile.seen_by.add(event.way)
            elif isinstance(event, SourceLine):
                profile.source_lines[event.site] = event.text
            elif isinstance(event, Diagnostic):
                profile.diagnostics.add(
                    event if event.code in CODES_OF_THE_WHOLE_JOB else event._replace(source=batch.source)
                )

    def _count_damage(self, line: int) -> None:
        if line in self._recently_damaged:
            return
        self._profile.damaged += 1
        self._recently_damaged[line] = None
        if len(self._recently_damaged) > 2 * _RECENT_DAMAGE:
            self._recently_damaged = dict.fromkeys(list(self._recently_damaged)[_RECENT_DAMAGE:])

    def _sample_damage(self, source: str, line: int, text: bytes) -> None:
        """Keep the first few lines, each once."""
        start = decoded(text[: 2 * _SAMPLE_WIDTH]).rstrip()
        samples = sorted([*self._profile.damage, DamagedLine(source, line, shorten(start, _SAMPLE_WIDTH))])
        by_line = {(sample.source, sample.line): sample for sample in samples}
        self._profile.damage = list(by_line.values())[:DAMAGE_SAMPLES]
