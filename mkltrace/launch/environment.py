"""What a traced program is told, and what its launcher tells us."""

import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

from mkltrace.launch.destination import OFF, ONEDNN_SWITCHES, OUTPUT_FILE, READER_HOST, TRACING
from mkltrace.logs.dialects import DIALECTS

# Launchers nest, and the inner one numbers the program's processes. So torchrun's comes first, and the schedulers'
# come last: under mpirun inside a job they number the nodes' daemons, not the ranks.
RANK_VARIABLES = (
    "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_RANK",  # MVAPICH
    "MVP_COMM_WORLD_RANK",
    "PMIX_RANK",
    "PMI_RANK",  # MPICH, Intel MPI
    "PMI_ID",
    "MPIRUN_RANK",  # mpirun_rsh
    "MPI_RANKID",  # Platform MPI
    "MPT_MPI_RANK",  # HPE MPT
    "MP_CHILD",  # IBM POE
    "PALS_RANKID",
    "ALPS_APP_PE",
    "JSM_NAMESPACE_RANK",
    "FLUX_TASK_RANK",
    "HOROVOD_RANK",
    "RANK",  # PyTorch's convention, which DeepSpeed and Accelerate follow
    "SLURM_PROCID",
)
UNDER_TORCHRUN = "TORCHELASTIC_RUN_ID"
SIZE_VARIABLES = ("OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS")  # how many ranks
BLIS_THREAD_VARIABLES = ("BLIS_NUM_THREADS", "OMP_NUM_THREADS")

# Buffered, a program's own lines would come late, and after calls that they preceded.
_UNBUFFERED = {"PYTHONUNBUFFERED": "1", "GFORTRAN_UNBUFFERED_PRECONNECTED": "y"}

_ONEDNN_FLAGS_WITH_CALLS = {"1", "2", "all", "profile", "profile_exec"}


def rank_in(environment: Mapping[str, str]) -> int | None:
    # torchrun is often started by another launcher, once for each node.
    names = ("RANK", *RANK_VARIABLES) if UNDER_TORCHRUN in environment else RANK_VARIABLES
    for name in names:
        if environment.get(name, "").isdecimal():
            return int(environment[name])
    return None


def traced_environment(
    environment: Mapping[str, str], libraries: Collection[str], inlet_path: str | None = None
) -> dict[str, str]:
    """MKL's lines go to the inlet, if there is one. Those of other libraries can only go to stdout."""
    traced = _UNBUFFERED | dict(environment)
    if not libraries:  # the tracer needs no log, and leaves alone one that the user has asked for
        return traced
    traced |= {TRACING: "1", READER_HOST: os.uname().nodename}
    traced.pop(OUTPUT_FILE, None)
    if inlet_path:
        traced[OUTPUT_FILE] = inlet_path

    for library in libraries:
        for name, value in DIALECTS[library].environment.items():
            traced[name] = _switched_on(name, value, environment)
        if library != "mkl" or not inlet_path:
            traced["PYTEST_ADDOPTS"] = _leaving_stdout_alone(environment.get("PYTEST_ADDOPTS", ""))
    return traced


def _switched_on(name: str, value: str, environment: Mapping[str, str]) -> str:
    """The value that a library needs, with whatever more the user has asked of it."""
    if name in ONEDNN_SWITCHES:
        given = [environment[each] for each in (name, *ONEDNN_SWITCHES) if environment.get(each, "") not in OFF]
        return _with_onednn_calls(given[0]) if given else value
    user_asks_for_more = value == "1" and environment.get(name) == "2"  # times on a GPU
    return "2" if user_asks_for_more else value


def _with_onednn_calls(flags: str) -> str:
    """oneDNN reads them from left to right, and `none` or 0 clears those before it."""
    logs_calls = False
    for flag in flags.lower().split(","):
        if flag in ("0", "none"):
            logs_calls = False
        elif flag in _ONEDNN_FLAGS_WITH_CALLS:
            logs_calls = True
    return flags if logs_calls else f"{flags},profile_exec"


def _leaving_stdout_alone(pytest_options: str) -> str:
    """pytest then captures what Python prints, but not descriptor 1. A later option of the user's wins."""
    return f"--capture=sys {pytest_options}".strip()


@contextmanager
def variables_set(variables: dict[str, str]) -> Iterator[None]:
    """In this process, for the children that it starts meanwhile."""
    before = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(before)
