"""Count the lines, and keep what they held besides calls."""

from collections.abc import Iterable

from mkltrace.batch import Batch
from mkltrace.dialects.base import Creation, Damage, decoded
from mkltrace.model.profile import DAMAGE_SAMPLES, Banner, DamagedLine, Failure, Profile
from mkltrace.units import shorten

_SAMPLE_WIDTH = 72
_MAX_DISTINCT = 1000


def collect_events(batches: Iterable[Batch], profile: Profile) -> None:
    last_damaged = None  # a line may be damaged in two places, and counts once
    for batch in batches:
        profile.lines += batch.line_count
        for line, event in batch.events:
            if isinstance(event, Banner):
                profile.banners[event] += 1
            elif isinstance(event, Failure):
                is_new_past_limit = len(profile.failures) >= _MAX_DISTINCT and event not in profile.failures
                profile.failures[Failure("", "other messages") if is_new_past_limit else event] += 1
            elif isinstance(event, Creation):
                profile.creation.add(event.name, 1, event.time_ns)
            elif isinstance(event, Damage) and line != last_damaged:
                last_damaged = line
                profile.damaged += 1
                text = shorten(decoded(event.text[: 2 * _SAMPLE_WIDTH]).rstrip(), _SAMPLE_WIDTH)
                profile.damage = sorted([*profile.damage, DamagedLine(batch.source, line, text)])[:DAMAGE_SAMPLES]
        if batch.ends_source:
            last_damaged = None
