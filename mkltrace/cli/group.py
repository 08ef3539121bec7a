"""The `mkltrace` command, which hands on to one of its subcommands."""

import os
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import TYPE_CHECKING

import click

from mkltrace import __version__
from mkltrace.cli.messages import FINE, INTERRUPTED, TROUBLE
from mkltrace.errors import Error
from mkltrace.system import IS_WINDOWS

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

COMMANDS = ("report", "diff", "baseline", "advise", "replay", "tune", "export", "run")  # `command` in each module


class _Commands(click.Group):
    """Imports only the command that runs, and runs `report` when none is named."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        command: click.Command = import_module(f"mkltrace.cli.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args and ctx.resilient_parsing:  # the shell asks what the first word may be
            return super().parse_args(ctx, args)
        if not args and sys.stdin and sys.stdin.isatty():
            args = ["--help"]
        elif not args or args[0] not in (*COMMANDS, "-h", "--help", "--version"):
            if args and not ctx.resilient_parsing:
                _refuse_mistyped_command(args[0])
            args = ["report", *args]
        return super().parse_args(ctx, args)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        """Complete the first word: a command, or else an option or a log of `report`."""
        report = self.get_command(ctx, "report")
        if incomplete.startswith("-"):
            return report.shell_complete(ctx, incomplete)
        commands = super().shell_complete(ctx, incomplete)
        if not commands:
            return report.params[0].shell_complete(ctx, incomplete)
        # The shell's own completion of files would drop the commands.
        return commands + [type(commands[0])(name) for name in sorted(os.listdir()) if name.startswith(incomplete)]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)
        self.get_command(ctx, "report").format_options(ctx, formatter)


def _refuse_mistyped_command(word: str) -> None:
    if word.isalpha() and not os.path.lexists(word):
        for command in import_module("difflib").get_close_matches(word.lower(), COMMANDS, n=1):
            raise Error(f"{word} is neither a command nor a file: did you mean {command}?")


def _show_version(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        scanner = import_module("mkltrace.logs.scanner")
        click.echo(f"mkltrace {__version__} ({'C extension' if scanner.IS_NATIVE else 'pure Python'})")
        if reason := import_module("mkltrace.tracer.preload").why_unavailable():
            click.echo(reason)
        ctx.exit()


@click.group(
    cls=_Commands,
    options_metavar="",
    subcommand_metavar="[COMMAND] [OPTIONS] [LOG...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option("--version", is_flag=True, is_eager=True, expose_value=False, callback=_show_version)
def _mkltrace() -> None:
    """Show where the time in BLAS, LAPACK and FFT goes: from MKL's verbose log, or in any program by tracing it.

    \b
      MKL_VERBOSE=1 ./app | mkltrace
      mkltrace app.log.zst
      mkltrace run -- python solve.py
      mkltrace --version

    With no command it runs `report`, whose options are below.
    """


def run_command() -> int:
    for stream in sys.stdout, sys.stderr:
        if IS_WINDOWS and isinstance(stream, TextIOWrapper):  # so that help and messages are written as results are
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    if "_MKLTRACE_COMPLETE" in os.environ:
        import_module("mkltrace.cli.completion")
    try:
        # Unless it is given the words, click on Windows makes file names even of --only 'd*'.
        exit_code: int = _mkltrace.main(sys.argv[1:], prog_name="mkltrace", standalone_mode=False)
    except click.Abort:
        return INTERRUPTED
    except click.ClickException as error:
        raise Error(error.format_message()) from None
    except SystemExit as request:  # click exits with 1 on a closed pipe, but that is the code of a failed gate
        return TROUBLE if request.code else FINE
    return exit_code
