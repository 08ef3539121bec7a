"""Count the sources and their lines, and keep what those held besides calls."""

from collections.abc import Iterable

from mkltrace.model.batch import Batch
from mkltrace.model.diagnostics import UNREADABLE_INPUT, Diagnostic
from mkltrace.model.events import Banner, Creation, Damage, Failure, SeenBy, SourceLine
from mkltrace.model.profile import DAMAGE_SAMPLES, LOG, TRACER, DamagedLine, Profile
from mkltrace.text import decoded, shorten

_SAMPLE_WIDTH = 72
_MAX_FAILURES = 1000  # distinct ones
_OTHER_FAILURES = Failure("", "other messages")
_RECENT_DAMAGE = 1000


def collect_events(batches: Iterable[Batch], profile: Profile) -> None:
    collector = EventCollector(profile)
    for batch in batches:
        collector.add(batch)


class EventCollector:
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
        if batch.problem:
            profile.diagnostics.add(UNREADABLE_INPUT.of(batch.source, reason=batch.problem))
        profile.lines += batch.line_count

        for line, event in batch.events:
            if isinstance(event, Banner):
                profile.banners[event] += 1
            elif isinstance(event, Failure):
                self._add_failure(event)
            elif isinstance(event, Creation):
                profile.creation.add(event.name, 1, event.time_ns)
            elif isinstance(event, Damage):
                self._count_damage(line)
                self._sample_damage(batch.source, line, event.text)
            elif isinstance(event, SeenBy):
                profile.seen_by.add(event.way)
            elif isinstance(event, SourceLine):
                profile.source_lines[event.site] = event.text
            elif isinstance(event, Diagnostic):
                profile.diagnostics.add(event._replace(source=batch.source))

    def _add_failure(self, failure: Failure) -> None:
        failures = self._profile.failures
        has_room = failure in failures or len(failures) < _MAX_FAILURES
        failures[failure if has_room else _OTHER_FAILURES] += 1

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
