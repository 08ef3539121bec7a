"""The environment variables that tell what a process is. It imports next to nothing, as `region` needs it."""

from collections.abc import Mapping

READERS = "MKLTRACE_READERS"  # the folders of those who read what the tracer records
TRACING = "MKLTRACE_TRACING"  # set by `run`, so that `region` prints its markers where the tracer is missing
MKL_SWITCH = "MKL_VERBOSE"
OUTPUT_FILE = "MKL_VERBOSE_OUTPUT_FILE"
ONEDNN_SWITCHES = ("ONEDNN_VERBOSE", "DNNL_VERBOSE", "MKLDNN_VERBOSE")  # it obeys the first that is set
OFF = ("", "0", "none")  # the values with which a switch is off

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


def rank_in(environment: Mapping[str, str]) -> int | None:
    # torchrun is often started by another launcher, once for each node.
    names = ("RANK", *RANK_VARIABLES) if UNDER_TORCHRUN in environment else RANK_VARIABLES
    for name in names:
        if environment.get(name, "").isdecimal():
            return int(environment[name])
    return None


def rank_count_in(environment: Mapping[str, str]) -> int:
    """Return how many ranks the launcher has started, or 0 if it does not say."""
    sizes = (environment.get(name, "") for name in SIZE_VARIABLES)
    return next((int(size) for size in sizes if size.isdecimal()), 0)


def logs_mkl(environment: Mapping[str, str]) -> bool:
    return environment.get(MKL_SWITCH) in ("1", "2")
