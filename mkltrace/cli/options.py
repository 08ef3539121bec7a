"""The options that commands share, in the groups that --help shows."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

import click

from mkltrace.model.selection import Selection
from mkltrace.pipeline.options import MAX_SHAPES, Options, Window
from mkltrace.pipeline.threads import MAX_DEFAULT_JOBS, default_jobs
from mkltrace.storage.output import extension_of
from mkltrace.units import parse_duration

Values = Mapping[str, Any]  # what click parsed, by option name

_EXTENSIONS = {"txt": "table", "md": "markdown", "htm": "html", "xml": "junit", "ndjson": "jsonl"}
_EXTENSIONS |= dict.fromkeys(("db", "sqlite3"), "sqlite")


class Command(click.Command):
    def __init__(
        self,
        name: str,
        run: Callable[[Values], int],
        arguments: list[click.Argument],
        groups: Mapping[str, list[click.Option]],
        **settings: Any,
    ) -> None:
        params = [*arguments, *(option for group in groups.values() for option in group)]
        super().__init__(name, settings, lambda **values: run(values), params, help=run.__doc__)
        self._groups = groups

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, group in self._groups.items():
            with formatter.section(title):
                formatter.write_dl([record for option in group if (record := option.get_help_record(ctx))], col_max=26)


class Parsed(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """A value that a function reads, raising ValueError with the reason if it cannot."""

    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name, self._parse = name, parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> object:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except (ValueError, OverflowError, RecursionError, re.error) as error:
            self.fail(str(error), param, ctx)


def option(*names: str, **settings: Any) -> click.Option:
    return click.Option(names, **settings)


def word_list(*names: str, choices: Collection[str] = (), lower: bool = True, **settings: Any) -> click.Option:
    """An option that takes words separated by commas, and may be repeated."""

    def split(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
        words = [word.strip() for text in given for word in re.split(r",(?![^\[]*\])", text.lower() if lower else text)]
        for word in words:
            if not word or (choices and word not in choices):
                raise click.BadParameter(f"{word!r} is not one of {', '.join(choices)}" if choices else "it is empty")
        return tuple(dict.fromkeys(words))

    return option(*names, multiple=True, callback=split, **settings)


def _whole(least: int) -> Parsed:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[0-9_]{1,18}", text) or int(text) < least:
            raise ValueError(f"{text!r} is not a whole number from {least} up")
        return int(text)

    return Parsed("N", parse)


def _positive_duration(text: str) -> int:
    if not (ns := parse_duration(text)):
        raise ValueError("it must be more than 0")
    return ns


DURATION, POSITIVE_DURATION = Parsed("TIME", parse_duration), Parsed("TIME", _positive_duration)


def rows_option(default: int) -> click.Option:
    help_text = f"Rows in each table, 0 for all.  [default: {default}]"
    return option("-n", "--num-routines", "--num_routines", "limit", type=_whole(0), default=default, help=help_text)


def output_options(formats: Collection[str]) -> list[click.Option]:
    target = option("-o", "--output", metavar="FILE", callback=lambda _, __, path: None if path == "-" else path)
    target.help = "Write to this file. Its extension picks the format and any compression."
    choice = click.Choice(list(formats), case_sensitive=False)
    return [option("--format", type=choice, metavar="FORMAT", help=f"{', '.join(formats)}."), target]


def format_of(values: Values, formats: Collection[str], json_means: str = "json") -> str:
    """What --format says, else what the extension of -o says, else the first."""
    extension = extension_of(values["output"] or "")
    implied = json_means if extension == "json" else _EXTENSIONS.get(extension, extension)
    known = {*_EXTENSIONS.values(), "csv", "tsv", "json"}
    if not values["format"] and implied in known and implied not in formats:
        raise click.UsageError(f"this command cannot write {implied}: choose --format from {', '.join(formats)}")
    return str(values["format"] or (implied if implied in formats else next(iter(formats))))


FILTERS = [
    word_list("--only", lower=False, metavar="GLOBS", help="Keep these routines, in any letter case: '?gemm*,fft'."),
    word_list("--exclude", lower=False, metavar="GLOBS", help="Leave these routines out."),
    word_list("--region", lower=False, metavar="GLOBS", help="Keep the calls in these regions or phases."),
    option(
        "--phase",
        type=Parsed("REGEX", lambda text: re.compile(text).pattern),
        help="Start a phase at each matching line of the program's output, named by the first group.",
    ),
    option("--warmup", type=_whole(0), default=0, help="Drop the first N calls of each shape."),
    option("--skip", type=_whole(0), default=0, help="Drop the first N calls."),
    option("--max-calls", type=_whole(1), help="Stop reading after N calls."),
    option("--max-time", type=POSITIVE_DURATION, help="Stop reading after this much call time, such as 10s."),
    option("--min-time", type=DURATION, default=0, help="Drop calls shorter than this, such as 100us."),
]
CHECKS = [
    option("--strict", is_flag=True, help="Exit with 2 if any line is damaged."),
    option("--max-shapes", type=_whole(1), default=MAX_SHAPES, help=f"Shapes kept apart.  [default: {MAX_SHAPES:,}]"),
]
INPUT = [
    *CHECKS,
    option("--passthrough", is_flag=True, help="Send the program's own output to stderr."),
    option("-j", "--jobs", type=_whole(1), help=f"Threads.  [default: the usable cores, at most {MAX_DEFAULT_JOBS}]"),
]
MPI = option("--mpi", is_flag=True, help="Spread the files over the ranks of mpirun, in place of --jobs.")


LOGS = click.Argument(["logs"], nargs=-1, metavar="[LOG...]")


def read_options(values: Values, by_origin: bool, slowest: int = 1) -> Options:
    return Options(
        Selection(values["only"], values["exclude"], values["region"]),
        Window(values["warmup"], values["skip"], values["max_calls"], values["max_time"], values["min_time"]),
        values["phase"],
        slowest,
        values["max_shapes"],
        by_origin,
        values.get("jobs") or default_jobs(),
    )
