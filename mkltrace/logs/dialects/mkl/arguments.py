"""Read the printed arguments of a call, and match them to the parameters of its routine.

The log has neither types nor names. On a CPU, the arguments are the Fortran routine's parameters in their order, and
each must be printed as its type allows. That check is what exposes most spliced lines.
"""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from mkltrace.model.sections import SCALAPACK
from mkltrace.model.shape import Value
from mkltrace.patterns import regex
from mkltrace.routines.mkl import GENERATOR_PREFIXES, UNNAMED, GpuRoutine, RngRoutine, gpu_signatures, routine_class
from mkltrace.routines.signature import Parameter, Role, Type
from mkltrace.routines.table import signature_of
from mkltrace.text import decoded

CUT = b"<cut>"  # stands in a text for the arguments that MKL did not print


class TokenType(Enum):
    """How an argument is printed."""

    POINTER = auto()  # 0x7ffd12ab34c0, (nil), 000001D2A3B4C5D6
    INTEGER = auto()  # 600
    REAL = auto()  # 1.500000, (1.5,-2)
    LETTER = auto()  # N
    WORD = auto()  # NonTranspose
    LIST = auto()  # {7,8}: an element for each group of a batch
    FIELD = auto()  # nb={4,4}: ScaLAPACK adds these after the arguments
    CUT = auto()


class Argument(NamedTuple):
    token_type: TokenType
    value: Value | None = None  # a pointer or a real number has none, as it is never part of a shape
    label: str | None = None  # of a field


_TOKEN = regex(
    rb"""
    (
        (?: \w+ = )? \{ [^{}]* \}  # a list or a field
      | \( [-+\d.e, ]+ \)          # a complex number
      | [^,]+
      | ,                          # the character argument can be a comma
    )
    (?: , | \Z )
    """
)
_SPACED = regex(rb"[A-Za-z] ,[ ] [^,]  # R, T, 2, 3, 1,500000: only matcopy has spaces, and so may have decimal commas")
_INTEGER = regex(rb"-? \d{1,40}")
_POINTER = regex(
    rb"""
      0x [0-9a-fA-F]* | \(nil\)
    | (?= 0 | \d* [A-F] ) (?: [0-9A-F]{8} ){1,2}  # on Windows: 8 or 16 digits that are no decimal number
    """
)
_REAL = regex(
    rb"""
      [-+]? (?: \d+ (?: [.,] \d* )? (?: e [-+]? \d+ )? | nan | inf )
    | \( [-+\d.e, ]+ \)  # complex
    """
)
_WORD = regex(rb"[A-Za-z_] [\w|]{1,80} | \.\.\.  # the dots end a list that MKL cut short")
_LIST = regex(rb"(?: (?P<label> \w+ ) = )? \{ (?P<items> [^{}]* ) \}")


def read_arguments(text: bytes) -> list[Argument] | None:
    """Return the arguments between a call's parentheses, or None if any is nonsense."""
    tokens = split_arguments(text)
    if tokens is None:
        return None
    arguments = [argument for token in tokens if (argument := _read_token(token))]
    return arguments if len(arguments) == len(tokens) else None


def split_arguments(text: bytes) -> list[bytes] | None:
    """Split where a comma is neither in braces, nor an argument itself, nor a decimal point."""
    if _SPACED.match(text):
        return text.split(b", ")
    tokens = _TOKEN.findall(text)
    return tokens if b",".join(tokens) == text else None


@lru_cache(maxsize=1 << 12)
def _read_token(token: bytes) -> Argument | None:
    if len(token) > 1:
        token = token.removeprefix(b" ")
    if _POINTER.fullmatch(token):
        return Argument(TokenType.POINTER)
    if _INTEGER.fullmatch(token):
        return Argument(TokenType.INTEGER, int(token))
    if len(token.decode(errors="replace")) == 1:
        return Argument(TokenType.LETTER, decoded(token.upper()))
    is_overlong_integer = token.lstrip(b"-").isdigit()
    if _REAL.fullmatch(token) and not is_overlong_integer:
        return Argument(TokenType.REAL)
    if _WORD.fullmatch(token):
        return Argument(TokenType.WORD, token.decode())
    if token == CUT:
        return Argument(TokenType.CUT)
    return _read_list(token)


def _read_list(token: bytes) -> Argument | None:
    listed = _LIST.fullmatch(token)
    if not listed:
        return None
    values = []
    for item in map(_read_token, listed["items"].split(b",")):
        if not item or not isinstance(item.value, int | str):
            return None
        values.append(item.value)
    if listed["label"]:
        return Argument(TokenType.FIELD, tuple(values), listed["label"].decode())
    return Argument(TokenType.LIST, tuple(values))


# Made-up parameters for what the log prints besides the routine's parameters.
_HANDLE = Parameter("handle", Type.OTHER, Role.SCALAR)  # a GPU's queue, or a stream of random numbers
_MISPRINTED = Parameter("misprinted", Type.OTHER, Role.SCALAR)  # MKL prints a wrong value, which may look like any
_FIELD = Parameter("field", Type.OTHER, Role.OPTION)  # brings its own name
_STORAGE_ORDER = Parameter("layout", Type.OTHER, Role.OPTION)  # ColumnMajor


