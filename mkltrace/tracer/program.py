"""Run a program under the tracer."""

from collections.abc import Sequence
from contextlib import closing

from mkltrace.launch.traced import Traced
from mkltrace.model.options import IngestOptions
from mkltrace.tracer.folder import Extras, Folder
from mkltrace.tracer.launch import TracedProgram


def trace_program(
    command: Sequence[str], libraries: Sequence[str], rank: int | None, log_path: str | None, options: IngestOptions
) -> Traced:
    """With "mkl" among the libraries, the tracer takes in MKL's log too."""
    extras = (Extras.MKL_LOG if "mkl" in libraries else Extras.NONE) | (Extras.EVERY_LINE if options.phase else 0)
    with closing(Folder(is_read_live=True)) as folder:
        program = TracedProgram(command, rank, folder, extras)
        from mkltrace.tracer.following import follow  # noqa: PLC0415 - while the program starts, not before

        return follow(program, log_path, options)
