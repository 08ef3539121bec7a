"""Trace events for Perfetto. MKL prints no time stamps, so each track lays its calls end to end."""

import json
from collections import deque
from collections.abc import Iterable
from itertools import repeat
from typing import BinaryIO, NamedTuple

from mkltrace.batch import Batch
from mkltrace.dialects.base import BEGIN, PHASE, Marker
from mkltrace.exporters.records import PerKind
from mkltrace.model.profile import Profile
from mkltrace.model.shape import Context, Shape
from mkltrace.scanner import NONE
from mkltrace.work.formulas import TRIVIAL_FLOPS

VIEWER_LIMIT = 1_000_000  # calls; at about 200 bytes each, a browser tab struggles beyond it


class _Kind(NamedTuple):
    head: str  # the event's JSON, up to inside its `args`
    flops: int
    track: str
    regions: list[str]


class _Track:
    def __init__(self, pid: int, tid: int) -> None:
        self.place = f'"pid":{pid},"tid":{tid}'
        self.end_ns = 0
        self.regions: list[str] = []
        self.starts_ns: list[int] = []  # of the open regions


def _microseconds(ns: int) -> str:
    return f"{ns // 1000}.{ns % 1000:03}"  # exact: rounded times overlap, and Perfetto drops those


def _prepare(shape: Shape, context: Context) -> _Kind:
    details = {"region": context.region, "info": context.info, "implementation": context.implementation}
    args = shape.args | {key: value for key, value in details.items() if value is not None}
    event = {"name": shape.name, "cat": shape.form.family, "ph": "X", "args": args | {"line": 0}}
    library = "" if shape.form.library == "mkl" else shape.form.section
    thread = "" if context.thread is None else f"thread {context.thread}"
    track = " ".join(filter(None, (library, "" if context.device == "CPU" else context.device, thread)))
    rated = shape.flops and shape.flops > TRIVIAL_FLOPS and not context.info
    head = json.dumps(event, separators=(",", ":")).removesuffix("0}}")
    return _Kind(
        head, shape.flops or 0 if rated else 0, track or "calls", context.region.split("/") if context.region else []
    )


class Trace:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._opening = '{"displayTimeUnit":"ns","traceEvents":[\n'
        self._events: list[str] = []
        self._pids: dict[int | None, int] = {}  # these three are for the source in hand
        self._tracks: dict[tuple[int | None, str], _Track] = {}
        self._origin_ns: int | None = None
        self._last_id = 0  # for processes and tracks alike, from 1: Perfetto merges a tid of 0 with others

    def consume(self, batches: Iterable[Batch]) -> None:
        kinds = PerKind(_prepare)
        for batch in batches:
            ends = deque((line, e) for line, e in batch.events if isinstance(e, Marker) and e.action != BEGIN)
            if batch.stamps and self._origin_ns is None:
                self._origin_ns = min((stamp for stamp in batch.stamps if stamp != NONE), default=None)
            for (kind, time_ns, rank, line), stamp_ns in zip(kinds.calls(batch), batch.stamps or repeat(NONE)):
                while ends and ends[0][0] < line:
                    self._end_region(batch, ends.popleft()[1])
                self._add_call(batch.source, kind, time_ns, rank, line, stamp_ns)
            for _, marker in ends:
                self._end_region(batch, marker)
            if batch.ends_source:
                self._end_source()
            self._flush()

    def finish(self, profile: Profile, notes: Iterable[str]) -> None:
        self._end_source()
        self._flush()
        about = {"complete": profile.complete, "damaged_lines": profile.damaged, "notes": list(notes)}
        self._file.write(f'{self._opening.removeprefix(",")}],"otherData":{json.dumps(about)}}}\n'.encode())

    def _add_call(
        self, source: str, kind: _Kind, time_ns: int | None, rank: int | None, line: int, stamp_ns: int
    ) -> None:
        if stamp_ns == NONE:
            track = self._track(source, rank, f"{kind.track} (end to end, no time stamps)")
            start_ns = track.end_ns
        else:  # calls from several threads overlap, and each takes the first track that is free
            start_ns, lane = max(stamp_ns - (self._origin_ns or 0), 0), 1
            while (track := self._track(source, rank, f"{kind.track} {lane} (real time)")).end_ns > start_ns:
                lane += 1
        if kind.regions != track.regions:
            shared = 0
            while shared < len(kind.regions) and kind.regions[: shared + 1] == track.regions[: shared + 1]:
                shared += 1
            self._close_regions(track, shared)
            track.starts_ns += [start_ns] * (len(kind.regions) - shared)
            track.regions = kind.regions
        track.end_ns = start_ns + (time_ns or 0)
        rate = (
            ',"untimed":true'
            if time_ns is None
            else f',"GFLOP/s":{kind.flops / time_ns:.4g}'
            if kind.flops and time_ns
            else ""
        )
        span = f'"ts":{_microseconds(start_ns)},"dur":{_microseconds(time_ns or 0)}'
        self._events.append(f"{kind.head}{line}{rate}}},{span},{track.place}}}")

    def _track(self, source: str, rank: int | None, name: str) -> _Track:
        if track := self._tracks.get((rank, name)):
            return track
        if rank not in self._pids:
            self._pids[rank] = self._last_id = self._last_id + 1
            self._name(
                "process_name",
                f'"pid":{self._last_id},"tid":{self._last_id}',
                source if rank is None else f"rank {rank} ({source})",
            )
        self._last_id += 1
        track = self._tracks[rank, name] = _Track(self._pids[rank], self._last_id)
        self._name("thread_name", track.place, name)
        return track

    def _name(self, what: str, place: str, name: str) -> None:
        self._events.append(f'{{"name":"{what}","ph":"M",{place},"args":{json.dumps({"name": name})}}}')

    def _end_region(self, batch: Batch, marker: Marker) -> None:
        """Without this, two visits to one region with no call between them would show as one."""
        for (rank, _), track in self._tracks.items():
            if rank == batch.rank_or_default(marker.rank) and track.regions:
                if marker.action == PHASE:
                    self._close_regions(track, 0)
                elif marker.name in track.regions:
                    self._close_regions(track, len(track.regions) - 1 - track.regions[::-1].index(marker.name))

    def _close_regions(self, track: _Track, depth: int) -> None:
        for name, start_ns in zip(track.regions[depth:], track.starts_ns[depth:]):
            span = f'"ts":{_microseconds(start_ns)},"dur":{_microseconds(track.end_ns - start_ns)}'
            self._events.append(f'{{"name":{json.dumps(name)},"cat":"region","ph":"X",{span},{track.place}}}')
        track.regions, track.starts_ns = track.regions[:depth], track.starts_ns[:depth]

    def _end_source(self) -> None:
        for track in self._tracks.values():
            self._close_regions(track, 0)
        self._pids, self._tracks, self._origin_ns = {}, {}, None

    def _flush(self) -> None:
        if self._events:
            self._file.write((self._opening + ",\n".join(self._events)).encode())
            self._opening, self._events = ",\n", []
