"""The %%mkltrace cell magic. Only `%load_ext mkltrace` imports this module, so IPython is no dependency."""

import argparse
import atexit
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn

from IPython.core.error import UsageError

from mkltrace.api.capturing import capture
from mkltrace.api.cells import Cell, Shell
from mkltrace.api.profiles import Profile, checked_fields, report_options
from mkltrace.commands.capture import standing_by
from mkltrace.errors import Error
from mkltrace.render.html.tables import notebook_fragment
from mkltrace.render.screen import Screen
from mkltrace.render.terminal import render_terminal
from mkltrace.reports.report import ReportOptions
from mkltrace.text import printable

_WHILE_LOADED = ExitStack()
atexit.register(_WHILE_LOADED.close)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Error(message)


def load_ipython_extension(shell: Shell) -> None:
    def mkltrace(line: str, body: str) -> object:
        with _errors_in_one_line():
            arguments = _parser().parse_args(_words_of(line))
            options = _checked_options(arguments)
            cell = Cell(shell, f"%%mkltrace {line}", body)
            _run_and_report(cell, shell, arguments, options)
        return cell.result()

    mkltrace.__doc__ = _parser().format_help()
    shell.register_magic_function(mkltrace, magic_kind="cell")
    with _errors_in_one_line():
        _WHILE_LOADED.enter_context(standing_by())  # joblib keeps the workers of an untraced cell for a traced one


def unload_ipython_extension(shell: Shell) -> None:
    shell.magics_manager.magics["cell"].pop("mkltrace", None)
    _WHILE_LOADED.close()


def _parser() -> _Parser:
    description = "Run the cell, and report on its BLAS, LAPACK and FFT calls. The options are the command line's."
    parser = _Parser("%%mkltrace", description=description, add_help=False, allow_abbrev=False)
    parser.add_argument("variable", nargs="?", metavar="VARIABLE", help="keep the Profile of all calls under this name")
    parser.add_argument("-n", dest="rows", type=int, metavar="N", help="rows in each table, 0 for all")
    parser.add_argument("--sort", default="time", metavar="COLUMN", help="order by this column")
    lists = {
        "--view": "show these tables: summary, sites, name, args, raw, tree, hist",
        "--by": "group by these fields or arguments",
        "--columns": "show these columns",
        "--only": "keep these routines: '?gemm*,fft'",
        "--exclude": "leave these routines out",
        "--region": "keep the calls in these regions",
    }
    for flag, help_text in lists.items():
        parser.add_argument(flag, action="append", default=[], metavar="A,B", help=help_text)
    return parser


def _words_of(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError as error:
        raise Error(str(error).lower()) from None


def _checked_options(arguments: argparse.Namespace) -> ReportOptions:
    """Return the report's options, checked before the cell runs, which may take long."""
    if arguments.variable is not None and not arguments.variable.isidentifier():
        raise Error(f"{arguments.variable!r} is no name for a variable")
    Profile().select(*arguments.only, exclude=arguments.exclude)
    views = arguments.view or ([] if arguments.by else ["summary", "sites", "name"])
    return report_options(views, arguments.by, arguments.rows, arguments.columns, arguments.sort, None)


def _run_and_report(cell: Cell, shell: Shell, arguments: argparse.Namespace, options: ReportOptions) -> None:
    trace, trouble = _traced(cell)
    if arguments.variable:
        shell.user_ns[arguments.variable] = trace
    try:
        if trace.calls or not trouble:
            _show(_selected(trace, arguments), options, shell)
    except Error as error:
        trouble = error
    if trouble and not cell.has_failed:  # as with `capture` itself, the cell's own error matters more
        raise trouble


def _traced(cell: Cell) -> tuple[Profile, Error | None]:
    """Run the cell, and return its calls and why some may be missing. Without a tracer it does not run."""
    trace = Profile()
    try:
        with capture() as trace:
            cell.run()
    except Error as refusal:
        return trace, refusal
    return trace, None


def _selected(trace: Profile, arguments: argparse.Namespace) -> Profile:
    if arguments.by and trace.calls:
        checked_fields(arguments.by, trace._model.tallies)
    return trace.select(*arguments.only, exclude=arguments.exclude, region=",".join(arguments.region) or None)


def _show(profile: Profile, options: ReportOptions, shell: Shell) -> None:
    """Publish the report as HTML for a notebook, and as text for a terminal."""
    if not (profile.calls or profile._model.left_out.calls):
        shell.display_pub.publish({"text/plain": "The cell made no BLAS, LAPACK or FFT calls."})
        return
    document = options.report_on(profile._model).document()
    text = "".join(render_terminal(document, Screen()))
    shell.display_pub.publish({"text/plain": text.rstrip(), "text/html": notebook_fragment(document)})


@contextmanager
def _errors_in_one_line() -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise UsageError(f"%%mkltrace: {printable(str(error))}") from None
