"""mkltrace diff."""

import shlex

import click

from mkltrace.analysis.diff.blind_spots import DAMAGED_LINES
from mkltrace.analysis.diff.compare import Comparison, Outcome, compare
from mkltrace.analysis.diff.double_counting import check_counted_once
from mkltrace.analysis.diff.gate import FAIL_ON, SLOWDOWN_FLOOR_NS, Gate, Tolerance
from mkltrace.analysis.fields import IN_A_BASELINE_ON_REQUEST, absent_fields, needs_origin, unknown_fields
from mkltrace.cli import options
from mkltrace.cli.command import DURATION, PERCENT, Command, OptionGroup, Parsed, option, word_list
from mkltrace.cli.console import write_result
from mkltrace.cli.inputs import Inputs
from mkltrace.cli.messages import FINE, GATE_FAILED, TROUBLE, complain
from mkltrace.cli.options import FilterOptions, InputOptions, OutputOptions, ingest_options
from mkltrace.errors import Error
from mkltrace.files.paths import STDIN
from mkltrace.model.profile import Profile
from mkltrace.reports.diff.report import DEFAULT_DIFF_ROWS, DiffReport
from mkltrace.reports.diff.series import SeriesReport
from mkltrace.reports.remarks import label_of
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
    base_files = inputs.files_of([base], other_side=new)
    later_files = [inputs.files_of([path], other_side=base) for path in (new, *more)]
    base_profile = _read_side(base_files, inputs, input_options)
    later_profiles = [_read_side(files, inputs, input_options) for files in later_files]

    comparisons = [compare(base_profile, profile, gate) for profile in later_profiles]
    for comparison in comparisons:
        _check_meaningful(comparison)
    if more:
        write_result("diff", _series_report(comparisons, paths, rows, output), output)
    else:
        (comparison,), (new_files,) = comparisons, later_files
        has_reruns = len(comparison.new.runs) > 1  # a baseline holds one of them
        accept_command = _accept_command(comparison, base, new_files[0] if has_reruns else new, filters)
        write_result("diff", DiffReport(comparison, f"{base} -> {new}", rows, accept_command), output)

    exit_code = inputs.conclude(base_profile, *later_profiles)
    return exit_code if exit_code != FINE else _conclude_gates(comparisons)


def _read_side(files: list[str], inputs: Inputs, input_options: InputOptions) -> Profile:
    profile = inputs.read(files)
    check_counted_once(profile, files)
    if input_options.strict and profile.damaged:  # so that the verdict agrees with the exit code
        profile.diagnostics.add(DAMAGED_LINES.of(label_of(profile)))
    return profile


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
