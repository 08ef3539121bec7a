"""What a traced program is told, and what its launcher tells us."""

import re
from collections.abc import Iterable, Mapping

from mkltrace.dialects import DIALECTS

# Slurm's comes last: under mpirun inside a job it numbers the nodes' daemons, not the ranks.
RANK_VARIABLES = ("OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID", "ALPS_APP_PE", "SLURM_PROCID")

# Buffered, a program's own lines would come late, and after calls that they preceded.
_UNBUFFERED = {"PYTHONUNBUFFERED": "1", "GFORTRAN_UNBUFFERED_PRECONNECTED": "y"}


def rank_in(environment: Mapping[str, str]) -> int | None:
    return next((int(value) for name in RANK_VARIABLES if (value := environment.get(name, "")).isdecimal()), None)


def parse_ranks(text: str) -> list[range]:
    spans = [re.fullmatch(r"\s*([0-9]{1,9})(?:-([0-9]{1,9}))?\s*", part) for part in text.split(",")]
    ranges = [range(int(span[1]), int(span[2] or span[1]) + 1) for span in spans if span]
    if len(ranges) < len(spans) or not all(ranges):
        raise ValueError(f"{text!r} is not a list of ranks such as 0,4-7")
    return ranges


def traced_environment(environment: Mapping[str, str], libraries: Iterable[str]) -> dict[str, str]:
    traced = _UNBUFFERED | dict(environment)
    traced.pop("MKL_VERBOSE_OUTPUT_FILE", None)
    for library in libraries:
        for name, value in DIALECTS[library].environment.items():
            if (value, traced.get(name)) != ("1", "2"):  # 2 is more: times on a GPU, oneDNN's creations
                traced[name] = value
    return traced
