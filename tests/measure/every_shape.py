"""A valid call of each routine that replay takes, with the arguments that LAPACK's documentation allows."""

import re
from contextlib import suppress

from mkltrace.measure.call_spec import CannotReplay, call_spec_of
from mkltrace.routines.mkl import CpuRoutine
from mkltrace.routines.table import routine_names, signature_of

_LETTERS = {
    "N": "trans transa transb diag fact equed sort sense jobr jobt jobp",
    "V": "jobz jobvl jobvr jobvs jobvsl jobvsr jobv pivot",
    "U": "uplo",
    "L": "side",
    "A": "jobu jobvt range",
    "B": "job balanc order",
    "I": "norm compz compq",
    "Q": "vect jobq",
    "G": "type joba",
    "F": "direct",
    "E": "cmach",
}
_BY_OPERATION = {
    "gejsv": {"joba": "C", "jobu": "U"},
    "gesvj|ggsvd3": {"jobu": "U"},
    "gesdd": {"jobz": "S"},
    "gesvdx": {"jobu": "V", "jobvt": "V"},
    ".*_2stage": {"jobz": "N"},  # LAPACK has no eigenvectors yet for these
}
_WIDE = re.compile(r"(or|un)g(lq|rq|l2|r2)")  # these have no more rows than columns


def every_shape(order, **changes):
    for name in routine_names():
        shape = shape_of(name, order, **changes)
        with suppress(CannotReplay):
            call_spec_of(shape)
            yield shape


def shape_of(name, order, **changes):
    operation = CpuRoutine.shape_of(name, {}).routine.operation
    values = {parameter: letter for letter, parameters in _LETTERS.items() for parameter in parameters.split()}
    values |= _integers(order, is_wide=bool(_WIDE.fullmatch(operation))) | changes
    for operations, special in _BY_OPERATION.items():
        if re.fullmatch(operations, operation):
            values |= special
    if operation == "ggglm":
        values |= {"m": values["n"], "n": values["m"], "p": values["m"]}

    names = [parameter.name for parameter in signature_of(name).parameters if parameter.defines_shape]
    leading_dimension = 2 * order
    values |= {each: leading_dimension for each in names if each.startswith("ld")}
    values |= {each: leading_dimension**2 for each in names if each.startswith("stride")}
    return CpuRoutine.shape_of(name, {each: values.get(each, 1) for each in names})


def _integers(order, is_wide):
    m, n = (order, order + order // 2) if is_wide else (order + order // 2, order)
    bands = {"kl": 2, "ku": 3, "kd": 3, "ka": 3, "kb": 2}
    ranges = {"ihi": n, "iu": n // 2, "k2": n, "nzc": n}
    return {"m": m, "n": n, "k": order // 2, "p": order // 2, "nrhs": 3, "nb": 2, "batch_size": 3} | bands | ranges
