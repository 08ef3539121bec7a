"""Calls of BLAS and LAPACK with random arguments, made from MKL's headers, and what the tracer lists of each."""

import ctypes
import random
import re
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

INPUT, RESULT, OVERWRITTEN, SETTING, SCALAR, _, _, BESIDE_REPEATS, _, REAL_DIAGONAL = (1 << bit for bit in range(10))
ROW_MAJOR, COLUMN_MAJOR = 101, 102
SLOT = 192  # real numbers for each array
WORKSPACE = 20_000
LEADING = 9  # is more than any matrix here needs

LETTERS = {"trans": "NTC", "transa": "NTC", "transb": "NTC", "uplo": "UL", "diag": "NU", "side": "LR", "equed": "N"}
LETTERS |= {"norm": "M1OIF", "fact": "NEF", "vect": "QP", "range": "AVI", "order": "BE", "type": "GLUHBQZ", "sort": "N"}
LETTERS |= {"pivot": "VTB", "direct": "FB", "sense": "NEVB", "balanc": "NPSB", "compq": "NPI", "compz": "NVI"}
LETTERS |= {"job": "NPSB", "joba": "GCEFAR", "jobp": "NP", "jobq": "NQ", "jobr": "NR", "jobt": "NT"}
LETTERS |= {"jobu": "NASOVUFW", "jobv": "NVJW", "jobvt": "NASOV", "jobz": "NVASO"}
ENUMERATIONS = {"TRANSPOSE": [111, 112, 113], "UPLO": [121, 122], "DIAG": [131, 132], "SIDE": [141, 142]}
INTEGERS = {
    r"l[ir]?work": [WORKSPACE],
    r"ld\w+|nzc": [LEADING],
    r"inc\w+": [1, 1, 2, -1, -2, 0],
    r"k[abdlu]|ncvt|nru|ncc": [0, 1, 2],
    r"ilo|il|itype|nrhs|nb": [1, 2, 3],
    r"[mnp]|ihi": [1, 2, 3, 3, 4, 4, 5, 5],
    r"k|iu": [1, 2, 3, 4],
    r"tryrac": [1, 0],
}
SCALARS = {"alpha": [0.7, 0.7, 0, 1], "beta": [0.6, 0, 1], "abstol": [0, 0.5], "tol": [-1, 8.4], "vl": [0.1, 8]}
SCALARS |= {"vu": [99, 8.5], "rcond": [-1, 0.99], "anorm": [9, 20], "cto": [2, 3], "param": [-1, 0, 1, -2]}
PIVOTS = {"ipiv": [(1, 2, 3, 4, 5)], "jpvt": [(0, 0, 0, 0, 0), (0, 1, 0, 0, 0)]}
NUMBER_TYPES = "float", "double", "void", "complex"


class Operand(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        *((name, ctypes.c_int64) for name in ("origin", "rows", "columns", "below", "above")),
        *((name, ctypes.c_int64) for name in ("row_step", "column_step")),
        ("flags", ctypes.c_uint16),
        *((name, ctypes.c_uint8) for name in ("element", "packing", "is_transposed")),
    )


class Operands(ctypes.Structure):
    _fields_ = (
        ("purpose", ctypes.c_int),
        *((name, ctypes.c_int64) for name in ("options", "work", "count")),
        ("items", Operand * 12),
    )


class Listed(NamedTuple):
    """An operand, with the address of each integer, real number and imaginary part in it."""

    name: str
    flags: int
    size: int  # of each of those, in bytes
    is_integer: bool
    addresses: list[int]
    diagonal: list[int]

    def content(self):
        return b"".join(ctypes.string_at(address, self.size) for address in self.addresses)


@cache
def indexes_of(rows, columns, below, above, row_step, column_step, packing):
    """Return the index of each element as operands.h defines it, with whether it is on the diagonal."""
    places = [(i, j) for j in range(columns) for i in range(rows)]
    if packing:
        stored = [(i, j) for i, j in places if (i <= j if packing == 1 else i >= j)]
        indexes = {place: index for index, place in enumerate(stored)}
    else:
        indexes = {(i, j): i * row_step + j * column_step for i, j in places}
    return [(indexes[i, j], i == j) for i, j in places if -above <= i - j <= below]


