"""Where this process's log goes. It imports next to nothing, as programs keep `region` in production."""

from __future__ import annotations

import os

TRACING = "MKLTRACE_TRACING"  # set by `run`, whatever library it traces
READER_HOST = "MKLTRACE_HOST"  # set by `run` and `capture`: the machine whose clock they go by
READERS = "MKLTRACE_READERS"  # the folders of those who read what the tracer records
OUTPUT_FILE = "MKL_VERBOSE_OUTPUT_FILE"
INLET_NAME = "mkltrace-inlet"
INSERT = b"MKLTRACE_INSERT "  # starts a line that the reader takes out of the log: see inserts.py
ONEDNN_SWITCHES = ("ONEDNN_VERBOSE", "DNNL_VERBOSE", "MKLDNN_VERBOSE")  # it obeys the first that is set
OFF = ("", "0", "none")  # the values with which a switch is off

# With a plain pipe nobody sets TRACING, and only the library's own switch tells that somebody reads.
_SWITCHES = (TRACING, "MKL_VERBOSE", *ONEDNN_SWITCHES, "CUBLAS_LOGINFO_DBG")
_MARKERS = (b"MKLTRACE_BEGIN", b"MKLTRACE_END")
_STDOUT = 1


def is_logging() -> bool:
    return any(os.environ.get(name, "") not in OFF for name in _SWITCHES)


def shares_the_reader_s_clock() -> bool:
    """A plain pipe has no clock, and a rank on another node has another."""
    return READER_HOST in os.environ and os.environ[READER_HOST] == os.uname().nodename


def log_file() -> str | None:
    """Where MKL's lines go at present; None for stdout."""
    return os.environ.get(OUTPUT_FILE) or None


def write_to_log(data: bytes) -> None:
    """Past Python's buffers, to keep its place among MKL's lines."""
    path = log_file()
    descriptor = _try_to_open(path) if path else None
    if descriptor is None:  # MKL then prints to stdout too
        descriptor = os.dup(_STDOUT)
    elif path and path.endswith(INLET_NAME) and data.startswith(_MARKERS):
        data = INSERT + data
    with open(descriptor, "wb") as file:
        file.write(data)


def _try_to_open(path: str) -> int | None:
    try:
        return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    except OSError:
        return None
