"""What a snapshot, or the report of an ended job, leads with: the calls under way, and for how long."""

from mkltrace.model.profile import TRACER, Profile, RunningCall
from mkltrace.model.shape import Shape
from mkltrace.text import first_few
from mkltrace.units import long_duration, plural

_MAX_SHOWN = 5


def about_running(profile: Profile) -> list[str]:
    """Return a line for each of the longest calls. A log tells of a call only when it returns, so it has none."""
    calls = profile.running
    if not calls and (unreturned_ns := sum(run.unreturned_ns for run in profile.runs)):
        return _about_unreturned(profile, unreturned_ns)
    if not calls:
        can_tell = profile.is_snapshot and profile.runs and TRACER in profile.seen_by
        return ["No traced call was under way at the snapshot."] if can_tell else []
    lines = [_describe(call, calls) for call in calls[:_MAX_SHOWN]]
    if others := calls[_MAX_SHOWN:]:
        lines.append(f"And {plural(len(others), 'more call')}, for up to {long_duration(others[0].elapsed_ns)}.")
    return lines


def _about_unreturned(profile: Profile, time_ns: int) -> list[str]:
    """The tracer's calls that have no time are those that never returned."""
    tallies = [tally for tally in profile.tallies if tally.untimed and tally.context.library]
    subjects = sorted({_subject(tally.shape, tally.context.site) for tally in tallies})
    in_all = " in all" if sum(tally.untimed for tally in tallies) > 1 else ""
    names = "; ".join(first_few(subjects, _MAX_SHOWN))
    return [f"{names} never returned, after about {long_duration(time_ns)}{in_all}."] if subjects else []


def _subject(shape: Shape, site: str | None) -> str:
    return " ".join(filter(None, [shape.name, shape.describe(), site and f"at {site}"]))


def _describe(call: RunningCall, calls: list[RunningCall]) -> str:
    return f"{_subject(call.shape, call.site)} has run for {long_duration(call.elapsed_ns)}{_caller(call, calls)}."


def _caller(call: RunningCall, calls: list[RunningCall]) -> str:
    """Return as much as tells this caller from the others."""
    of_its_rank = [other for other in calls if other.rank == call.rank]
    of_its_process = [other for other in of_its_rank if other.process == call.process]
    facts = {
        "rank": call.rank,
        "process": call.process if len(of_its_process) < len(of_its_rank) else None,
        "thread": call.thread if len(of_its_process) > 1 else None,
    }
    known = ", ".join(f"{name} {value}" for name, value in facts.items() if value is not None)
    return f" ({known})" if known else ""