def listed_from(operand):
    size, parts = (4, 8)[operand.element % 2], 2 if operand.element in (2, 3) else 1
    shape = operand.rows, operand.columns, operand.below, operand.above, operand.row_step, operand.column_step
    addresses, diagonal, origin, flags = [], [], operand.origin, operand.flags
    for index, is_diagonal in indexes_of(*shape, operand.packing):
        address = origin + index * parts * size
        addresses.append(address)
        if parts == 2 and not (is_diagonal and flags & REAL_DIAGONAL):
            addresses.append(address + size)
        if is_diagonal:
            diagonal.append(address)
    return Listed(operand.name.decode(), flags, size, operand.element >= 4, addresses, diagonal)


class Table:
    """The library that is built from listing.c."""

    def __init__(self, path):
        self.library = ctypes.CDLL(str(path), ctypes.RTLD_GLOBAL)
        self.call = ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.c_void_p.in_dll(self.library, "listed_call").value)
        self.function = ctypes.c_void_p.in_dll(self.library, "real_function")
        self.operands = Operands.in_dll(self.library, "operands")
        self.was_rejected = ctypes.c_bool.in_dll(self.library, "was_rejected")

    def choose(self, name, is_wide=False, result_comes_first=False):
        return self.library.choose(name.encode(), is_wide, result_comes_first)

    def listed(self):
        return [listed_from(operand) for operand in self.operands.items[: self.operands.count]]


@cache
def prototypes():
    """Return the declarations of each function's parameters, by its name."""
    found = {}
    for header in "mkl_blas.h", "mkl_lapack.h", "mkl_cblas.h", "mkl_lapacke.h":
        text = re.sub(r"(?s)/\*.*?\*/", "", Path(sys.prefix, "include", header).read_text(encoding="latin-1"))
        found |= re.findall(r"\b((?:[a-z]|LAPACKE_)\w+) *\(([^()]+)\)", text)
    for name, declarations in list(found.items()):  # OpenBLAS has more of the same kind
        if name.startswith("cblas_") and name.endswith("_sub"):
            found[name.removesuffix("_sub")] = declarations.rpartition(",")[0]
        for ending in ("amax", "amin") if name.endswith(("asum", "amax")) else ():
            found.setdefault(name[:-4] + ending, declarations)
    return {name: declarations.split(",") for name, declarations in found.items() if not name.endswith(("_", "_64"))}


class Parameter(NamedTuple):
    name: str
    kind: str  # letter, integer, number, workspace or function
    is_pointer: bool
    is_complex: bool
    choices: list  # empty for an array, and for an output


@cache
def parameter_from(declaration, routine):
    """`routine` is empty, but for the few in which a name means something else."""
    *type_words, name = re.findall(r"\w+", declaration.lower())
    type_, is_pointer = " ".join(type_words), "*" in declaration
    is_input = "const" in type_words or not is_pointer
    name = "param" if name == "p" and "rotm" in routine else name
    if re.fullmatch(r"[^l]?work|iq", name) or (name == "q" and "bdsdc" in routine):
        kind, choices = "workspace", []
    elif "select" in type_:
        kind, choices = "function", []
    elif "char" in type_words:
        kind, choices = "letter", [*map(ord, LETTERS.get(name, "NV"))]
    elif "layout" in name:
        kind, choices = "integer", [ROW_MAJOR, COLUMN_MAJOR]
    elif "cblas_" in type_:
        kind, choices = "integer", ENUMERATIONS[type_words[-1].removeprefix("cblas_").upper()]
    elif any(word in type_ for word in NUMBER_TYPES):
        is_array = name == "vl" and re.search("g[eg]ev", routine)
        kind, choices = "number", SCALARS.get(name, [] if is_pointer else [0.3, 0.8]) * (is_input and not is_array)
    else:
        numbers = next((numbers for names, numbers in INTEGERS.items() if re.fullmatch(names, name)), [1])
        kind, choices = "integer", PIVOTS.get(name) or numbers * (is_input or name == "tryrac")
    return Parameter(name, kind, is_pointer, "complex" in type_, choices)


