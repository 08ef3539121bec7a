"""The result of `mkltrace tune`: the answer with its command, then the candidates, and what was checked."""

import math
from collections.abc import Iterator, Sequence

from mkltrace.model.tuning import Tuned, Tuning, UsedLibrary, Verdict
from mkltrace.reports.document import Bad, Column, Document, Good, Row, ShellCommand, Table, Unit
from mkltrace.reports.replay_answer import advantage, spanned
from mkltrace.units import duration, plural

OUT_OF_TIME = "the budget ran out"
INTERRUPTED = "the tuning was interrupted"

_COLUMNS = [
    Column("candidate", ""),
    Column("library", "Library"),
    Column("kernels", "Kernels"),
    Column("threads", "Threads"),
    Column("runs", "Runs", Unit.COUNT),
    Column("wall_ns", "Wall time", Unit.NS),
    Column("low_ns", "From", Unit.NS),
    Column("high_ns", "To", Unit.NS),
    Column("speed_up", "Speed-up", Unit.RATE),
    Column("result", "Result"),
]
_UNCHECKED = (
    "The result is unchecked: the program prints no result that is the same in each run. "
    "Give --check a command that judges its files."
)
_OFFER = "Replay needs only one run. Record that with `mkltrace run -o profile.json`, and then:"
_REPLAY = ShellCommand("mkltrace replay profile.json")


def notice(program: str, budget_ns: int) -> str:
    return f"{program} will run several times, for up to {duration(budget_ns)}, and write its files each time"


def copy_of(libraries: Sequence[UsedLibrary]) -> str:
    return f"it copies another candidate, as it ran on {label(libraries) or 'no library that the tracer saw'}"


def only_traced(why: str, traced_ns: int, as_is_ns: int) -> str:
    times = f"{duration(traced_ns)}, and the program as it is {duration(as_is_ns)}"
    return f"{why}. Traced once, with the start of mkltrace, it took {times}"


