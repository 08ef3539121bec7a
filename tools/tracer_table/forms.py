"""Which function of the tracer lists a routine's operands, and where it finds the parameters. See operands_form.h."""

import re
from pathlib import Path

from mkltrace.routines.headers import read_parameters
from mkltrace.routines.names import parse_name
from mkltrace.routines.signature import Parameter, Signature, Type
from tools.tracer_table.rows import Form, Place

_HEADER = Path(__file__).parents[2] / "mkltrace/tracer/c/operands_form.h"
_KNOWN_NAMES = re.findall(r"\w+", re.findall(r"\{([^{]*)PARAMETER_COUNT\s*\}", _HEADER.read_text())[0].lower())

_MATRIX = "(ge|gb|gt|po|pp|pb|pt|ps|sy|he|sp|hp|tr|tp|tb)"
# The operations of each function, without its prefix `list_`. One that is named for its only operation needs no entry.
_OPERATIONS = {
    "axpy": "axpb?y",
    "dot": "dot[cu]?",
    "reduction": "nrm2 | asum | amax | amin",
    "gemv": "g[eb]mv",
    "symv": "(sy|he|sb|hb|sp|hp)mv",
    "trmv": "t[rbp][ms]v",
    "ger": "ger[cu]?",
    "syr": "(sy|he|sp|hp)r2?",
    "gemm": "gemm(tr?)?",
    "symm": "(sy|he)mm",
    "syrk": "(sy|he)r2?k",
    "trf": f"{_MATRIX} (tf2|trf2?|trf_aa)",
    "trs": f"{_MATRIX} trs (2|_3|_aa)?",
    "tri": f"{_MATRIX} tri (2|_3)? | lauum",
    "con": f"{_MATRIX} con",
    "sv": f"{_MATRIX} sv (_aa)?",
    "svx": f"{_MATRIX} svx",
    "gels": "gels[dsyt]? | getsls",
    "geqrf": "ge (qr|lq|ql|rq) (f|2|fp) | geqp3",
    "geqrt": "geqrt[23]?",
    "orgqr": "(or|un) g (qr|lq|ql|rq|tr|hr|br|2r|2l|l2|r2)",
    "ormqr": "(or|un) m (qr|lq|ql|rq|tr|hr|br|2r|2l|l2|r2)",
    "syev": "(sy|he|sp|hp|sb|hb|st) [eg]v[drx]? (_2stage)? | ste(dc|qr|rf|mr|bz)",
    "sytrd": "(sy|he|sp|hp)trd",
    "sygst": "(sy|he|sp|hp)gst",
    "geev": "g[eg] e[vs] [3x]?",
    "ggsvd": "ggsvd3",
    "lange": "lan(ge|tr)",
    "lansy": "lan(sy|he)",
    "lartg": "lartgp?",
    "lapy": "lapy[23]",
}
_LISTERS = {name: _OPERATIONS.get(name, name) for name in re.findall(r"\blist_(\w+)[,;]", _HEADER.read_text())}
_OTHER_ARGUMENTS = "_(BATCH|COMPUTE|OOP)|^MKL_"  # variants of an operation that take their operands in another way
_STRUCTURES = {"SYMMETRIC": "s[ypbt]|lansy", "HERMITIAN": "h[epb]|lanhe", "DEFINITE": "p", "TRIANGULAR": "t[rpb]|lauum"}
_STORAGES = {"BAND": "[gshpt]b", "PACKED": "[shpt]p", "TRIDIAGONAL": "[gps]t"}
_VARIANTS = {"TWO_STAGES": ".*_2stage"} | {
    f"OF_{factorization}": f"(or|un).({endings})"
    for factorization, endings in {
        "QR": "qr|2r",
        "LQ": "lq|l2",
        "QL": "ql|2l",
        "RQ": "rq|r2",
        "TRD": "tr",
        "HRD": "hr",
        "BRD": "br",
    }.items()
}
_ELEMENTS = {Type.FLOAT: "REAL32", Type.DOUBLE: "REAL32", Type.COMPLEX64: "COMPLEX64", Type.COMPLEX128: "COMPLEX64"}
_RETURNS_A_REAL = "[SD](DOT|SDOT|DSDOT|LAPY.)|[SD][CZ]?(NRM2|ASUM|AMAX|AMIN)|.LAN.."
# What a Lister calls a parameter that MKL's Fortran header names otherwise, or that differs between its routines.
_RENAMED = {"transa": "trans", "ka": "kd", "pres": "returned"}
_RENAMED_FOR = {"scal": {"a": "alpha"}, "trmv": {"b": "x", "k": "kd"}, "symv": {"k": "kd"}}
# What else C may call a parameter.
_C_NAMES = {
    "trans": "transa",
    "pres": "dotu dotc",
    "x1": "b1",
    "y1": "b2",
    "param": "p",
    "a": "alpha",
    "b": "x",
    "ap": "a",
}


