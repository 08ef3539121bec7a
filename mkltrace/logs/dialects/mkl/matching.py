"""Match the printed arguments of a call to the parameters of its routine.

The log has no argument names. On a CPU, the arguments are the Fortran routine's parameters in
their order, and each must look as its type allows. That check is what exposes most spliced lines.
"""

import re
from collections.abc import Sequence

from mkltrace.logs.dialects.mkl.arguments import Look
from mkltrace.routines.families import SCALAPACK
from mkltrace.routines.mkl import GENERATOR_PREFIXES, UNNAMED, GpuRoutine, RngRoutine, gpu_signatures, routine_class
from mkltrace.routines.signature import Parameter, Role, Type
from mkltrace.routines.table import signature_of

# Stand-ins for what the log prints besides the routine's parameters.
_HANDLE = Parameter("handle", Type.OTHER, Role.SCALAR)  # a GPU's queue, or a stream of random numbers
_MISPRINTED = Parameter("misprinted", Type.OTHER, Role.SCALAR)  # MKL prints a wrong value, which may look like any
_FIELD = Parameter("field", Type.OTHER, Role.OPTION)  # brings its own name
_STORAGE_ORDER = Parameter("layout", Type.OTHER, Role.OPTION)  # ColumnMajor


def match_parameters(name: str, looks: Sequence[Look]) -> Sequence[Parameter] | None:
    """The parameter of each argument, as far as they matter. None if the routine is unknown or they do not fit."""
    if name == UNNAMED:
        return []
    if routine_class(name) is GpuRoutine:
        return _match_on_gpu(name, looks)
    if routine_class(name) is RngRoutine:
        return _rng_parameters(name)
    return _match_on_cpu(name, looks)


def printed_parameters(name: str) -> Sequence[Parameter] | None:
    """The signature of a CPU routine, corrected where MKL prints something else."""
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


def _match_on_cpu(name: str, looks: Sequence[Look]) -> Sequence[Parameter] | None:
    signature, parameters = signature_of(name), printed_parameters(name)
    if signature is None or parameters is None:
        return None
    if signature.family == SCALAPACK:
        parameters = [*parameters, *(_FIELD for look in looks if look is Look.FIELD)]
    if Look.CUT in looks:
        looks = looks[:-1]
        parameters = parameters[: len(looks)]
    if len(parameters) != len(looks):
        return None
    for parameter, look in zip(parameters, looks):
        is_array_of_a_batch = "BATCH" in name and look in (Look.LIST, Look.POINTER)
        if look not in _looks_on_cpu(parameter) and not is_array_of_a_batch:
            return None
    return parameters


def _looks_on_cpu(parameter: Parameter) -> tuple[Look, ...]:
    if parameter is _MISPRINTED:
        return Look.INTEGER, Look.REAL, Look.POINTER
    if parameter is _FIELD:
        return (Look.FIELD,)
    if parameter.type is Type.CHAR:
        return Look.LETTER, Look.INTEGER  # the norm can be '1'
    if parameter.type is Type.INT:
        return Look.INTEGER, Look.POINTER  # releases differ in which they print by value
    return Look.POINTER, Look.REAL


def _match_on_gpu(name: str, looks: Sequence[Look]) -> Sequence[Parameter] | None:
    """A queue, perhaps the storage order, the Fortran arguments without `info`, and extras that do not matter."""
    prints_order = not any(namespace in name for namespace in ("major::", "layout]::", "::lapack::"))
    leading = [_HANDLE, _STORAGE_ORDER] if prints_order else [_HANDLE]
    for signature in gpu_signatures(name):
        parameters = leading + [parameter for parameter in signature.parameters if not parameter.is_info]
        if len(parameters) <= len(looks) and all(map(_fits_on_gpu, parameters, looks)):
            return parameters
    return None


def _fits_on_gpu(parameter: Parameter, look: Look) -> bool:
    if parameter.type is Type.CHAR or parameter is _STORAGE_ORDER:
        return look in (Look.WORD, Look.LETTER)
    if parameter.type is Type.INT and not parameter.is_written:
        return look is Look.INTEGER
    return look in (Look.INTEGER, Look.REAL, Look.POINTER)  # scalars are printed by value, and 1.0 as 1


def _rng_parameters(name: str) -> Sequence[Parameter]:
    """Seeds, skip counts and the parameters of a distribution are left out."""
    if name.startswith("vslNewStream"):
        return [_HANDLE, Parameter("brng", Type.INT, Role.OPTION)]
    if name.startswith(GENERATOR_PREFIXES):
        return [Parameter("method", Type.INT, Role.OPTION), _HANDLE, Parameter("n", Type.INT, Role.SIZE)]
    return []
