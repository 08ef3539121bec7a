"""What one pass over the calls, or one replay, is asked to do."""

from collections.abc import Callable, Sequence
from threading import Event
from typing import NamedTuple

from mkltrace.model.selection import Selection
from mkltrace.model.subtotals import OriginLimit

MAX_SHAPES = 1_000_000
DEFAULT_BUDGET_NS = 20 * 10**9
MAX_THREADS = 4096
TRACE_BLAS = "blas"  # the value of --trace that means the tracer; the others name a library's own log
DEFAULT_TRACE = (TRACE_BLAS, "mkl")
OPERAND_MODES = ("auto", "all", "off")  # the values of --operands, the default first


class Window(NamedTuple):
    """The filters that need single calls in their order. They apply in the order of these fields."""

    warmup: int = 0
    skip: int = 0
    max_calls: int | None = None
    max_time_ns: int | None = None
    min_time_ns: int = 0

    @property
    def keeps_all(self) -> bool:
        return self == Window()

    @property
    def spans_files(self) -> bool:
        """Return whether what it keeps of one file depends on the files before."""
        return bool(self.skip or self.max_calls or self.max_time_ns)


class IngestOptions(NamedTuple):
    selection: Selection = Selection()
    window: Window = Window()
    phase: str | None = None  # a regular expression for the lines that start one
    slowest: int = 10  # single calls to keep, for each section
    max_shapes: int = MAX_SHAPES
    # The origin is a call's file and rank. Thousands of ranks times thousands of shapes
    # is too much to keep unless somebody asks.
    keep_origin: bool = True
    origin_limit: OriginLimit | None = None  # None keeps the shapes of every origin
    jobs: int = 1
    read_to_end: bool = False  # count the calls after the window as left out, as a traced program must go on
    for_diff: bool = False


class ReplayOptions(NamedTuple):
    libraries: Sequence[str] = ()  # names or paths; those that are installed by default
    threads: Sequence[int] = ()
    budget_ns: int = DEFAULT_BUDGET_NS


class ReplayControls(NamedTuple):
    """How the caller of a replay stops it and watches it."""

    stop: Event
    on_progress: Callable[[float], object] = lambda share: None  # of the budget that is spent
