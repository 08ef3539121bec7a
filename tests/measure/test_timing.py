import ctypes

import pytest

from mkltrace.measure import timing
from mkltrace.measure.timing import Buffer, Element
from tests.support import need


@pytest.mark.parametrize("loop", ["C", "Python"])
@pytest.mark.parametrize(("is_restored", "expected"), [(True, b"ab"), (False, b"abbb")])
def test_each_call_is_made_and_gets_its_operands_back(monkeypatch, loop, is_restored, expected):
    if loop == "C":
        need(timing.has_native_loop(), "the C loop")
    else:
        monkeypatch.setattr(timing, "_native_loop", lambda: None)
    text, suffix = Buffer(Element("B"), 8), Buffer(Element("B"), 2)
    text.put([0], ord("a"))
    suffix.put([0], ord("b"))
    strcat = ctypes.cast(ctypes.CDLL(None).strcat, ctypes.c_void_p).value

    call = timing.ReadyCall(strcat, [text.address, suffix.address], [text, suffix], [text] if is_restored else [])
    call.time_ns(repeats=3)
    assert ctypes.string_at(text.address) == expected
