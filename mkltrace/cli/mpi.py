"""--mpi: rank 0 runs the command, and the other ranks read its files."""

from importlib import import_module

import click

from mkltrace.commands.ingest import ingest_paths
from mkltrace.errors import Error
from mkltrace.files.paths import STDIN
from mkltrace.model.options import IngestOptions
from mkltrace.model.profile import Profile

_TASKS_PER_RANK = 4  # so that one slow file system server does not hold all up


def ingest_with_mpi(files: list[str], options: IngestOptions, passthrough: bool) -> Profile:
    """Return the profile of the files on rank 0. The other ranks exit when their work is done."""
    if STDIN in files:
        raise Error("--mpi needs files, not standard input")
    if passthrough or options.window.spans_files:
        raise Error("--passthrough, --skip, --max-calls and --max-time read in order, so they do not go with --mpi")
    try:  # it is optional, and importing it starts MPI
        mpi, futures = import_module("mpi4py.MPI"), import_module("mpi4py.futures")
    except (ImportError, OSError, RuntimeError) as error:
        raise Error(f"--mpi needs mpi4py (mkltrace's extra `mpi`) and an MPI library: {error}") from None
    with futures.MPICommExecutor() as executor:
        if executor is not None:
            workers = max(mpi.COMM_WORLD.size - 1, 1)
            return ingest_paths(files, options, executor=executor, max_tasks=_TASKS_PER_RANK * workers)
    raise click.exceptions.Exit(0)
