"""Run a program's candidates within a budget, and judge the result of each run."""

import math
import time
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from mkltrace.errors import Error
from mkltrace.measure.tune.lines import Program, Setting
from mkltrace.measure.tune.results import Expected, Printout
from mkltrace.measure.tune.runs import Ending, Input, Runner
from mkltrace.model.intervals import FAR_SLOWER
from mkltrace.model.options import ReplayControls
from mkltrace.model.tuning import Problem, Tolerance, TuneOptions
from mkltrace.units import duration

_TIME_TO_LOAD_NS = 3 * 10**9  # a library from a cold disk
_ENOUGH_WITNESSES = 5  # unchanged runs, after which a number that they all printed is taken to be steady


class Over(Exception):
    """The budget is spent, or the user has interrupted."""


@dataclass(eq=False)
class Trial:
    """A candidate that is being measured."""

    setting: Setting
    traced_ns: int = 0
    samples_ns: list[int] = field(default_factory=list)
    problem: Problem | None = None

    @property
    def expected_ns(self) -> float:
        return median(self.samples_ns or [self.traced_ns])


class Trials:
    def __init__(
        self, program: Program, stdin: int | None, options: TuneOptions, controls: ReplayControls, folder: Path
    ) -> None:
        """Start the budget's clock, and take the input."""
        self._deadline_ns = time.monotonic_ns() + options.budget_ns
        self._options = options
        self._controls = controls
        self._runner = Runner(folder, controls.stop, self._show_progress)
        self._first_printout = Printout(())
        self.input = Input(stdin, folder, self._deadline_ns, controls.stop)
        self.program = program._replace(input_path=self.input.path)
        self.profile_path = folder / "profile.json"  # of the latest traced run
        self.as_is = Trial(Setting())
        self.expected: Expected | None = None  # None with --check

    @property
    def time_left_ns(self) -> int:
        return self._deadline_ns - time.monotonic_ns()

    def compare_within(self, tolerance: Tolerance) -> None:
        """Start to compare stdout with that of the first run."""
        if not self._options.check:
            self.expected = Expected(self._first_printout, tolerance)

    def trace(self, trial: Trial) -> bool:
        """Run it under the tracer, and return whether its result is right."""
        self.profile_path.unlink(missing_ok=True)
        line = self.program.line(trial.setting, ["--operands", "off", "-o", str(self.profile_path)])
        trial.traced_ns = self._run(trial, line)
        return not trial.problem

    def time(self, trial: Trial) -> bool:
        """Run the very line that will be printed, and return whether its result is right."""
        if trial.expected_ns > self.time_left_ns:
            raise Over
        wall_ns = self._run(trial, self.program.line(trial.setting))
        if not trial.problem:
            trial.samples_ns.append(wall_ns)
        return not trial.problem

    def _run(self, trial: Trial, line: str) -> int:
        longest_ns = max([self.as_is.traced_ns, *self.as_is.samples_ns])
        limit_ns = math.inf if trial is self.as_is else FAR_SLOWER * longest_ns + _TIME_TO_LOAD_NS
        ending = self._within_budget(line, self.input.copy, limit_ns)
        self.input.refuse_if_late()
        trial.problem = self._problem_of(ending, is_as_it_is=trial is self.as_is)
        if trial.problem and trial is self.as_is:
            again = " when it is run again" if trial.traced_ns else ""
            raise Error(f"the program fails as it is{again}: {trial.problem.text}")
        return ending.wall_ns

    def _problem_of(self, ending: Ending, is_as_it_is: bool) -> Problem | None:
        if ending.exit_code is None:
            return Problem("hung", f"it hangs or is far slower, and was stopped after {duration(ending.wall_ns)}")
        if ending.exit_code:
            was_not_started = not self.profile_path.exists()
            return Problem("failed", f"it ended with {ending.describe(is_ours=was_not_started)}")
        if self._options.check:
            check = self._within_budget(self._options.check, self._runner.stdout, math.inf)
            return Problem("differs", f"the check ended with {check.describe()}") if check.exit_code else None
        if is_as_it_is:
            self._learn(self._runner.printout())
            return None
        difference = self._difference(self._runner.printout())
        return Problem("differs", difference) if difference else None

    def _within_budget(self, line: str, stdin: Path | None, limit_ns: float) -> Ending:
        time_left_ns = self.time_left_ns
        if self._controls.stop.is_set() or time_left_ns <= 0:
            raise Over
        ending = self._runner.run(line, stdin, min(limit_ns, time_left_ns))
        if ending.exit_code is None and (self._controls.stop.is_set() or time_left_ns < limit_ns):
            raise Over
        return ending

    def _learn(self, printout: Printout) -> None:
        if self.expected:
            self.expected.learn(printout)
        else:
            self._first_printout = printout

    def _difference(self, printout: Printout) -> str | None:
        """Return how it differs. A number may only seem steady, so the program first gets more runs to vary it."""
        assert self.expected is not None
        while difference := self.expected.difference(printout):
            has_time = 2 * _ENOUGH_WITNESSES * self.as_is.expected_ns < self.time_left_ns
            if 1 + len(self.as_is.samples_ns) >= _ENOUGH_WITNESSES or not has_time:
                return difference
            self.time(self.as_is)
        return None

    def _show_progress(self) -> None:
        self._controls.on_progress(1 - max(self.time_left_ns, 0) / self._options.budget_ns)
