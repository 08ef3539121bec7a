"""What a call did (its shape) and where it ran (its context)."""

import math
from collections import defaultdict
from collections.abc import Iterable
from heapq import nsmallest
from typing import NamedTuple, TypeAlias

Value: TypeAlias = int | str | tuple[int | str, ...]
Args: TypeAlias = dict[str, Value]
Operands: TypeAlias = dict[str, tuple[int, ...]]

# The parts of a report, in its order.
BLAS_LAPACK, FFT, SPARSE, RNG, ONEDNN, CUBLAS = SECTIONS = (
    "BLAS / LAPACK",
    "FFT",
    "Sparse BLAS",
    "RNG",
    "oneDNN",
    "cuBLAS",
)

QUERY = "query"  # the argument that marks a workspace query
FOLDED = "other_shapes"  # the only argument of the row that takes a routine's shapes past the limit

_ELEMENT_BYTES = {"single": 4, "double": 8, "single complex": 8, "double complex": 16, "half": 2}


class Form:
    """A routine with the names of its shape's arguments. Dialects subclass it with what they know.

    `of` gives one instance for each name and keys, so forms compare and hash by identity.
    """

    library = "mkl"
    section = BLAS_LAPACK
    family = "other"
    operation = ""  # the name without precision and variant: "gemm"

    def __init__(self, name: str, keys: tuple[str, ...]) -> None:
        self.name = name
        self.keys = keys

    @classmethod
    def of(cls, name: str, keys: tuple[str, ...]) -> "Form":
        return _FORMS.get((cls, name, keys)) or _FORMS.setdefault((cls, name, keys), cls(name, keys))

    @classmethod
    def shape_of(cls, name: str, args: Args) -> "Shape":
        return cls.of(name, tuple(args)).shape(tuple(args.values()))

    def __reduce__(self) -> tuple[object, ...]:
        return type(self).of, (self.name, self.keys)

    def shape(self, values: tuple[Value, ...]) -> "Shape":
        return tuple.__new__(Shape, (self, values, self.flops(values)))  # the constructor takes twice as long

    def flops(self, values: tuple[Value, ...]) -> int | None:
        return None

    def precision(self, args: Args) -> str | None:
        return None

    def operands(self, args: Args) -> Operands:
        """The dimensions of each array that the call reads or writes; empty where unknown."""
        return {}

    def describe(self, args: Args) -> str:
        return " ".join(key if value is True else f"{key}={spell(value)}" for key, value in args.items())


_FORMS: dict[tuple[type[Form], str, tuple[str, ...]], Form] = {}


class Shape(NamedTuple):
    form: Form
    values: tuple[Value, ...]
    flops: int | None  # per call

    @property
    def name(self) -> str:
        return self.form.name

    @property
    def args(self) -> Args:
        return dict(zip(self.form.keys, self.values))

    @property
    def precision(self) -> str | None:
        return self.form.precision(self.args)

    @property
    def operands(self) -> Operands:
        return self.form.operands(self.args)

    @property
    def operand_bytes(self) -> int | None:
        size, operands = _ELEMENT_BYTES.get(self.precision or ""), self.operands
        return size * sum(map(math.prod, operands.values())) if size and operands else None

    def describe(self) -> str:
        return "(other shapes)" if self.form.keys == (FOLDED,) else self.form.describe(self.args)

    def sort_key(self) -> tuple[object, ...]:
        return self.form.name, self.form.library, self.form.keys, tuple(map(value_order, self.values))


class Context(NamedTuple):
    """All that is known of a call besides its shape and time. None where the log does not say."""

    file: str | None = None
    rank: int | None = None
    region: str | None = None  # nested names, joined by "/"
    thread: int | None = None
    threads: int | None = None  # allowed, not used
    device: str | None = None
    implementation: str | None = None
    cnr: str | None = None
    info: int | None = None  # LAPACK's, where it is not 0


def first_shapes(shapes: Iterable[Shape], count: int) -> list[Shape]:
    """The first distinct ones by `sort_key`, which is too slow to ask of a million."""
    by_form: dict[Form, set[tuple[Value, ...]]] = defaultdict(set)
    for form, values, _ in shapes:
        by_form[form].add(values)
    first: list[Shape] = []
    for form, rows in by_form.items():
        try:
            first += map(form.shape, nsmallest(count, rows))
        except TypeError:  # a batch has a list where another has a number
            first += map(form.shape, rows)
    return nsmallest(count, first, key=Shape.sort_key)


def spell(value: Value) -> str:
    if isinstance(value, tuple):
        return "{" + ",".join(map(str, value)) + "}"
    return "' '" if value == " " else str(value)


def value_order(value: object) -> tuple[int, object]:
    """A key for values of any type. Those of one type keep their natural order."""
    if isinstance(value, tuple):
        return 2, tuple(map(value_order, value))
    return (0, value) if isinstance(value, int) else (3, 0) if value is None else (1, value)
