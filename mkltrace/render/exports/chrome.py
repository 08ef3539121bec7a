"""Trace events for Perfetto. The tracer's calls lie at their real times. MKL prints none, so its lie end to end.

Each traced process, or each rank of a log, is a process, and each of its threads or devices a track. Events are
written as text, not through `json`, which would take several times as long for each call.
"""

import json
from collections.abc import Iterable
from itertools import count
from typing import BinaryIO, NamedTuple

from mkltrace.model.batch import MISSING, Batch
from mkltrace.model.events import Marker
from mkltrace.model.profile import Profile
from mkltrace.model.shape import TRIVIAL_FLOPS, Context, Shape, did_its_work
from mkltrace.render.exports.fields import SingleCalls, compact_json

_OPENING = '{"displayTimeUnit":"ns","traceEvents":[\n'


class _Template(NamedTuple):
    """What the events of one tally share."""

    head: str  # the event's JSON, up to the value of `line` in its `args`
    flops: int  # 0 where a rate would mean nothing
    track_name: str
    regions: list[str]  # outermost first
    process: int | None


class _Track:
    def __init__(self, pid: int, tid: int) -> None:
        self.ids = f'"pid":{pid},"tid":{tid}'
        self.end_ns = 0
        self.regions: list[str] = []  # the open ones, outermost first
        self.region_starts_ns: list[int] = []


class ChromeExporter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._events: list[str] = []  # not yet written
        self._has_written = False
        self._ids = count(1)  # for processes and tracks alike, from 1: Perfetto merges a tid of 0 with others
        # For the source in hand:
        self._source = ""
        self._is_traced = False
        self._pids: dict[tuple[int | None, int | None], int] = {}  # by rank and process
        self._tracks: dict[tuple[int | None, int | None, str], _Track] = {}  # and by name
        self._first_stamp_ns: int | None = None

    def consume(self, batches: Iterable[Batch]) -> None:
        calls = SingleCalls(_template_for)
        for batch in batches:
            self._source, self._is_traced = batch.source, batch.is_traced
            if self._first_stamp_ns is None and not batch.is_traced:
                self._first_stamp_ns = min((stamp for stamp in batch.stamps_ns if stamp != MISSING), default=None)
            markers_by_call = batch.markers.by_next_call()
            for index, (template, time_ns, rank, line, stamp_ns) in enumerate(calls.of(batch)):
                for marker in markers_by_call.get(index, ()):
                    self._follow(marker, batch.rank_or_default(marker.rank))
                self._add_call(template, time_ns, rank, line, stamp_ns)
            for marker in markers_by_call.get(batch.size, ()):
                self._follow(marker, batch.rank_or_default(marker.rank))
            if batch.ends_source:
                self._end_source()
            self._write_events()

    def finish(self, profile: Profile, notes: list[str]) -> None:
        self._end_source()
        self._write_events()
        about = {"complete": profile.complete, "damaged_lines": profile.damaged, "notes": notes}
        before = "\n" if self._has_written else _OPENING
        self._file.write(f'{before}],"otherData":{json.dumps(about)}}}\n'.encode())

    def _add_call(
        self, template: _Template, time_ns: int | None, rank: int | None, line: int, stamp_ns: int | None
    ) -> None:
        if stamp_ns is None:
            track = self._track(rank, template.process, f"{template.track_name} (end to end, no time stamps)")
            start_ns = track.end_ns
        elif self._is_traced:  # its stamps count from the start of the run
            track = self._track(rank, template.process, template.track_name)
            start_ns = stamp_ns
        else:
            start_ns = max(stamp_ns - (self._first_stamp_ns or 0), 0)
            track = self._free_track(rank, template, start_ns)
        if template.regions != track.regions:
            self._switch_regions(track, template.regions, start_ns)
        if start_ns < track.end_ns:  # a call comes after those that its callbacks made, and its regions hold them all
            track.region_starts_ns = [min(start_ns, region_start_ns) for region_start_ns in track.region_starts_ns]
        end_ns = start_ns + (time_ns or 0)
        if end_ns > track.end_ns:
            track.end_ns = end_ns

        if time_ns is None:
            rate = ',"untimed":true'
        elif template.flops and time_ns:
            rate = f',"GFLOP/s":{template.flops / time_ns:.4g}'
        else:
            rate = ""
        self._events.append(f"{template.head}{line}{rate}}},{_span(start_ns, end_ns)},{track.ids}}}")

    def _free_track(self, rank: int | None, template: _Template, start_ns: int) -> _Track:
        """Return the first track that is free at that time, as calls from several threads overlap."""
        process, name = template.process, template.track_name
        lane = 1
        while (track := self._track(rank, process, f"{name} {lane} (real time)")).end_ns > start_ns:
            lane += 1
        return track

    def _track(self, rank: int | None, process: int | None, name: str) -> _Track:
        if track := self._tracks.get((rank, process, name)):
            return track
        if (rank, process) not in self._pids:
            pid = self._pids[rank, process] = next(self._ids)
            self._add_name("process_name", f'"pid":{pid},"tid":{pid}', _process_name(self._source, rank, process))
        track = self._tracks[rank, process, name] = _Track(self._pids[rank, process], next(self._ids))
        self._add_name("thread_name", track.ids, name)
        return track

    def _add_name(self, event_name: str, ids: str, name: str) -> None:
        self._events.append(f'{{"name":"{event_name}","ph":"M",{ids},"args":{json.dumps({"name": name})}}}')

    def _switch_regions(self, track: _Track, regions: list[str], start_ns: int) -> None:
        staying = 0
        for current, wanted in zip(track.regions, regions):
            if current != wanted:
                break
            staying += 1
        self._close_regions(track, staying)
        for name in regions[staying:]:
            track.regions.append(name)
            track.region_starts_ns.append(start_ns)

    def _follow(self, marker: Marker, rank: int | None) -> None:
        """Close the regions that a marker ends. Else two visits with no call between them would show as one."""
        if marker.action == "begin":
            return
        for (track_rank, process, _), track in self._tracks.items():
            is_of_another_process = None not in (process, marker.process) and process != marker.process
            if track_rank == rank and not is_of_another_process:
                self._close_regions(track, staying=0 if marker.action == "phase" else marker.depth)

    def _close_regions(self, track: _Track, staying: int) -> None:
        """Close all but the outermost `staying`."""
        for name, start_ns in zip(track.regions[staying:], track.region_starts_ns[staying:]):
            span = _span(start_ns, track.end_ns)
            self._events.append(f'{{"name":{json.dumps(name)},"cat":"region","ph":"X",{span},{track.ids}}}')
        del track.regions[staying:]
        del track.region_starts_ns[staying:]

    def _end_source(self) -> None:
        for track in self._tracks.values():
            self._close_regions(track, staying=0)
        self._pids.clear()
        self._tracks.clear()
        self._first_stamp_ns = None

    def _write_events(self) -> None:
        if self._events:
            before = ",\n" if self._has_written else _OPENING
            self._file.write((before + ",\n".join(self._events)).encode())
            self._events.clear()
            self._has_written = True


