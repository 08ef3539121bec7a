"""What a call did (its shape) and where it ran (its context)."""

import math
from collections.abc import Callable, Iterable, Sequence
from heapq import nsmallest
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias, TypeVar

from mkltrace.model.sections import OTHER
from mkltrace.model.sight import Sight
from mkltrace.model.stacks import via_of

Value: TypeAlias = int | str | tuple[int | str, ...]
Args: TypeAlias = dict[str, Value]
Operands: TypeAlias = dict[str, tuple[int, ...]]  # the dimensions of each array

# Two arguments that no routine has.
QUERY = "query"  # marks a workspace query
OTHER_SHAPES = "other_shapes"  # the only one of the shape that stands for all those past --max-shapes

TRIVIAL_FLOPS = 2_000  # a fraction of a microsecond on any core, so no logged time can give it a rate

_ELEMENT_BYTES = {"half": 2, "single": 4, "double": 8, "single complex": 8, "double complex": 16}
Item = TypeVar("Item")
ShapeKey = Callable[["Shape"], tuple[object, ...]]
Picker: TypeAlias = Callable[[tuple[Any, ...]], tuple[Any, ...]]


class Routine:
    """A routine, with the names of the arguments that its shapes have.

    A million shapes share a few of these, and so hold only their values. One name can have several
    instances: a workspace query has one more argument than the call that follows it.

    This class knows nothing of the routine's work. The subclasses in `mkltrace.routines` do.
    """

    logged_by = "other"  # the library whose log has this name for it. The tracer sees others run it too.
    section = OTHER
    family = "other"
    operation = ""  # the name without precision and variant: "gemm"
    has_nominal_flops = False  # a convention, where the true work depends on the data

    def __init__(self, name: str, arg_names: tuple[str, ...]) -> None:
        self.name = name
        self.arg_names = arg_names
        self.arg_indexes = {arg_name: index for index, arg_name in enumerate(arg_names)}
        self.is_query = QUERY in arg_names

    @classmethod
    def of(cls, name: str, arg_names: tuple[str, ...]) -> "Routine":
        """Return the one instance for these names, so that routines can compare by identity.

        The names may come in any order, as a JSON object has none. The instance has its own.
        """
        key = cls, name, arg_names
        if known := _INSTANCES.get(key):
            return known
        ordered = _in_order(arg_names, cls.arg_order(name, arg_names))
        routine = cls(name, ordered) if ordered == arg_names else cls.of(name, ordered)
        return _INSTANCES.setdefault(key, routine)

    @classmethod
    def arg_order(cls, name: str, arg_names: tuple[str, ...]) -> Sequence[str]:
        """Return the routine's own order of arguments, as far as it is known, whatever that of `arg_names`."""
        return ()

    @classmethod
    def shape_of(cls, name: str, args: Args) -> "Shape":
        arg_names = tuple(args)
        routine = cls.of(name, arg_names)
        if routine.arg_names == arg_names:  # as they are from a log
            return routine.shape(tuple(args.values()))
        return routine.shape(tuple(args[arg_name] for arg_name in routine.arg_names))

    def __reduce__(self) -> tuple[object, ...]:
        """Pickle it by name, so that what a worker process sends back becomes this process's one instance."""
        return type(self).of, (self.name, self.arg_names)

    @property
    def is_blas_lapack_or_fft(self) -> bool:
        """Whether it is of the kinds that MKL offers, sparse and RNG routines too, whichever library ran it."""
        return self.logged_by == "mkl"

    @property
    def is_other_shapes(self) -> bool:
        return self.arg_names == (OTHER_SHAPES,)

    def shape(self, values: tuple[Value, ...]) -> "Shape":
        return tuple.__new__(Shape, (self, values, self.flops(values)))  # Shape(...) takes twice as long

    def flops(self, values: tuple[Value, ...]) -> int | None:
        """Return the FLOPs of one call, or None where there is no sound count."""
        return None

    def flops_of_each(self, columns: Sequence[Sequence[Value]]) -> list[int | None]:
        """Return the FLOPs of many shapes, which come as a column for each argument."""
        return list(map(self.flops, zip(*columns)))

    def finishes_despite(self, info: int, args: Args) -> bool:
        """Return whether a call that gives this `info`, which is not 0, has done all its work."""
        return False

    def precision(self, values: tuple[Value, ...]) -> str | None:
        return None

    def operands(self, values: tuple[Value, ...]) -> Operands:
        """Return the arrays that a call with a FLOP count reads or writes, or none where they are unknown."""
        return {}

    def describe(self, args: Args) -> str:
        words = (name if value is True else f"{name}={spell(value)}" for name, value in args.items())
        return " ".join(words)


