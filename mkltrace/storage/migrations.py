"""Bring what an older file holds up to today's model. All knowledge of older versions is here.

Version 1 differs from version 2 in these ways:

- It has the sentences of notes, warnings and problems, but no codes.
- Its `library` is the one that logs a routine, so a call that the tracer saw on OpenBLAS says "mkl".
- Its earliest files have outputs in their shapes, and arguments that the routine does not read.
- Its tracer did not see the FFTs of NumPy and SciPy.
- A routine can have two subtotals in one rank, and they do not tell their process.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any

from mkltrace.model import diagnostics
from mkltrace.model.diagnostics import Diagnostic, Severity
from mkltrace.model.profile import TRACER, Call, Profile
from mkltrace.model.sections import BLAS_LAPACK, FFT
from mkltrace.model.shape import Context, Routine, Shape
from mkltrace.model.subtotals import Subtotal, Subtotals, combine_subtotals
from mkltrace.model.tally import Tally, combine
from mkltrace.routines.conditions import conditions_of, without_unread
from mkltrace.routines.libraries import MKL, UNKNOWN_LIBRARY, library_in
from mkltrace.routines.table import signature_of
from mkltrace.storage.schema import BaselineRow, Header

FIRST_WITH_DIAGNOSTICS = 2
FIRST_WITH_PYTHON_FFTS = 2

_UNTYPED = "untyped"  # the code of any sentence of version 1 that is not listed below
_LATER_ONEDNN_ARGS = frozenset({"direction", "batch"})

# By the list that a sentence stood in: words that tell it, and the code and severity that it has now.
# Four warnings are blind spots, as a gate of version 1 searched for these words and then did not pass.
_SEVERITIES = {"notes": Severity.NOTE, "warnings": Severity.WARNING, "problems": Severity.BLIND_SPOT}
_TYPES_BY_WORDS = {
    "notes": {
        "A baseline holds counts only": diagnostics.FROM_BASELINE,
        "stopped reading at": diagnostics.STOPPED_READING,
    },
    "warnings": {
        "left a process running": diagnostics.blind_spot("left-running", ""),
        "only calls that reach the program's stdout": diagnostics.blind_spot("log-elsewhere", ""),
        "too many regions to keep apart, so --region": diagnostics.REGION_PAST_LIMIT,
        "in different regions at once, so --region": diagnostics.REGION_OF_WORKERS,
        "in different regions at once, and a call": diagnostics.MIXED_WORKER_REGIONS,
        "the rest share one row for each routine": diagnostics.TOO_MANY_SHAPES,
        "too many files and ranks to save": diagnostics.TOO_MANY_ORIGINS,
        "regions past the first": diagnostics.TOO_MANY_REGIONS,
        "unbalanced region marker": diagnostics.UNBALANCED_MARKERS,
        "--phase has no effect on": diagnostics.PHASE_IGNORED,
        "holds no attainable rates": diagnostics.NO_ATTAINABLE_RATES,
    },
    "problems": {
        "the program ended with exit code": diagnostics.PROGRAM_FAILED,
        "it was saved from incomplete input": diagnostics.SAVED_INCOMPLETE,
        ": interrupted": diagnostics.INTERRUPTED,
        ": No such file or directory": diagnostics.UNREADABLE_INPUT,
        ": Permission denied": diagnostics.UNREADABLE_INPUT,
        "cut short": diagnostics.UNREADABLE_INPUT,
        "data is corrupt": diagnostics.UNREADABLE_INPUT,
    },
}


def upgrade_profile(profile: Profile, document: Header) -> None:
    """Change a profile or a baseline that was loaded from this document as if that were of today's version."""
    if document["schema"] < 2:
        profile.diagnostics |= _diagnostics_of_sentences(document)
        profile.predates_python_ffts = TRACER in profile.seen_by
        _upgrade_calls_of_version_1(profile)


def upgrade_test_rows(rows: list[BaselineRow], version: int, seen_by: set[str]) -> None:
    """Change the rows of one test in a baseline of tests."""
    if version < 2 and TRACER in seen_by:
        for row in rows:
            if row.get("library") == MKL:
                row["library"] = UNKNOWN_LIBRARY


def upgraded_kind_context(shape: Shape, context: Context, version: int) -> Context:
    """Return today's context for a kind of call in a call log."""
    return _with_true_library(shape.routine, context, is_traced=True) if version < 2 else context


def upgraded_event_line(line: Mapping[str, Any], version: int) -> Mapping[str, Any]:
    """Return an event of a call log with today's keys."""
    if version < 2 and line.get("event") == "unseen":
        return {"event": "diagnostic", "code": _UNTYPED, "severity": "blind-spot", "message": line.get("reason")}
    return line


