"""The answer of `mkltrace replay`: whether to keep the program's library and threads, or what is faster."""

import math
import re

from mkltrace.model.intervals import Timing
from mkltrace.model.replay import CandidateResult, Comparison, LoggedShape, Replay
from mkltrace.reports.document import ShellCommand
from mkltrace.routines.fft import FFT_COMPUTE
from mkltrace.units import duration

_ENOUGH_PERCENT = 75  # of the logged time
# Replay has not run the program, and so cannot know that any way to select a library works for it.
_POINTER = [
    "To try the candidates on the program itself, and get a command that works:",
    ShellCommand("mkltrace tune -- COMMAND"),
]


def answer_of(replay: Replay) -> list[str]:
    if not replay.comparisons:
        return ["Nothing could be replayed."]
    if replay.covered_percent < _ENOUGH_PERCENT:
        too_little = f"No answer: {covered(replay)} of the time is too little to speak for all. See what was left out."
        return [too_little, *_POINTER]
    if len(replay.comparisons) == 1:
        return [*map(_capitalized, _verdict(replay.comparisons[0], replay)), *_POINTER]

    lines = []
    for comparison in replay.comparisons:
        first, *more = _verdict(comparison, replay)
        lines += [f"{_subject_of(comparison)} ({duration(comparison.logged_ns)} logged). {_capitalized(first)}", *more]
    return [*lines, *_POINTER]


def _subject_of(comparison: Comparison) -> str:
    if not _is_of_ffts(comparison):
        return "BLAS and LAPACK"
    precision, *others = {logged.shape.arg("precision") for logged in comparison.shapes}
    return "FFTs" if others else f"FFTs in {precision} precision"


def _verdict(comparison: Comparison, replay: Replay) -> list[str]:
    if not _speaks_for_its_kind(comparison, replay):
        return ["No answer: too many of these were left out."]
    candidates = comparison.candidates
    if len(candidates) == 1:
        return [f"{candidates[0].label}: {spanned(candidates[0].total)}."]

    as_is = [each for each in candidates if each.is_as_is]
    winners = [each for each in candidates if any(each.total.beats(own.total) for own in as_is)]
    if as_is and not winners:
        kept = f"{as_is[0].label}, which takes {spanned(as_is[0].total)}"
        return ["Keep what you have.", f"Nothing is clearly faster than {kept}."]

    best = (winners or candidates)[0]
    others = [each for each in candidates if each is not best]
    beaten = [each for each in as_is if best.total.beats(each.total)]
    tied = [other for other in others if not best.total.is_clearly_below(other.total)]
    slower = beaten or [other for other in others if other not in tied]
    lead = f", and is {advantage(best.total, slower[0].total)} {slower[0].label}" if slower else ""
    if not tied:
        return [f"Fastest: {best.label}.", f"It takes {spanned(best.total)}{lead}."]
    rivals = tied[0].label if len(tied) == 1 else f"{len(tied)} other candidates ({numbers_of(tied, replay)})"
    if beaten:
        tie = f"There is no clear difference between it and {rivals}."
        return [f"Faster than what you have: {best.label}.", f"It takes {spanned(best.total)}{lead}. {tie}"]
    return [
        f"No clear difference between {best.label} and {rivals}.",
        f"The first takes {spanned(best.total)}{lead}.",
    ]


def _speaks_for_its_kind(comparison: Comparison, replay: Replay) -> bool:
    """Return whether enough of the FFTs, or of the other calls, were replayed. One kind can hide a gap in the other."""
    kinds = set(map(_is_an_fft, comparison.shapes))
    replayed_ns = sum(logged.time_ns for logged in replay.shapes if _is_an_fft(logged) in kinds)
    left_out_ns = sum(logged.time_ns for logged, _ in replay.left_out if _is_an_fft(logged) in kinds)
    return 100 * replayed_ns >= _ENOUGH_PERCENT * (replayed_ns + left_out_ns)


def has_ffts_apart(replay: Replay) -> bool:
    return len(replay.comparisons) > 1 and not _is_of_ffts(replay.comparisons[0])


def covered(replay: Replay) -> str:
    """Return the share that was replayed. It is rounded down, so that 100% means all."""
    return f"{math.floor(10 * replay.covered_percent) / 10:.1f}%"


def numbers_of(candidates: list[CandidateResult], replay: Replay) -> str:
    return ", ".join(f"#{replay.candidates.index(candidate) + 1}" for candidate in candidates)


def spanned(timing: Timing) -> str:
    return f"{duration(timing.time_ns)} ({duration(timing.low_ns)} to {duration(timing.high_ns)})"


def advantage(fast: Timing, slow: Timing) -> str:
    least, most = slow.low_ns / fast.high_ns, slow.high_ns / fast.low_ns
    return f"{slow.time_ns / fast.time_ns:.2f} times ({least:.2f} to {most:.2f}) as fast as"


def _is_of_ffts(comparison: Comparison) -> bool:
    return all(map(_is_an_fft, comparison.shapes))


def _is_an_fft(logged: LoggedShape) -> bool:
    return logged.shape.name == FFT_COMPUTE


def _capitalized(sentence: str) -> str:
    """Return it with a capital, unless it starts with a library's name: oneMKL keeps its spelling."""
    return re.sub("^the ", "The ", sentence)
