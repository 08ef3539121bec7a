"""What a pass is asked to do, and how its caller watches and stops it."""

from collections.abc import Callable
from dataclasses import dataclass
from threading import Event
from typing import NamedTuple

from mkltrace.model.selection import Selection

MAX_SHAPES = 1_000_000


class Window(NamedTuple):
    """The filters that need single calls in their order. They apply in the order of these fields."""

    warmup: int = 0
    skip: int = 0
    max_calls: int | None = None
    max_time_ns: int | None = None
    min_time_ns: int = 0

    @property
    def spans_files(self) -> bool:
        return bool(self.skip or self.max_calls or self.max_time_ns)


class Options(NamedTuple):
    selection: Selection = Selection()
    window: Window = Window()
    phase: str | None = None
    slowest: int = 10
    max_shapes: int = MAX_SHAPES
    # Thousands of ranks times thousands of shapes is too much to keep unless somebody asks.
    by_origin: bool = True
    jobs: int = 1
    read_to_end: bool = False  # count the calls after a window as left out, as a traced program must go on
    for_diff: bool = False


@dataclass(eq=False, repr=False)
class Controls:
    stop: Event
    on_bytes: Callable[[int], object] | None = None  # as they are read, before decompression
    on_own_output: Callable[[bytes], object] | None = None  # the program's own text
