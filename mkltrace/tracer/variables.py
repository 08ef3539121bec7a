"""The environment variables that tell what a process is. It imports next to nothing, as `region` needs it."""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

READERS = "MKLTRACE_READERS"  # the folders of those who read what the tracer records
PLACE = "MKLTRACE_TMPDIR"  # where to make such a folder
TRACING = "MKLTRACE_TRACING"  # set by `run`, so that `region` prints its markers where the tracer is missing
MKL_SWITCH = "MKL_VERBOSE"
OUTPUT_FILE = "MKL_VERBOSE_OUTPUT_FILE"
ONEDNN_SWITCHES = ("ONEDNN_VERBOSE", "DNNL_VERBOSE", "MKLDNN_VERBOSE")  # it obeys the first that is set
OFF = ("", "0", "none")  # the values with which a switch is off

# Each launcher's variable for the rank, with that for the number of ranks. Where nothing else tells which launcher is
# the innermost, the first counts. The schedulers come last: around mpirun they number the nodes' daemons.
RANK_VARIABLES = {
    "OMPI_COMM_WORLD_RANK": "OMPI_COMM_WORLD_SIZE",
    "MV2_COMM_WORLD_RANK": "MV2_COMM_WORLD_SIZE",  # MVAPICH
    "MVP_COMM_WORLD_RANK": "MVP_COMM_WORLD_SIZE",
    "PMIX_RANK": "OMPI_COMM_WORLD_SIZE",  # PMIx has no such variable of its own
    "PMI_RANK": "PMI_SIZE",  # MPICH, Intel MPI
    "PMI_ID": "",
    "MPIRUN_RANK": "",  # mpirun_rsh
    "MPI_RANKID": "",  # Platform MPI
    "MPT_MPI_RANK": "",  # HPE MPT
    "MP_CHILD": "",  # IBM POE
    "PALS_RANKID": "",
    "ALPS_APP_PE": "",
    "JSM_NAMESPACE_RANK": "",
    "FLUX_TASK_RANK": "",
    "HOROVOD_RANK": "",
    "RANK": "WORLD_SIZE",  # PyTorch's convention, which DeepSpeed and Accelerate follow
    "SLURM_PROCID": "SLURM_STEP_NUM_TASKS",
}
SIZE_VARIABLES = tuple(sorted(set(RANK_VARIABLES.values()) - {""}))
UNDER_TORCHRUN = "TORCHELASTIC_RUN_ID"
_SET_BY_SRUN = ("PMIX_RANK", "PMI_RANK", "SLURM_PROCID")


def rank_in(environment: Mapping[str, str]) -> int | None:
    """Return the rank that the innermost launcher gave to this process, or to a descendant with that environment."""
    name = _innermost_rank_variable(environment)
    return int(environment[name]) if name else None


def rank_count_in(environment: Mapping[str, str]) -> int:
    """Return how many ranks the innermost launcher has started, or 0 if it does not say."""
    name = _innermost_rank_variable(environment)
    return _size_for(name, environment) if name and name != "RANK" else 0  # torchrun starts only one node's


def _innermost_rank_variable(environment: Mapping[str, str]) -> str | None:
    """Return the variable of the launcher that numbers the program's processes. It inherits those of outer ones."""
    names = [name for name in RANK_VARIABLES if environment.get(name, "").isdecimal()]
    if len(names) <= 1:
        return next(iter(names), None)

    def outwardness(name: str) -> tuple[int, ...]:
        size = _size_for(name, environment)
        is_torchrun_s = name == "RANK" and UNDER_TORCHRUN in environment
        # A bare RANK may be a matrix's. It outranks only SLURM_PROCID, which a batch script has too.
        is_doubtful = name == "RANK" and not (size or is_torchrun_s) and set(names) != {"RANK", "SLURM_PROCID"}
        is_srun_s = name in _SET_BY_SRUN and environment[name] == environment.get("SLURM_PROCID")
        is_alone = size == 1
        age = _generations_with(name, environment)
        return is_alone, is_doubtful, age, not is_torchrun_s, is_srun_s, -size

    return min(names, key=outwardness)


def _size_for(name: str, environment: Mapping[str, str]) -> int:
    size = environment.get(RANK_VARIABLES[name], "")
    return int(size) if size.isdecimal() else 0


def _generations_with(name: str, environment: Mapping[str, str]) -> int:
    """Count the processes, from this one up, that were started with the same rank and size under that name."""
    names = name, RANK_VARIABLES[name]
    lineage = _environments_of_lineage()
    differs = (any(outer.get(each) != environment.get(each) for each in names) for outer in lineage)
    return next((generation for generation, is_other in enumerate(differs) if is_other), len(lineage))


@cache
def _environments_of_lineage() -> list[dict[str, str]]:
    """Return the environments with which this process and its ancestors were started, as far as they may be read."""
    environments, pid = [], os.getpid()
    with suppress(OSError):
        while pid:
            with open(f"/proc/{pid}/environ", "rb") as variables, open(f"/proc/{pid}/stat", "rb") as status:
                entries = os.fsdecode(variables.read()).split("\0")
                pid = int(status.read().rpartition(b")")[2].split()[1])
            environments.append(dict(entry.partition("=")[::2] for entry in entries))
    return environments


def may_have_tracer() -> bool:
    return READERS in os.environ or _has_hidden_tracer()


@cache
def _has_hidden_tracer() -> bool:
    """Return whether it is loaded, as in a child with an environment of its own: see c/environment.h."""
    with suppress(OSError), open("/proc/self/maps", "rb") as maps:
        return b"_mkltrace_tracer" in maps.read()
    return False


def logs_mkl(environment: Mapping[str, str]) -> bool:
    return environment.get(MKL_SWITCH) in ("1", "2")