def match_parameters(name: str, token_types: Sequence[TokenType]) -> Sequence[Parameter] | None:
    """Return the parameter of each argument that matters, or None if the routine is unknown or they do not fit."""
    if name == UNNAMED:
        return []
    if routine_class(name) is GpuRoutine:
        return _match_on_gpu(name, token_types)
    if routine_class(name) is RngRoutine:
        return _rng_parameters(name)
    return _match_on_cpu(name, token_types)


def printed_parameters(name: str) -> Sequence[Parameter] | None:
    """Return the parameters of a CPU routine, corrected where MKL prints something else."""
    signature = signature_of(name)
    if not signature:
        return None
    parameters = signature.parameters
    name = name.removeprefix("MKL_").removesuffix("_64")
    if name == "CHLA_TRANSTYPE":  # without the string that it returns
        return parameters[-1:]
    if name.startswith("JIT_CREATE_"):  # without the layout, and with letters for the enumerations
        jitter, _layout, transa, transb, *rest = parameters
        return [jitter, transa._replace(type=Type.CHAR), transb._replace(type=Type.CHAR), *rest]
    if re.fullmatch("[SD](GEMM|TRSM)_COMPACT", name):  # alpha, passed by value, is skipped, which shifts the rest
        alpha_index = [parameter.name for parameter in parameters].index("alpha")
        return [parameter if index < alpha_index else _MISPRINTED for index, parameter in enumerate(parameters)]
    if name.endswith("TREVC3"):  # 2018 and 2019 print the workspace as an integer
        return [_MISPRINTED if parameter.role is Role.WORKSPACE else parameter for parameter in parameters]
    return parameters


def _match_on_cpu(name: str, token_types: Sequence[TokenType]) -> Sequence[Parameter] | None:
    signature, parameters = signature_of(name), printed_parameters(name)
    if signature is None or parameters is None:
        return None
    if signature.family == SCALAPACK:
        parameters = [*parameters, *(_FIELD for token_type in token_types if token_type is TokenType.FIELD)]
    if TokenType.CUT in token_types:
        token_types = token_types[:-1]
        parameters = parameters[: len(token_types)]
    if len(parameters) != len(token_types):
        return None
    for parameter, token_type in zip(parameters, token_types):
        is_array_of_a_batch = "BATCH" in name and token_type in (TokenType.LIST, TokenType.POINTER)
        if token_type not in _token_types_on_cpu(parameter) and not is_array_of_a_batch:
            return None
    return parameters


def _token_types_on_cpu(parameter: Parameter) -> tuple[TokenType, ...]:
    if parameter is _MISPRINTED:
        return TokenType.INTEGER, TokenType.REAL, TokenType.POINTER
    if parameter is _FIELD:
        return (TokenType.FIELD,)
    if parameter.type is Type.CHAR:
        return TokenType.LETTER, TokenType.INTEGER  # the norm can be '1'
    if parameter.type is Type.INT:
        return TokenType.INTEGER, TokenType.POINTER  # releases differ in which they print by value
    return TokenType.POINTER, TokenType.REAL


def _match_on_gpu(name: str, token_types: Sequence[TokenType]) -> Sequence[Parameter] | None:
    """Match a GPU's call: a queue, perhaps the storage order, the Fortran arguments less `info`, and then extras."""
    prints_order = not any(namespace in name for namespace in ("major::", "layout]::", "::lapack::"))
    leading = [_HANDLE, _STORAGE_ORDER] if prints_order else [_HANDLE]
    for signature in gpu_signatures(name):
        parameters = leading + [parameter for parameter in signature.parameters if not parameter.is_info]
        if len(parameters) <= len(token_types) and all(map(_fits_on_gpu, parameters, token_types)):
            return parameters
    return None


def _fits_on_gpu(parameter: Parameter, token_type: TokenType) -> bool:
    if parameter.type is Type.CHAR or parameter is _STORAGE_ORDER:
        return token_type in (TokenType.WORD, TokenType.LETTER)
    if parameter.type is Type.INT and not parameter.is_written:
        return token_type is TokenType.INTEGER
    return token_type in (
        TokenType.INTEGER,
        TokenType.REAL,
        TokenType.POINTER,
    )  # scalars are printed by value, and 1.0 as 1


def _rng_parameters(name: str) -> Sequence[Parameter]:
    """Return the parameters that make the shape. Seeds, skip counts and those of a distribution are left out."""
    if name.startswith("vslNewStream"):
        return [_HANDLE, Parameter("brng", Type.INT, Role.OPTION)]
    if name.startswith(GENERATOR_PREFIXES):
        return [Parameter("method", Type.INT, Role.OPTION), _HANDLE, Parameter("n", Type.INT, Role.SIZE)]
    return []
