"""mkltrace diff."""

import os
import shlex
from collections import Counter

import click

from mkltrace.analysis.diff.compare import Comparison, Outcome, compare
from mkltrace.analysis.diff.gate import FAIL_ON, SLOWDOWN_FLOOR_NS, Gate, Tolerance
from mkltrace.analysis.diff.report import DEFAULT_DIFF_ROWS, DiffReport
from mkltrace.analysis.diff.series import SeriesReport
from mkltrace.analysis.fields import IN_A_BASELINE_ON_REQUEST, absent_fields, needs_origin, unknown_fields
from mkltrace.analysis.remarks import label_of
from mkltrace.cli import options
from mkltrace.cli.command import DURATION, PERCENT, Command, OptionGroup, Parsed, option, word_list
from mkltrace.cli.console import write_result
from mkltrace.cli.inputs import Inputs
from mkltrace.cli.messages import FINE, GATE_FAILED, TROUBLE, complain
from mkltrace.cli.options import FilterOptions, InputOptions, OutputOptions, ingest_options
from mkltrace.errors import Error
from mkltrace.files.paths import STDIN
from mkltrace.model.profile import Profile
from mkltrace.units import duration

_EXIT_CODES = {Outcome.PASSED: FINE, Outcome.FAILED: GATE_FAILED, Outcome.INCOMPLETE: TROUBLE}


def _build_gate(
    by: tuple[str, ...],
    fail_on: str,
    tolerances: tuple[Tolerance, ...],
    max_slowdown_percent: float | None,
    slowdown_floor_ns: int,
) -> Gate:
    gate = Gate(by, fail_on, max_slowdown_percent=max_slowdown_percent, slowdown_floor_ns=slowdown_floor_ns)
    return gate.allowing(tolerances)


_GATE_OPTIONS = [
    word_list(
        "--by",
        metavar="FIELDS",
        help="`name` compares routines, not shapes. Fields such as `region` or `site` split them further.",
    ),
    option(
        "--fail-on",
        type=click.Choice(FAIL_ON),
        default="change",
        metavar="WHAT",
        help="What fails: any `change` in a count, an `increase`, more `work` in a routine, or `never`.  "
        "[default: change]",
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
        "Reruns in a folder are then kept apart, and the best of each side counts.",
    ),
    option(
        "--slowdown-floor",
        "slowdown_floor_ns",
        type=DURATION,
        default=SLOWDOWN_FLOOR_NS,
        help=f"With --max-slowdown, ignore slowdowns smaller than this.  [default: {duration(SLOWDOWN_FLOOR_NS)}]",
    ),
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
    paths = [base, new, *more]
    if paths.count(STDIN) > 1:
        raise click.UsageError("only one side can be standard input")

    keep_origin = gate.checks_time or needs_origin(gate.by)
    ingest = ingest_options(filters, input_options, keep_origin)._replace(for_diff=True)
    inputs = Inputs(ingest, input_options, output.path)
    files = [inputs.files_of([base], other_side=new), *(inputs.files_of([path], other_side=base) for path in paths[1:])]
    profiles = [inputs.read(files_of_one) for files_of_one in files]
    for profile, files_of_one in zip(profiles, files):
        _check_counted_once(profile, files_of_one)
        if input_options.strict and profile.damaged:  # so that the verdict agrees with the exit code
            profile.problems.add(f"{label_of(profile)}: --strict allows no damaged line")

    comparisons = [compare(profiles[0], profile, gate) for profile in profiles[1:]]
    for comparison in comparisons:
        _check_meaningful(comparison)
    if more:
        write_result("diff", _series_report(comparisons, paths, rows, output), output)
    else:
        one_new_run = files[1][0] if len(comparisons[0].new.runs) > 1 else new
        accept_command = _accept_command(comparisons[0], base, one_new_run, filters)
        write_result("diff", DiffReport(comparisons[0], f"{base} -> {new}", rows, accept_command), output)

    exit_code = inputs.conclude(*profiles)
    return exit_code if exit_code != FINE else _conclude_gates(comparisons)


def _series_report(
    comparisons: list[Comparison], paths: list[str], rows: int | None, output: OutputOptions
) -> SeriesReport:
    series = SeriesReport(comparisons, paths, rows)
    if output.format.name in ("csv", "tsv") and not series.timing:
        raise Error(
            f"{output.format.name} of three or more runs holds their times, and a run has none: use --format json"
        )
    return series


def _conclude_gates(comparisons: list[Comparison]) -> int:
    """The worst of their exit codes."""
    for number, comparison in enumerate(comparisons, 2):
        if comparison.outcome is Outcome.INCOMPLETE:  # the result may have gone to a file that nobody reads
            which = f"run {number} " if len(comparisons) > 1 else ""
            for blind_spot in comparison.blind_spots:
                complain(f"{which}cannot pass: {blind_spot}")
    return max(_EXIT_CODES[comparison.outcome] for comparison in comparisons)


def _check_counted_once(profile: Profile, files: list[str]) -> None:
    """A log beside its own saved profile doubles the counts, which could hide an increase."""
    times_read = Counter(map(os.path.abspath, profile.sources))
    for file in files:
        if times_read[os.path.abspath(file)] > 1:
            raise Error(f"{file} would count twice, as a saved profile beside it holds its calls: name only one")


def _check_meaningful(comparison: Comparison) -> None:
    base, new, gate = comparison.base.profile, comparison.new.profile, comparison.gate
    for side in new, base:
        if not side.tallies and not comparison.failed:
            raise Error(f"the filters left out every call of {label_of(side)}, so there is nothing to compare")
    if unknown := unknown_fields(gate.by, base.tallies + new.tallies):
        raise Error(f"--by {unknown[0]} is neither a field nor an argument of these calls")
    if gate.checks_time and not (base.total.timed and new.total.timed):
        raise Error("--max-slowdown needs times on both sides: use logs or profiles, not a baseline")


def _accept_command(comparison: Comparison, base: str, new: str, filters: FilterOptions) -> str:
    """The command that makes the new side the baseline."""
    baseline = base if comparison.base.profile.is_baseline and base != STDIN else "kernels.json"
    words = ["mkltrace", "baseline", new, "-o", baseline]
    if fields := _fields_to_keep(comparison):
        words += ["--by", ",".join(fields)]
    return shlex.join([*words, *filters.as_arguments()])


def _fields_to_keep(comparison: Comparison) -> list[str]:
    """Those that were compared, and those that the old baseline has, as far as the new side can give them."""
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
    [click.Argument(["base"]), click.Argument(["new"]), click.Argument(["more"], nargs=-1)],
    [_GATE, _ROWS, options.output_group("diff"), options.FILTERS, options.FILE_INPUT],
)
