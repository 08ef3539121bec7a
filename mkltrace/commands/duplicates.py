"""Find the inputs whose calls a saved profile among them holds too, so that no call counts twice.

A name only says where to look. The proof is the same number of calls with the same time, to the nanosecond.
Calls without times, such as those of cuBLAS, have only their number, and so need the very path.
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
    copies = set(_second_copies_of_a_launch(profiles))
    unmerged = [profile for profile in profiles if len(profile.sources) == 1 and profile.path not in copies]
    merged = [profile for profile in profiles if len(profile.sources) > 1]
    total_of_log = cache(total_of_log)

    repeated = copies | set(_redundant_of_each_pair(logs, unmerged, total_of_log, needs_single_calls))
    logs = [log for log in logs if log not in repeated]
    parts = [profile for profile in unmerged if profile.path not in repeated]
    repeated |= {profile.path for profile in merged if _is_sum_of(profile, logs, parts, total_of_log)}
    merged = [profile for profile in merged if profile.path not in repeated]
    return repeated | set(_merged_already_covered(merged, unmerged))


def _second_copies_of_a_launch(profiles: list[Summary]) -> Iterator[str]:
    """Yield each profile of one launch that another holds too, unfiltered if any does."""
    seen = set()
    for profile in sorted(profiles, key=lambda each: each.is_filtered):
        if len(profile.sources) == len(profile.launches) == 1:
            if (identity := (profile.launches[0], profile.total)) in seen:
                yield profile.path
            seen.add(identity)


def _redundant_of_each_pair(
    logs: list[str], profiles: list[Summary], total_of_log: _TotalOfLog, needs_single_calls: bool
) -> Iterator[str]:
    """Yield each profile that was made from one of the logs, or that log if the profile tells more."""
    logs_by_name = defaultdict(list)
    for log in logs:
        logs_by_name[original_name(log)].append(log)
    for profile in profiles:
        # What came through a pipe or from `run` may have been kept under any name.
        is_nameless = profile.launches or profile.sources == [source_name(STDIN)]
        candidates = logs if is_nameless else logs_by_name[original_name(profile.sources[0])]
        if own_log := _log_of(profile, candidates, total_of_log):
            tells_more = profile.launches and not profile.is_filtered  # only it has the wall time
            yield own_log if tells_more and not needs_single_calls else profile.path


def _log_of(profile: Summary, candidates: list[str], total_of_log: _TotalOfLog) -> str | None:
    """Return the log that the profile was made from. One beside it may have grown since."""
    if not profile.total.calls:
        return None
    for log in _with_evidence(profile, candidates):
        if total_of_log(log, None) == profile.total:
            return log
    for log in candidates:
        is_beside = os.path.dirname(log) == os.path.dirname(profile.path) and not profile.launches
        if is_beside and profile.total.time_ns and total_of_log(log, profile.total.calls) == profile.total:
            return log
    return None


def _with_evidence(profile: Summary, logs: list[str]) -> list[str]:
    """Return the logs whose totals can prove anything. Without times, those are the ones that the profile names."""
    if profile.total.time_ns:
        return logs
    folders = "", os.path.dirname(profile.path)  # in which it may have been made
    named = {os.path.realpath(os.path.join(folder, source)) for folder in folders for source in profile.sources}
    return [log for log in logs if os.path.realpath(log) in named]


def _is_sum_of(merged: Summary, logs: list[str], profiles: list[Summary], total_of_log: _TotalOfLog) -> bool:
    """Return whether the inputs that bear the names of its sources add up to the merged profile."""
    names = set(map(original_name, merged.sources))
    named_logs = _with_evidence(merged, [log for log in logs if original_name(log) in names])
    totals = [total_of_log(log, None) for log in named_logs]
    totals += [profile.total for profile in profiles if original_name(profile.sources[0]) in names]
    if tuple(map(sum, zip(*totals))) == merged.total and (merged.total.time_ns or len(totals) == len(named_logs)):
        return True
    for log in named_logs:
        if os.path.dirname(log) == os.path.dirname(merged.path):
            raise Error(f"{merged.path} may hold the calls of {log}, and holds others too: name only one")
    return False


def _merged_already_covered(merged: list[Summary], unmerged: list[Summary]) -> Iterator[str]:
    """Yield the merged profiles of `run` whose launches other inputs hold."""
    holders = {launch: profile.path for profile in unmerged for launch in profile.launches}
    for profile in sorted(merged, key=lambda each: -len(each.launches)):
        known = [holders[launch] for launch in profile.launches if launch in holders]
        if known and len(known) < len(profile.sources):
            raise Error(f"{profile.path} holds the calls of {known[0]} and others too: name only one")
        if known:
            yield profile.path
        holders |= dict.fromkeys(profile.launches, profile.path)
