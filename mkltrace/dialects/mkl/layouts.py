"""Which of a call's printed arguments make its shape, and under what names."""

import re
from collections.abc import Sequence
from types import NoneType
from typing import Any

from mkltrace.dialects.base import Meaning
from mkltrace.dialects.mkl.signatures import looks_spliced, signature_of
from mkltrace.dialects.mkl.tokens import Cut, Field, Word
from mkltrace.model.shape import QUERY, RNG, Args, Context, Form
from mkltrace.work.dense import DenseForm, parse_name, picker

UNNAMED = "(unnamed)"

_WORKSPACE = re.compile(r"l[icrz]?work|lds?work|lhous|ltb|tsize")
_LEVEL_1 = {"rotg", "rotm", "rotmg", "axpyi", "doti", "dotci", "dotui", "gthr", "gthrz", "roti", "sctr"}
_GPU_TYPES = {"float": "S", "double": "D", "complex<float>": "C", "complex<double>": "Z", "half": "H"}
_PRINTED_AS: dict[str, tuple[type, ...]] = {
    "$": (str, int),  # a character can be a digit
    ">": (int, NoneType),  # the headers do not tell an integer from an array of them
    "*": (NoneType, float),
    "?": (int, NoneType, float),
}


class CpuForm(DenseForm):
    def __init__(self, name: str, keys: tuple[str, ...]) -> None:
        super().__init__(name, keys)
        signature = signature_of(name)
        if name == UNNAMED or (signature and signature.family == "ScaLAPACK"):
            self.family = "ScaLAPACK"  # no FLOPs: each rank prints the sizes of the whole problem
            self._precision = parse_name(name[1:])[0]
        elif self.operation in _LEVEL_1:
            self.family = "BLAS 1"
        elif not signature:
            self._precision = None
        elif self.family == Form.family:
            self.family = signature.family


class GpuForm(DenseForm):
    def fortran_name(self) -> str:
        return _fortran_name(self.name)


class RngForm(Form):
    section = family = RNG

    def precision(self, args: Args) -> str | None:
        return {"vsRng": "single", "vdRng": "double"}.get(self.name[:5])


def _fortran_name(gpu_name: str) -> str:
    """DGEMM for `oneapi::mkl::blas::dgemm` and for `oneapi::mkl::blas::row_major::gemm[double]`."""
    routine, _, types = re.sub(r"^(\w+::|\[unknown_layout\]::)+", "", gpu_name).partition("[")
    first_type = types.rstrip("]").split(",")[0].replace("std::", "").replace("sycl::", "")
    if types and first_type not in _GPU_TYPES:
        return f"GEMM_BF16BF16F32{routine[4:].upper()}" if first_type == "bfloat16" else routine.upper()
    return (_GPU_TYPES.get(first_type, "") + routine).upper()


def form_class(name: str) -> type[Form]:
    return GpuForm if "::" in name else RngForm if re.match(r"v[sdi]Rng|vsl|GetStreamSize", name) else CpuForm


class Layout:
    """For one routine printed with one sequence of types."""

    def __init__(self, name: str, types: Sequence[type]) -> None:
        self._class, self._name = form_class(name), name
        words = _WORDS[self._class](name, types)
        self.doubtful = words is None and self._class is CpuForm and (bool(signature_of(name)) or looks_spliced(name))
        if words is None:
            words = [f"arg{position}" for position in range(1, len(types) + 1)]
        named = [(i, word) for i, word in enumerate(words) if types[i] not in (NoneType, float, Cut)]
        self._workspaces = [i for i, word in named if _WORKSPACE.fullmatch(word.lstrip(">"))]
        self._info = next((i for i, word in named if word == ">info" and types[i] is int), None)
        kept = [(i, word) for i, word in named if word[0] not in ">*?" and i not in self._workspaces]
        self._letters = [word[1:] for i, word in kept if word[0] == "$" and types[i] in (int, Word)]
        self._pick = picker([i for i, _ in kept])
        self.form = self._class.of(name, tuple(word.lstrip("$") for _, word in kept))
        self._as_picked = not (self._letters or Field in types or Word in types or "range" in self.form.keys)

    def read(self, values: tuple[Any, ...], context: Context) -> Meaning:
        if self._info is not None and values[self._info]:
            context = context._replace(info=values[self._info])
        is_query = False
        for index in self._workspaces:
            is_query |= values[index] in (-1, -2)
        if self._as_picked and not is_query:
            return self.form.shape(self._pick(values)), context, self.doubtful
        if self._as_picked:
            return self.form.of(self._name, (*self.form.keys, QUERY)).shape((*self._pick(values), True)), context, False
        args: Args = {}
        for key, value in zip(self.form.keys, self._pick(values)):
            if isinstance(value, Field):
                key, value = value
            args[key] = str(value)[0] if key in self._letters else str(value) if isinstance(value, Word) else value
        args.pop("myid", None)
        if args.get("range", "I") != "I":  # LAPACK does not read these then, so callers leave junk in them
            args.pop("il", None)
            args.pop("iu", None)
        if is_query:
            args[QUERY] = True
        return self._class.shape_of(self._name, args), context, self.doubtful


def _cpu_words(name: str, types: Sequence[type]) -> list[str] | None:
    """The signature, if the printed arguments agree with it in number and in type."""
    if name == UNNAMED or not (signature := signature_of(name)):
        return [] if name == UNNAMED else None
    words = signature.words
    if signature.family == "ScaLAPACK":
        words = words + [f"field{i}" for i in range(types.count(Field))]
    if Cut in types:
        words, types = words[: len(types) - 1], types[:-1]
    if len(words) != len(types):
        return None
    also = (tuple, NoneType) if "BATCH" in name else ()
    fits = (kind in (*_PRINTED_AS.get(word[0], (int, NoneType, Field)), *also) for word, kind in zip(words, types))
    return words if all(fits) else None


def _gpu_words(name: str, types: Sequence[type]) -> list[str] | None:
    """A queue, perhaps a layout, the Fortran arguments with scalars by value, then extras."""
    routine = _fortran_name(name)
    lead = ["*"] if re.search("(major|layout\\])::", name) or "::lapack::" in name else ["*", "layout"]
    for spelling in f"{routine}_STRIDED", routine:
        signature = signature_of(spelling) or signature_of(re.sub("^(H|GEMM_BF16BF16F32)", _as_double, spelling))
        words = lead + [word for word in signature.words if word != ">info"] if signature else []
        if 0 < len(words) <= len(types) and all(map(_fits_on_gpu, words, types)):
            return words
    return None


def _as_double(low_precision: re.Match[str]) -> str:
    return "D" if low_precision[0] == "H" else "DGEMM"


def _fits_on_gpu(word: str, kind: type) -> bool:
    if word[0] == "$" or word == "layout":
        return kind in (Word, str)
    return kind in (int, float, NoneType) if word[0] in "*>" else kind is int


def _rng_words(name: str, types: Sequence[type]) -> list[str]:
    """Seeds, skip counts and the parameters of a distribution are left out."""
    if name.startswith("vslNewStream"):
        return ["*", "brng"][: len(types)]
    return ["method", "*", "n"][: len(types)] if name[2:5] == "Rng" else []


_WORDS = {CpuForm: _cpu_words, GpuForm: _gpu_words, RngForm: _rng_words}
