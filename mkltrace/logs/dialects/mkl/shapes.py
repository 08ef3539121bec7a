"""Parse the text of a call, `MKL_VERBOSE NAME(arguments) state`, into its shape and context."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

from mkltrace.logs.dialects.base import ParsedCall
from mkltrace.logs.dialects.mkl import KEYWORD, ROUTINE_NAME
from mkltrace.logs.dialects.mkl.arguments import read_arguments
from mkltrace.logs.dialects.mkl.layouts import Layout
from mkltrace.logs.dialects.mkl.sparse import read_sparse_shape
from mkltrace.logs.scanner import split_integers
from mkltrace.model.shape import Context, Picker, Routine, Shape, Value, picker
from mkltrace.patterns import regex
from mkltrace.routines.fft import FFT_COMPUTE, FftRoutine
from mkltrace.routines.mkl import UNNAMED, RngRoutine, SparseRoutine, routine_class

_HEAD = regex(KEYWORD + rb"[ ] (?P<name> %s )?" % ROUTINE_NAME)
_CNR = regex(rb"CNR: (?P<mode> [\w?]+ (?: ,STRICT )? ) [ ] Dyn:")
_THREADS = regex(
    rb"""  # TID:0  NThr:8,BLAS:2,FFT:1
    (?: ^ | [ ] ) TID: (?P<thread> \d{1,9} ) [ ]+ NThr: (?P<limit> \d{1,9} )
    (?P<domain_limits> (?: , [A-Z]+ : \d{1,9} )* )
    """
)
_GPU = regex(rb"GPU \d{0,9}")

_CACHE_SIZE = 1 << 14
_layout_for = lru_cache(maxsize=_CACHE_SIZE)(Layout)


class _Template(NamedTuple):
    """What is known of all the texts that differ only in their integers, once one has been parsed.

    With it, a log of a million shapes needs no regular expression for each.
    """

    layout: Layout
    first_values: tuple[Any, ...]
    pick_values: Picker  # from a text's own integers, followed by `first_values`
    context: Context


_templates: dict[bytes, _Template] = {}  # by the text with a 0 for each integer


def parse_text(text: bytes) -> ParsedCall | None:
    """Return the call that a text describes, or None if the text is damaged."""
    zeroed_text, integers = split_integers(text)
    if template := _templates.get(zeroed_text):
        layout, first_values, pick_values, context = template
        return layout.parse(pick_values(integers + first_values), context)

    call, _, state = text.partition(b") ")
    head, parenthesis, printed = call.partition(b"(")
    named = _HEAD.fullmatch(head)
    if not (named and parenthesis):
        return None
    name = named["name"].decode() if named["name"] else UNNAMED

    if read_shape := _SHAPE_READERS.get(routine_class(name)):
        shape = read_shape(name, printed)
        return ParsedCall(shape, _read_state(state, shape.routine.family)) if shape else None

    prints_a_file_name = routine_class(name) is RngRoutine and name.endswith("StreamF")
    arguments = [] if prints_a_file_name else read_arguments(printed)
    if arguments is None or (name == UNNAMED and arguments):
        return None
    token_types = tuple(argument.token_type for argument in arguments)
    labels = tuple(argument.label for argument in arguments)
    values = tuple(argument.value for argument in arguments)
    layout = _layout_for(name, token_types, labels)
    context = _read_state(state, layout.routine.family)

    if value_picker := _value_picker(zeroed_text, len(integers), len(values)):
        if len(_templates) >= _CACHE_SIZE:
            _templates.clear()
        _templates[zeroed_text] = _Template(layout, values, value_picker, context)
    return layout.parse(values, context)


def parse_similar(example: bytes, integers: Sequence[Sequence[int]]) -> tuple[list[Shape], Context] | None:
    zeroed_text, _ = split_integers(example)
    if zeroed_text not in _templates:
        parse_text(example)
    if not (template := _templates.get(zeroed_text)):
        return None
    constants = ([value] * len(integers[0]) for value in template.first_values)
    shapes = template.layout.parse_columns(template.pick_values((*integers, *constants)))
    return (shapes, template.context) if shapes else None


def is_valid(text: bytes) -> bool:
    """Tell whether the text is a call, and shows no sign of a splice."""
    call = parse_text(text)
    return call is not None and not call.may_be_spliced


def _value_picker(zeroed_text: bytes, integer_count: int, argument_count: int) -> Picker | None:
    """Return the function that finds each argument's value in a later text of this template.

        first text    DPOTRF(U,600,0x,600,0)   first_values = ("U", 600, None, 600, 0)
        later text    DPOTRF(U,32,0x,40,0)     integers = (32, 40, 0)

    Only the integers are new. So from `integers + first_values` the picker takes the positions
    3, 0, 5, 1 and 2, which gives ("U", 32, None, 40, 0).

    It is None unless each integer is a whole argument, and not part of a list or of a real number.
    """
    call, _, _ = zeroed_text.partition(b") ")
    _, _, printed = call.partition(b"(")
    tokens = printed.split(b",")
    if len(tokens) != argument_count or tokens.count(b"0") != integer_count:
        return None
    positions = []
    integers_seen = 0
    for index, token in enumerate(tokens):
        if token == b"0":
            positions.append(integers_seen)
            integers_seen += 1
        else:
            positions.append(integer_count + index)
    return picker(positions)


@lru_cache(maxsize=_CACHE_SIZE)
def _read_state(state: bytes, family: str) -> Context:
    """Read `CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:8` or `GPU0`. It may be cut anywhere, so each part stands alone."""
    gpu, cnr, threads = _GPU.match(state), _CNR.match(state), _THREADS.search(state)
    return Context(
        device=gpu[0].decode() if gpu else "CPU",
        cnr=cnr["mode"].decode() if cnr else None,
        thread=int(threads["thread"]) if threads else None,
        threads=_thread_limit(threads, family) if threads else None,
    )


def _thread_limit(threads: re.Match[bytes], family: str) -> int:
    """Return the thread limit of the routine's own domain, such as BLAS, if it has one, and else the general one."""
    domain = family.split()[0].encode()
    own_limit = re.search(rb",%s:(\d+)" % domain, threads["domain_limits"])
    return int(own_limit[1] if own_limit else threads["limit"])


