"""A command whose options come in groups. --help shows each under a title, and the function gets each as one object."""

import inspect
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import click

from mkltrace.system import IS_WINDOWS
from mkltrace.text import words_in
from mkltrace.units import parse_duration, parse_percent


class OptionGroup(NamedTuple):
    """Options that reach a command's function as one object: its parameter `keyword` gets `build(**values)`."""

    title: str
    keyword: str
    build: Callable[..., object]
    options: Sequence[click.Option]


class Command(click.Command):
    """A subcommand that calls a function. Its help is the function's docstring, and its exit code the result."""

    def __init__(
        self,
        name: str,
        function: Callable[..., int],
        arguments: Sequence[click.Argument],
        groups: Sequence[OptionGroup],
        **context_settings: Any,
    ) -> None:
        options = [option for group in groups for option in group.options]
        super().__init__(name, context_settings, self._call, [*arguments, *options], help=inspect.getdoc(function))
        self._function = function
        self._groups = groups

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, list(self._with_files_expanded(args)) if IS_WINDOWS else args)

    def _with_files_expanded(self, words: list[str]) -> Iterator[str]:
        """Expand ~ and patterns such as *.log, which cmd and PowerShell leave to the program."""
        from glob import glob  # noqa: PLC0415 - only Windows needs it

        options = [each for group in self._groups for each in group.options]
        with_value = {name: each for each in options if not each.is_flag for name in each.opts}
        for before, word in zip(["", *words], words):
            if option := with_value.get(before):
                yield os.path.expanduser(word) if option.type is FILE else word
            elif word.startswith("-") or os.path.lexists(word):
                yield word
            else:
                yield from sorted(glob(os.path.expanduser(word))) or [word]

    def _call(self, **values: Any) -> int:
        built = {}
        for group in self._groups:
            names = [str(option.name) for option in group.options]
            built[group.keyword] = group.build(**{name: values.pop(name) for name in names})
        return self._function(**values, **built)  # what is left are the arguments

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        by_title: dict[str, list[click.Option]] = {}
        for group in self._groups:
            by_title.setdefault(group.title, []).extend(group.options)
        for title, options in by_title.items():
            records = [option.get_help_record(ctx) for option in options]
            with formatter.section(title):
                formatter.write_dl([record for record in records if record], col_max=26)


class Parsed(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """A value that a function reads, raising ValueError with the reason if it cannot."""

    def __init__(self, metavar: str, parse: Callable[[str], object]) -> None:
        self.name = metavar
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> object:
        if not isinstance(value, str):  # a default
            return value
        try:
            return self._parse(value)
        except (ValueError, OverflowError, RecursionError, re.error) as error:
            self.fail(str(error), param, ctx)


def option(*names: str, **settings: Any) -> click.Option:
    return click.Option(names, **settings)


def word_list(
    *names: str, choices: Collection[str] = (), examples: Collection[str] = (), keep_case: bool = False, **settings: Any
) -> click.Option:
    """Return an option that takes words separated by commas, and may be repeated.

    The shell completes the `choices`, or where any word is allowed, the `examples`.
    """

    def complete(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
        earlier, comma, start = typed.rpartition(",")
        unused = [word for word in choices or examples if word not in earlier.lower().split(",")]
        return [earlier + comma + word for word in unused if word.startswith(start.lower())]

    def split(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
        try:
            return words_in(given, choices, keep_case)
        except ValueError as error:
            raise click.BadParameter(str(error)) from None

    return option(*names, multiple=True, callback=split, shell_complete=complete, **settings)


def whole_number(least: int) -> Parsed:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[0-9_]{1,18}", text) or int(text) < least:
            raise ValueError(f"{text!r} is not a whole number from {least} up")
        return int(text)

    return Parsed("N", parse)


def _parse_positive_duration(text: str) -> int:
    ns = parse_duration(text)
    if not ns:
        raise ValueError("it must be more than 0")
    return ns


FILE = click.Path(readable=False)  # for the shell to complete; whoever opens it tells what is wrong with it
DURATION = Parsed("TIME", parse_duration)
POSITIVE_DURATION = Parsed("TIME", _parse_positive_duration)
PERCENT = Parsed("P%", parse_percent)
