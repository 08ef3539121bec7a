"""mkltrace diff."""

import os
import shlex

import click

from mkltrace.analysis.diff.blind_spots import RERUNS_UNDECLARED, STRICT_DAMAGE, accepting
from mkltrace.analysis.diff.compare import Comparison, Outcome
from mkltrace.analysis.diff.gate import FAIL_ON, Gate, Tolerance
from mkltrace.analysis.fields import COMMON_FIELDS, IN_A_BASELINE_ON_REQUEST, absent_fields
from mkltrace.analysis.noise import NOISE_FLOOR_NS
from mkltrace.cli import options
from mkltrace.cli.baseline import ACCEPT_OPTION, tell_how_to_accept
from mkltrace.cli.command import DURATION, FILE, PERCENT, Command, OptionGroup, Parsed, option, word_list
from mkltrace.cli.console import write_result
from mkltrace.cli.inputs import Inputs
from mkltrace.cli.messages import FINE, GATE_FAILED, TROUBLE, complain
from mkltrace.cli.options import FilterOptions, InputOptions, OutputOptions, ingest_options
from mkltrace.commands.diff import diff_runs, options_for_diff
from mkltrace.files.paths import STDIN
from mkltrace.model.profile import Profile
from mkltrace.reports.diff.notes import blind_spot_lines, codes_of
from mkltrace.reports.diff.report import DEFAULT_DIFF_ROWS, DiffReport
from mkltrace.reports.remarks import label_of
from mkltrace.units import duration

_EXIT_CODES = {Outcome.PASSED: FINE, Outcome.FAILED: GATE_FAILED, Outcome.INCOMPLETE: TROUBLE}


def _build_gate(
    by: tuple[str, ...],
    fail_on: str,
    tolerances: tuple[Tolerance, ...],
    max_slowdown_percent: float | None,
    slowdown_floor_ns: int,
    reruns: bool,
    one_run: bool,
    accept: tuple[str, ...],
) -> Gate:
    if reruns and one_run:
        raise click.UsageError("--reruns and --one-run contradict each other")
    gate = Gate(by, fail_on, max_slowdown_percent=max_slowdown_percent, slowdown_floor_ns=slowdown_floor_ns)
    return gate._replace(reruns=reruns if reruns or one_run else None, accepted=frozenset(accept)).allowing(tolerances)


_GATE_OPTIONS = [
    word_list(
        "--by",
        examples=COMMON_FIELDS,
        metavar="FIELDS",
        help="`name` compares routines, not shapes. Fields such as `region` or `site` split them further.",
    ),
    option(
        "--fail-on",
        type=click.Choice(FAIL_ON),
        default="change",
        metavar="WHAT",
        help="What fails: any `change` in a count, an `increase`, more `work` in a routine than others saved, "
        "or `never`.  [default: change]",
    ),
    option(
        "--tolerance",
        "tolerances",
        type=Parsed("N|P%", Tolerance.parse),
        multiple=True,
        help="Let each count, or each routine's work, move by N calls or by P% of its base. Give both to allow either.",
    ),
    option(
        "--max-slowdown",
        "max_slowdown_percent",
        type=PERCENT,
        help="Also fail if a routine's time grows by more than this; 50% suits most machines. "
        "Of reruns, the best of each side counts.",
    ),
    option(
        "--slowdown-floor",
        "slowdown_floor_ns",
        type=DURATION,
        default=NOISE_FLOOR_NS,
        help=f"With --max-slowdown, ignore slowdowns smaller than this.  [default: {duration(NOISE_FLOOR_NS)}]",
    ),
    option(
        "--reruns",
        is_flag=True,
        help="Each file of a side, or each launch with its ranks, is a run of its own, and is compared by itself.",
    ),
    option("--one-run", is_flag=True, help="The files of a side are parts of one run, and are added up."),
    ACCEPT_OPTION,
]
_GATE = OptionGroup("Gate", "gate", _build_gate, _GATE_OPTIONS)
_ROWS = OptionGroup("Output", "rows", lambda limit: limit, [options.rows_option(DEFAULT_DIFF_ROWS)])


