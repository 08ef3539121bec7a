"""The calls that the gate leaves out, because their count can differ between two runs of an unchanged program."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Literal, NamedTuple

from mkltrace.analysis.diff.gate import Gate
from mkltrace.analysis.diff.pairing import without
from mkltrace.analysis.diff.rows import match_rows
from mkltrace.analysis.diff.sides import Side
from mkltrace.model.numpy_import import count_import_checks
from mkltrace.model.profile import LOG, TRACER, Profile
from mkltrace.model.sections import RNG, SCALAPACK, SPARSE
from mkltrace.model.tally import Group, Tally
from mkltrace.patterns import regex
from mkltrace.routines.libraries import MKL, PYTHON_FFTS, UNKNOWN_LIBRARY
from mkltrace.routines.table import signature_of

_MADE_BY_MKL = {"ILAENV", "MKL_SOMATCOPY", "MKL_DOMATCOPY", "MKL_COMATCOPY", "MKL_ZOMATCOPY"}
_NOT_LOGGED = regex(
    r"""
      [CZ] DOT[CU]                                                         # through cblas
    | [SDCZ] (?: AXPYI | DOT[CU]?I | GTHRZ? | ROTI | SCTR )                # likewise
    | [SDCZ] (?: DT(?:SV|TRF)B | GETC2 | [GP]TTS2 | LARFX | LARTV | LASD[34] )  # a few auxiliary routines
    """
)

_LOGGED_EXTENSION = regex(r"MKL_ (?! [SDCZ] [IO] MAT ) .*  # JIT, compact and the like")

_Label = Literal["base", "new"]


class OneSidedCalls(NamedTuple):
    """Calls that one side has, and the other could not have seen."""

    side: _Label
    name: str
    is_query: bool
    calls: int


class ImportChecks(NamedTuple):
    """How often a run of each side made the tiny SDOT that NumPy calls once in each process."""

    base_calls: float
    new_calls: float
    follows_processes: bool  # the number of processes moved with it, so it is no change


def seen_by(profile: Profile) -> set[str]:
    return profile.seen_by or {LOG}


def misses_python_ffts(profile: Profile) -> bool:
    """Tell whether it could not hold the FFTs of NumPy and SciPy."""
    return profile.predates_python_ffts or TRACER not in seen_by(profile)


def has_python_ffts(profile: Profile) -> bool:
    return any(map(_is_a_python_fft, profile.tallies))


def without_one_sided_calls(base: Side, new: Side, gate: Gate) -> tuple[Side, Side, list[OneSidedCalls]]:
    """Return both sides without the calls that only one could see, and those calls."""
    left_out_of_base, of_base = _extra_calls("base", base, new, gate)
    left_out_of_new, of_new = _extra_calls("new", new, base, gate)
    if left_out := left_out_of_base + left_out_of_new:
        base, new = (Side(side.profile, [without(run, left_out) for run in side.runs]) for side in (base, new))
    return base, new, of_base + of_new


def _extra_calls(label: _Label, side: Side, other: Side, gate: Gate) -> tuple[list[Tally], list[OneSidedCalls]]:
    """Return the tallies of the rows where each run of the side has more such calls than any run of the other.

    The other side may have some too, as a program can itself make the workspace query that LAPACKE makes for it.
    So only more of them are excused, and fewer are a change as ever.
    """
    tests = list(_unseen_by_other(label, side.profile, other.profile))
    if not tests:
        return [], []
    sides = [each.keeping(lambda tally: any(test(tally) for test in tests)) for each in (side, other)]

    tallies: list[Tally] = []
    extra_calls: Counter[tuple[str, bool]] = Counter()
    for row in match_rows(sides, gate.fields, gate.by_shape):
        own_runs, other_runs = row.sides
        extra = min(Group(run).calls for run in own_runs) - max(Group(run).calls for run in other_runs)
        if extra > 0:
            tallies += chain(*own_runs, *other_runs)
            extra_calls[row.name, own_runs[0][0].shape.routine.is_query] += extra
    return tallies, [OneSidedCalls(label, *routine, calls) for routine, calls in sorted(extra_calls.items())]


def _unseen_by_other(label: _Label, profile: Profile, other: Profile) -> Iterator[Callable[[Tally], bool]]:
    """Yield a test for each kind of call that a side can have, and the other can lack, by how each was seen."""
    ways, other_ways = seen_by(profile), seen_by(other)
    if TRACER in ways and TRACER not in other_ways:
        yield _is_only_traced
    if misses_python_ffts(other) and not misses_python_ffts(profile):
        yield _is_a_python_fft
    # By default the log is on wherever MKL is loaded. So a side without it has either left it off, or has no MKL.
    if LOG in ways and LOG not in other_ways and _may_have_mkl(other):
        yield _is_only_logged
    # Beside the tracer the log is on only for what the tracer cannot see, but earlier releases had it on for all.
    # So between two sides that were seen both ways, only the base can be of that kind.
    if LOG in ways and TRACER in other_ways and (label == "base" or ways != other_ways):
        yield _is_made_by_mkl


def _may_have_mkl(profile: Profile) -> bool:
    return any(tally.library in (MKL, UNKNOWN_LIBRARY) for tally in profile.tallies)


def _is_only_traced(tally: Tally) -> bool:
    """Tell whether MKL's log lacks such calls. The tracer even counts routines that are not in its table."""
    is_unknown = not (tally.shape.values or tally.timed or signature_of(tally.shape.name))
    return is_unknown or bool(_NOT_LOGGED.fullmatch(tally.shape.name))


def _is_a_python_fft(tally: Tally) -> bool:
    return tally.library in PYTHON_FFTS


def _is_only_logged(tally: Tally) -> bool:
    routine = tally.shape.routine
    is_extension = bool(_LOGGED_EXTENSION.fullmatch(routine.name))
    return is_extension or routine.section in (RNG, SPARSE) or routine.family == SCALAPACK


def _is_made_by_mkl(tally: Tally) -> bool:
    """Tell whether MKL may have made the call itself, as LAPACKE does. The tracer sees only calls that enter it."""
    return tally.shape.routine.is_query or tally.shape.name in _MADE_BY_MKL


def changed_import_checks(base: Side, new: Side) -> ImportChecks | None:
    """Return None unless both sides have that call, and unequally often. Of reruns the mean counts."""
    before, after = (count_import_checks(side.profile.tallies) / len(side.runs) for side in (base, new))
    if before == after or not (before and after):
        return None
    base_processes, new_processes = (side.profile.processes / len(side.runs) for side in (base, new))
    if base_processes and new_processes:
        follows = math.isclose(after - before, new_processes - base_processes)
    else:  # a baseline may lack the number of its processes
        follows = base.profile.is_baseline and before < after == new_processes
    return ImportChecks(before, after, follows)
