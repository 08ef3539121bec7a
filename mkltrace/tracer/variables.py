"""The variables that switch on the tracer and the libraries' logs, and whether they are on in a process.

It imports next to nothing, as `region` needs it.
"""

import os
from collections.abc import Mapping
from contextlib import suppress
from functools import cache

TRACER_NAME = b"_mkltrace_tracer"  # how its file's name begins, in LD_PRELOAD and in a process's maps
READERS = "MKLTRACE_READERS"  # the folders of those who read what the tracer records
PLACE = "MKLTRACE_TMPDIR"  # where to make such a folder
TRACING = "MKLTRACE_TRACING"  # set by `run`, so that `region` prints its markers where the tracer is missing
TRACE_NONE = "none"  # the value of --trace with which the tracer only switches
MKL_SWITCH = "MKL_VERBOSE"
OUTPUT_FILE = "MKL_VERBOSE_OUTPUT_FILE"
ONEDNN_SWITCHES = ("ONEDNN_VERBOSE", "DNNL_VERBOSE", "MKLDNN_VERBOSE")  # it obeys the first that is set
OFF = ("", "0", "none")  # the values with which a switch is off


def may_have_tracer() -> bool:
    return READERS in os.environ or _has_hidden_tracer()


@cache
def _has_hidden_tracer() -> bool:
    """Return whether it is loaded, as in a child with an environment of its own: see c/environment.h."""
    with suppress(OSError), open("/proc/self/maps", "rb") as maps:
        return TRACER_NAME in maps.read()
    return False


def logs_mkl(environment: Mapping[str, str]) -> bool:
    return environment.get(MKL_SWITCH) in ("1", "2")