def _diff(
    base: str,
    new: str,
    more: tuple[str, ...],
    gate: Gate,
    rows: int | None,
    output: OutputOptions,
    filters: FilterOptions,
    input_options: InputOptions,
) -> int:
    """Compare the calls and times of runs, and exit with 1 if the calls differ.

    Each side is a log, a folder, a saved profile or a baseline. One may be - for standard input.
    Where not everything could be seen or compared, it does not pass but exits with 2.
    More runs are set side by side, with speed-up and efficiency, and each is gated against the first.
    """
    ingest = options_for_diff(ingest_options(filters, input_options), gate)
    is_strict = input_options.strict and STRICT_DAMAGE.code not in gate.accepted
    inputs = Inputs(ingest, input_options._replace(strict=is_strict), output)

    def read(files: list[str]) -> Profile:
        profile = inputs.read(files)
        if input_options.strict and profile.damaged:  # so that the verdict agrees with the exit code
            profile.diagnostics.add(STRICT_DAMAGE.of(label_of(profile)))
        return profile

    report = diff_runs([base, new, *more], gate, read, inputs.files_of, rows)
    if isinstance(report, DiffReport) and (one_run := _one_run_of(new, report.comparison, inputs)):
        report.accept_command = _accept_command(report.comparison, base, one_run, filters)
    write_result(report, output)

    comparisons = report.comparisons
    sides = [comparisons[0].base, *(each.new for each in comparisons)]
    exit_code = inputs.conclude(*(accepting(side.profile, gate.accepted) for side in sides))
    if exit_code == FINE:
        _tell_blind_spots(comparisons)
        exit_code = _EXIT_CODES[report.outcome]
    blind_spots = [each for comparison in comparisons for each in comparison.blind_spots]
    if exit_code == TROUBLE and not RERUNS_UNDECLARED.is_among(blind_spots):  # that one names its own option
        tell_how_to_accept(blind_spots)
    return exit_code


def _tell_blind_spots(comparisons: list[Comparison]) -> None:
    """Say on stderr why the exit code is 2, as the result may have gone to a file that nobody reads."""
    for number, comparison in enumerate(comparisons, 2):
        if comparison.outcome is Outcome.INCOMPLETE:
            which = f"run {number} " if len(comparisons) > 1 else ""
            for line in blind_spot_lines(comparison.blind_spots):
                complain(f"{which}cannot pass: {line}")


def _one_run_of(new: str, comparison: Comparison, inputs: Inputs) -> str | None:
    """Return a path with one run of the new side, as a baseline holds only one. None if a rerun has several files."""
    if len(comparison.new.runs) == 1:
        return new
    files = inputs.files_of([new])
    return files[0] if len(files) == len(comparison.new.runs) else None


def _accept_command(comparison: Comparison, base: str, new: str, filters: FilterOptions) -> str:
    """Return the command that makes the new side the baseline."""
    baseline = base if comparison.base.profile.is_baseline and base != STDIN else "kernels.json"
    new, baseline = (path.replace(os.sep, "/") for path in (new, baseline))  # cmd would keep the quotes around a\b
    words = ["mkltrace", "baseline", new, "-o", baseline]
    if fields := _fields_to_keep(comparison):
        words += ["--by", ",".join(fields)]
    if comparison.accepted:
        words += ["--accept", codes_of(comparison.accepted)]
    return shlex.join([*words, *filters.as_arguments()])


def _fields_to_keep(comparison: Comparison) -> list[str]:
    """Return the fields that were compared or that the old baseline has, as far as the new side can give them."""
    base, new = comparison.base.profile, comparison.new.profile
    wanted = set(comparison.gate.fields)
    if base.is_baseline:
        wanted |= _held_fields(base)
    wanted &= _held_fields(new)
    return [field for field in IN_A_BASELINE_ON_REQUEST if field in wanted]


def _held_fields(profile: Profile) -> set[str]:
    return set(IN_A_BASELINE_ON_REQUEST).difference(absent_fields(IN_A_BASELINE_ON_REQUEST, profile.contexts))


command = Command(
    "diff",
    _diff,
    [
        click.Argument(["base"], type=FILE),
        click.Argument(["new"], type=FILE),
        click.Argument(["more"], type=FILE, nargs=-1),
    ],
    [_GATE, _ROWS, options.output_group("diff"), options.FILTERS, options.FILE_INPUT],
)
