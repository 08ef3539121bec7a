"""What a traced program is told, and what its launcher tells us."""

from collections.abc import Iterable, Mapping

from mkltrace.logs.dialects import DIALECTS

# Slurm's comes last: under mpirun inside a job it numbers the nodes' daemons, not the ranks.
RANK_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID", "ALPS_APP_PE", "SLURM_PROCID")

# Buffered, a program's own lines would come late, and after calls that they preceded.
_UNBUFFERED = {"PYTHONUNBUFFERED": "1", "GFORTRAN_UNBUFFERED_PRECONNECTED": "y"}


def rank_in(environment: Mapping[str, str]) -> int | None:
    for name in RANK_VARIABLES:
        if environment.get(name, "").isdecimal():
            return int(environment[name])
    return None


def traced_environment(environment: Mapping[str, str], libraries: Iterable[str]) -> dict[str, str]:
    traced = _UNBUFFERED | dict(environment)
    traced.pop("MKL_VERBOSE_OUTPUT_FILE", None)
    for library in libraries:
        for name, value in DIALECTS[library].environment.items():
            user_asks_for_more = value == "1" and traced.get(name) == "2"  # times on a GPU, oneDNN's creations
            if not user_asks_for_more:
                traced[name] = value
    return traced
