"""Apply a formula to the shapes of one routine, batched or not."""

import re
from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from mkltrace.model.shape import QUERY, Args, Form, Operands, Value
from mkltrace.work.formulas import FORMULAS

PRECISIONS = {"s": "single", "d": "double", "c": "single complex", "z": "double complex", "h": "half"}
BATCH_KEYS = ("batch_size", "group_size", "batchSize", "batchCount")

_VARIANT = re.compile(r"^mkl_|(3m)?(_batch(_strided)?|_compute|_oop|_rook|_rk)*(_64)?$")
# Two letters name two types. The second letter of these is the type of the vector.
_REAL_OF_COMPLEX = re.compile(r"i([sdcz])(ama?[xi]n?)|(?:s(?=c)|d(?=z))([cz])(nrm2|asum)")
_REAL_SCALAR = re.compile(r"(?:(c)s|(z)d)(scal|rot)|(?:s(?=c)|d(?=z))([cz])(gem[mv])")


def picker(indexes: Sequence[int]) -> Callable[[Sequence[Any]], tuple[Any, ...]]:
    """Like `itemgetter`, but the result is a tuple however many indexes there are."""
    if len(indexes) > 1:
        return itemgetter(*indexes)
    return itemgetter(slice(indexes[0], indexes[0] + 1) if indexes else slice(0))


def parse_name(name: str) -> tuple[str | None, str, bool]:
    """Return a Fortran name's precision, its operation, and whether it multiplies complex by complex."""
    stem = _VARIANT.sub("", name.lower())
    if mixed := _REAL_OF_COMPLEX.fullmatch(stem) or _REAL_SCALAR.fullmatch(stem):
        letter, operation = filter(None, mixed.groups())
        return PRECISIONS[letter], operation, False
    if stem in ("dsdot", "sdsdot"):
        return "single", "dot", False
    if low_precision := re.fullmatch(r"gemm_(bf16|f16|s8|s16|e\dm\d)[a-z\d]+", stem):
        return {"f16": "half"}.get(low_precision[1], low_precision[1]), "gemm", False
    if stem[:1] in PRECISIONS:
        return PRECISIONS[stem[0]], stem[1:], stem[0] in "cz"
    return None, stem, False


def _parameters(function: Callable[..., object]) -> tuple[str, ...]:
    return function.__code__.co_varnames[: function.__code__.co_argcount]


class DenseForm(Form):
    """A routine that does what a Fortran BLAS or LAPACK routine does."""

    def __init__(self, name: str, keys: tuple[str, ...]) -> None:
        super().__init__(name, keys)
        self._precision, self.operation, is_complex = parse_name(self.fortran_name())
        in_pairs = "complex" in (self._precision or "")
        self._per_multiplication, self._per_addition = (6, 2) if is_complex else (2, 2) if in_pairs else (1, 1)
        self._formula = FORMULAS.get(self.operation)
        self._batch = next((keys.index(key) for key in BATCH_KEYS if key in keys), None)
        self._counted: Callable[[Sequence[Value]], tuple[Any, ...]] | None = None
        if self._formula:
            self.family = self._formula.family
            indexes = self._indexes(self._formula.counts)
            if indexes and QUERY not in keys and (self._batch is not None or "batch" not in name.lower()):
                self._count = self._formula.counts
                self._counted = picker(indexes)
                self._has_side = "side" in _parameters(self._count)

    def fortran_name(self) -> str:
        return self.name

    def _indexes(self, function: Callable[..., object]) -> list[int] | None:
        # Some batched interfaces take square matrices only, and leave out m.
        square = "m" not in self.keys and self.operation == "getrf"
        names = ["n" if name == "m" and square else name for name in _parameters(function)]
        return [self.keys.index(name) for name in names] if set(names) <= set(self.keys) else None

    def precision(self, args: Args) -> str | None:
        return self._precision

    def flops(self, values: tuple[Value, ...]) -> int | None:
        if not self._counted:
            return None
        if self._batch is None:
            return self._flops_of_one(self._counted(values))
        return self._flops_of_batch(values[self._batch], self._counted(values))

    def _flops_of_one(self, counted: Sequence[Any]) -> int | None:
        try:
            smallest = min(counted[1:] if self._has_side else counted)
            if smallest <= 0 and (smallest < 0 or self.operation[1:2] != "b" or not counted[0]):
                return None if smallest < 0 else 0  # only a band's width can be 0 and leave work
            multiplications, additions = self._count(*counted)
        except TypeError:  # text in the place of a size
            return None
        flops = self._per_multiplication * multiplications + self._per_addition * additions
        return flops if flops >= 0 else None

    def _flops_of_batch(self, sizes: Value, counted: Sequence[Any]) -> int | None:
        """The lists of a batch have an element for each group. One that MKL cut short ends in text."""
        values = sizes, *counted
        lengths = {len(value) for value in values if isinstance(value, tuple)} or {1}
        if len(lengths) > 1:
            return None
        total = 0
        for index in range(lengths.pop()):
            size, *group = (value[index] if isinstance(value, tuple) else value for value in values)
            flops = self._flops_of_one(group)
            if flops is None or not isinstance(size, int) or size < 0:
                return None
            total += size * flops
        return total

    def operands(self, args: Args) -> Operands:
        values = tuple(args.values())
        indexes = self._formula and self._indexes(self._formula.operands)
        if not (self._formula and indexes) or self.flops(values) is None:
            return {}
        batch = () if self._batch is None else (values[self._batch],)
        given = [values[index] for index in indexes]
        kinds = [str if name.startswith(("trans", "side")) else int for name in _parameters(self._formula.operands)]
        if not all(map(isinstance, [*given, *batch], [*kinds, int])):  # several groups have no one shape
            return {}
        sizes = tuple(size for size in batch if isinstance(size, int))
        return {name: sizes + dimensions for name, dimensions in self._formula.operands(*given).items()}
