"""`mkltrace tune`, and `mkltrace.tune()`: trace the program, then each candidate, and race those that are sound.

A `Plan` is a candidate that has not run yet, a `Trial` one that is being measured, and a `Tuned` its row in the result,
the `Tuning`. Each has a `Setting`: the variables and options that it puts in front of the program.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

from mkltrace.analysis.tuning import OtherLibrary, Plan, Planner, Usage
from mkltrace.cores import usable_cores
from mkltrace.errors import Error
from mkltrace.launch.command_line import stored_command
from mkltrace.measure.candidate import Candidate, Interrupted
from mkltrace.measure.installed import NAMES, InstalledLibrary, choose_libraries, find
from mkltrace.measure.machine import LoadMeter
from mkltrace.measure.own_libraries import own_libraries
from mkltrace.measure.tune.lines import Program
from mkltrace.measure.tune.race import DECISIVE_RUNS, entrants, race
from mkltrace.measure.tune.results import DOUBLE, SINGLE
from mkltrace.measure.tune.trials import Over, Trial, Trials
from mkltrace.model.options import ReplayControls
from mkltrace.model.tuning import Tuned, TuneOptions, Tuning, UsedLibrary, Verdict, winner_among
from mkltrace.reports import tune as words
from mkltrace.storage.load import load_profile
from mkltrace.tracer.diagnostics import NOT_SWITCHED
from mkltrace.tracer.preload import why_unavailable
from mkltrace.tracer.rank_variables import rank_count_in

_LEAST_BLAS_PERCENT = 5  # of the wall time; with less, no gain could be told from noise


def tune(
    command: Sequence[str],
    stdin: int | None,
    options: TuneOptions,
    controls: ReplayControls,
    on_notice: Callable[[str], object] = lambda notice: None,
) -> words.TuneReport:
    """Measure the candidates. Every run gets what can be read from the descriptor `stdin`."""
    if reason := why_unavailable():
        raise Error(reason)
    if rank_count_in(os.environ) > 1:
        raise Error("every rank would tune at once: put the launcher inside, as in mkltrace tune -- mpirun -n 4 ./app")
    program = Program.of(command)
    if paths := [each for each in options.libraries if each.lower() not in NAMES]:
        choose_libraries(paths)  # a mistake shows before the first run, and not after it

    name = stored_command(command, keeps_arguments=False).text
    on_notice(words.notice(name, options.budget_ns))
    load = LoadMeter()
    with TemporaryDirectory(prefix="mkltrace-tune-") as folder:
        tuner = _Tuner(Trials(program, stdin, options, controls, Path(folder)), options, controls.stop)
        with suppress(Over, Interrupted):
            tuner.measure()
    tuner.warnings += load.warnings()
    return words.TuneReport(tuner.result(name))


class _Tuner:
    def __init__(self, trials: Trials, options: TuneOptions, stop: Event) -> None:
        self.warnings: list[str] = []
        self._trials = trials
        self._options = options
        self._stop = stop
        self._usage: Usage | None = None  # of the program as it is
        self._labels: dict[Trial, str] = {}  # by which a candidate is named if it is left out
        self._libraries: dict[Trial, list[UsedLibrary]] = {}  # of each that will be shown
        self._untried: list[Plan] = []
        self._left_out: list[tuple[str, str]] = []
        self._identities: set[object] = set()
        self._is_finished = False

    def measure(self) -> None:
        trials, as_is = self._trials, self._trials.as_is
        trials.trace(as_is)
        usage = self._usage = self._traced_usage()
        self._libraries[as_is] = usage.libraries
        self._identities.add(usage.identity)
        self.warnings += usage.profile.problems
        trials.compare_within(SINGLE if usage.has_single_precision else DOUBLE)

        if self._has_little_blas(usage):  # tracing so few calls costs nothing, so that run is its time
            as_is.samples_ns = [run.wall_ns for run in usage.profile.runs]
            return
        self._untried = self._plans(usage)
        trials.time(as_is)  # with two outputs, it is known what varies
        while self._untried and self._has_time_for_another():
            self._try(self._untried[0])
            del self._untried[0]
            self._put_the_best_thread_count_first()
        if sound := {each: each.traced_ns for each in self._sound()}:
            race(as_is, entrants(as_is.expected_ns, sound, trials.time_left_ns), trials.time, trials.time_left_ns)
        self._is_finished = True

    def _has_little_blas(self, usage: Usage) -> bool:
        is_asked_for = self._options.libraries or self._options.threads
        return not usage.libraries or (usage.wall_percent < _LEAST_BLAS_PERCENT and not is_asked_for)

    def _plans(self, usage: Usage) -> list[Plan]:
        planner = Planner(usage, self._trials.program.environment, self._options.threads, usable_cores())
        own = own_libraries(usage.profile).blas
        has_a_choice = self._options.libraries or own or any(map(find, NAMES))  # a static MKL still has its threads
        chosen = choose_libraries(self._options.libraries, own) if has_a_choice else []
        others = [each for each in chosen if not _is_among(each, own)]
        has_own = not self._options.libraries or any(_is_among(each, own) for each in chosen)
        return [*(planner.own_plans() if has_own else ()), *planner.other_plans(list(self._loadable(others)))]

    def _loadable(self, libraries: list[InstalledLibrary]) -> Iterator[OtherLibrary]:
        for library in libraries:
            try:
                with closing(Candidate(library, 1, self._stop)) as worker:
                    worker.wait_until_loaded()
            except Error as error:
                if self._options.libraries:
                    raise
                self.warnings.append(str(error))
            else:
                yield OtherLibrary(library, worker.banner)

    def _sound(self) -> list[Trial]:
        return [each for each in self._libraries if not each.problem and each is not self._trials.as_is]

    def _has_time_for_another(self) -> bool:
        """Return whether one more traced run leaves the time to race the best so far against the program."""
        if not (sound := self._sound()):
            return True
        as_is_ns, best_ns = self._trials.as_is.expected_ns, min(each.traced_ns for each in sound)
        return as_is_ns + DECISIVE_RUNS * (as_is_ns + best_ns) < self._trials.time_left_ns

    def _put_the_best_thread_count_first(self) -> None:
        best = min([self._trials.as_is, *self._sound()], key=lambda each: each.traced_ns)
        threads = self._libraries[best][0].threads
        if best is not self._trials.as_is:
            self._untried.sort(key=lambda plan: bool(plan.other) and plan.threads != threads)

    def _try(self, plan: Plan) -> None:
        """Trace a candidate, and keep it unless it only copies another."""
        trial = Trial(plan.setting)
        self._labels[trial] = _label_of(plan)
        usage = self._traced_usage() if self._trials.trace(trial) else None
        has_failed = trial.problem and trial.problem.kind == "failed"
        if plan.other and plan.fallback and (has_failed or (usage and not plan.other.has_run_all(usage))):
            self._untried[:] = [each.fallen_back() if each.other == plan.other else each for each in self._untried]
            self._try(plan.fallen_back())
        elif not usage:
            self._libraries[trial] = [UsedLibrary(plan.release, None, plan.threads, 0)]
        elif refusals := [each for each in usage.profile.diagnostics if each.code == NOT_SWITCHED.code]:
            self._left_out.append((plan.release, refusals[0].text.removeprefix(f"{usage.profile.sources[0]}: ")))
            self._untried[1:] = [each for each in self._untried[1:] if each.other != plan.other]
        elif not usage.libraries or (usage.identity in self._identities and not plan.stops_spinning):
            self._left_out.append((_label_of(plan), words.copy_of(usage.libraries)))
        else:
            self._identities.add(usage.identity)
            self._libraries[trial] = sorted(usage.libraries, key=lambda library: library.release != plan.release)

    def _traced_usage(self) -> Usage:
        return Usage(load_profile(self._trials.profile_path.read_bytes(), "the traced run"))

    def result(self, name: str) -> Tuning:
        tuning = Tuning(name, self._options, Verdict.UNDECIDED, was_interrupted=self._stop.is_set())
        if not self._usage:
            return tuning if tuning.was_interrupted else tuning._replace(verdict=Verdict.TOO_LONG)

        untimed = [each for each in self._sound() if not each.samples_ns]
        shown = [self._tuned(trial) for trial in self._libraries if trial not in untimed]
        winner = winner_among(shown)
        verdict = self._verdict(self._usage, winner)
        is_short_of_time = (untimed or self._untried or verdict is Verdict.UNDECIDED) and not tuning.was_interrupted
        return tuning._replace(
            verdict=verdict,
            candidates=sorted(shown, key=lambda each: (bool(each.problem), each.timing or ())),
            winner=winner,
            left_out=[*self._left_out, *self._cut_short(untimed)],
            blas_percent=self._usage.wall_percent,
            comparison=self._trials.expected.comparison if self._trials.expected else None,
            needed_budget_ns=self._needed_budget_ns() if is_short_of_time else None,
            has_piped_input=bool(self._trials.input.copy),
            warnings=self.warnings,
        )

    def _cut_short(self, untimed: list[Trial]) -> Iterator[tuple[str, str]]:
        why = words.INTERRUPTED if self._stop.is_set() else words.OUT_OF_TIME
        for trial in untimed:
            yield self._labels[trial], words.only_traced(why, trial.traced_ns, self._trials.as_is.traced_ns)
        yield from ((_label_of(plan), why) for plan in self._untried)

    def _needed_budget_ns(self) -> int:
        runs = (2 + DECISIVE_RUNS) * (len(self._libraries) + len(self._untried))
        return max(round(runs * self._trials.as_is.expected_ns), 2 * self._options.budget_ns)

    def _verdict(self, usage: Usage, winner: Tuned | None) -> Verdict:
        """Return KEEP only where no candidate that is still ahead lacks the runs to prove it."""
        if winner:
            return Verdict.FASTER
        if self._has_little_blas(usage):
            return Verdict.LITTLE_BLAS if usage.profile.complete else Verdict.UNSEEN
        timed = [each for each in self._sound() if each.samples_ns]
        if self._is_finished and (timed or not (self._untried or self._sound())):
            return Verdict.KEEP
        leading = [each for each in timed if each.expected_ns < self._trials.as_is.expected_ns]
        is_open = self._stop.is_set() or not timed or any(len(each.samples_ns) < DECISIVE_RUNS for each in leading)
        return Verdict.UNDECIDED if is_open else Verdict.KEEP

    def _tuned(self, trial: Trial) -> Tuned:
        line = self._trials.program.line(trial.setting)
        samples_ns = [] if trial.problem else trial.samples_ns
        return Tuned(self._libraries[trial], trial.setting.describe(), line, samples_ns, trial.problem)


def _label_of(plan: Plan) -> str:
    return words.label([UsedLibrary(plan.release, None, plan.threads, 0)]) if plan.other else plan.setting.describe()


def _is_among(library: InstalledLibrary, others: list[InstalledLibrary]) -> bool:
    return any(os.path.samefile(library.path, other.path) for other in others)
