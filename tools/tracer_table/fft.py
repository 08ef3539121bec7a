"""The functions that make, run and drop the plans of FFTW and the descriptors of MKL's DFTI.

Both are described in DFTI's words and numbers, which mkltrace/tracer/shapes.py reads.
"""

from collections.abc import Iterator
from itertools import product

from mkltrace.routines.fft import FFT_COMPUTE
from mkltrace.tracer.shapes import FftCode
from tools.tracer_table.rows import Argument, Symbol

_C_PREFIXES = {"fftwf": FftCode.SINGLE, "fftw": FftCode.DOUBLE, "fftwl": FftCode.LONG_DOUBLE, "fftwq": FftCode.QUAD}
_FORTRAN_PREFIXES = {"sfftw": FftCode.SINGLE, "dfftw": FftCode.DOUBLE, "lfftw": FftCode.LONG_DOUBLE}
_KINDS = ("dft", "dft_r2c", "dft_c2r", "r2r")
_SPLIT_KINDS = ("split_dft", "split_dft_r2c", "split_dft_c2r")
_DFTI_FORTRAN_TYPES = ("c", "cc", "cs", "d", "dd", "dddd", "dz", "s", "sc", "ss", "ssss", "z", "zd", "zz")
_MOST_WORDS = 16  # of any of these functions; more than a call has do no harm


def fft_symbols() -> Iterator[Symbol]:
    yield from _dfti_for_c()
    yield from _dfti_for_fortran()
    for prefix, precision in _C_PREFIXES.items():
        yield from _fftw(prefix, precision, is_fortran=False)
        if precision != FftCode.QUAD:
            yield from _fftw_mpi(prefix, precision)
    for prefix, precision in _FORTRAN_PREFIXES.items():
        yield from _fftw(prefix, precision, is_fortran=True)


def _symbol(name: str, handler: str, *arguments: Argument) -> Symbol:
    return Symbol(name, handler, FFT_COMPUTE, _MOST_WORDS, arguments, domain="FFT_DOMAIN")


def _constant(name: str, value: int) -> Argument:
    return Argument(name, "INT32", "CONSTANT", other=value)


def _handle(passing: str) -> Argument:
    return Argument("handle", "INT64", passing)


def _new_handle(passing: str, position: int = 0) -> Argument:
    return Argument("handle", "INT64", passing, position, role="OUTPUT")


def _dfti_for_c() -> Iterator[Symbol]:
    def maker(name: str, precision: Argument, domain_at: int, rank: Argument, lengths_at: int) -> Symbol:
        domain = Argument("domain", "INT32", "VALUE", domain_at)
        passing = "LIST" if name.endswith("_md") else "VALUE_OR_LIST"
        lengths = Argument("lengths", "INT64", passing, lengths_at, other=1)
        return _symbol(name, "make_plan", _new_handle("POINTER"), rank, lengths, precision, domain)

    yield maker(
        "DftiCreateDescriptor", Argument("precision", "INT32", "VALUE", 1), 2, Argument("rank", "INT32", "VALUE", 3), 4
    )
    for letter, code in ("s", FftCode.SINGLE), ("d", FftCode.DOUBLE):
        precision = _constant("precision", code)
        yield maker(f"DftiCreateDescriptor_{letter}_1d", precision, 1, _constant("rank", 1), 2)
        yield maker(f"DftiCreateDescriptor_{letter}_md", precision, 1, Argument("rank", "INT32", "VALUE", 2), 3)

    option = Argument("parameter", "INT32", "VALUE", 1), Argument("setting", "INT32", "VALUE", 2)
    yield _symbol("DftiSetValue", "set_plan_option", _handle("VALUE"), *option)
    yield _symbol("DftiCopyDescriptor", "copy_plan", _new_handle("POINTER", 1), _handle("VALUE"))
    yield _symbol("DftiFreeDescriptor", "drop_plan", _handle("POINTER"))
    for direction, sign in ("Forward", FftCode.FORWARD), ("Backward", FftCode.BACKWARD):
        yield _symbol(f"DftiCompute{direction}", "run_plan", _handle("VALUE"), _constant("sign", sign))


