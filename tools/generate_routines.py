"""Write mkltrace/routines/routines.tsv from MKL's headers, LAPACK's documentation and OpenBLAS's extensions.

    pip install mkl-include && apt-get install liblapack-doc
    python -m tools.generate_routines /usr/share/doc/liblapack-dev .venv/include [OLDER_INCLUDE...]

The first folder that declares a routine wins; older ones add routines that were since removed.
"""

import ast
import re
import sys
from pathlib import Path

from mkltrace.model.sections import BLAS_EXTENSION, SCALAPACK
from mkltrace.routines.headers import read_headers
from mkltrace.routines.signature import Parameter, Role, Signature, Type
from mkltrace.routines.table import TABLE_PATH, encode_row
from tools.lapack_docs import Documented, read_documentation
from tools.openblas import extension_signatures

COMMENT = "# Made by tools/generate_routines.py. mkltrace/routines/table.py explains the notation."


def _vector(length: str, stride: str) -> tuple[str, ...]:
    return (f"1+(({length})-1)*abs({stride})",)


# The extents that the documentation gives in prose, by routine without its precision.
_X_AND_Y = {"x": _vector("n if trans=='N' else m", "incx"), "y": _vector("m if trans=='N' else n", "incy")}
_EXTENTS: dict[str, dict[str, tuple[str, ...]]] = {
    "GEMV|GBMV": _X_AND_Y,
    "GEMM": {"a": ("lda", "k if transa=='N' else m"), "b": ("ldb", "n if transb=='N' else k")},
    "SYRK|HERK|SYR2K|HER2K": {"a": ("lda", "k if trans=='N' else n"), "b": ("ldb", "k if trans=='N' else n")},
    "SYMM|HEMM|TRMM|TRSM|(OR|UN)M(LQ|RQ|L2|R2|TR|HR)": {"a": ("lda", "m if side=='L' else n")},
    "GESVD": {"u": ("ldu", "m if jobu=='A' else min(m,n)")},
    "GESDD": {"u": ("ldu", "m if jobz=='A' else min(m,n)")},
    "(SY|HE)(EVR|EVX|GVX)": {"z": ("ldz", "n"), "isuppz": ("2*n",)},
}

# Integer arrays that pass for options by their names, in routines that LAPACK does not document.
_UNDOCUMENTED_ARRAYS = {
    "P[SDCZ]TR(EVC|SEN|ORD)": ("select", "para"),
    "PI(GE|TR)MR2D": ("a",),
    "P[SDCZ]LAEVSWP": ("nvs", "key"),
    "PMPCOL": ("pmyils", "pmyius"),
    "B[SD]LAAPP": ("itraf",),
    "[SD]LARRV2": ("indexw",),
}


def from_headers(includes: list[Path]) -> dict[str, Signature]:
    signatures: dict[str, Signature] = {}
    for include in includes:
        signatures = read_headers(include) | signatures
    return extension_signatures(signatures) | _corrected(signatures)


def _corrected(declared: dict[str, Signature]) -> dict[str, Signature]:
    """Mend what the headers have wrong, or under another name than the log's."""
    signatures = {name: signature for name, signature in declared.items() if not name.startswith("MKL_CBLAS_")}
    for precision in "SDCZ":
        parameters = declared[f"MKL_CBLAS_JIT_CREATE_{precision}GEMM"].parameters
        signatures[f"MKL_JIT_CREATE_{precision}GEMM"] = Signature(BLAS_EXTENSION, parameters)
    for name in "SLAQZ0", "DLAQZ0":  # three letters are declared as integers
        family, parameters = declared[name]
        letters = [parameter._replace(type=Type.CHAR) for parameter in parameters[:3]]
        signatures[name] = Signature(family, (*letters, *parameters[3:]))
    family, parameters = declared["STRSYL3"]  # `scale` is missing
    scale = Parameter("scale", Type.FLOAT, Role.OUTPUT, is_written=True)
    signatures["STRSYL3"] = Signature(family, (*parameters[:11], scale, *parameters[11:]))
    return signatures


def with_outputs(name: str, signature: Signature, documentation: dict[str, dict[str, Documented]]) -> Signature:
    """Keep out of the shape what the routine writes. MKL logs a call as it returns, so those values follow the data."""
    documented_name = name.removeprefix("P") if signature.family == SCALAPACK else name  # PDLAQGE is like DLAQGE
    documented = documentation.get(documented_name, {})
    arrays = next((names for routines, names in _UNDOCUMENTED_ARRAYS.items() if re.fullmatch(routines, name)), ())
    parameters = []
    for parameter in signature.parameters:
        if parameter.name in arrays:
            parameters.append(parameter._replace(role=Role.ARRAY))
        elif parameter.defines_shape and _is_output(parameter, documented.get(parameter.name)):
            parameters.append(parameter._replace(role=Role.OUTPUT))
        else:
            parameters.append(parameter)
    return signature._replace(parameters=tuple(parameters))


def _is_output(parameter: Parameter, documented: Documented | None) -> bool:
    if documented is None or documented.is_array:
        return False
    if parameter.type is Type.CHAR:  # one that is also read is `equed`: see mkltrace/routines/conditions.py
        return documented.direction == "out"
    return "out" in documented.direction  # though the header says const


def with_extents(name: str, signature: Signature, documented: dict[str, Documented]) -> Signature:
    """Let the documentation say which parameters are arrays, in place of the guess from their names."""
    if "incx" in documented:  # level 1 puts the precision before x and y
        documented = {re.sub("^[sdcz](?=[xy]$)", "", key): entry for key, entry in documented.items()}
    parameters = [_with_role(parameter, documented.get(parameter.name)) for parameter in signature.parameters]
    inputs = {parameter.name for parameter in parameters if parameter.defines_shape}
    inputs |= {parameter.name for parameter in parameters if parameter.role is Role.WORKSPACE_SIZE}

    extents = {key: entry.dimensions for key, entry in documented.items()}
    for routines, given in _EXTENTS.items():
        if re.fullmatch(f"[SDCZ]({routines})", name):
            extents |= given
    for index, parameter in enumerate(parameters):
        extent = extents.get(parameter.name, ())
        if all(_depends_only_on(dimension, inputs) for dimension in extent):
            parameters[index] = parameter._replace(extent=extent)
    return signature._replace(parameters=tuple(parameters))


def _with_role(parameter: Parameter, documented: Documented | None) -> Parameter:
    if documented is None or parameter.type is Type.CHAR or parameter.role in (Role.WORKSPACE, Role.WORKSPACE_SIZE):
        return parameter
    if documented.is_array:
        return parameter._replace(role=Role.ARRAY)
    if parameter.role is not Role.ARRAY:
        return parameter
    if parameter.is_written:
        return parameter._replace(role=Role.OUTPUT)
    return parameter._replace(role=Role.OPTION if parameter.type is Type.INT else Role.SCALAR)


def _depends_only_on(expression: str, names: set[str]) -> bool:
    try:
        tree = ast.parse(expression, mode="eval")
    except SyntaxError:
        return False
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    return used <= names | {"abs", "min", "max"}


def main(documentation: Path, *includes: Path) -> None:
    documented = read_documentation(documentation)
    rows = []
    for name, declared in from_headers(list(includes)).items():
        signature = with_outputs(name, declared, documented)
        rows.append(encode_row(name, with_extents(name, signature, documented.get(name, {}))))
    Path(TABLE_PATH).write_text("\n".join([COMMENT, *sorted(rows)]) + "\n")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*map(Path, sys.argv[1:]))
