"""The grammar of what follows one MKL_VERBOSE: every form of a call that the scanner leaves."""

import re

from mkltrace.dialects.mkl.calls import MARKER, NAME
from mkltrace.dialects.mkl.fft import COMMIT
from mkltrace.dialects.mkl.signatures import signature_of
from mkltrace.dialects.mkl.tokens import CUT, split_arguments
from mkltrace.scanner import NONE
from mkltrace.scanner.plain import UNIT_NS, drop_pointers, to_ns

MKL_CUTS_AT = 199  # characters of name and arguments, up to MKL 2020

# A bare "s" before a letter is more likely another writer's word than a unit. Stars are Markdown's.
_TIME = rb"\**(?P<whole>\d{1,13})(?:[.,](?P<fraction>\d+))?(?:(?P<unit>[num])s|s(?![A-Za-z]))\**"
_STATE = rb"(?P<state>\s+CNR:[^\\\r]*)"
_CALL = rb"(?s)\s+(?P<name>" + NAME + rb")\((?P<arguments>.*?)"

_CLOSED = re.compile(_CALL + rb"\)\s+" + _TIME + _STATE + b"?")
_UNCLOSED = re.compile(_CALL + rb" " + _TIME + _STATE)
_ON_GPU = re.compile(_CALL + rb"\)\s+(?P<times>(?:mode:\S+\s+)?(?:host:|device:|\S+\s+GPU\d).*)")
_GPU_TIME = re.compile(rb"(?:^|\s)(?P<clock>host:|device:|)(?:" + _TIME + rb"|-?nan\w*|N/A)(?=\s|\\|\Z)")
_PLAN = re.compile(rb" FFT: [^|]*\| (?P<arguments>\S+) \|(?:[^|\[]*\|)* " + _TIME + _STATE + b"?")
_NO_ARGUMENTS = re.compile(rb" (?P<name>vsl\w+Brngs?|) ?" + _TIME + _STATE)  # or nameless ScaLAPACK
_END = re.compile(rb" END (?P<name>\w+)\(\) " + _TIME + _STATE + b"?")
_FFT = re.compile(rb"([^,]*)(?:,(?!0x)[-+.:{}\w]*)*")

BEGIN = re.compile(rb" BEGIN (\w+)\((.*)\)")

Framed = tuple[bytes, int]  # a call's text as the scanner would give it, and its time


def frame(segment: bytes) -> Framed | None:
    if call := _ON_GPU.match(segment):
        return _on_gpu(call)
    if call := _CLOSED.match(segment):
        time_ns = _time_of(call)
        return _framed(call, call["arguments"], NONE if time_ns == 0 and b"::" in call["name"] else time_ns)
    if call := _UNCLOSED.match(segment):
        arguments = _what_mkl_left(call["name"], call["arguments"])
        return None if arguments is None else _framed(call, arguments, _time_of(call))
    if call := _PLAN.match(segment):  # always "0.00s", however long planning took
        return text_of(COMMIT.encode(), call["arguments"], call["state"]), _time_of(call) or NONE
    if (call := _NO_ARGUMENTS.match(segment)) and (time_ns := _time_of(call)) is not None:
        return text_of(call["name"], b"", call["state"]), time_ns
    return None


def frame_end(segment: bytes) -> tuple[bytes, bytes | None, int] | None:
    """The name, state and time of a sparse call's second line."""
    if (end := _END.match(segment)) and (time_ns := _time_of(end)) is not None:
        return end["name"], end["state"], time_ns
    return None


def text_of(name: bytes, arguments: bytes, state: bytes | None) -> bytes:
    return b"%s %s(%s) %s" % (MARKER, name, arguments, (state or b"").strip())


def _time_of(match: re.Match[bytes]) -> int | None:
    return to_ns(match["whole"], (match["fraction"] or b"")[:9], UNIT_NS[match["unit"] or b""])


def _framed(call: re.Match[bytes], arguments: bytes, time_ns: int | None, state: bytes = b"") -> Framed | None:
    if call["name"] != b"FFT":
        arguments = drop_pointers(b"(" + arguments + b")")[1:-1]
    elif state or _FFT.fullmatch(arguments.removesuffix(CUT)):
        arguments = arguments.partition(b",")[0]
    return None if time_ns is None else (text_of(call["name"], arguments, state or call["state"]), time_ns)


def _on_gpu(call: re.Match[bytes]) -> Framed | None:
    times = {time["clock"]: time["whole"] and _time_of(time) for time in _GPU_TIME.finditer(call["times"])}
    device = re.search(rb"\sGPU\d+", call["times"])
    if not (b"device:" in times or (times and device and b"device:" not in call["times"])):
        return None
    time_ns = times.get(b"device:") or times.get(b"host:") or times.get(b"") or NONE
    return _framed(call, call["arguments"], int(time_ns), device[0] if device else b"GPU")


def _what_mkl_left(name: bytes, arguments: bytes) -> bytes | None:
    """The whole arguments of a call with no `)`, or None unless it was MKL that cut them."""
    if name == b"FFT" and b",desc:" in arguments:
        return arguments
    whole, comma, partial = arguments.rpartition(b",")
    if len(name) + 1 + len(arguments) >= MKL_CUTS_AT:
        return whole + comma + CUT
    # A NUL as a character argument ends the text.
    signature, tokens = signature_of(name.decode()), split_arguments(whole)
    if signature and tokens is not None and not partial and "".join(signature.words[len(tokens) :]).startswith("$"):
        return whole + comma + CUT
    return None