def is_double(signature: Signature) -> bool:
    return any(parameter.type in (Type.DOUBLE, Type.COMPLEX128) for parameter in signature.parameters)


def form_of(name: str, signature: Signature, spelling: str = "", declarations: str = "") -> Form | None:
    """Return the form of a Fortran routine, or that of its C function with this spelling and these declarations."""
    precision, operation, _ = parse_name(name)
    lister = next((each for each, pattern in _LISTERS.items() if re.fullmatch(pattern, operation, re.VERBOSE)), None)
    if not lister or not str(precision).startswith(("single", "double")) or re.search(_OTHER_ARGUMENTS, name):
        return None

    convention = spelling.partition("_")[0].upper() or "FORTRAN"
    passed = _passed_in_c(declarations) if spelling else _passed_in_fortran(signature)
    places = dict(_place(parameter, lister, passed) for parameter in signature.parameters)
    if layout := passed.get("layout") or passed.get("matrix_layout"):
        places["layout"] = layout
    if re.fullmatch(_RETURNS_A_REAL, name):
        places["returned"] = Place("IN_THE_RESULT", "REAL64" if name == "DSDOT" else "REAL32")
    return Form(
        f"list_{lister}",
        convention,
        _first_match(_STRUCTURES, operation, "GENERAL"),
        _first_match(_STORAGES, operation, "FULL"),
        _first_match(_VARIANTS, operation, "PLAIN"),
        tuple((name.upper(), place) for name, place in places.items() if place and name in _KNOWN_NAMES),
    )


def _first_match(patterns: dict[str, str], operation: str, default: str) -> str:
    return next((name for name, pattern in patterns.items() if re.match(pattern, operation)), default)


def _passed_in_fortran(signature: Signature) -> dict[str, Place]:
    """Return where each parameter is passed. Positions leave out a complex result that comes first."""
    names = [parameter.name for parameter in signature.parameters if parameter.name != "pres"]
    return {name: Place("POINTED_TO", position=position) for position, name in enumerate(names)}


def _passed_in_c(declarations: str) -> dict[str, Place]:
    """Return where each parameter is passed. Real numbers and words are counted apart."""
    passed: dict[str, Place] = {}
    for declaration, parameter in zip(declarations.split(","), read_parameters(declarations)):
        if "*" in declaration or "[" in declaration:
            location = "POINTED_TO"
        else:  # no routine here has a number after a complex value, whose count of registers depends on the processor
            location = "IN_A_VECTOR" if parameter.type in _ELEMENTS or "complex" in declaration else "IN_A_WORD"
        is_a_vector = location == "IN_A_VECTOR"
        position = sum((place.location == "IN_A_VECTOR") == is_a_vector for place in passed.values())
        passed[parameter.name] = Place(location, position=position)
    return passed


def _place(parameter: Parameter, lister: str, passed: dict[str, Place]) -> tuple[str, Place | None]:
    """Return the parameter's name for the Lister, and its place if this interface has it."""
    name = (_RENAMED | _RENAMED_FOR.get(lister, {})).get(parameter.name, parameter.name)
    spellings = [parameter.name, *_C_NAMES.get(parameter.name, "").split()]
    place = next((passed[spelling] for spelling in spellings if spelling in passed), None)
    if name == "returned":
        place = place or Place("IN_THE_RESULT")
    if not place:
        return name, None
    step = passed.get(f"ld{name}") or passed.get(f"inc{name}")
    element = _ELEMENTS.get(parameter.type, "INTEGER32")
    return name, place._replace(element=element, step_position=step.position if step else 0)
