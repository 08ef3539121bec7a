"""What running a program gives, whether its calls come from a log or from the tracer."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from mkltrace.files.compression import compressing
from mkltrace.files.paths import source_name
from mkltrace.model.profile import Profile
from mkltrace.text import shorten

Item = TypeVar("Item")

_MAX_NAME = 40


class Traced(NamedTuple):
    command: Sequence[str]
    profile: Profile
    exit_code: int
    log_problems: list[str]  # the raw log could not be written, which leaves the profile complete
    unlogged_libraries: list[str]  # that it loaded, if it logged no call


def source_name_of(command: Sequence[str], rank: int | None, log_path: str | None) -> str:
    name = shorten(shlex.join(command), _MAX_NAME)
    return source_name(log_path or (name if rank is None else f"{name} (rank {rank})"))


def copied_to(path: str, items: Iterator[Item], encode: Callable[[Item], bytes], problems: list[str]) -> Iterator[Item]:
    """Written in place, so that a killed job keeps what it logged. A full disk must not stop the program."""
    try:
        with open(path, "wb") as file, compressing(file, path) as writer:
            for item in items:
                yield item
                writer.write(encode(item))
    except OSError as error:
        problems.append(f"cannot write {path}: {error.strerror}")
    yield from items