class TuneReport:
    def __init__(self, tuning: Tuning) -> None:
        self.tuning = tuning

    def document(self) -> Document:
        return Document(self.answer(), list(self.tables()), [*self.warnings(), *self.notes()])

    def answer(self) -> list[str]:
        tuning = self.tuning
        lines = list(self._verdict())
        if tuning.winner and not tuning.is_checked:
            lines.append(Bad(_UNCHECKED))
        if tuning.needed_budget_ns and tuning.verdict is not Verdict.UNDECIDED:
            lines.append(f"Not all candidates were timed. That needs about {self._larger_budget()}.")
        if tuning.was_interrupted:
            lines.append(Bad("INCOMPLETE: interrupted"))
        return lines

    def tables(self) -> Iterator[Table]:
        candidates = self.tuning.candidates
        if any(each.libraries for each in candidates):
            rows = [self._row(number, each) for number, each in enumerate(candidates, 1)]
            notes = [f"#{number}: {self._how(each)}" for number, each in enumerate(candidates, 1)]
            yield Table("candidates", "Candidates", _COLUMNS, rows, notes=notes).without_empty_columns(always_kept=2)

    def warnings(self) -> list[str]:
        return [f"Warning: {warning}." for warning in self.tuning.warnings]

    def notes(self) -> Iterator[str]:
        tuning = self.tuning
        for reason in dict.fromkeys(reason for _, reason in tuning.left_out):
            names = "; ".join(name for name, its_reason in tuning.left_out if its_reason == reason)
            yield f"Left out, {names}: {reason}."
        if len(tuning.candidates) < 2:
            return
        yield f"Traced as it is, {tuning.program} spent {self._blas_share()} in BLAS and LAPACK."
        if tuning.options.check:
            yield "Checked in each run: the exit code, and the command of --check."
        elif tuning.is_checked and tuning.comparison:
            numbers, (relative, absolute), end_lines, example = tuning.comparison
            where = f"in the first and last {end_lines:,} lines of" if end_lines else "on"
            yield (
                f"Checked in each run: the exit code, and {plural(numbers, 'number')} {where} stdout, "
                f"to {relative:.0e} of the value, {absolute:.0e} near zero, or the last digit. One is in {example}."
            )
        elif not tuning.winner:
            yield _UNCHECKED

    def label_of(self, candidate: Tuned) -> str:
        return "As it is" if candidate.as_is else label(candidate.libraries)

    def _verdict(self) -> Iterator[str]:
        tuning, as_is = self.tuning, self.tuning.as_is
        budget = duration(tuning.options.budget_ns)
        if tuning.verdict is Verdict.TOO_LONG:
            yield Bad(f"No answer: one run takes longer than the budget of {budget}, and was stopped.")
            yield from (f"Raise --budget, or tune a smaller input. {_OFFER}", _REPLAY)
        elif tuning.verdict is Verdict.UNSEEN:
            yield Bad("No answer: the tracer cannot see this program's calls, so no candidate can be verified.")
        elif tuning.verdict is Verdict.UNDECIDED and tuning.was_interrupted:
            yield "No candidate was clearly faster so far."
        elif tuning.verdict is Verdict.UNDECIDED:
            yield Bad(f"No answer: the budget of {budget} allows too few runs.")
            yield from (f"Give it about {self._larger_budget()}, or tune a smaller input. {_OFFER}", _REPLAY)
        elif tuning.winner and tuning.winner.timing and as_is and as_is.timing:
            ours, theirs = tuning.winner.timing, as_is.timing
            yield Good(f"Faster: {label(tuning.winner.libraries)}.")
            piped = ", with the same input piped in" if tuning.has_piped_input else ""
            yield f"It takes {spanned(ours)}, and is {advantage(ours, theirs)} the program as it is. Run it so{piped}:"
            yield ShellCommand(tuning.winner.command)
        else:
            yield from ("Keep what you have.", self._why_keep())

    def _why_keep(self) -> str:
        tuning, as_is = self.tuning, self.tuning.as_is
        if not (as_is and as_is.libraries):
            return "The tracer saw no call of a BLAS or LAPACK, so there is nothing to switch."
        if tuning.verdict is Verdict.LITTLE_BLAS:
            return f"The program spends only {self._blas_share()} in BLAS and LAPACK, so no library can gain much."
        time = f" It takes {spanned(as_is.timing)}." if as_is.timing else ""
        if len(tuning.candidates) == 1:
            return f"No other library, kernels or thread count could be tried.{time}"
        sound = " with the same result" if any(each.problem for each in tuning.candidates) else ""
        return f"No candidate{sound} is clearly faster than the program as it is.{time}"

    def _blas_share(self) -> str:
        percent = self.tuning.blas_percent or 0
        return f"{percent:.1f}% of its wall time" + (", summed over its threads and ranks," if percent > 100 else "")

    def _larger_budget(self) -> str:
        return f"--budget {math.ceil((self.tuning.needed_budget_ns or 0) / 60e9)}m"

    def _row(self, number: int, candidate: Tuned) -> Row:
        timing, as_is = candidate.timing, self.tuning.as_is
        tone = Bad if candidate.problem else Good if candidate == self.tuning.winner else str
        return [
            tone(f"#{number}"),
            _releases(candidate.libraries),
            _kernels(candidate.libraries) or None,
            _threads(candidate.libraries) or None,
            len(candidate.samples_ns),
            *(timing or [None] * 3),
            as_is.timing.time_ns / timing.time_ns if timing and as_is and as_is.timing else None,
            self._result(candidate),
        ]

    def _how(self, candidate: Tuned) -> str:
        if candidate.problem:
            return f"{candidate.setting}; {candidate.problem.text}"
        as_is = self.tuning.as_is
        own = {each.release for each in as_is.libraries} if as_is else set()
        moved_percent = sum(each.share_percent for each in candidate.libraries if each.release not in own)
        if moved_percent and any(each.release in own for each in candidate.libraries):
            return f"{candidate.setting}; {100 - moved_percent:.1f}% of the time in calls stayed with the old library"
        return candidate.setting or "the program as it is"

    def _result(self, candidate: Tuned) -> str:
        if candidate.problem:
            return candidate.problem.kind
        return "as it is" if candidate.as_is else "same" if self.tuning.is_checked else "unchecked"


def _releases(libraries: Sequence[UsedLibrary]) -> str:
    return " + ".join(each.release for each in libraries)


def _kernels(libraries: Sequence[UsedLibrary]) -> str:
    return " + ".join(dict.fromkeys(each.kernels for each in libraries if each.kernels))


def _threads(libraries: Sequence[UsedLibrary]) -> str:
    counts = [str(each.threads) for each in libraries if each.threads]
    return " + ".join(counts if len(set(counts)) > 1 else counts[:1])


def label(libraries: Sequence[UsedLibrary]) -> str:
    """Return such as "OpenBLAS 0.3.30 (Haswell) with 2 threads"."""
    words = [_releases(libraries)]
    if kernels := _kernels(libraries):
        words.append(f"({kernels})")
    if threads := _threads(libraries):
        words.append("with 1 thread" if threads == "1" else f"with {threads} threads")
    return " ".join(words)