_FFT_DESCRIPTOR = regex(
    rb"""  # dcfi8x12*3: double complex forward in-place, 8 by 12, three times
    (?P<precision> [sd] ) (?P<domain> [cr] ) (?P<direction> [fb]? ) (?P<placement> [io] ) (?P<split> /? )
    (?P<lengths> \d{1,20} (?: x \d{1,20} ){0,15} )
    (?: [*v] (?P<batch> \d{1,20} ) )?
    """
)
_FFT_STRIDE = regex(rb": -? \d+")
_FFT_OPTIONS: dict[str, dict[bytes, Value]] = {  # in the order of the routine's arguments
    "precision": {b"s": "single", b"d": "double"},
    "domain": {b"c": "complex", b"r": "real"},
    "direction": {b"f": "forward", b"b": "backward"},
    "placement": {b"i": "in-place", b"o": "out-of-place"},
    "split": {b"/": True},
}


def _read_fft_shape(name: str, descriptor: bytes) -> Shape | None:
    """Return the shape of an FFT. Strides and options are no part of it, as MKL 2026 prints junk in them."""
    parts = _FFT_DESCRIPTOR.fullmatch(_FFT_STRIDE.sub(b"", descriptor) if b":" in descriptor else descriptor)
    if not parts:
        return None
    if bool(parts["direction"]) != (name == FFT_COMPUTE):  # a transform has a direction, and a plan has none
        return None
    routine, words = _fft_routine_and_options(name, parts.group(*_FFT_OPTIONS))
    lengths = tuple(map(int, parts["lengths"].split(b"x")))
    return routine.shape((*words, lengths, int(parts["batch"] or 1)))


@cache
def _fft_routine_and_options(name: str, letters: tuple[bytes, ...]) -> tuple[Routine, tuple[Value, ...]]:
    """Return the routine for a descriptor's letters, and the values of its arguments before the lengths."""
    args = {key: words[letter] for (key, words), letter in zip(_FFT_OPTIONS.items(), letters) if letter}
    return FftRoutine.of(name, (*args, "lengths", "batch")), tuple(args.values())


# These routines have arguments of their own kind.
_SHAPE_READERS = {FftRoutine: _read_fft_shape, SparseRoutine: read_sparse_shape}
