"""Plan an FFT with FFTW, under the program's flags. A shape has no strides, so the data is packed."""

import ctypes
import math
import time
import weakref

from mkltrace.measure.call_spec import batch_of, packed_lengths, strides_of
from mkltrace.measure.installed import FFTW_LETTERS
from mkltrace.measure.loaded import LoadedLibrary
from mkltrace.measure.timing import Buffer, Element, ReadyCall, Rejected
from mkltrace.model.shape import Args, Shape
from mkltrace.routines.fft import PLANNER, PLANNER_FLAGS, R2R_KINDS, lengths_of

_COMPLEX = {"single": Element("f", 2), "double": Element("d", 2)}
_WIDE_COMPLEX = Element("d", 4)  # of long double or quad. Two random doubles make a normal quad.
_SOME_LONG_DOUBLES = bytes((ctypes.c_longdouble * 997)(*map(math.sin, range(997))))
_FORWARD, _BACKWARD = -1, 1


def ready_fftw(shape: Shape, library: LoadedLibrary, planning_s: float) -> ReadyCall:
    """Return the call of a plan. If that takes longer to find than `planning_s`, FFTW settles for a lesser effort."""
    args = shape.args
    precision, is_in_place = str(args["precision"]), args.get("placement") == "in-place"
    prefix = f"fftw{FFTW_LETTERS[precision]}"
    element, count = _COMPLEX.get(precision, _WIDE_COMPLEX), batch_of(args) * math.prod(lengths_of(args))
    inputs = [Buffer(element, count) for _ in range(2 if _kind_of(args) == "split_dft" else 1)]
    outputs = inputs if is_in_place else [Buffer(element, count) for _ in inputs]

    library.function(f"{prefix}_set_timelimit")(ctypes.c_double(planning_s))
    start_s = time.monotonic()
    plan = _plan(args, library.address_of(f"{prefix}_plan_guru64_{_kind_of(args)}"), inputs + outputs)
    was_hurried = time.monotonic() - start_s > planning_s and not _flags_of(args) & PLANNER_FLAGS["ESTIMATE"]

    for seed, buffer in enumerate(inputs):  # only now, as planning overwrites them
        if precision == "long double":
            buffer.fill(_SOME_LONG_DOUBLES)
        else:
            buffer.fill_randomly(1, seed)
    restored = inputs if is_in_place or _may_destroy_its_input(args) else []
    call = ReadyCall(library.address_of(f"{prefix}_execute"), [plan], inputs + outputs, restored)
    call.was_planned_in_a_hurry = was_hurried
    weakref.finalize(call, library.function(f"{prefix}_destroy_plan"), ctypes.c_void_p(plan))
    return call


def _plan(args: Args, planner: int, arrays: list[Buffer]) -> int:
    """Call a guru planner. FFTW's simpler ones state the same problem, and so find the same plan."""
    lengths, (read, written) = lengths_of(args), packed_lengths(args)
    dimensions = _dimensions(*zip(lengths, strides_of(read), strides_of(written)))
    batch = _dimensions((batch_of(args), math.prod(read), math.prod(written)))
    addresses = [ctypes.c_void_p(each.address) for each in arrays]
    make_plan = ctypes.CFUNCTYPE(ctypes.c_void_p)(planner)
    plan: int | None = make_plan(len(lengths), dimensions, 1, batch, *addresses, *_options_of(args), _flags_of(args))
    if not plan:
        raise Rejected("found no plan for it")
    return plan


def _kind_of(args: Args) -> str:
    """Return the last part of its planner's name."""
    if args["domain"] == "real":
        return "dft_c2r" if args.get("direction") == "backward" else "dft_r2c"
    if args["domain"] == "complex":
        return "split_dft" if "split" in args else "dft"
    return "r2r"


def _options_of(args: Args) -> list[object]:
    """Return what its planner takes between the arrays and the flags."""
    kinds = args.get("kinds")
    if _kind_of(args) == "r2r" and isinstance(kinds, tuple):
        return [(ctypes.c_int * len(kinds))(*(R2R_KINDS.index(str(kind)) for kind in kinds))]
    if _kind_of(args) == "dft":
        return [_BACKWARD if args.get("direction") == "backward" else _FORWARD]
    return []


def _flags_of(args: Args) -> int:
    """Return the program's flags. Where those are unknown it is ESTIMATE, which takes no time to plan."""
    return sum({PLANNER_FLAGS.get(name, PLANNER_FLAGS["ESTIMATE"]) for name in str(args[PLANNER]).split("|")})


def _may_destroy_its_input(args: Args) -> bool:
    kinds = args.get("kinds")
    is_from_a_spectrum = _kind_of(args) == "dft_c2r" or (isinstance(kinds, tuple) and "HC2R" in kinds)
    return is_from_a_spectrum or bool(_flags_of(args) & PLANNER_FLAGS["DESTROY_INPUT"])


def _dimensions(*rows: tuple[int, int, int]) -> "ctypes.Array[ctypes.c_ssize_t]":
    """Return an array of fftw_iodim64: a length, its stride in the input, and its stride in the output."""
    return (ctypes.c_ssize_t * (3 * len(rows)))(*(number for row in rows for number in row))