def _dfti_for_fortran() -> Iterator[Symbol]:
    rank, domain = Argument("rank", "INTEGER", "POINTER", 3), Argument("domain", "INTEGER", "POINTER", 2)
    shared = _new_handle("POINTER"), rank, Argument("lengths", "INTEGER", "LIST", 4, other=1), domain
    precisions = {
        "1d highd": Argument("precision", "INTEGER", "POINTER", 1),
        "s_1d s_md": _constant("precision", FftCode.SINGLE),
        "d_1d d_md": _constant("precision", FftCode.DOUBLE),
    }
    for endings, precision in precisions.items():
        for ending in endings.split():
            yield _symbol(f"dfti_create_descriptor_{ending}", "make_plan", *shared, precision, _constant("fortran", 1))

    option = Argument("parameter", "INTEGER", "POINTER", 1), Argument("setting", "INTEGER", "POINTER", 2)
    yield _symbol("dfti_set_value_intval", "set_plan_option", _handle("POINTER"), *option)
    yield _symbol("dfti_copy_descriptor_external", "copy_plan", _new_handle("POINTER", 1), _handle("POINTER"))
    yield _symbol("dfti_free_descriptor_external", "drop_plan", _handle("POINTER"))
    for (direction, sign), types in product(
        (("forward", FftCode.FORWARD), ("backward", FftCode.BACKWARD)), _DFTI_FORTRAN_TYPES
    ):
        yield _symbol(f"dfti_compute_{direction}_{types}", "run_plan", _handle("POINTER"), _constant("sign", sign))


def _fftw(prefix: str, precision: FftCode, is_fortran: bool) -> Iterator[Symbol]:
    handle = _handle("POINTER" if is_fortran else "VALUE")
    for ending in "", *(f"_{kind}" for kind in _KINDS + _SPLIT_KINDS):
        yield _symbol(f"{prefix}_execute{ending}", "run_plan", handle)
    yield _symbol(f"{prefix}_destroy_plan", "drop_plan", handle)
    if not is_fortran:
        yield _symbol(f"{prefix}_copy_plan", "copy_plan", _new_handle("RESULT"), handle)

    for name, kind, parameters in _planners(is_fortran):
        arguments = _planner_arguments(parameters.split(), is_fortran)
        constants = _constant("precision", precision), *_implied_by(kind)
        yield _symbol(f"{prefix}_plan_{name}", "make_plan", *arguments, *constants)


def _planners(is_fortran: bool) -> Iterator[tuple[str, str, str]]:
    """The name, the kind of transform and the parameters of each, as far as they matter. A - is one that does not."""
    for kind in _KINDS:
        for rank in 1, 2, 3:
            yield f"{kind}_{rank}d", kind, f"{'length ' * rank} in out {_options(kind, rank)} flags"
        yield kind, kind, f"rank lengths in out {_options(kind)} flags"
        yield f"many_{kind}", kind, f"rank lengths batch in - - - out - - - {_options(kind)} flags"

    arrays_by_kind = {kind: f"in out {_options(kind)}" for kind in _KINDS}
    arrays_by_kind |= {"split_dft": "in - out -", "split_dft_r2c": "in out -", "split_dft_c2r": "in - out"}
    for kind, arrays in arrays_by_kind.items():
        if is_fortran:
            arrays = arrays.replace("kinds", "reversed_kinds")  # FFTW reverses these, but not the lengths
            yield f"guru_{kind}", kind, f"rank lengths - - batch_rank batch_lengths - - {arrays} flags"
        else:
            yield f"guru_{kind}", kind, f"rank dims batch_rank batch_dims {arrays} flags"
            yield f"guru64_{kind}", kind, f"rank dims64 batch_rank batch_dims64 {arrays} flags"


