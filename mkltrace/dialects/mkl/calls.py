"""From the text of a call, `MKL_VERBOSE NAME(arguments) state`, to its shape and context."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from mkltrace.dialects.base import Meaning
from mkltrace.dialects.mkl import fft, layouts, sparse
from mkltrace.dialects.mkl.layouts import Layout
from mkltrace.dialects.mkl.tokens import read_token, split_arguments
from mkltrace.model.shape import Context, Form
from mkltrace.scanner import split_integers
from mkltrace.work.dense import picker

NAME = rb"[A-Za-z_](?:\w|::|\[unknown_layout\]){0,120}(?:\[[\w,<>: ]{1,80}\])?"
MARKER = b"MKL_VERBOSE"

_HEAD = re.compile(MARKER + rb" (" + NAME + rb")?")
_CNR = re.compile(rb" CNR:([\w?]+(?:,STRICT)?) Dyn:")
_THREADS = re.compile(rb" TID:(\d{1,9}) +NThr:(\d{1,9})((?:,[A-Z]+:\d{1,9})*)")
_DEVICE = re.compile(rb" (GPU\d{0,9})")

_MAX_PATTERNS = 1 << 14


class _Pattern(NamedTuple):
    """What is known of all the texts that differ only in their integers."""

    layout: Layout
    constants: tuple[Any, ...]  # the arguments of the first such text
    arrange: Callable[[Sequence[Any]], tuple[Any, ...]]  # integers and constants into printed order
    context: Context


_patterns: dict[bytes, _Pattern] = {}
_layout = lru_cache(maxsize=_MAX_PATTERNS)(Layout)


def form_class(name: str) -> type[Form]:
    if name in (fft.COMPUTE, fft.COMMIT):
        return fft.FftForm
    return sparse.SparseForm if name.startswith(sparse.PREFIX) else layouts.form_class(name)


def interpret(text: bytes) -> Meaning | None:
    pattern, integers = split_integers(text)
    if known := _patterns.get(pattern):
        layout, constants, arrange, context = known
        return layout.read(arrange(integers + constants), context)

    call, _, state = text.partition(b") ")
    head, opened, arguments = call.partition(b"(")
    if not (opened and (named := _HEAD.fullmatch(head))):
        return None
    name = named[1].decode() if named[1] else layouts.UNNAMED
    if (kind := form_class(name)) in (fft.FftForm, sparse.SparseForm):
        shape = (fft.read_descriptor if kind is fft.FftForm else sparse.read_sparse)(name, arguments)
        return shape and (shape, _context(state, shape.form.family), False)
    if kind is layouts.RngForm and name.endswith("StreamF"):  # these print a file name as it is
        arguments = b""
    if (tokens := split_arguments(arguments)) is None or (tokens and not named[1]):
        return None
    values = tuple(map(read_token, tokens))
    if bytes in (types := tuple(map(type, values))):
        return None
    layout = _layout(name, types)
    context = _context(state, layout.form.family)
    _remember(pattern, len(integers), values, layout, context)
    return layout.read(values, context)


def _remember(pattern: bytes, count: int, values: tuple[Any, ...], layout: Layout, context: Context) -> None:
    """Keep a pattern whose integers are whole arguments, not parts of a list or of a real number."""
    tokens = pattern.partition(b") ")[0].partition(b"(")[2].split(b",")
    varying = [place for place, token in enumerate(tokens) if token == b"0"]
    if len(tokens) != len(values) or len(varying) != count:
        return
    if len(_patterns) >= _MAX_PATTERNS:
        _patterns.clear()
    order = [varying.index(place) if place in varying else count + place for place in range(len(values))]
    _patterns[pattern] = _Pattern(layout, values, picker(order), context)


@lru_cache(maxsize=1 << 14)
def _context(state: bytes, family: str) -> Context:
    """Read what follows the time. It may be cut anywhere, so each part stands alone."""
    state = b" " + state
    cnr, threads, device = _CNR.match(state), _THREADS.search(state), _DEVICE.match(state)
    context = Context(device=device[1].decode() if device else "CPU", cnr=cnr[1].decode() if cnr else None)
    if not threads:
        return context
    domain_limit = re.search(b",%s:(\\d+)" % family.split()[0].encode(), threads[3])
    return context._replace(thread=int(threads[1]), threads=int(domain_limit[1] if domain_limit else threads[2]))