def as_first_saved(shape: Shape) -> Shape | None:
    """Return the shape as the first files of version 1 had it, if that is with fewer arguments.

    No migration can add what they lack, so a diff against such a file drops those arguments from the other side.
    """
    later_args = _LATER_ONEDNN_ARGS if shape.routine.logged_by == "onednn" else {"kinds"}  # of an FFT
    if later_args.isdisjoint(shape.routine.arg_names):
        return None
    args = {name: value for name, value in shape.args.items() if name not in later_args}
    return shape.routine.shape_of(shape.name, args)


def _diagnostics_of_sentences(document: Mapping[str, Any]) -> set[Diagnostic]:
    found = set()
    for key, severity in _SEVERITIES.items():
        for sentence in document.get(key, []):
            types = (known for words, known in _TYPES_BY_WORDS[key].items() if words in sentence)
            code, its_severity, _ = next(types, (_UNTYPED, severity, ""))
            found.add(Diagnostic(code, its_severity, sentence))
    return found


def _upgrade_calls_of_version_1(profile: Profile) -> None:
    is_traced = TRACER in profile.seen_by

    @cache
    def new_context(routine: Routine, context: Context) -> Context:
        return _with_true_library(routine, context, is_traced)

    def upgraded(shape: Shape, context: Context) -> tuple[Shape, Context]:
        return _without_outputs(shape), new_context(shape.routine, context)

    tallies = profile.tallies
    for index, tally in enumerate(tallies):  # in place, so that a million need no second list
        tallies[index] = Tally._make(upgraded(tally.shape, tally.context) + tally[2:])
    profile.tallies = combine(tallies)

    first_calls, profile.first_calls = profile.first_calls, {}
    for (shape, context), first in first_calls.items():
        profile.add_first_calls(*upgraded(shape, context), first)

    profile.slowest = [call._replace(shape=_without_outputs(call.shape)) for call in profile.slowest]
    if is_traced:
        profile.slowest = list(_with_true_libraries(profile.slowest, profile.tallies))
    if profile.subtotals:
        profile.subtotals = _upgraded_subtotals(profile.subtotals, profile.tallies)


def _with_true_libraries(calls: list[Call], tallies: list[Tally]) -> Iterator[Call]:
    """Yield each slowest call with the library of its tallies. Past --max-shapes only its routine has any."""
    by_shape_and_site = _only_libraries(((tally.shape, tally.context.site), tally) for tally in tallies)
    by_name = _only_libraries((tally.shape.name, tally) for tally in tallies)
    for call in calls:
        library = by_shape_and_site.get((call.shape, call.site)) or by_name.get(call.shape.name, UNKNOWN_LIBRARY)
        yield call._replace(library=library)


def _upgraded_subtotals(subtotals: Subtotals, tallies: list[Tally]) -> Subtotals:
    libraries = _only_libraries((tally.shape.name, tally) for tally in tallies)

    @cache
    def with_library(context: Context, library: str) -> Context:
        return context._replace(library=library)

    rows = []
    for tally, flops in subtotals.rows:
        context = with_library(tally.context, libraries.get(tally.shape.name, UNKNOWN_LIBRARY))
        rows.append(Subtotal(tally._replace(context=context), flops))
    return Subtotals(combine_subtotals(rows), subtotals.fields - {"process"})


def _only_libraries(keyed_tallies: Iterable[tuple[object, Tally]]) -> dict[object, str]:
    """Return the library of each key's tallies. It is unknown where they have several."""
    libraries = defaultdict(set)
    for key, tally in keyed_tallies:
        libraries[key].add(tally.library)
    return {key: found.pop() if len(found) == 1 else UNKNOWN_LIBRARY for key, found in libraries.items()}


def _with_true_library(routine: Routine, context: Context, is_traced: bool) -> Context:
    if routine.logged_by != MKL or routine.section not in (BLAS_LAPACK, FFT):  # no other library has these
        return context
    if context.implementation:
        return context._replace(library=library_in(context.implementation))
    is_from_a_baseline = context.device is None  # any other call without an implementation stood in MKL's log
    return context._replace(library=UNKNOWN_LIBRARY) if is_traced and is_from_a_baseline else context


def _without_outputs(shape: Shape) -> Shape:
    routine = shape.routine
    if routine.logged_by != MKL or routine.section != BLAS_LAPACK:
        return shape
    outputs, conditions = _outputs_of(routine), conditions_of(routine)
    if not (outputs or conditions):
        return shape
    args = without_unread(shape.args, conditions)
    return routine.shape_of(routine.name, {name: value for name, value in args.items() if name not in outputs})


@cache
def _outputs_of(routine: Routine) -> set[str]:
    """Return those of its arguments that today's signature keeps out of a shape."""
    signature = signature_of(routine.name)
    parameters = signature.parameters if signature else ()
    return {parameter.name for parameter in parameters if not parameter.defines_shape} & set(routine.arg_names)
