"""Measure what MKL's log adds to a call on this machine, by tracing a probe in the way that the program was."""

import os
import subprocess
import sys
import time
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from threading import Event

from mkltrace.files.blocks import read_pipe
from mkltrace.launch.arrivals import needs_timing
from mkltrace.launch.channel import open_channel
from mkltrace.launch.environment import traced_environment
from mkltrace.launch.inlet import Inlet
from mkltrace.launch.libraries import MKL, Library

_PROBE = Path(__file__).with_name("call_cost_probe.py")
# It takes 0.1 s. But where a processor's name lacks its GHz, MKL spends up to 1 s on those for its banner.
_TIMEOUT_S = 3
_QUICK_START = {"MKL_THREADING_LAYER": "SEQUENTIAL"}  # needs no OpenMP library, which only the program may find


def measure_call_cost(loaded: Iterable[Library], uses_inlet: bool) -> int | None:
    """In nanoseconds, or None if that fails. Without an MKL to load, it is the cost of writing a line."""
    command = [sys.executable, "-I", "-S", str(_PROBE)]
    if runtime := _runtime_of(loaded):
        command.append(runtime)
    try:
        cost_ns = int(_answer_of(command, uses_inlet))
    except (OSError, ValueError):
        return None
    return cost_ns if cost_ns > 0 else None


def _runtime_of(loaded: Iterable[Library]) -> str | None:
    """Of MKL's libraries only libmkl_rt can be loaded alone. It lies beside the others."""
    for library in sorted(loaded):
        path = Path(library.path)
        if library.name == MKL and path.name.startswith("libmkl_"):
            return min(map(str, path.parent.glob("libmkl_rt.so*")), default=None)
    return None


def _answer_of(command: list[str], uses_inlet: bool) -> bytes:
    """What the probe says on stderr, while we take its log."""
    with ExitStack() as cleanup:
        our_end, its_end = open_channel()
        cleanup.callback(os.close, our_end)
        with open(its_end, "wb") as stdout:
            inlet = Inlet(its_end, wants_parts=False) if uses_inlet else None
            if inlet:
                cleanup.callback(inlet.remove)
            environment = traced_environment(os.environ, ["mkl"], inlet.path if inlet else None) | _QUICK_START
            probe = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.PIPE, env=environment
            )
        if not _drain_in_time(our_end):
            probe.kill()
        _, said = probe.communicate()
    return said if probe.returncode == 0 else b""


def _drain_in_time(descriptor: int) -> bool:
    """Read as `run` does, since waking the reader is part of the cost."""
    deadline = time.monotonic() + _TIMEOUT_S
    return all(time.monotonic() < deadline for _ in read_pipe(descriptor, Event(), needs_timing))
