"""`mkltrace.tune`, which returns the JSON of that command as a dictionary."""

import os
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from threading import Event

from mkltrace.api.advice import checked_libraries, checked_threads
from mkltrace.api.arguments import as_list, checked_time_ns
from mkltrace.api.profiles import StrPath
from mkltrace.api.rows import TuneResult
from mkltrace.errors import Error
from mkltrace.model.options import ReplayControls
from mkltrace.model.tuning import DEFAULT_TUNE_BUDGET_NS, TuneOptions
from mkltrace.render.json import tune_document
from mkltrace.system import require_linux


def tune(
    command: StrPath | Sequence[StrPath],
    *,
    libraries: StrPath | Iterable[StrPath] = (),
    threads: int | Iterable[int] = (),
    budget_s: float = DEFAULT_TUNE_BUDGET_NS / 1e9,
    check: str | None = None,
    stdin: StrPath | None = None,
) -> TuneResult:
    """Run a program several times, on each library and thread count. Returns the JSON of `mkltrace tune`.

    `command` is a list of words, and `stdin` the file that each run reads. Raises Error if the program fails as it is.
    """
    require_linux("tune")
    from mkltrace.commands import tune as tune_command  # noqa: PLC0415

    given = as_list(command)
    words = [os.fspath(each) for each in given if isinstance(each, str | os.PathLike)]
    if not words or len(words) < len(given) or any("\0" in word for word in words):
        raise Error(f"command is a list of words such as ['./app', '100'], not {command!r}")
    if not isinstance(check, str | None):
        raise Error(f"check is a line for sh, not {check!r}")
    budget_ns = checked_time_ns("budget_s", budget_s, may_be_zero=False)
    options = TuneOptions(checked_libraries(libraries), checked_threads(threads), budget_ns, check)
    with nullcontext() if stdin is None else open(stdin, "rb") as file:
        report = tune_command.tune(words, file.fileno() if file else None, options, ReplayControls(stop=Event()))
    return tune_document(report)
