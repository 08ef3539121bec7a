"""The %%mkltrace cell magic. Only `%load_ext mkltrace` imports this module, so IPython is no dependency."""

import argparse
import ast
import atexit
import shlex
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import CodeType
from typing import Any, NoReturn, TypeAlias

from IPython.core.error import UsageError

from mkltrace.api.capture import capture
from mkltrace.api.profiles import Profile, checked_fields, report_options
from mkltrace.commands.reading import has_calls
from mkltrace.errors import Error
from mkltrace.model.options import OPERAND_MODES
from mkltrace.render.html.tables import notebook_fragment
from mkltrace.render.report import as_text
from mkltrace.render.screen import Screen
from mkltrace.reports.report import Report
from mkltrace.reports.report_options import NOTEBOOK_VIEWS, ReportOptions
from mkltrace.system import require_linux
from mkltrace.text import printable

_WHILE_LOADED = ExitStack()
atexit.register(_WHILE_LOADED.close)
Shell: TypeAlias = Any  # IPython's InteractiveShell, which has few annotations


class Cell:
    """The body of the magic, run as IPython runs an ordinary cell.

    The shell's own `run_cell` would give it the next cell's number, and would hide its failure from "Run all".
    """

    def __init__(self, shell: Shell, first_line: str, body: str) -> None:
        self._shell = shell
        self._value: object = None
        self._error: BaseException | None = None
        try:
            self._statements, self._last_expression = _compiled(shell, first_line, body)
        except SyntaxError:
            shell.showsyntaxerror()  # if it were raised, it would show the frames of the magic too
            raise Error("the cell was not run") from None

    @property
    def has_failed(self) -> bool:
        return self._error is not None

    def run(self) -> None:
        """Run the cell. What it raises waits for `result`, also if it was interrupted."""
        namespaces = self._shell.user_global_ns, self._shell.user_ns
        try:
            exec(self._statements, *namespaces)
            if self._last_expression:
                self._value = eval(self._last_expression, *namespaces)
        except BaseException as error:
            self._error = error

    def result(self) -> object:
        """Return the value of the last expression, or raise what the cell raised."""
        if self._error is None:
            return self._value
        self._hide_our_frames(self._error)
        raise self._error

    def _hide_our_frames(self, error: BaseException) -> None:
        """Give the exception the text that IPython will show, before it gains the magic's frames on its way up."""
        if error.__traceback__ and not hasattr(error, "_render_traceback_"):
            below_run = error.__traceback__.tb_next
            lines = self._shell.InteractiveTB.structured_traceback(type(error), error, below_run, tb_offset=0)
            vars(error)["_render_traceback_"] = lines.copy  # unlike a lambda, this can be pickled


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
    with _errors_in_one_line():
        require_linux("tracing a cell")
        from mkltrace.commands.capture import standing_by  # noqa: PLC0415

        shell.register_magic_function(mkltrace, magic_kind="cell")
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
    parser.add_argument("--operands", choices=OPERAND_MODES, default=OPERAND_MODES[0], help="look at the matrices")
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
    options = report_options(arguments.view, arguments.by, arguments.rows, arguments.columns, arguments.sort, None)
    return options if options.views or options.by else options._replace(views=NOTEBOOK_VIEWS)


def _run_and_report(cell: Cell, shell: Shell, arguments: argparse.Namespace, options: ReportOptions) -> None:
    trace, trouble = _traced(cell, arguments.operands)
    if arguments.variable:
        shell.user_ns[arguments.variable] = trace
    try:
        if trace.calls or not trouble:
            _show(_selected(trace, arguments), options, shell)
    except Error as error:
        trouble = error
    if trouble and not cell.has_failed:  # as with `capture` itself, the cell's own error matters more
        raise trouble


def _traced(cell: Cell, operands: str) -> tuple[Profile, Error | None]:
    """Run the cell, and return its calls and why some may be missing. Without a tracer it does not run."""
    trace = Profile()
    try:
        with capture(operands=operands) as trace:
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
    if not has_calls(profile._model):
        shell.display_pub.publish({"text/plain": "The cell made no BLAS, LAPACK or FFT calls."})
        return
    report = Report.of(profile._model, options)
    text = "".join(as_text(report, Screen()))
    shell.display_pub.publish({"text/plain": text.rstrip(), "text/html": notebook_fragment(report)})


@contextmanager
def _errors_in_one_line() -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise UsageError(f"%%mkltrace: {printable(str(error))}") from None


def _compiled(shell: Shell, first_line: str, body: str) -> tuple[CodeType, CodeType | None]:
    """Return the statements, and apart from them the last expression if it is to be displayed."""
    source = _as_python(shell, first_line, body)
    if shell.should_run_async(body, transformed_cell=source):
        raise Error("a top-level await cannot run under a magic: use `with mkltrace.capture()` in the cell")
    file = shell.compile.cache(source, shell.displayhook.prompt_count, raw_code=f"{first_line}\n{body}")
    module = shell.transform_ast(shell.compile.ast_parse(source, filename=file))
    is_quiet = shell.displayhook.semicolon_at_end_of_expression(source)
    last = None if is_quiet else _take_last_expression(module)
    return shell.compile(module, file, "exec"), shell.compile(last, file, "eval") if last else None


def _as_python(shell: Shell, first_line: str, body: str) -> str:
    """Return the cell as Python, with each line at the number that the user sees."""
    blank_lines = body[: len(body) - len(body.lstrip())].count("\n")
    python: str = shell.transform_cell(body)
    return f"# {first_line}\n" + "\n" * blank_lines + python


def _take_last_expression(module: ast.Module) -> ast.Expression | None:
    last = module.body[-1] if module.body else None
    if not isinstance(last, ast.Expr):
        return None
    module.body.pop()
    return ast.Expression(last.value)
