"""Tell whether NumPy is computing a matrix product in a loop of its own, and why."""

import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import combinations, pairwise, takewhile
from math import prod

from mkltrace.model.outside import Loop
from mkltrace.patterns import regex
from mkltrace.sampler.frame_rules import rules_of
from mkltrace.sampler.memory import WORD, Mapping, Memory, Unreadable, int_in, word_in
from mkltrace.sampler.native_stacks import NativeFrame, load_bias
from mkltrace.sampler.python_stacks import REFERENCE_TAGS, Interpreter, PythonFrame
from mkltrace.tracer.native_frames import Module

CORE = "/_multiarray_umath."  # in the path of the module that has the loops

# By NumPy's numbers of its types, which are part of its ABI.
_INTEGERS = ("BYTE", "UBYTE", "SHORT", "USHORT", "INT", "UINT", "LONG", "ULONG", "LONGLONG", "ULONGLONG")
_TYPES = dict(enumerate(["BOOL", *_INTEGERS, "FLOAT", "DOUBLE", "LONGDOUBLE", "CFLOAT", "CDOUBLE", "CLONGDOUBLE"]))
_TYPES[23] = "HALF"
_LOOPS: dict[str, Loop] = {"BOOL": "booleans", "HALF": "float16", "LONGDOUBLE": "longdouble"}
_LOOPS |= {"CLONGDOUBLE": "longdouble", **dict.fromkeys(_INTEGERS, "integers")}
_LOOPS |= dict.fromkeys(["FLOAT", "DOUBLE", "CFLOAT", "CDOUBLE"], "layout")
_LOOP_NAME = regex(r"(?P<type> [A-Z]+ ) _ (?P<kind> matmul | dot | matvec | vecmat ) (?: $ | [_.] )")
_MATRIX_PRODUCT = "PyArray_MatrixProduct2", "array_matrixproduct", "array_dot"  # convolve uses the loops of dot too

_NAMES = b"dot\0", b"matmul\0"
_UFUNC = struct.Struct("iii4xQ8xi4xQQ")  # after its head: inputs, outputs, both, loops, their count, name, types
_LEAST_SIZE = 8  # of the summed and of the free dimensions, for a BLAS to gain
_LEAST_WORK = 100_000  # multiplications; below that, `optimize` costs more than it saves
_MAX_OPERANDS = 32
_MAX_LOCALS = 64
_MAX_STATE_WORDS = 1024


