"""Run the body of a cell magic as IPython runs an ordinary cell.

The shell's own `run_cell` would give it the next cell's number, and would hide its failure from "Run all".
"""

import ast
from types import CodeType
from typing import Any, TypeAlias

from mkltrace.errors import Error

Shell: TypeAlias = Any  # IPython's InteractiveShell, which has few annotations


class Cell:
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
        """IPython lets an exception bring its own text. On its way up it will gain the frames of the magic."""
        if error.__traceback__ and not hasattr(error, "_render_traceback_"):
            below_run = error.__traceback__.tb_next
            lines = self._shell.InteractiveTB.structured_traceback(type(error), error, below_run, tb_offset=0)
            vars(error)["_render_traceback_"] = lines.copy  # unlike a lambda, this can be pickled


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
