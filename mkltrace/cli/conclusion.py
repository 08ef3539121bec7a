"""Say on stderr what was wrong with the input or the filters, and choose the exit code."""

import os
import shlex
from collections import Counter
from collections.abc import Iterator, Sequence

from mkltrace.cli.messages import FINE, TROUBLE, complain, warn
from mkltrace.model.options import IngestOptions
from mkltrace.model.profile import Profile
from mkltrace.reports.failures import describe_error
from mkltrace.reports.remarks import abridged
from mkltrace.text import printable
from mkltrace.units import plural

_MAX_PROBLEMS = 10
_MAX_ERRORS = 3
_TRACER = "mkltrace run --trace blas"


def conclude(profiles: Sequence[Profile], options: IngestOptions, strict: bool) -> int:
    for profile in profiles:
        for warning in _about_input(profile, options):
            warn(warning)
    for warning in _about_filters(profiles, options):
        warn(warning)

    problems = sorted(problem for profile in profiles for problem in profile.problems)
    for problem in problems[:_MAX_PROBLEMS]:
        complain(f"{problem}; the result is incomplete")
    if len(problems) > _MAX_PROBLEMS:
        complain(f"and {plural(len(problems) - _MAX_PROBLEMS, 'more input')} could not be read")

    is_damaged = any(profile.damaged for profile in profiles)
    return TROUBLE if problems or (strict and is_damaged) else FINE


def why_no_calls(profile: Profile, variable_is_set: bool = False) -> str:
    if profile.damaged:
        return f"no readable calls, only {_describe_damage(profile)}"
    if profile.failures:
        no_calls = "no calls." if variable_is_set else "no calls, so is MKL_VERBOSE=1 set?"
        return f"{no_calls} MKL did report {_describe_errors(profile)}"
    if profile.banners or profile.creation.calls:
        return (
            "no calls, only the library's version or set-up lines (MKL does not log VML, PARDISO or direct calls); "
            f"for another BLAS, use `{_TRACER}`"
        )
    seen = f"no calls in {plural(profile.lines, 'line')}" if profile.lines else "no calls, and no output"
    first_question = "does its stdout reach us" if variable_is_set else "is MKL_VERBOSE=1 set"
    return (
        f"{seen}: {first_question}, and does the program use MKL? "
        f"NumPy from PyPI uses OpenBLAS, which needs `{_TRACER}`"
    )


def how_to_trace(libraries: Sequence[str], command: Sequence[str]) -> str:
    """For libraries that have no log. The command comes last, to be copied."""
    words = " ".join(map(_quoted, command))
    return f"the program loaded {' and '.join(libraries)}, whose calls only the tracer sees. Run: {_TRACER} -- {words}"


def _quoted(word: str) -> str:
    """A message spells a newline as \\n, which a shell reads only in $'...'."""
    if word.isprintable():
        return shlex.quote(word)
    escaped = word.replace("\\", "\\\\").replace("'", "\\'")
    return f"$'{printable(escaped)}'"


def _about_input(profile: Profile, options: IngestOptions) -> Iterator[str]:
    if profile.damaged:
        yield _describe_damage(profile)
    repeated = [name for name, times in Counter(profile.sources).items() if times > 1 and os.path.isfile(name)]
    if repeated and not options.for_diff:
        yield f"{repeated[0]} counts more than once: is it named twice, or is its saved profile among the inputs?"
    if profile.warnings:
        yield abridged(profile.warnings)


def _about_filters(profiles: Sequence[Profile], options: IngestOptions) -> Iterator[str]:
    is_filtered = options.phase or not options.selection.keeps_all or any(each.left_out.calls for each in profiles)
    if is_filtered:  # finding the regions takes a look at every tally
        regions = set().union(*(profile.regions for profile in profiles))
        yield from options.filter_warnings(profiles, regions)


def _describe_errors(profile: Profile) -> str:
    """The commonest first."""
    counts = profile.failures
    errors = sorted(counts, key=lambda error: (-counts[error], error))
    samples = [describe_error(error) for error in errors[:_MAX_ERRORS]]
    if len(errors) > len(samples):
        samples.append("...")
    how_many = "an error" if counts.total() == 1 else plural(counts.total(), "error")
    return f"{how_many}: {'; '.join(samples)}"


def _describe_damage(profile: Profile) -> str:
    samples = [f"{damaged.source}:{damaged.line}: {damaged.text}" for damaged in profile.damage]
    if profile.damaged > len(samples):
        samples.append("...")
    return f"{plural(profile.damaged, 'damaged line')}: {'; '.join(samples)}"