_INSTANCES: dict[tuple[type[Routine], str, tuple[str, ...]], Routine] = {}


def _in_order(arg_names: tuple[str, ...], known_order: Sequence[str]) -> tuple[str, ...]:
    """Return the known names, then the others, the shorter first so that arg2 precedes arg10. QUERY is last."""
    known = [name for name in dict.fromkeys(known_order) if name in arg_names]
    unknown = sorted(set(arg_names) - set(known), key=lambda name: (name == QUERY, len(name), name))
    return *known, *unknown


class Shape(NamedTuple):
    """A routine with the arguments that define its work: DGEMM with m=200, n=1000, k=300 and so on."""

    routine: Routine
    values: tuple[Value, ...]  # in the order of `routine.arg_names`
    flops: int | None  # of one call

    @property
    def name(self) -> str:
        return self.routine.name

    @property
    def args(self) -> Args:
        return dict(zip(self.routine.arg_names, self.values))

    def arg(self, name: str) -> Value | None:
        """Return one argument. In a loop over many shapes, building `args` would take most of the time."""
        index = self.routine.arg_indexes.get(name)
        return None if index is None else self.values[index]

    @property
    def precision(self) -> str | None:
        return self.routine.precision(self.values)

    @property
    def real_precision(self) -> str:
        """Return the precision without "complex", as that is counted in real operations, at the same peak rate."""
        return (self.precision or "").removesuffix(" complex")

    @property
    def flops_nominal(self) -> bool:
        return self.flops is not None and self.routine.has_nominal_flops

    @property
    def operands(self) -> Operands:
        return {} if self.flops is None else self.routine.operands(self.values)

    @property
    def operand_bytes(self) -> int | None:
        element_bytes = _ELEMENT_BYTES.get(self.precision or "")
        operands = self.operands
        return element_bytes * sum(map(math.prod, operands.values())) if element_bytes and operands else None

    @property
    def is_other_shapes(self) -> bool:
        return self.routine.is_other_shapes

    def as_other_shapes(self) -> "Shape":
        """Return the shape under which this one is counted once it cannot be kept apart."""
        return self.routine.shape_of(self.name, {OTHER_SHAPES: True})

    def describe(self) -> str:
        return "(other shapes)" if self.is_other_shapes else self.routine.describe(self.args)

    def sort_key(self) -> tuple[object, ...]:
        routine = self.routine
        return routine.name, routine.logged_by, routine.arg_names, tuple(map(value_order, self.values))


