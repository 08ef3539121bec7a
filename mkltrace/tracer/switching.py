"""What came of `run --library` and `run --one-thread`. c/switching.h does the work.

Each process tells once where the calls of a routine go, in a fact:

switch  outcome  routine  file of its own library
"""

import os
from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum

from mkltrace.model.diagnostics import Diagnostic
from mkltrace.patterns import regex
from mkltrace.text import first_few
from mkltrace.tracer import diagnostics
from mkltrace.tracer.folder import Switches
from mkltrace.tracer.frames import readable

_WHY_IT_STAYED = {
    "linked-in": "the program brings its own",
    "lacking": "{target} has no such routine",
    "other-width": "{target} has only integers of another width",
    "other-convention": "one of the two returns floats as f2c does",
    "private": "libraries differ in their arguments or their data",
    "no-room": "the tracer's table is full",
    "conjugated": "only OpenBLAS conjugates without transposing",
}
_AUXILIARY = regex(r"[SDCZ] LA (?! M? (?: TSQR | SWLQ ) ) \w* | ILA \w* | LSAMEN | [SD] (?: ISNAN | CABS1 | SECND )")
_MAX_NAMES = 4


class Reach(IntEnum):
    """How much of a call ran on the target."""

    NONE = 0
    ITS_BLAS = 1  # the routine stayed with a LAPACK whose own calls moved
    ALL = 2


class Outcomes:
    def __init__(self, switches: Switches) -> None:
        self.switches = switches
        self.times_ns = [0] * len(Reach)  # of the traced calls, by their reach
        self._subjects: defaultdict[str, set[str]] = defaultdict(set)  # by outcome
        self._files: defaultdict[str, set[str]] = defaultdict(set)

    def add(self, outcome: str, subject: str, path: str) -> None:
        self._subjects[outcome].add(subject)
        if path:
            self._files[outcome].add(readable(os.path.basename(path)))

    def diagnostics(self, has_unseen_calls: bool) -> Iterator[Diagnostic]:
        if self.switches.target_paths:
            yield self._about_target(has_unseen_calls)
        for file in self.switches.one_thread_files:
            if file in self._subjects["threads-fixed"]:
                reason = "it follows OMP_NUM_THREADS, or has no function that sets its threads"
                yield diagnostics.NOT_ONE_THREAD.of(file=readable(file), reason=reason)
            elif file not in self._subjects["one-thread"]:
                yield diagnostics.NOT_ONE_THREAD.of(file=readable(file), reason="the program loaded no such BLAS")

    def _about_target(self, has_unseen_calls: bool) -> Diagnostic:
        target = _short_name(self.switches.target_paths[0])
        subjects = self._subjects
        remarks = [f"it could not be used: {readable(reason)}" for reason in sorted(subjects["failed"])]
        remarks += self._what_stayed(target)
        if subjects["fft"]:
            remarks.append("FFTs are never switched")
        if has_unseen_calls:
            remarks.append("calls that the tracer cannot see stayed, as those of a static BLAS do")
        if not (subjects["moved"] or subjects["inner"]):
            if subjects["in-use"]:
                remarks.insert(0, "the program uses it already")
            reasons = "; ".join(remarks) or "the program called no shared BLAS or LAPACK"
            return diagnostics.NOT_SWITCHED.of(target=target, reasons=reasons)

        if subjects["sequential"]:
            remarks.append("it had one thread, as libiomp5.so was not found")
        stayed = set().union(*(subjects[outcome] for outcome in _WHY_IT_STAYED))
        is_whole = all(map(_AUXILIARY.fullmatch, stayed))
        has_trouble = has_unseen_calls or subjects["failed"] or subjects["not-loaded"] or subjects["sequential"]
        kind = diagnostics.SWITCHED if is_whole and not has_trouble else diagnostics.PARTLY_SWITCHED
        return kind.of(account="; ".join([self._what_moved(target), *remarks]))

    def _what_moved(self, target: str) -> str:
        total_ns = sum(self.times_ns)
        layers = _listed(self._files["inner"])
        if not total_ns:
            return f"calls went to {target}" + (f", also those that {layers} makes" if layers else "")
        moved = f"{_percent(self.times_ns[Reach.ALL], total_ns)} of the traced time ran on {target}"
        if not self.times_ns[Reach.ITS_BLAS]:
            return moved
        return f"{moved}, and {_percent(self.times_ns[Reach.ITS_BLAS], total_ns)} on a LAPACK that called it"

    def _what_stayed(self, target: str) -> Iterator[str]:
        for outcome, reason in _WHY_IT_STAYED.items():
            if routines := self._subjects[outcome]:
                home = f" with {_listed(self._files[outcome])}" if self._files[outcome] else ""
                yield f"{_listed(routines)} stayed{home}, as {reason.format(target=target)}"


def _short_name(path: str) -> str:
    """Return its file name, with the real folder if any library may have that name."""
    name = os.path.basename(path)
    is_generic = name.startswith(("libblas.", "liblapack."))
    return readable(os.path.join(*os.path.realpath(path).split(os.sep)[-2:]) if is_generic else name)


def _listed(names: set[str]) -> str:
    """Return the first few, the auxiliary routines last."""
    in_order = sorted(names, key=lambda name: (bool(_AUXILIARY.fullmatch(name)), name))
    return ", ".join(first_few(list(map(readable, in_order)), _MAX_NAMES))


def _percent(part_ns: int, total_ns: int) -> str:
    """Return 0% or 100% only where that is exact."""
    if part_ns in (0, total_ns):
        return f"{part_ns // total_ns:.0%}"
    return f"{min(max(part_ns / total_ns, 0.001), 0.999):.1%}"
