"""Prepare an FFT through MKL's DFTI. A shape has no strides, so the data is packed."""

import ctypes
import math
import weakref
from enum import IntEnum

from mkltrace.measure.call_spec import batch_of, packed_lengths, strides_of
from mkltrace.measure.loaded import LoadedLibrary
from mkltrace.measure.timing import Buffer, Element, ReadyCall, Rejected
from mkltrace.model.shape import Shape
from mkltrace.routines.fft import lengths_of


class _Dfti(IntEnum):
    NUMBER_OF_TRANSFORMS = 7
    COMPLEX_STORAGE = 8
    CONJUGATE_EVEN_STORAGE = 10
    PLACEMENT = 11
    INPUT_STRIDES = 12
    OUTPUT_STRIDES = 13
    INPUT_DISTANCE = 14
    OUTPUT_DISTANCE = 15
    COMPLEX = 32
    REAL = 33
    SINGLE = 35
    DOUBLE = 36
    COMPLEX_COMPLEX = 39
    REAL_REAL = 42
    INPLACE = 43
    NOT_INPLACE = 44


def ready_dfti(shape: Shape, library: LoadedLibrary) -> ReadyCall:
    args = shape.args
    is_in_place, is_forward = args.get("placement") == "in-place", args.get("direction") != "backward"
    descriptor = _committed_descriptor(shape, library)

    element = Element("f" if args["precision"] == "single" else "d", parts=2)
    count = batch_of(args) * math.prod(lengths_of(args))
    inputs = [Buffer(element, count) for _ in range(2 if "split" in args else 1)]
    outputs = [] if is_in_place else [Buffer(element, count) for _ in inputs]
    for seed, buffer in enumerate(inputs):
        buffer.fill_randomly(1, seed)

    function = library.address_of("DftiComputeForward" if is_forward else "DftiComputeBackward")
    words = [descriptor.value or 0, *(buffer.address for buffer in inputs + outputs)]
    _check(ctypes.CFUNCTYPE(ctypes.c_long, *[ctypes.c_uint64] * len(words))(function)(*words))
    call = ReadyCall(function, words, inputs + outputs, restored=inputs if is_in_place else [])
    weakref.finalize(call, library.function("DftiFreeDescriptor"), ctypes.byref(descriptor))
    return call


def _committed_descriptor(shape: Shape, library: LoadedLibrary) -> ctypes.c_void_p:
    args, lengths = shape.args, lengths_of(shape.args)
    descriptor = ctypes.c_void_p()
    precision = _Dfti.SINGLE if args["precision"] == "single" else _Dfti.DOUBLE
    domain = _Dfti.REAL if args["domain"] == "real" else _Dfti.COMPLEX
    sizes = ctypes.c_long(lengths[0]) if len(lengths) == 1 else _longs(list(lengths))
    create = library.function("DftiCreateDescriptor")
    _check(create(ctypes.byref(descriptor), precision, domain, ctypes.c_long(len(lengths)), sizes))

    for option, value in _options_of(shape).items():
        setting = _longs(value) if isinstance(value, list) else ctypes.c_long(value)
        _check(library.function("DftiSetValue")(descriptor, option, setting))
    _check(library.function("DftiCommitDescriptor")(descriptor))
    return descriptor


def _options_of(shape: Shape) -> dict[_Dfti, int | list[int]]:
    args = shape.args
    is_in_place = args.get("placement") == "in-place"
    options: dict[_Dfti, int | list[int]] = {_Dfti.PLACEMENT: _Dfti.INPLACE if is_in_place else _Dfti.NOT_INPLACE}
    if "split" in args:
        options[_Dfti.COMPLEX_STORAGE] = _Dfti.REAL_REAL

    if args["domain"] == "real":
        options[_Dfti.CONJUGATE_EVEN_STORAGE] = _Dfti.COMPLEX_COMPLEX
    read, written = packed_lengths(args)
    options |= {
        _Dfti.INPUT_STRIDES: [0, *strides_of(read)],
        _Dfti.OUTPUT_STRIDES: [0, *strides_of(written)],
    }  # offset 0
    if batch_of(args) > 1:
        options[_Dfti.NUMBER_OF_TRANSFORMS] = batch_of(args)
        options |= {_Dfti.INPUT_DISTANCE: math.prod(read), _Dfti.OUTPUT_DISTANCE: math.prod(written)}
    return options


def _longs(values: list[int]) -> "ctypes.Array[ctypes.c_long]":
    return (ctypes.c_long * len(values))(*values)


def _check(status: int) -> None:
    if status:
        raise Rejected(f"refused the transform with status {status}")