class Context(NamedTuple):
    """All that is known of a call besides its shape and time. None where the log does not say."""

    file: str | None = None
    rank: int | None = None
    region: str | None = None  # nested names, joined by "/"
    thread: int | None = None  # the number of the thread that made the call
    threads: int | None = None  # how many the library was allowed for it; it may have used fewer
    device: str | None = None
    implementation: str | None = None  # the library's release if traced; in oneDNN's log, its kernel
    cnr: str | None = None  # MKL's mode of conditional numerical reproducibility
    info: int | None = None  # LAPACK's, where it is not 0
    # True where other calls were logged inside this one. Those have their own time and work, so this
    # one has only the rest of its time, and no work.
    encloses: bool | None = None

    # Only the tracer tells these.
    library: str | None = None  # that ran the call: "openblas"; `implementation` has its version too
    isa: str | None = None  # that library's kernels, as in its banner
    planner: str | None = None  # the flags that FFTW made the plan with: "MEASURE|UNALIGNED"
    rival: str | None = None  # the file of another library, whose idle threads were spinning as the call began
    process: int | None = None  # its id
    site: str | None = None  # "solve.py:12", or "libfem.so+0x1a2b" where there are no lines
    function: str | None = None  # that the site is in
    stack: tuple[str, ...] | None = None  # the outermost frame first, each as "function (site)"
    sight: Sight | None = None  # what it saw of the operands

    @property
    def via(self) -> str | None:
        """Return the line of a package that made the call for the site; None where the site made it itself."""
        return via_of(self.site, self.stack) if self.site and self.stack else None

    @property
    def is_plain(self) -> bool:
        return not (self.sight or self.rival)

    def plain(self) -> "Context":
        """Return it without the evidence for findings, which splits a shape's calls differently in each run."""
        return self if self.is_plain else self._replace(sight=None, rival=None)

    @property
    def is_on_a_cpu(self) -> bool:
        return self.device in (None, "CPU")

    @property
    def traced_library(self) -> str | None:
        """Return the release that the tracer found. In a log, `implementation` is oneDNN's kernel instead."""
        return self.implementation if self.library else None

    @property
    def is_ordinary(self) -> bool:
        """Return whether such a call did its work, whichever routine it was."""
        return not (self.info or self.encloses)


def stopped_early(shape: Shape, context: Context) -> bool:
    """Return whether the call's `info` tells that it may have left work undone."""
    return bool(context.info and not shape.routine.finishes_despite(context.info, shape.args))


def did_its_work(shape: Shape, context: Context) -> bool:
    """Return whether the FLOPs of the call's shape were done, and in the call's own time."""
    return context.is_ordinary or not (context.encloses or stopped_early(shape, context))


def library_of(shape: Shape, context: Context) -> str:
    """Return the library that ran such a call: the one that the tracer found, or else the one that logged it."""
    return context.library or shape.routine.logged_by


def spell(value: Value) -> str:
    if isinstance(value, tuple):
        return "{" + ",".join(map(str, value)) + "}"
    return "' '" if value == " " else str(value)


def value_order(value: object) -> tuple[int, object]:
    """Return a sort key for values of mixed types: numbers, then text, then lists, then None."""
    if isinstance(value, int):
        return 0, value
    if isinstance(value, tuple):
        return 2, tuple(map(value_order, value))
    if value is None:
        return 3, 0
    return 1, value


def sorted_with_shapes(
    items: Iterable[Item], key: Callable[[Item, ShapeKey], Any], limit: int | None = None
) -> list[Item]:
    """Return the first `limit` items, or all, in order. `key` gets an item and a quick form of `Shape.sort_key`.

    To build the full key for each shape would take 700 bytes and most of the time.
    """
    items = list(items)
    count = len(items) if limit is None else limit
    try:
        return nsmallest(count, items, key=lambda item: key(item, _plain_key))
    except TypeError:  # one batch has a list where another has a number
        return nsmallest(count, items, key=lambda item: key(item, Shape.sort_key))


def _plain_key(shape: Shape) -> tuple[object, ...]:
    routine = shape.routine
    return routine.name, routine.logged_by, routine.arg_names, shape.values


def picker(indexes: Sequence[int]) -> Picker:
    """Return a function that takes these of a shape's values at C speed. Unlike `itemgetter`, it returns a tuple."""
    if not indexes:
        return itemgetter(slice(0))
    if len(indexes) == 1:
        return itemgetter(slice(indexes[0], indexes[0] + 1 or None))
    return itemgetter(*indexes)
