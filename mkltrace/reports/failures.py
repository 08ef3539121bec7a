"""What went wrong in a profile, in words: failed calls, MKL's ERROR lines, damaged lines, or no calls at all."""

from collections import Counter

from mkltrace.analysis.stats import Stats
from mkltrace.model.diagnostics import CODES_OF_THE_WHOLE_JOB
from mkltrace.model.events import Failure
from mkltrace.model.profile import TRACER, Profile
from mkltrace.model.tally import Tally
from mkltrace.patterns import regex
from mkltrace.routines.errors import parameter_at, rejected_by_info
from mkltrace.routines.libraries import PYTHON_FFTS
from mkltrace.text import first_few
from mkltrace.units import plural

_NAMED_ERRORS = 3
_NUMBERED = regex(
    r"""
      [Pp]arameter [ ] (?P<parameter> \d{1,4} ) \b  # Parameter 5 was incorrect on entry to DGEMM
    | Condition [ ] (?P<info> -\d{1,4} ) \b         # Condition -5 detected in function DGEMM
    """
)


def count_failures(stats: Stats, failed: list[Tally] | None = None) -> Counter[tuple[str, str]]:
    """Count the failed calls by the routine's name and what was wrong: `info`, or MKL's ERROR message.

    `failed` are the calls with such an `info`, if not all of them are to count.
    """
    counts: Counter[tuple[str, str]] = Counter()
    for failure, count in stats.profile.failures.items():
        counts[failure.name, f"ERROR: {describe_error(failure)}"] = count
    for tally in stats.failed if failed is None else failed:
        counts[tally.shape.name, _describe_info(tally)] += tally.calls
    return counts


def _describe_info(tally: Tally) -> str:
    """Return such as `info=-4: bad lda`."""
    if tally.library in PYTHON_FFTS:
        return "raised an exception"
    info = tally.context.info or 0
    return _with_parameter(f"info={info}", rejected_by_info(tally.shape.name, info))


def describe_error(error: Failure) -> str:
    """Return such as `Parameter 5 was incorrect on entry to DGEMM: bad k`."""
    numbered = _NUMBERED.search(error.message)
    if not numbered:
        return error.message
    if numbered["info"]:
        return _with_parameter(error.message, rejected_by_info(error.name, int(numbered["info"])))
    return _with_parameter(error.message, parameter_at(error.name, int(numbered["parameter"])))


def is_about_an_argument(error: Failure) -> bool:
    """Tell whether an ERROR line blames an argument. MKL also reports a missing library, or a lack of memory."""
    return _NUMBERED.search(error.message) is not None


def _with_parameter(text: str, parameter: str | None) -> str:
    return f"{text}: bad {parameter}" if parameter else text


def why_no_calls(profile: Profile, variable_is_set: bool = False) -> str:
    """Return the likeliest reason that a log has no calls. Under `run`, MKL_VERBOSE is known to be set."""
    if profile.is_baseline:
        return "the baseline has no calls in its `shapes`: save it anew with `mkltrace baseline`"
    if profile.damaged:
        return f"no readable calls, only {describe_damage(profile)}"
    if profile.failures:
        no_calls = "no calls." if variable_is_set else "no calls, so is MKL_VERBOSE=1 set?"
        return f"{no_calls} MKL did report {_describe_errors(profile)}"
    if told := sorted(each.text for each in profile.diagnostics if each.code in CODES_OF_THE_WHOLE_JOB):
        return f"no calls: {'; '.join(told)}"
    if TRACER in profile.seen_by:
        return "no calls: the tracer saw the program call no BLAS, LAPACK or FFT library"
    versions = {banner.version for banner in profile.banners}
    if profile.creation.calls or any("DNN" in version for version in versions):
        return "no calls, only oneDNN's version or set-up lines: ONEDNN_VERBOSE=1 logs each primitive that is run"
    if profile.banners:
        return (
            "no calls, only the library's version or set-up lines (MKL does not log VML, PARDISO or direct calls); "
            "for another BLAS, use `mkltrace run`"
        )
    seen = f"no calls in {plural(profile.lines, 'line')}" if profile.lines else "no calls, and no output"
    return (
        f"{seen}: is MKL_VERBOSE=1 set, and does the program use MKL? "
        "NumPy from PyPI uses OpenBLAS, which needs `mkltrace run`"
    )


def _describe_errors(profile: Profile) -> str:
    """Name the commonest of MKL's ERROR lines."""
    counts = profile.failures
    errors = sorted(counts, key=lambda error: (-counts[error], error))
    samples = first_few(list(map(describe_error, errors)), _NAMED_ERRORS)
    how_many = "an error" if counts.total() == 1 else plural(counts.total(), "error")
    return f"{how_many}: {'; '.join(samples)}"


def describe_damage(profile: Profile) -> str:
    samples = [f"{damaged.source}:{damaged.line}: {damaged.text}" for damaged in profile.damage]
    if profile.damaged > len(samples):
        samples.append("...")
    return f"{plural(profile.damaged, 'damaged line')}: {'; '.join(samples)}"
