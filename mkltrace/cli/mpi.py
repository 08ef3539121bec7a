"""--mpi: rank 0 runs the command, and the other ranks read its files."""

from typing import Any

import click

from mkltrace.errors import Error
from mkltrace.model.profile import Profile
from mkltrace.pipeline.options import Options
from mkltrace.pipeline.read import read_paths
from mkltrace.sources.files import STDIN

_TASKS_PER_RANK = 4  # so that one slow file system server does not hold all up


def read_with_mpi(files: list[str], options: Options, passthrough: bool) -> Profile:
    if STDIN in files:
        raise Error("--mpi needs files, not standard input")
    if passthrough or options.window.spans_files:
        raise Error("--passthrough, --skip, --max-calls and --max-time read in order, so they do not go with --mpi")
    try:
        from mpi4py import MPI
        from mpi4py.futures import MPICommExecutor
    except (ImportError, OSError, RuntimeError) as error:
        raise Error(f"--mpi needs mpi4py (mkltrace's extra `mpi`) and an MPI library: {error}") from None
    executor: Any  # a concurrent.futures.Executor on rank 0, though its stubs do not say so
    with MPICommExecutor() as executor:
        if executor is not None:
            tasks = _TASKS_PER_RANK * max(MPI.COMM_WORLD.size - 1, 1)
            return read_paths(files, options, executor=executor, tasks=tasks)
    raise click.exceptions.Exit(0)
