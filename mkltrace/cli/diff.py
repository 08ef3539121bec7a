"""mkltrace diff."""

import os
import shlex
from collections import Counter

import click

from mkltrace.analysis.diff.compare import Comparison, Outcome, compare
from mkltrace.analysis.diff.gate import FAIL_ON, SLOWDOWN_FLOOR_NS, Gate, Tolerance
from mkltrace.analysis.diff.report import DEFAULT_DIFF_ROWS, DiffReport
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
_ROWS = OptionGroup(
    "Output",
    "rows",
    lambda limit: DEFAULT_DIFF_ROWS if limit is None else limit,
    [options.rows_option(DEFAULT_DIFF_ROWS)],
)


def _diff(
    base: str,
    new: str,
    gate: Gate,
    rows: int,
    output: OutputOptions,
    filters: FilterOptions,
    input_options: InputOptions,
) -> int:
    """Compare the calls of two runs, and exit with 1 if they differ.

    Each side is a log, a folder, a saved profile or a baseline. One may be - for standard input.
    Where not everything could be seen or compared, it does not pass but exits with 2.
    """
    if base == new == STDIN:
        raise click.UsageError("only one side can be standard input")

    keep_origin = gate.checks_time or needs_origin(gate.by)
    ingest = ingest_options(filters, input_options, keep_origin)._replace(for_diff=True)
    inputs = Inputs(ingest, input_options, output.path)
    base_files, new_files = inputs.files_of([base], other_side=new), inputs.files_of([new], other_side=base)
    profiles = inputs.read(base_files), inputs.read(new_files)
    for profile, files in zip(profiles, (base_files, new_files)):
        _check_counted_once(profile, files)
        if input_options.strict and profile.damaged:  # so that the verdict agrees with the exit code
            profile.problems.add(f"{label_of(profile)}: --strict allows no damaged line")

    comparison = compare(*profiles, gate)
    _check_meaningful(comparison)
    one_new_run = new_files[0] if len(comparison.new.runs) > 1 else new
    accept_command = _accept_command(comparison, base, one_new_run, filters)
    write_result("diff", DiffReport(comparison, f"{base} -> {new}", rows, accept_command), output)

    exit_code = inputs.conclude(*profiles)
    if exit_code != FINE:
        return exit_code
    if comparison.outcome is Outcome.INCOMPLETE:  # the result may have gone to a file that nobody reads
        for blind_spot in comparison.blind_spots:
            complain(f"cannot pass: {blind_spot}")
    return _EXIT_CODES[comparison.outcome]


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
    [click.Argument(["base"]), click.Argument(["new"])],
    [_GATE, _ROWS, options.output_group("diff"), options.FILTERS, options.FILE_INPUT],
)
