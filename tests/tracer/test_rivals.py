"""Which calls began while another library's threads were spinning."""

import pytest

from mkltrace.arrays import int_array
from mkltrace.model.events import Banner
from mkltrace.model.trace import CallKind
from mkltrace.tracer.libraries import Library, traced_library
from mkltrace.tracer.rivals import Rivals
from mkltrace.tracer.threads import Calls
from tests.support import gemm
from tests.traced import call

MS = 10**6


def library(file, threading="pthreads", cores=2, spin_ms=90):
    return Library(Banner("OpenBLAS 0.3.30", threading=threading, file=file, cores=cores), spin_ns=spin_ms * MS)


def rivals_in(order, a=None, b=None, size_of_b=300, threads=2, step_ms=5):
    """For calls of 1 ms on the libraries a and b, each one's rival or a dot."""
    kinds = []

    def number_for(kind):
        kinds.append(kind)
        return len(kinds) - 1

    rivals = Rivals(number_for)
    for each, size in (a or library("a"), 300), (b or library("b"), size_of_b):
        kind = CallKind(*call(gemm(size), threads=threads)[:2], rank=None)
        rivals.add_kind(number_for(kind), kind, each)
    starts_ns = [index * step_ms * MS for index in range(len(order))]
    calls = Calls(int_array(map("ab".index, order)), int_array(starts_ns), int_array([MS] * len(order)))
    return "".join(kinds[number].context.rival or "." for number in rivals.marked(calls).kind_numbers)


def test_libraries_that_take_turns_are_rivals_while_the_threads_spin():
    assert rivals_in("ababab") == "...aba"
    assert rivals_in("ababbb", step_ms=40) == "...aa."
    assert rivals_in("ababab", b=library("b", "openmp", spin_ms=0)) == "...a.a"


@pytest.mark.parametrize(
    ("order", "setting"),
    [
        ("aaabbbaaa", {}),
        ("ababab", {"size_of_b": 20}),
        ("ababab", {"threads": 1}),
        ("ababab", {"step_ms": 500}),
        ("ababab", {"b": library("a")}),
        ("ababab", {"a": library("a", cores=3), "b": library("b", cores=3)}),
        ("ababab", {"a": library("a", "openmp"), "b": library("b", "intel_thread")}),
    ],
    ids=["phases", "small calls", "one thread", "long pauses", "one file", "cores enough", "one OpenMP"],
)
def test_no_rivals(order, setting):
    assert set(rivals_in(order, **setting)) == {"."}


@pytest.mark.parametrize(("timeout", "spins"), [("", True), ("0", True), ("²", True), ("99", True), ("4", False)])
def test_openblas_spins_unless_its_timeout_is_short(timeout, spins):
    details = {"openblas_kernels": "Zen", "openblas_threading": "1", "file": "/a.so", "processor": "AVX2"}
    found = traced_library("/a.so", "OpenBLAS 0.3.30", False, details | {"OPENBLAS_THREAD_TIMEOUT": timeout})
    assert (found.spin_ns > MS) == spins
