"""Count the lines, and keep what they held besides calls."""

from collections.abc import Iterable

from mkltrace.batch import Batch
from mkltrace.dialects.base import Creation, Damage, decoded
from mkltrace.model.profile import DAMAGE_SAMPLES, Banner, DamagedLine, Failure, Profile
from mkltrace.units import shorten

_SAMPLE_WIDTH = 72
_MAX_DISTINCT = 1000


def collect_events(batches: Iterable[Batch], profile: Profile) -> None:
    # A line may be damaged for two dialects, one of which tells only later, and it counts once.
    counted: dict[int, None] = {}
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
            elif isinstance(event, Damage):
                profile.damaged += line not in counted
                counted[line] = None
                if len(counted) > 2 * _MAX_DISTINCT:
                    counted = dict.fromkeys(list(counted)[_MAX_DISTINCT:])
                text = shorten(decoded(event.text[: 2 * _SAMPLE_WIDTH]).rstrip(), _SAMPLE_WIDTH)
                samples = {
                    sample[:2]: sample for sample in sorted([*profile.damage, DamagedLine(batch.source, line, text)])
                }
                profile.damage = list(samples.values())[:DAMAGE_SAMPLES]
        if batch.ends_source:
            counted.clear()
