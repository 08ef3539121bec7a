"""mkltrace.region. This module imports next to nothing, as programs keep it in production."""

from __future__ import annotations

from contextlib import ContextDecorator, suppress

from mkltrace.tracing.destination import is_logging, write_to_log


class region(ContextDecorator):
    """Name a part of the program, as a context manager, a decorator, or with `start` and `stop`."""

    def __init__(self, name: str) -> None:
        self._name = name

    def start(self) -> None:
        self._mark("BEGIN")

    def stop(self) -> None:
        self._mark("END")

    def __enter__(self) -> region:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _mark(self, action: str) -> None:
        if is_logging():
            name = " ".join(self._name.splitlines())
            with suppress(OSError):  # tracing must not break the program
                write_to_log(f"MKLTRACE_{action} {name}\n".encode(errors="backslashreplace"))
