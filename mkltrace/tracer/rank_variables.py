"""Tell the rank of a process from the variables that its launcher has set.

Launchers nest, as when srun starts mpirun, and a process inherits the variables of them all. The innermost one has
numbered the program's processes. `_RULES` finds that.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

# Each launcher's variable for the rank, with that for the number of ranks. Where `_RULES` leave several, the first
# counts. The schedulers come last: around mpirun they number the nodes' daemons.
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
    names = _names_in(environment)
    for rule in _RULES:
        if len(names) > 1:
            names = rule(names, environment) or names
    return names[0] if names else None


def _names_in(environment: Mapping[str, str]) -> list[str]:
    return [name for name in RANK_VARIABLES if environment.get(name, "").isdecimal()]


def _drop_single_ranks(names: list[str], environment: Mapping[str, str]) -> list[str]:
    """Drop the launchers of one process, which tell no two apart: `mpiexec -n 1` around or inside `srun -n 4`."""
    return [name for name in names if _size_for(name, environment) != 1]


def _drop_bare_rank(names: list[str], environment: Mapping[str, str]) -> list[str]:
    """Drop a RANK without WORLD_SIZE or torchrun, as it may be a matrix's: `mpirun env RANK=8 ./svd`.

    It stays if its only rival is SLURM_PROCID, which a batch script has without any launcher.
    """
    has_launcher = _size_for("RANK", environment) > 0 or UNDER_TORCHRUN in environment
    if has_launcher or set(_names_in(environment)) == {"RANK", "SLURM_PROCID"}:
        return names
    return [name for name in names if name != "RANK"]


def _keep_last_set(names: list[str], environment: Mapping[str, str]) -> list[str]:
    """Keep those that the nearest ancestor has set: in `srun mpiexec ./app`, mpiexec has srun's but not its own."""
    ages = {name: _generations_with(name, environment) for name in names}
    return [name for name in names if ages[name] == min(ages.values())]


def _keep_torchrun(names: list[str], environment: Mapping[str, str]) -> list[str]:
    """Keep torchrun's, as other launchers start it once on each node: `mpirun torchrun train.py`."""
    return [name for name in names if name == "RANK" and UNDER_TORCHRUN in environment]


def _drop_srun(names: list[str], environment: Mapping[str, str]) -> list[str]:
    """Drop SLURM_PROCID and srun's copies of it: of SLURM_PROCID=1 PMIX_RANK=1 PMI_RANK=3, the last is mpiexec's."""
    srun_rank = environment.get("SLURM_PROCID")
    return [name for name in names if not (name in _SET_BY_SRUN and environment[name] == srun_rank)]


def _keep_most_ranks(names: list[str], environment: Mapping[str, str]) -> list[str]:
    """Keep the largest launcher's, as an outer one only numbers nodes: PMI_SIZE=64 beats OMPI_COMM_WORLD_SIZE=2."""
    most = max(_size_for(name, environment) for name in names)
    return [name for name in names if _size_for(name, environment) == most]


# Each returns the variables that stay in the running. One that would leave none is skipped.
_RULES = (
    # First go those that do not number the program's processes, however late they were set.
    _drop_single_ranks,
    _drop_bare_rank,
    # The order in which the rest were set is a fact, and so comes before any guess.
    _keep_last_set,
    # /proc does not show it in a container, or for another process's variables. The surest guess comes first.
    _keep_torchrun,
    _drop_srun,
    _keep_most_ranks,
)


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
