import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support import need


@pytest.fixture
def env():
    library = need(next(Path(sys.prefix, "lib").glob("libmkl_rt.so*"), None), "MKL (make real-mkl)")
    return {**os.environ, "MKL_LIBRARY": str(library), "MKL_NUM_THREADS": "1", "MKL_VERBOSE": "0"}


@pytest.fixture
def mpirun():
    need(shutil.which("ompi_info"), "Open MPI")
    command = ["mpirun", "-n", "4", "--oversubscribe"]
    command += ["--mca", "btl", "self,vader", "--mca", "oob_tcp_if_include", "lo"]  # no network
    if os.geteuid() == 0:
        command.append("--allow-run-as-root")
    return command
