"""The command line: the one place that prints, and that turns errors into exit codes."""

import gc
import sys
from importlib import import_module
from typing import NoReturn

import click

from mkltrace import __version__
from mkltrace.cli.messages import INTERRUPTED, TROUBLE, complain
from mkltrace.errors import Error

COMMANDS = ("report", "diff", "baseline", "advise", "export", "run")  # each is `command` in its module


class _Commands(click.Group):
    """Imports only the command that runs, and runs `report` when none is named."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        command: click.Command = import_module(f"mkltrace.cli.{cmd_name}").command
        return command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args and sys.stdin and sys.stdin.isatty():
            args = ["--help"]
        elif not args or args[0] not in (*COMMANDS, "-h", "--help", "--version"):
            args = ["report", *args]
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.format_commands(ctx, formatter)
        self.get_command(ctx, "report").format_options(ctx, formatter)


def _show_version(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        scanner = import_module("mkltrace.logs.scanner")
        click.echo(f"mkltrace {__version__} ({'C extension' if scanner.IS_NATIVE else 'pure Python'})")
        ctx.exit()


@click.group(
    cls=_Commands,
    options_metavar="",
    subcommand_metavar="[COMMAND] [OPTIONS] [LOG...]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option("--version", is_flag=True, is_eager=True, expose_value=False, callback=_show_version)
def _mkltrace() -> None:
    """Show where the time in BLAS, LAPACK and FFT goes, from Intel MKL's verbose log.

    \b
      MKL_VERBOSE=1 ./app | mkltrace
      mkltrace app.log.zst
      mkltrace run -- python solve.py
      mkltrace --version

    With no command it runs `report`, whose options are below.
    """


def main() -> NoReturn:
    _tune_the_interpreter()
    exit_code = _run_command()
    gc.freeze()  # spares the collection at exit
    sys.exit(exit_code)


def _tune_the_interpreter() -> None:
    gc.disable()  # a pass makes no cycles, and collections would walk a million shapes again and again
    sys.setswitchinterval(0.0002)  # the scanning threads need the GIL only for a moment, but often
    bytes(24 << 20)  # once it has freed a block this large, glibc reuses chunks instead of mapping each anew


def _run_command() -> int:
    try:
        if sys.stdout is None:
            raise Error("standard output is closed")
        exit_code: int = _mkltrace.main(prog_name="mkltrace", standalone_mode=False)
        return exit_code
    except (click.Abort, KeyboardInterrupt):
        return INTERRUPTED
    except click.ClickException as error:
        complain(error.format_message())
    except (Error, OSError) as error:
        complain(str(error))
    except MemoryError:
        complain("out of memory: try a lower --max-shapes")
    return TROUBLE