class NumpyLoops:
    """The loops of the NumPy in one process."""

    def __init__(self, memory: Memory, mapping: Mapping, head_size: int) -> None:
        """`head_size` is that of a Python object."""
        self._module = mapping.module
        self._file = rules_of(mapping.module).file
        self._names: dict[int, str] = {}  # by a function's start, where the file is stripped
        if not self._file.section(".symtab")[1]:
            with suppress(Unreadable):
                self._names = dict(self._names_from_tables(memory, load_bias(mapping), head_size))

    def loop_in(self, frames: Iterable[NativeFrame]) -> Loop | None:
        inside = takewhile(lambda frame: frame.module == self._module, frames)
        starts = [frame.function_start for frame in inside]
        names = [self._names.get(start) or _function_at(self._module, start) for start in starts]
        is_in_dot = any(name.startswith(_MATRIX_PRODUCT) for name in names)
        for found in filter(None, map(_LOOP_NAME.match, names)):
            if found["kind"] != "dot" or is_in_dot:
                return _LOOPS.get(found["type"])  # None for Python objects
        return "dot" if is_in_dot and self._names else None

    def _names_from_tables(self, memory: Memory, bias: int, head_size: int) -> Iterator[tuple[int, str]]:
        """Yield the loops that the ufunc `matmul` lists, and the functions that Python knows as `dot`."""
        words: list[int] = []
        for name in ".data", ".bss":
            start, size = self._file.span(name)
            words += memory.words(bias + start, size // WORD)
        texts_start, texts = self._file.section(".rodata")
        dot, matmul = ({bias + texts_start + m.start() for m in re.finditer(each, texts)} for each in _NAMES)
        for word, next_word in pairwise(words):
            if word in dot:
                yield next_word - bias, "array_dot"

        module = range(bias, bias + sum(self._file.span(".bss")))
        for address in _objects_known_to(memory, words, module):
            with suppress(Unreadable):
                *counts, loops, count, name, types = _UFUNC.unpack(memory.read(address + head_size, _UFUNC.size))
                if counts == [2, 1, 3] and name in matmul:
                    for loop, number in zip(memory.words(loops, count), memory.read(types, 3 * count)[::3]):
                        yield loop - bias, f"{_TYPES.get(number, '')}_matmul"
                    return


def _objects_known_to(memory: Memory, variables: Iterable[int], module: range) -> Iterator[int]:
    """Yield what may be objects in a module's variables, and then in its state, where NumPy 2.6 keeps them."""

    def pointers_in(words: Iterable[int]) -> set[int]:
        return {word for word in words if word > 1 << 20 and not word % 16 and word not in module}

    blocks = pointers_in(variables)
    yield from blocks
    for block in blocks:
        with suppress(Unreadable):
            memory.word(memory.word(block))  # a state starts with a pointer, and an object with a count
            yield from pointers_in(memory.words(block, _MAX_STATE_WORDS))


@lru_cache(maxsize=1 << 12)
def _function_at(module: Module, address: int) -> str:
    return rules_of(module).file.function_at(address) or ""


def is_einsum(frame: PythonFrame) -> bool:
    file, _, function = frame
    return function == "einsum" and file.endswith("core/einsumfunc.py")


def is_unoptimized_product(python: Interpreter, frame: int, false_object: int) -> bool:
    """Tell from its frame whether `einsum(*operands, out, optimize)` has a matrix product, and no `optimize`."""
    memory, layout = python.memory, python.layout
    _, optimize, *others = (word & ~REFERENCE_TAGS for word in memory.words(frame + layout.frame_locals, _MAX_LOCALS))
    if optimize != false_object:
        return False
    operands = next(filter(None, (_tuple_in(python, each) for each in others if each)), 0)
    count = memory.word(operands + layout.bytes_size)
    if not 3 <= count <= _MAX_OPERANDS:
        return False
    subscripts, *arrays = memory.words(operands + layout.tuple_items, count)
    shapes = [_shape_of(python, array) for array in arrays]
    return python.has_type(subscripts, b"str") and has_matrix_product(python.string(subscripts), shapes)


def _tuple_in(python: Interpreter, local: int) -> int | None:
    """Return the tuple that a local variable holds, itself or in a closure's cell."""
    if python.has_type(local, b"cell"):
        local = python.memory.word(local + python.head_size)
    return local if local and python.has_type(local, b"tuple") else None


def _shape_of(python: Interpreter, array: int) -> tuple[int, ...]:
    if not (python.has_type(array, b"numpy.ndarray") or python.has_type(array, b"memmap")):
        return ()
    fields = python.memory.read(array + python.head_size, 3 * WORD)  # its data, its rank, its dimensions
    return python.memory.words(word_in(fields, 2 * WORD), int_in(fields, WORD))


def has_matrix_product(subscripts: str, shapes: list[tuple[int, ...]]) -> bool:
    """Tell whether two operands are summed over an index, and one has a further index. `ij,ij->i` has none."""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    terms = inputs.split(",")
    if len(terms) != len(shapes):
        return False
    sizes: dict[str, int] = {}
    for term, shape in zip(terms, shapes):
        before, _, after = term.partition("...")
        sizes.update([*zip(before, shape), *zip(reversed(after), reversed(shape))])
    kept = set(output) if arrow else {index for index in sizes if inputs.count(index) == 1}
    for first, second in combinations((set(term) & sizes.keys() for term in terms), 2):
        summed = prod(sizes[index] for index in (first & second) - kept)
        if summed >= _LEAST_SIZE and prod(sizes[index] for index in first ^ second) >= _LEAST_SIZE:
            return prod(sizes.values()) >= _LEAST_WORK
    return False
