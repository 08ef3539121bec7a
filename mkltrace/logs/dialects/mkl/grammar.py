"""Read the body of a call's line, which is what follows MKL_VERBOSE.

The scanner reads only the commonest form of a call. This module reads all forms, and gives each
the text that the scanner would, so that a call has one shape whichever way it came.
"""

import re
from collections.abc import Callable

from mkltrace.logs.dialects.mkl import ROUTINE_NAME, text_of
from mkltrace.logs.dialects.mkl.arguments import CUT, printed_parameters, split_arguments
from mkltrace.logs.scanner.forms import UNIT_NS, TimedText, drop_pointers, to_ns
from mkltrace.model.batch import MISSING
from mkltrace.patterns import regex
from mkltrace.routines.fft import FFT_COMMIT
from mkltrace.routines.signature import Type

MAX_BODY = 1 << 14
_MKL_CUTS_AT = 199  # characters of name and arguments, up to MKL 2020

# The pieces of which the forms below are made.
_PIECES = {
    b"call": rb"\s+ (?P<name> %s ) \( (?P<arguments> (?s: .*? ) )" % ROUTINE_NAME,
    b"time": rb"""  # 12.34us, 1,05ms, **3s**
        \**                                # Markdown's emphasis
        (?P<whole> \d{1,13} )
        (?: [.,] (?P<fraction> \d+ ) )?    # a comma under some locales
        (?: (?P<unit> [num] ) s
          | s (?! [A-Za-z] )               # before a letter, it more likely starts another writer's word
        ) \**
    """,
    b"state": rb'(?P<state> \s+ CNR: [^\\"\r]* )',
}


def _form(source: bytes) -> re.Pattern[bytes]:
    return regex(source % _PIECES)


# DDOT(4,0x55d0,1,0x55e0,1) 5.06us CNR:OFF Dyn:1 FastMM:1
_WHOLE_CALL = _form(rb"%(call)s \) \s+ %(time)s %(state)s?")
# DGGEVX(N,N,N,N,24,0x55d0,24,0x55 5.06us CNR:OFF Dyn:1 FastMM:1
_UNCLOSED_CALL = _form(rb"%(call)s [ ] %(time)s %(state)s")
# oneapi::mkl::blas::ddot(0x55d0,...) mode:standard host:9.00ms device:2.00ms GPU0
_GPU_CALL = _form(rb"%(call)s \) \s+ (?P<times> (?: mode: \S+ \s+ )? (?: host: | device: | \S+ \s+ GPU\d ) (?s: .* ) )")
# host:9.00ms   device:nan   2.00ms
_GPU_TIME = _form(rb"(?: ^ | \s ) (?P<clock> host: | device: | ) (?: %(time)s | -?nan \w* | N/A ) (?= \s | \\ | \Z )")
# FFT: MAIN_DESC | sro16:1:1*4:16:9 | PACK = CCS | THR_LIMIT = 1 | 0.00s CNR:OFF Dyn:1 FastMM:1
_FFT_PLAN = _form(rb"[ ]FFT:[ ] [^|]* \| [ ] (?P<descriptor> \S+ ) [ ] \| (?: [^|\[]* \| )* [ ] %(time)s %(state)s?")
# vslGetNumRegBrngs 5.06us CNR:OFF Dyn:1 FastMM:1      MKL 2026's ScaLAPACK lines lack even the name.
# A missing name leaves two spaces. With one, it is the end of another call, unless the line's spaces were collapsed.
_BARE_CALL = _form(rb"[ ] (?P<name> vsl \w+ Brngs? | (?= [ ] ) | (?! .* [ ]{2} ) ) [ ]? %(time)s %(state)s")
# BEGIN mkl_sparse_order(A:[fmt:csr,dims:40x40])
SPARSE_BEGIN = regex(rb"[ ] BEGIN [ ] (?P<name> \w+ ) \( (?P<arguments> .* ) \)")
# END mkl_sparse_order() 5.06us CNR:OFF Dyn:1 FastMM:1
SPARSE_END = _form(rb"[ ] END [ ] (?P<name> \w+ ) \(\) [ ] %(time)s %(state)s?")

# dcfi64,input_strides:{0,1},tLim:1,desc:0x55d0      A pointer without a key is another call's, spliced in.
_FFT_ARGUMENTS = regex(rb"[^,]* (?: , (?! 0x ) [-+.:{}\w]* )*")
_GPU_NAME = regex(rb"\s GPU \d+")