class Call:
    """The arguments of a routine. Its floating-point arrays lie side by side in `numbers`, with room to spare."""

    noise = np.random.default_rng(1).uniform(0.25, 0.75, 20 * SLOT)
    workspaces = np.zeros((4, 2 * WORKSPACE))
    workspace_pointers = tuple(ctypes.c_void_p(workspace.ctypes.data) for workspace in workspaces)

    def __init__(self, name, declarations, is_wide=False):
        self.name = name
        special = "".join(re.findall("rotm|bdsdc|g[eg]ev", name))
        self.parameters = [parameter_from(declaration, special) for declaration in declarations]
        is_single = re.match(r"(cblas_|LAPACKE_)?(i?[sc]|dsdot)", name) and not re.match(r"cblas_i?[dz](?!sdot)", name)
        slots = [each.name for each in self.parameters if each.kind == "number" and each.is_pointer]
        self.numbers = np.zeros(len(slots) * SLOT, np.float32 if is_single else np.float64)
        self.start = self.numbers.ctypes.data
        self.slots = {name: index * SLOT for index, name in enumerate(slots)}
        self.integers = np.zeros((len(self.parameters), 32), np.int64 if is_wide else np.int32)
        self.integers_start = self.integers.ctypes.data
        self.values = {}

    def choose(self, chance: random.Random, **fixed):
        self.values = {each.name: chance.choice(each.choices) for each in self.parameters if each.choices}
        self.values |= {name: value for name, value in fixed.items() if name in self.values}

    def slot_of(self, name):
        return self.numbers[self.slots[name] :][:SLOT]

    def index_of(self, address):
        """Return its place in `numbers`, or None if it lies elsewhere."""
        index = (address - self.start) // self.numbers.itemsize
        return index if 0 <= index < len(self.numbers) else None

    def prepare(self):
        """Fill the arrays, and return the arguments."""
        self.numbers[:] = self.noise[: len(self.numbers)]
        self.integers[:] = 0
        if "d" in self.slots:  # a dominant diagonal
            self.slot_of("d")[:] += 8
        workspaces = iter(self.workspace_pointers)
        arguments = []
        for position, each in enumerate(self.parameters):
            value = self.values.get(each.name)
            if each.kind == "number":
                arguments += self._number(each, value)
            elif each.kind == "workspace":
                arguments.append(next(workspaces))
            elif each.is_pointer:
                self.integers[position, :5] = value or 0
                arguments.append(ctypes.c_void_p(self.integers_start + position * self.integers.strides[0]))
            else:
                arguments.append(ctypes.c_long(value or 0))
        return arguments + [ctypes.c_long(1)] * sum(each.kind == "letter" for each in self.parameters)

    def _number(self, parameter, value):
        if parameter.is_pointer:
            first = self.slots[parameter.name]
            if value is not None:
                self.numbers[first] = value
                self.numbers[first + 1] *= value not in (0, 1) or parameter.name == "param"
            return [ctypes.c_void_p(self.start + first * self.numbers.itemsize)]
        real = ctypes.c_float if self.numbers.itemsize == 4 else ctypes.c_double
        if not parameter.is_complex:
            return [real(value)]
        parts = type("Complex", (ctypes.Structure,), {"_fields_": [("real", real), ("imaginary", real)]})
        return [parts(value, 0 if value in (0, 1) else 0.2)]

    def describe(self):
        letters = {each.name for each in self.parameters if each.kind == "letter"}
        shown = (f"{name}={chr(value) if name in letters else value}" for name, value in self.values.items())
        return f"{self.name}({', '.join(shown)})"
