"""Find the inputs whose calls a saved profile among them holds too, so that no call counts twice.

A name only says where to look. The proof is the same number of calls with the same time, to the nanosecond.
"""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache

from mkltrace.errors import Error
from mkltrace.files.copies import original_name
from mkltrace.files.paths import STDIN, source_name
from mkltrace.model.profile import Total
from mkltrace.storage.summary import Summary, summary_of

_TotalOfLog = Callable[[str, int | None], Total]  # takes a path, and the most calls to read


def repeated_inputs(
    logs: list[str], profile_paths: list[str], total_of_log: _TotalOfLog, needs_single_calls: bool
) -> set[str]:
    """Return the files to leave out. Raises Error where that cannot be done without losing other calls."""
    profiles = list(filter(None, map(summary_of, profile_paths)))
    total_of_log = cache(total_of_log)
    logs_by_name = defaultdict(list)
    for log in logs:
        logs_by_name[original_name(log)].append(log)

    repeated = set()
    unmerged = [profile for profile in profiles if len(profile.sources) == 1]
    for profile in unmerged:
        # What came through a pipe or from `run` may have been kept under any name.
        is_nameless = profile.launches or profile.sources == [source_name(STDIN)]
        candidates = logs if is_nameless else logs_by_name[original_name(profile.sources[0])]
        if own_log := _log_of(profile, candidates, total_of_log):
            knows_more = profile.launches and not profile.is_filtered  # only it has the wall time
            repeated.add(own_log if knows_more and not needs_single_calls else profile.path)

    totals_by_name = defaultdict(list)
    for profile in unmerged:
        if profile.path not in repeated:
            totals_by_name[original_name(profile.sources[0])].append(profile.total)
    merged = [profile for profile in profiles if len(profile.sources) > 1]
    for profile in merged:
        parts = []
        for name in set(map(original_name, profile.sources)):
            parts += totals_by_name[name]
            parts += [total_of_log(log, None) for log in logs_by_name[name] if log not in repeated]
        if tuple(map(sum, zip(*parts))) == profile.total:
            repeated.add(profile.path)
    return repeated | set(_with_repeated_launches(unmerged, [each for each in merged if each.path not in repeated]))


def _log_of(profile: Summary, candidates: list[str], total_of_log: _TotalOfLog) -> str | None:
    """Return the log that the profile was made from. One beside it may have grown since."""
    if not profile.total.calls:
        return None
    for log in candidates:
        if total_of_log(log, None) == profile.total:
            return log
    for log in candidates:
        is_beside = os.path.dirname(log) == os.path.dirname(profile.path) and not profile.launches
        if is_beside and profile.total.time_ns and total_of_log(log, profile.total.calls) == profile.total:
            return log
    return None


def _with_repeated_launches(unmerged: list[Summary], merged: list[Summary]) -> Iterator[str]:
    """Yield the merged profiles of `run` that hold no launch of their own."""
    holders = {launch: profile.path for profile in unmerged for launch in profile.launches}
    for profile in sorted(merged, key=lambda each: -len(each.launches)):
        known = [holders[launch] for launch in profile.launches if launch in holders]
        if known and len(known) < len(profile.sources):
            raise Error(f"{profile.path} holds the calls of {known[0]} and others, so they would count twice: name one")
        if known:
            yield profile.path
        holders |= dict.fromkeys(profile.launches, profile.path)
