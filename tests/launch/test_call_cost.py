import pytest

from mkltrace.launch import call_cost
from mkltrace.launch.call_cost import measure_call_cost
from mkltrace.launch.libraries import MKL, Library


@pytest.mark.parametrize("uses_inlet", [True, False])
def test_without_an_mkl_the_line_alone_is_timed(uses_inlet, capfd):
    assert measure_call_cost([], uses_inlet) > 0
    assert capfd.readouterr() == ("", "")


def test_an_mkl_that_cannot_be_loaded_gives_no_figure(write):
    assert measure_call_cost([Library(MKL, str(write("libmkl_rt.so.2", "no library")))], uses_inlet=True) is None


def test_nor_does_a_probe_that_hangs(write, monkeypatch):
    monkeypatch.setattr(call_cost, "_PROBE", write("probe.py", "import time; time.sleep(600)"))
    monkeypatch.setattr(call_cost, "_TIMEOUT_S", 0)
    assert measure_call_cost([], uses_inlet=True) is None