def _options(kind: str, rank: int | None = None) -> str:
    """Return the parameters that follow the arrays. A planner of one rank takes each dimension's kind by itself."""
    if kind == "r2r":
        return "kind " * rank if rank else "kinds"
    return "sign" if kind == "dft" else ""


def _fftw_mpi(prefix: str, precision: FftCode) -> Iterator[Symbol]:
    """Fortran calls the planners that end in _f03, which differ only in the type of the communicator."""
    for kind in _KINDS:
        yield _symbol(f"{prefix}_mpi_execute_{kind}", "run_plan", _handle("VALUE"))
    for (name, kind, parameters), ending in product(_mpi_planners(), ("", "_f03")):
        arguments = _planner_arguments(parameters.split(), is_fortran=False, size_type="INT64")
        constants = _constant("precision", precision), _constant("distributed", 1), *_implied_by(kind)
        yield _symbol(f"{prefix}_mpi_plan_{name}{ending}", "make_plan", *arguments, *constants)


def _mpi_planners() -> Iterator[tuple[str, str, str]]:
    """As `_planners`. The communicator follows the arrays."""
    for kind in _KINDS:
        for rank in (1, 2, 3) if kind == "dft" else (2, 3):
            yield f"{kind}_{rank}d", kind, f"{'length ' * rank} in out - {_options(kind, rank)}"
        yield kind, kind, f"rank lengths in out - {_options(kind)}"
        yield f"many_{kind}", kind, f"rank lengths batch - - in out - {_options(kind)}"
    yield "transpose", "transpose", "length length in out"
    yield "many_transpose", "transpose", "length length batch - - in out"


def _planner_arguments(parameters: list[str], is_fortran: bool, size_type: str = "INT32") -> list[Argument]:
    """Fortran gets the plan in a first parameter, and passes all by reference."""
    arguments = [_new_handle("POINTER"), _constant("fortran", 1)] if is_fortran else [_new_handle("RESULT")]
    first_position = 1 if is_fortran else 0
    passing = "POINTER" if is_fortran else "VALUE"
    for position, parameter in enumerate(parameters, first_position):
        last_index = len(arguments) - 1  # a list follows its length
        name = "batch" if parameter.startswith("batch_") else "lengths"
        if parameter in ("rank", "batch_rank", "sign", "flags"):
            arguments.append(Argument(parameter, "INT32", passing, position))
        elif parameter == "batch":
            arguments.append(Argument("batch", size_type, passing, position))
        elif parameter == "length":
            arguments.append(Argument("lengths", size_type, passing, position))
        elif parameter.endswith("lengths"):
            arguments.append(Argument(name, size_type, "LIST", position, other=last_index))
        elif parameter == "kind":
            arguments.append(Argument("kinds", "INT32", passing, position))
        elif parameter.endswith("kinds"):
            rank_index = [argument.name for argument in arguments].index("rank")
            arguments.append(Argument(parameter, "INT32", "LIST", position, other=rank_index))
        elif "dims" in parameter:
            type_ = "INT64" if parameter.endswith("64") else "INT32"
            arguments.append(Argument(name, type_, "LIST_OF_DIMS", position, other=last_index))
        elif parameter == "out":
            input_position = first_position + parameters.index("in")
            arguments.append(Argument("in_place", "INT64", "SAME", position, other=input_position))
    return arguments


def _implied_by(kind: str) -> Iterator[Argument]:
    if kind == "r2r":
        yield _constant("domain", FftCode.REAL_TO_REAL)
    elif kind == "transpose":
        yield _constant("domain", FftCode.TRANSPOSE)
    else:
        yield _constant("domain", FftCode.COMPLEX if kind.endswith("dft") else FftCode.REAL)
    if kind.endswith(("r2c", "c2r", "split_dft")):  # a split plan goes backward by swapping its arrays
        yield _constant("sign", FftCode.BACKWARD if kind.endswith("c2r") else FftCode.FORWARD)
    if kind == "split_dft":
        yield _constant("storage", FftCode.SPLIT)
