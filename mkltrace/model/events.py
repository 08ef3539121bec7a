"""What a log tells besides its calls."""

from typing import Literal, NamedTuple, TypeAlias

from mkltrace.model.diagnostics import Diagnostic

UNOPTIMIZED = "unoptimized"  # the `isa` of a library whose arithmetic is done by the reference BLAS


class Banner(NamedTuple):
    """What a library says about itself before its first call."""

    version: str
    isa: str | None = None
    threading: str | None = None
    interface: str | None = None
    threads: int | None = None  # where the library says so once, and not with each call

    # Only the tracer tells these.
    file: str | None = None  # that has the kernels; it may start with ~
    build: str | None = None  # of that file
    seal: str | None = None  # of that file: see tracer/library_files.py
    lapack_file: str | None = None  # a LAPACK apart from that file, with its own build and seal
    lapack_build: str | None = None
    lapack_seal: str | None = None
    chosen_by: str | None = None  # what chose them, or the file: "OPENBLAS_CORETYPE=Nehalem", "conda"
    has_other_kernels: bool | None = None  # it chooses among those of several processors as it is loaded
    processor: str | None = None  # the widest instruction set of the one that ran the program
    cores: int | None = None  # that its process was allowed


class Failure(NamedTuple):
    """One of MKL's ERROR lines."""

    name: str  # of the routine; empty if the line names none
    message: str


class Creation(NamedTuple):
    """oneDNN built a primitive. That takes time, but is no call."""

    name: str
    time_ns: int


class Damage(NamedTuple):
    """A line that starts a call which cannot be read."""

    text: bytes
    is_tear: bool = True  # the line itself is broken; false for a whole line whose partner is missing


class Marker(NamedTuple):
    """The start or end of a region, or the start of a phase."""

    action: Literal["begin", "end", "phase"]
    name: str
    rank: int | None
    process: int | None = None  # a worker process says which it is, as several share one stream
    calls_before: int = 0  # on its own line: a notebook may be saved as one
    depth: int = 0  # how many regions are open after it; known once the calls have their regions
    stamp_ns: int | None = None  # by the monotonic clock; known only while a program is traced


class SourceLine(NamedTuple):
    """What stood at a site when the program ran."""

    site: str
    text: str


class SeenBy(NamedTuple):
    """The calls of this source are also seen in another way: the tracer takes in MKL's log."""

    way: str


Event: TypeAlias = Banner | Creation | Damage | Diagnostic | Failure | Marker | SeenBy | SourceLine
EventsByLine: TypeAlias = list[tuple[int, Event]]  # each with the number of its line
