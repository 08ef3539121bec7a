"""From the samples of a run to its time outside calls, by line."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import TypeVar

from mkltrace.model.diagnostics import Diagnostic, note
from mkltrace.model.outside import IN_KERNEL, NOT_SAMPLED, PYTHON_ITSELF, Loop, Spot
from mkltrace.model.profile import Profile, Run
from mkltrace.sampler.process import Kind, Look
from mkltrace.sampler.sampler import Sampler
from mkltrace.tracer.sites import Sites

Chunk = TypeVar("Chunk")

NO_SAMPLES = note(
    "no-samples",
    "Time outside calls lacks lines: this system forbids reading a process of the program ({reason}).",
)
NO_NATIVE_SAMPLES = note(
    "no-native-samples",
    "Running native code, NumPy's own loops included, was not sampled: this system forbids perf events ({reason}; "
    "they need kernel.perf_event_paranoid=2 or less).",
)

_STAND_INS = {Kind.PYTHON_ITSELF: PYTHON_ITSELF, Kind.IN_KERNEL: IN_KERNEL}  # for a site
_MAX_SPOTS = 5000  # further ones lose their callers, so that a long run takes no more memory
_NAMING_PAUSE_S = 2


class Outside:
    """Names the samples as they come, as a module may be gone by the end. It belongs to the thread that has `sites`."""

    def __init__(self, pid: int, start_ns: int, sites: Sites) -> None:
        self._sampler = Sampler(pid, start_ns)
        self._is_sampling = False
        self._sites = sites
        self._times_ns: Counter[Spot] = Counter()
        self._loops: defaultdict[Spot, Counter[Loop | None]] = defaultdict(Counter)
        self._source_lines: dict[str, str] = {}
        self._sampled_ns = 0  # in calls too

    def sampling(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """Start to sample, and name the samples between these chunks of the trace."""
        self._is_sampling = True
        self._sampler.start()
        due_s = time.monotonic() + _NAMING_PAUSE_S
        for chunk in chunks:
            yield chunk
            if time.monotonic() > due_s:
                self.name_new_samples()
                due_s = time.monotonic() + _NAMING_PAUSE_S

    def close(self) -> None:
        self._sampler.stop()
        self.name_new_samples()

    def add_to(self, profile: Profile, open_starts_ns: Collection[int]) -> None:
        """Complete the profile of one run. `open_starts_ns` has the clock at the start of each call without an end."""
        if not self._is_sampling:
            return
        [run] = profile.runs
        unreturned_ns = sum(self._sampler.open_calls_ns.get(start_ns, 0) for start_ns in open_starts_ns)
        unfinished_ns = unreturned_ns + sum(call.elapsed_ns for call in profile.running)
        profile.outside = self._fitted(self._without_logged_calls(profile), profile, run, unfinished_ns)
        profile.runs[0] = run._replace(outside_ns=profile.outside.total(), unreturned_ns=unreturned_ns)
        sites = {spot.site for spot in profile.outside}
        profile.source_lines |= {site: text for site, text in self._source_lines.items() if site in sites}
        profile.diagnostics |= self._diagnostics()

    def name_new_samples(self) -> None:
        times_ns, loops = self._sampler.take()
        self._sampled_ns += times_ns.total()
        for look, time_ns in times_ns.items():
            if spot := self._spot_of(look):
                self._times_ns[spot] += time_ns
        for look, count in loops.items():
            if spot := self._spot_of(look._replace(loop=None)):
                self._loops[spot][look.loop] += count

    def _spot_of(self, look: Look) -> Spot | None:
        """Return None for a look that missed, or that was inside a call."""
        if look.kind in (Kind.IN_CALL, Kind.MISSED):
            return None
        if look.kind is not Kind.OUTSIDE:
            return Spot(_STAND_INS.get(look.kind, NOT_SAMPLED), is_waiting=look.is_waiting)
        place, text = self._sites.sampled_place(look.python, look.native)
        if not place.site:
            return None
        if text:
            self._source_lines[place.site] = text
        spot = Spot(place.site, place.function, place.stack or (), look.is_waiting, look.loop)
        return spot if spot in self._times_ns or len(self._times_ns) < _MAX_SPOTS else spot._replace(stack=())

    def _without_logged_calls(self, profile: Profile) -> Counter[Spot]:
        """Return the times without those of logged calls, and split by NumPy's loops.

        A call that only MKL's log tells of looks like the program's own code. So a line that was sampled for 5 s,
        and has 3 s of such calls, keeps 2 s.
        """
        logged_ns: Counter[str | None] = Counter()
        for tally in profile.tallies:
            if tally.context.library is None:
                logged_ns[tally.context.site] += tally.time_ns
        running_ns: Counter[str | None] = Counter()
        for spot, time_ns in self._times_ns.items():
            running_ns[spot.site] += 0 if spot.is_waiting else time_ns

        times_ns: Counter[Spot] = Counter()
        for spot, time_ns in self._times_ns.items():
            kept = 1 if spot.is_waiting else max(1 - logged_ns[spot.site] / max(running_ns[spot.site], 1), 0)
            loops = self._loops.get(spot) or Counter([spot.loop])
            for loop, count in loops.items():
                times_ns[spot._replace(loop=loop)] += round(kept * time_ns * count / loops.total())
        return times_ns

    def _fitted(self, times_ns: Counter[Spot], profile: Profile, run: Run, unfinished_ns: int) -> Counter[Spot]:
        """Return the times, scaled to what the calls leave of the wall time. Threads that run together share it."""
        ranks = max(len(profile.rank_time_ns), 1) if run.rank is None else 1
        wall_ns = run.wall_ns * ranks
        in_calls_ns = profile.total.time_ns + profile.left_out.time_ns + unfinished_ns
        callers = {(context.process, context.thread) for context in profile.contexts}
        if len(callers | {(call.process, call.thread) for call in profile.running}) > ranks:
            in_calls_ns = round(in_calls_ns / self._sampler.threads_beside_a_call)
        total_ns = max(wall_ns - in_calls_ns, 0)
        unsampled_ns = max(wall_ns - self._sampled_ns, 0) if ranks > 1 else 0  # before they start, or on other nodes

        scale = max(total_ns - unsampled_ns, 0) / max(times_ns.total(), 1)
        fitted = Counter({spot: int(scale * time_ns) for spot, time_ns in times_ns.items()})
        has_the_rest = Spot(NOT_SAMPLED) if unsampled_ns or not fitted.total() else fitted.most_common(1)[0][0]
        fitted[has_the_rest] += total_ns - fitted.total()
        return +fitted

    def _diagnostics(self) -> set[Diagnostic]:
        evidence = self._sampler.evidence
        if evidence.memory_error:
            return {NO_SAMPLES.of(reason=evidence.memory_error.strerror)}
        return {NO_NATIVE_SAMPLES.of(reason=evidence.perf_error.strerror)} if evidence.perf_error else set()