def _template_for(shape: Shape, context: Context) -> _Template:
    details = {
        "region": context.region,
        "info": context.info,
        "implementation": context.implementation,
        "site": context.site,
        "function": context.function,
        "via": context.via,
    }
    known_details = {key: value for key, value in details.items() if value is not None}
    args = shape.args | known_details | {"line": 0}
    event = {"name": shape.name, "cat": shape.routine.family, "ph": "X", "args": args}
    flops = shape.flops or 0
    return _Template(
        head=compact_json(event).removesuffix("0}}"),  # leaves {"name":"DDOT",...,"args":{"n":4,"line":
        flops=flops if flops > TRIVIAL_FLOPS and did_its_work(shape, context) else 0,
        track_name=_track_name(shape, context),
        regions=context.region.split("/") if context.region else [],
        process=context.process,
    )


def _process_name(source: str, rank: int | None, process: int | None) -> str:
    """Return a name such as "rank 3, process 4711 (app.log)"."""
    known = [f"{word} {number}" for word, number in (("rank", rank), ("process", process)) if number is not None]
    return f"{', '.join(known)} ({source})" if known else source


def _track_name(shape: Shape, context: Context) -> str:
    words = []
    if not shape.routine.is_blas_lapack_or_fft:
        words.append(shape.routine.section)
    if context.device and context.device != "CPU":
        words.append(context.device)
    if context.thread is not None:
        words.append(f"thread {context.thread}")
    return " ".join(words) or "calls"


def _span(start_ns: int, end_ns: int) -> str:
    """Return `ts` and `dur` in exact microseconds. Rounded times overlap, and Perfetto drops those."""
    length_ns = end_ns - start_ns
    return f'"ts":{start_ns // 1000}.{start_ns % 1000:03},"dur":{length_ns // 1000}.{length_ns % 1000:03}'
