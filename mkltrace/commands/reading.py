"""What every command does around `ingest`: choose its files, refuse an input without calls, and warn of doubts."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence, Set

from mkltrace.commands.ingest import ingest_paths
from mkltrace.errors import Error
from mkltrace.files.folders import input_files, saved_kind
from mkltrace.files.output import check_target
from mkltrace.files.paths import identity_of, source_name
from mkltrace.model.diagnostics import UNREADABLE_INPUT, Diagnostic, warning
from mkltrace.model.options import IngestOptions, Window
from mkltrace.model.profile import Profile
from mkltrace.reports.failures import describe_damage, why_no_calls
from mkltrace.reports.remarks import abridged, label_of

# These are about one reading of a profile, so they are not saved with it.
DAMAGE = warning("damage", "{lines}")
COUNTED_TWICE = warning("counted-twice", "several inputs were made from a file called {name}, and all of them count")
UNMATCHED_FILTER = warning("unmatched-filter", "{option} matches nothing")
UNMATCHED_PHASE = warning("unmatched-phase", "--phase {pattern} matches nothing before a call")
NOTHING_LEFT = warning("nothing-left", "the filters left out every call")

_LEAST_OUTSIDE_NS = 250_000_000


def files_to_read(paths: Sequence[str], output_path: str | None) -> list[str]:
    """Return the files under these paths, without what the same command wrote into one of their folders before."""
    files = input_files(paths)
    if not files:
        raise Error(f"{paths[0]}: the folder has no files")
    if not output_path:
        return files

    targets = same_files(output_path, set(files) - set(paths))
    earlier_results = {target for target in targets if _is_earlier_result(target, files)}
    files = [file for file in files if file not in earlier_results]
    if not files:
        raise Error(f"{paths[0]}: the folder has no logs")
    check_target(output_path, files)
    return files


def same_files(path: str, candidates: Set[str]) -> set[str]:
    """Return the candidates that are that file, under whatever name."""
    if not os.path.isfile(path):
        return set()
    wanted = identity_of(path)
    return {file for file in candidates if identity_of(file) == wanted}


def has_calls(profile: Profile) -> bool:
    """Tell whether any call was read, even if a filter left it out."""
    return bool(profile.tallies or profile.left_out.calls)


def has_time_outside(profile: Profile) -> bool:
    """Tell whether the samples deserve a report even without calls. Those of a moment do not."""
    return sum(time_ns for spot, time_ns in profile.outside.items() if spot.is_code) >= _LEAST_OUTSIDE_NS


def is_worth_a_result(profile: Profile, options: IngestOptions) -> bool:
    """Tell whether the command can go on. A diff has a verdict even on a recording without calls: it cannot pass."""
    was_recorded = bool(profile.runs) or any(each.code != UNREADABLE_INPUT.code for each in profile.blind_spots)
    return has_calls(profile) or profile.is_snapshot or (options.for_diff and was_recorded)


def no_calls_error(profile: Profile, first_path: str) -> Error:
    if not profile.sources and not os.path.isdir(first_path):
        return Error(f"{first_path} is the result of mkltrace replay, which has no calls: name a log too")
    return Error(abridged(profile.problems) or f"{label_of(profile) or first_path}: {why_no_calls(profile)}")


def warnings_about(
    profiles: Sequence[Profile], options: IngestOptions, regions: Set[str | None] | None = None
) -> Iterator[str]:
    """Yield a line for each doubt that leaves the result complete.

    Give the `regions` of the calls that were kept if the profiles do not hold those calls.
    """
    for profile in profiles:
        yield from (diagnostic.message for diagnostic in _about_input(profile, options))
        if profile.warnings:
            yield abridged(profile.warnings)

    is_filtered = options.phase or not options.selection.keeps_all or any(each.left_out.calls for each in profiles)
    if is_filtered:  # finding the regions takes a look at every tally
        if regions is None:
            regions = set().union(*(profile.regions for profile in profiles))
        yield from (diagnostic.message for diagnostic in _about_filters(profiles, options, regions))


def _about_input(profile: Profile, options: IngestOptions) -> Iterator[Diagnostic]:
    if profile.damaged:
        yield DAMAGE.of(lines=describe_damage(profile))
    repeated = [name for name, times in Counter(profile.sources).items() if times > 1 and os.path.isfile(name)]
    if repeated and not options.for_diff:
        yield COUNTED_TWICE.of(name=repeated[0])


def _about_filters(
    profiles: Sequence[Profile], options: IngestOptions, regions: Set[str | None]
) -> Iterator[Diagnostic]:
    """Warn of filters that matched nothing or left nothing: most likely typing errors."""
    for option in options.selection.unmatched(*profiles):
        yield UNMATCHED_FILTER.of(option=option)
    if options.phase and not any(regions):
        yield UNMATCHED_PHASE.of(pattern=options.phase)
    if any(profile.left_out.calls for profile in profiles) and not regions:
        yield NOTHING_LEFT.of()


def _is_earlier_result(path: str, files: list[str]) -> bool:
    """Tell whether the file has nothing of its own, so that replacing it loses no measurement."""
    if saved_kind(path):
        profile = ingest_paths([path], IngestOptions(keep_origin=False))
        is_made_from_these = set(profile.sources) <= {source_name(file) for file in files if file != path}
        return is_made_from_these and not profile.runs
    profile = ingest_paths([path], IngestOptions(window=Window(max_calls=1)))
    return profile.complete and not (profile.tallies or profile.banners or profile.damaged)
