"""From the text of a call, `MKL_VERBOSE NAME(arguments) state`, to its shape and context."""

import re
from functools import lru_cache

from mkltrace.dialects.base import Meaning
from mkltrace.dialects.mkl import fft, layouts, sparse
from mkltrace.dialects.mkl.layouts import Layout
from mkltrace.dialects.mkl.tokens import split_arguments, value_of
from mkltrace.model.shape import Context, Form

NAME = rb"[A-Za-z_](?:\w|::|\[unknown_layout\]){0,120}(?:\[[\w,<>: ]{1,80}\])?"
MARKER = b"MKL_VERBOSE"

_HEAD = re.compile(MARKER + rb" (" + NAME + rb")?")
_CNR = re.compile(rb" CNR:([\w?]+(?:,STRICT)?) Dyn:")
_THREADS = re.compile(rb" TID:(\d{1,9}) +NThr:(\d{1,9})((?:,[A-Z]+:\d{1,9})*)")
_DEVICE = re.compile(rb" (GPU\d{0,9})")

_layouts: dict[tuple[bytes, tuple[type, ...]], Layout] = {}


def form_class(name: str) -> type[Form]:
    if name in (fft.COMPUTE, fft.COMMIT):
        return fft.FftForm
    return sparse.SparseForm if name.startswith(sparse.PREFIX) else layouts.form_class(name)


def interpret(text: bytes) -> Meaning | None:
    call, _, state = text.partition(b") ")
    head, opened, arguments = call.partition(b"(")
    # Most texts split at every comma, into types that have been seen with this routine before.
    values = tuple(map(value_of, arguments.split(b",")))
    layout = _layouts.get((head, tuple(map(type, values))))
    if layout is None:
        if not (opened and (named := _HEAD.fullmatch(head))):
            return None
        name = named[1].decode() if named[1] else layouts.UNNAMED
        if (kind := form_class(name)) in (fft.FftForm, sparse.SparseForm):
            shape = (fft.read_descriptor if kind is fft.FftForm else sparse.read_sparse)(name, arguments)
            return shape and (shape, _context(state, shape.form.family, 0), False)
        if kind is layouts.RngForm and name.endswith("StreamF"):  # these print a file name as it is
            arguments = b""
        if (tokens := split_arguments(arguments)) is None or (tokens and not named[1]):
            return None
        values = tuple(map(value_of, tokens))
        if bytes in (types := tuple(map(type, values))):
            return None
        if len(_layouts) >= 1 << 14:
            _layouts.clear()
        layout = _layouts.get((head, types)) or _layouts.setdefault((head, types), Layout(name, types))
    shape, info = layout.read(values)
    return shape, _context(state, shape.form.family, info), layout.doubtful


@lru_cache(maxsize=1 << 14)
def _context(state: bytes, family: str, info: int) -> Context:
    """Read what follows the time. It may be cut anywhere, so each part stands alone."""
    state = b" " + state
    cnr, threads, device = _CNR.match(state), _THREADS.search(state), _DEVICE.match(state)
    context = Context(
        device=device[1].decode() if device else "CPU", cnr=cnr[1].decode() if cnr else None, info=info or None
    )
    if not threads:
        return context
    domain_limit = re.search(b",%s:(\\d+)" % family.split()[0].encode(), threads[3])
    return context._replace(thread=int(threads[1]), threads=int(domain_limit[1] if domain_limit else threads[2]))
