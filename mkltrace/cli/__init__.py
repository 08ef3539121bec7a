"""The command line: the one place that prints, and that turns errors into exit codes.

Python exits with 1 on an uncaught exception, and 1 means that a gate failed. So whatever could fail is imported
inside `main`: under a memory cap, even an import does.
"""

import gc
import os
import sys
import warnings

_TROUBLE = 2  # as in messages.py, which may be what cannot be imported
_INTERRUPTED = 130
_STDERR = 2


def main() -> None:
    gc.disable()  # a pass makes no cycles, and collections would walk a million shapes again and again
    try:
        exit_code = _run_command()
    except KeyboardInterrupt:
        exit_code = _INTERRUPTED
    except Exception as error:
        exit_code = _TROUBLE
        _report_unexpected(error)
    gc.freeze()  # spares the collection at exit
    sys.exit(exit_code)


def _run_command() -> int:
    from mkltrace.cli.group import run_command  # noqa: PLC0415
    from mkltrace.cli.messages import complain, warn  # noqa: PLC0415
    from mkltrace.errors import Error  # noqa: PLC0415

    warnings.showwarning = lambda message, *_, **__: warn(str(message))
    warnings.filterwarnings("ignore", "The global interpreter lock")  # that we turn it on is no matter in our process
    _tune_the_interpreter()
    try:
        if sys.stdout is None:
            raise Error("standard output is closed")
        return run_command()
    except (Error, OSError) as error:
        complain(str(error))
        return _TROUBLE


def _tune_the_interpreter() -> None:
    from mkltrace.arrays import tune_malloc  # noqa: PLC0415

    sys.setswitchinterval(0.00005)  # the scanning threads need the GIL only for a moment, but often
    tune_malloc()


def _report_unexpected(error: Exception) -> None:
    """With no more than is loaded already."""
    try:
        if sys.flags.dev_mode:
            sys.excepthook(type(error), error, error.__traceback__)
        error.__traceback__ = None  # which frees what the failed command held
        os.write(_STDERR, f"mkltrace: {_describe(error)}\n".encode(errors="backslashreplace"))
    except (OSError, MemoryError):
        return  # the exit code still tells


def _describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory: try a lower --max-shapes, or -j 1"
    detail = ascii(" ".join(str(error).split()))[1:-1]
    return f"unexpected {type(error).__name__}: {detail} (is memory limited? PYTHONDEVMODE=1 shows where it arose)"
