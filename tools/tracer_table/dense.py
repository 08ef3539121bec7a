"""Where the arguments of BLAS and LAPACK lie, in the Fortran, cblas and LAPACKE interfaces."""

import re
from collections.abc import Iterator
from pathlib import Path

from mkltrace.model.sections import LAPACK, SCALAPACK
from mkltrace.routines.headers import prototypes_in, read_parameters
from mkltrace.routines.signature import Parameter, Role, Signature, Type
from mkltrace.routines.table import routine_names, signature_of
from tools.openblas import EXTENSIONS
from tools.tracer_table.forms import form_of, is_double
from tools.tracer_table.rows import Argument, Symbol

# They compute nothing, and MKL does not log them.
_IGNORED = ("LSAME", "XERBLA", "SECOND", "DSECND", "SGEMM_ALLOC", "DGEMM_ALLOC", "SGEMM_FREE", "DGEMM_FREE")
_ONLY_FOR_C = r"MKL_(?![SDCZ][IO]MAT)"  # compact and JIT routines
_RETURNS_COMPLEX = r"[CZ](DOT[CU]I?|LADIV|LARND|LATM[23])"
_INFO_ONLY_IN_MKL = r"[SDCZ]LA(SY|HE)F_AA"  # in LAPACK's own, that word is the length of a string
_FLOATING = (Type.FLOAT, Type.DOUBLE, Type.COMPLEX64, Type.COMPLEX128)
_FLOATING_REGISTERS = 8
# What C calls a parameter that Fortran names otherwise.
_C_NAMES = {"trans": "transa", "nz": "n", "side": "job", "kd": "kb", "ldab": "ldbb"}
_LAYOUTS = ("layout", "matrix_layout")
_LATER_GEADD_WORDS = 4  # newer releases of OpenBLAS take two letters more, with their lengths


def fortran_symbols() -> Iterator[Symbol]:
    """ScaLAPACK is left out. It is traced as a program is, by the BLAS calls that it makes."""
    for name in routine_names():
        signature = signature_of(name)
        if name in _IGNORED:
            yield Symbol(name.lower(), handler="NULL")
        elif signature and signature.family != SCALAPACK and not re.match(_ONLY_FOR_C, name):
            yield _fortran_symbol(name, signature)


def _fortran_symbol(name: str, signature: Signature) -> Symbol:
    returns_complex = bool(re.fullmatch(_RETURNS_COMPLEX, name))
    parameters = signature.parameters[1:] if returns_complex else signature.parameters
    if name == "CHLA_TRANSTYPE":  # it returns a string, which takes the first two words
        return Symbol(name.lower(), "trace_call", name, 3, (Argument("trans", "INTEGER", "POINTER", 2),))

    arguments = []
    for position, parameter in enumerate(parameters):
        if (role := _role_of(parameter)) and not (parameter.is_info and re.fullmatch(_INFO_ONLY_IN_MKL, name)):
            type_ = "LETTER" if parameter.type is Type.CHAR else "INTEGER"
            arguments.append(Argument(parameter.name, type_, "POINTER", position, role=role))
    string_lengths = sum(parameter.type is Type.CHAR for parameter in parameters)  # the compiler adds them at the end
    word_count = len(signature.parameters) + string_lengths
    word_count += _LATER_GEADD_WORDS if name.endswith("GEADD") else 0
    symbol = Symbol(name.lower(), "trace_call", name, word_count, _finished(arguments), returns_complex)
    return symbol._replace(domain=_domain(signature), form=form_of(name, signature), is_double=is_double(signature))


def _domain(signature: Signature) -> str:
    return "LAPACK_DOMAIN" if signature.family == LAPACK else "BLAS_DOMAIN"


def c_symbols(include: Path) -> Iterator[Symbol]:
    for header in "mkl_cblas.h", "mkl_lapacke.h", "mkl_trans.h":
        for spelling, declarations in prototypes_in((include / header).read_text(encoding="latin-1")):
            name = re.sub(r"^(cblas|LAPACKE)_|_sub$|_work$", "", spelling).upper()
            signature = signature_of(name)
            if signature and name not in _IGNORED and not spelling.endswith("_64"):
                yield _c_symbol(spelling, name, signature, declarations)