def read_call(body: bytes) -> TimedText | None:
    """Return the text and the time of a call, or None if the body is no call or cannot be read."""
    for form, read in _FORMS:
        if parts := form.match(body):
            return read(parts)
    return None


def time_of(parts: re.Match[bytes]) -> int | None:
    """Return the time in a match of one of the forms, in ns. It is None if that is too long to be true."""
    fraction = (parts["fraction"] or b"")[:9]
    return to_ns(parts["whole"], fraction, UNIT_NS[parts["unit"] or b""])


def _read_whole_call(parts: re.Match[bytes]) -> TimedText | None:
    time_ns = time_of(parts)
    if time_ns == 0 and b"::" in parts["name"]:  # a GPU call under MKL_VERBOSE=1
        time_ns = MISSING
    return _timed_text(parts["name"], parts["arguments"], time_ns, parts["state"])


def _read_unclosed_call(parts: re.Match[bytes]) -> TimedText | None:
    """Read a call without its `)`. It counts only if it was MKL that cut it, and not a launcher."""
    name, arguments = parts["name"], parts["arguments"]
    is_whole_fft = name == b"FFT" and b",desc:" in arguments  # some releases omit the parenthesis
    if not is_whole_fft:
        whole_arguments, comma, partial_argument = arguments.rpartition(b",")
        is_at_limit = len(name) + len(b"(") + len(arguments) >= _MKL_CUTS_AT
        ends_at_a_nul = not partial_argument and _next_is_a_letter(name, whole_arguments)
        if not (is_at_limit or ends_at_a_nul):
            return None
        arguments = whole_arguments + comma + CUT
    return _timed_text(name, arguments, time_of(parts), parts["state"])


def _next_is_a_letter(name: bytes, arguments: bytes) -> bool:
    """Tell whether the next parameter is a letter. A program may pass a NUL for that, which ends MKL's text."""
    parameters, tokens = printed_parameters(name.decode()), split_arguments(arguments)
    if parameters is None or tokens is None or len(tokens) >= len(parameters):
        return False
    return parameters[len(tokens)].type is Type.CHAR


def _read_gpu_call(parts: re.Match[bytes]) -> TimedText | None:
    """Read a GPU's call. Its time is the device's, else the host's, else the only one that older releases print."""
    times_ns = {}
    for time in _GPU_TIME.finditer(parts["times"]):
        times_ns[time["clock"]] = time_of(time) if time["whole"] else None
    device = _GPU_NAME.search(parts["times"])
    if b"device:" in parts["times"]:
        if b"device:" not in times_ns:  # cut in its last time
            return None
    elif not (times_ns and device):
        return None
    time_ns = times_ns.get(b"device:") or times_ns.get(b"host:") or times_ns.get(b"") or MISSING
    arguments = _fft_descriptor(parts["arguments"]) if parts["name"] == b"FFT" else parts["arguments"]
    return _timed_text(parts["name"], arguments, time_ns, state=device[0] if device else b"GPU")


def _read_fft_plan(parts: re.Match[bytes]) -> TimedText:
    text = text_of(FFT_COMMIT.encode(), parts["descriptor"], parts["state"])
    return TimedText(text, time_of(parts) or MISSING)  # always 0.00s, however long planning took


def _read_bare_call(parts: re.Match[bytes]) -> TimedText | None:
    return _timed_text(parts["name"], b"", time_of(parts), parts["state"])


def _timed_text(name: bytes, arguments: bytes, time_ns: int | None, state: bytes | None) -> TimedText | None:
    if time_ns is None:
        return None
    if name != b"FFT":
        arguments = drop_pointers(b"(" + arguments + b")")[1:-1]
    elif _FFT_ARGUMENTS.fullmatch(arguments.removesuffix(CUT)):  # else they stay, and the text will be damage
        arguments = _fft_descriptor(arguments)
    return TimedText(text_of(name, arguments, state), time_ns)


def _fft_descriptor(arguments: bytes) -> bytes:
    descriptor, _, _options = arguments.partition(b",")
    return descriptor


# The first that matches decides, so a form stands before those that would also match it.
_FORMS: tuple[tuple[re.Pattern[bytes], Callable[[re.Match[bytes]], TimedText | None]], ...] = (
    (_GPU_CALL, _read_gpu_call),
    (_WHOLE_CALL, _read_whole_call),
    (_UNCLOSED_CALL, _read_unclosed_call),
    (_FFT_PLAN, _read_fft_plan),
    (_BARE_CALL, _read_bare_call),
)
