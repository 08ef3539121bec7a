"""mkltrace diff."""

import re
import shlex
from collections.abc import Iterable

import click

from mkltrace.analysis.diff.compare import SLOWDOWN_FLOOR_NS, Comparison, Gate, compare
from mkltrace.analysis.diff.explain import diff_document, diff_json
from mkltrace.analysis.fields import ORIGIN_FIELDS, unknown_fields
from mkltrace.analysis.remarks import label_of
from mkltrace.cli import options
from mkltrace.cli.console import FINE, GATE_FAILED, emit
from mkltrace.cli.formats import DOCUMENT_FORMATS, render
from mkltrace.cli.options import Values, option
from mkltrace.cli.reading import conclude, read_logs
from mkltrace.errors import Error
from mkltrace.sources.files import STDIN, expand
from mkltrace.storage.output import check_target
from mkltrace.storage.save import json_lines
from mkltrace.units import duration, parse_percent

FORMATS = (*DOCUMENT_FORMATS, "json", "junit", "html")


def _tolerance(text: str) -> int | float:
    """An int is a number of calls, and a float a percentage."""
    if re.fullmatch("[0-9]{1,18}", text):
        return int(text)
    if not text.endswith("%"):
        raise ValueError(f"{text!r} is neither a number of calls nor a percentage such as 2%")
    return parse_percent(text)


_GATE = [
    options.word_list(
        "--by",
        metavar="FIELDS",
        help="`name` compares routines, not shapes. Fields such as `region` split them further.",
    ),
    option(
        "--fail-on",
        type=click.Choice(["change", "increase", "never"]),
        default="change",
        metavar="WHAT",
        help="change, increase or never: which differences in counts fail.  [default: change]",
    ),
    option(
        "--tolerance",
        type=options.Parsed("N|P%", _tolerance),
        multiple=True,
        help="Let each count move by N calls, or by P% of its base. Give both to allow either.",
    ),
    option(
        "--max-slowdown",
        type=options.Parsed("P%", parse_percent),
        help="Also fail if a routine's time grows by more than this; 50% suits most machines. "
        "The files of a folder are then runs, and the best of each side counts.",
    ),
    option(
        "--slowdown-floor",
        type=options.DURATION,
        default=SLOWDOWN_FLOOR_NS,
        help=f"With --max-slowdown, ignore slowdowns smaller than this.  [default: {duration(SLOWDOWN_FLOOR_NS)}]",
    ),
]


def _diff(values: Values) -> int:
    """Compare the calls of two runs, and exit with 1 if they differ.

    Each side is a log, a folder, a saved profile or a baseline. One may be - for standard input.
    """
    chosen, paths = options.format_of(values, FORMATS), [values["base"], values["new"]]
    if paths == [STDIN, STDIN]:
        raise click.UsageError("only one side can be standard input")
    if values["output"]:
        check_target(values["output"], expand(paths))
    gate = Gate(
        values["by"],
        values["fail_on"],
        max((amount for amount in values["tolerance"] if isinstance(amount, int)), default=0),
        max((amount for amount in values["tolerance"] if isinstance(amount, float)), default=0),
        values["max_slowdown"],
        values["slowdown_floor"],
    )
    read = options.read_options(values, gate.max_slowdown_percent is not None or bool(ORIGIN_FIELDS & set(gate.by)))
    read = read._replace(for_diff=True)
    base, new = (read_logs([path], values, read) for path in paths)
    for side in base, new:
        if values["strict"] and side.damaged:  # so that the verdict agrees with the exit code
            side.problems.add(f"{label_of(side)}: --strict allows no damaged line")
    comparison = compare(base, new, gate)
    _check_meaningful(comparison)
    emit(_render(comparison, chosen, values), values["output"])
    return conclude(values, read, base, new) or (GATE_FAILED if comparison.failed else FINE)


def _check_meaningful(comparison: Comparison) -> None:
    base, new, gate = comparison.base.profile, comparison.new.profile, comparison.gate
    if not (comparison.failed or (base.tallies and new.tallies)):
        empty = label_of(base if new.tallies else new)
        raise Error(f"the filters left out every call of {empty}, so there is nothing to compare")
    if unknown := unknown_fields(gate.by, base.tallies + new.tallies):
        raise Error(f"--by {unknown[0]} is neither a field nor an argument of these calls")
    if gate.max_slowdown_percent is not None and not (base.total.timed and new.total.timed):
        raise Error("--max-slowdown needs times on both sides: use logs or profiles, not a baseline")


def _render(comparison: Comparison, chosen: str, values: Values) -> Iterable[str]:
    if chosen == "json":
        return json_lines(diff_json(comparison))
    if chosen == "junit":
        from mkltrace.render.junit import render_junit

        return render_junit(comparison)
    document = diff_document(
        comparison, f"{values['base']} -> {values['new']}", values["limit"], _how_to_accept(comparison, values)
    )
    if chosen == "html":
        from mkltrace.render.html import diff_page

        return diff_page(document, comparison)
    return render(document, chosen, values["output"])


def _how_to_accept(comparison: Comparison, values: Values) -> str:
    is_baseline = comparison.base.profile.is_baseline and values["base"] != STDIN
    one_run = expand([values["new"]])[0] if len(comparison.new.runs) > 1 else values["new"]
    words = ["mkltrace", "baseline", one_run, "-o", values["base"] if is_baseline else "kernels.json"]
    for given in options.FILTERS:
        if value := values[given.name or ""]:
            text = ",".join(value) if isinstance(value, tuple) else f"{value}{'ns' * (given.type.name == 'TIME')}"
            words += [given.opts[0], text]
    return shlex.join(words)


command = options.Command(
    "diff",
    _diff,
    [click.Argument(["base"]), click.Argument(["new"])],
    {
        "Gate": _GATE,
        "Output": [options.rows_option(30), *options.output_options(FORMATS)],
        "Filters": options.FILTERS,
        "Input": options.INPUT,
    },
)