def openblas_c_symbols() -> Iterator[Symbol]:
    """Its complex dot products return their results, where those of other libraries end in _sub."""
    for name in *EXTENSIONS, "CDOTU", "CDOTC", "ZDOTU", "ZDOTC":
        signature = signature_of(name)
        assert signature
        parameters = signature.parameters[1:] if re.fullmatch(_RETURNS_COMPLEX, name) else signature.parameters
        is_batch = "group_count" in (parameter.name for parameter in parameters)
        declarations = [_cblas_declaration(parameter, is_batch) for parameter in parameters]
        if "MATCOPY" not in name and any(parameter.role is Role.LEADING_DIMENSION for parameter in parameters):
            declarations.insert(0, "CBLAS_ORDER layout")
        spelling = f"cblas_{name.lower()}"
        symbol = _c_symbol(spelling, name, signature, ",".join(declarations))
        if name.endswith("GEADD"):  # the form of newer releases must follow it in the table: see calls.c
            declarations[1:1] = "CBLAS_TRANSPOSE transa", "CBLAS_TRANSPOSE transc"
            yield _c_symbol(f"{spelling}_trans", name, signature, ",".join(declarations))
            symbol = symbol._replace(handler="trace_geadd")
        yield symbol


def _cblas_declaration(parameter: Parameter, is_batch: bool) -> str:
    """Letters become enumerations, and single integers and real numbers are passed by value."""
    c_types = {Type.CHAR: "CBLAS_OPTION", Type.INT: "MKL_INT", Type.FLOAT: "float", Type.DOUBLE: "double"}
    is_number = parameter.defines_shape or parameter.name in ("alpha", "beta")
    is_by_value = parameter.name == "group_count" if is_batch else is_number
    return f"{c_types.get(parameter.type, 'void')}{'' if is_by_value else '*'} {parameter.name}"


def _c_symbol(spelling: str, name: str, signature: Signature, declarations: str) -> Symbol:
    if spelling.startswith("mkl_"):  # a macro of the header; the function of that name is for Fortran
        spelling = f"MKL_{spelling.removeprefix('mkl_').capitalize()}"
    words = _words_of(declarations)

    arguments = [words[layout]._replace(name="layout") for layout in _LAYOUTS if layout in words]
    for parameter in signature.parameters:
        role = _role_of(parameter)
        if parameter.is_info and spelling.startswith("LAPACKE_"):
            arguments.append(Argument("info", "INTEGER", "RESULT", role="OUTPUT"))
        elif role == "SHAPE":
            word = words.get(parameter.name) or words[_C_NAMES[parameter.name]]
            arguments.append(word._replace(name=parameter.name))
        elif role and parameter.name in words:  # LAPACKE's high level has no workspace
            arguments.append(words[parameter.name]._replace(role=role))
    symbol = Symbol(spelling, "trace_call", name, len(words), _finished(arguments), domain=_domain(signature))
    return symbol._replace(form=form_of(name, signature, spelling, declarations), is_double=is_double(signature))


def _words_of(declarations: str) -> dict[str, Argument]:
    """By name, the parameters that are passed as integers or pointers. The others have registers of their own."""
    words: dict[str, Argument] = {}
    floating_count = 0
    in_mkl_types = declarations.replace("lapack_complex_float", "MKL_Complex8")
    in_mkl_types = in_mkl_types.replace("lapack_complex_double", "MKL_Complex16")
    for declaration, parameter in zip(declarations.split(","), read_parameters(in_mkl_types)):
        is_pointer = "*" in declaration or "[" in declaration
        if parameter.type in _FLOATING and not is_pointer:
            floating_count += 2 if parameter.type in (Type.COMPLEX64, Type.COMPLEX128) else 1
        else:
            passing = "POINTER" if is_pointer else "VALUE"
            words[parameter.name] = Argument(parameter.name, _integer_type(declaration), passing, len(words))
    if floating_count > _FLOATING_REGISTERS:
        raise ValueError(f"some numbers would be on the stack: {declarations}")
    return words


def _integer_type(declaration: str) -> str:
    type_words = re.findall(r"\w+", declaration)[:-1]
    if "char" in type_words:
        return "LETTER"
    if "size_t" in type_words:
        return "INT64"
    is_enumeration = any(word.startswith("CBLAS_") for word in type_words)
    return "INT32" if is_enumeration or "int" in type_words else "INTEGER"


def _role_of(parameter: Parameter) -> str | None:
    if parameter.defines_shape:
        return "SHAPE"
    if parameter.role is Role.WORKSPACE_SIZE:
        return "WORKSPACE_SIZE"
    return "OUTPUT" if parameter.is_info else None


def _finished(arguments: list[Argument]) -> tuple[Argument, ...]:
    """The output comes first. In a batch of groups, each pointer leads to a list with an element for each group."""
    arguments = sorted(arguments, key=lambda argument: argument.role != "OUTPUT")
    names = [argument.name for argument in arguments]
    if "group_count" not in names:
        return tuple(arguments)
    count_index = names.index("group_count")
    for index, argument in enumerate(arguments):
        if argument.passing == "POINTER" and argument.role == "SHAPE" and index != count_index:
            arguments[index] = argument._replace(passing="LIST", other=count_index)
    return tuple(arguments)
