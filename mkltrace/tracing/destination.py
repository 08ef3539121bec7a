"""Where this process's log goes. It imports next to nothing, as programs keep `region` in production."""

from __future__ import annotations

import os

_SWITCHES = ("MKL_VERBOSE", "ONEDNN_VERBOSE", "CUBLAS_LOGINFO_DBG")

capture_files: list[str] = []  # of the captures in progress, innermost last


def is_logging() -> bool:
    return bool(capture_files) or any(os.environ.get(name, "0") not in ("", "0") for name in _SWITCHES)


def log_file() -> str | None:
    """Where MKL's lines go at present; None for stdout."""
    if capture_files:
        return capture_files[-1]
    return os.environ.get("MKL_VERBOSE_OUTPUT_FILE") or None


def write_to_log(data: bytes) -> None:
    """Past Python's buffers, to keep its place among MKL's lines."""
    path = log_file()
    with open(path, "ab") if path else open(1, "wb", closefd=False) as file:
        file.write(data)
