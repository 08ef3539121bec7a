import pytest

from mkltrace.logs.reader import PieceReader
from mkltrace.model.options import IngestOptions
from tests.support import STATE, dot, gemm, ingest, primitive

pytestmark = pytest.mark.usefixtures("loops")

MS = 1_000_000
TENSORS = "in0_f32:0:strided:undef:4x4:4s1 out0_f32:1:strided:undef:4x4:4s1"


def partition(time):
    return f"onednn_verbose,v1,graph,exec,cpu,7,mlp,fc;act,,{TENSORS},fpm:strict,kernel_t,dnnl_backend,{time}\n"


def through_mkl(time):
    return primitive("inner_product", "mb8ic8oc8", time, implementation="gemm:blas")


def stamped(line, milliseconds):
    return line.replace("v1,", f"v1,{1_700_000_000_000 + milliseconds}.0,")


def times_of(*blocks):
    times = {}
    for tally in ingest(*blocks).tallies:
        times[tally.shape.name] = times.get(tally.shape.name, 0) + tally.time_ns / MS
    return times


def test_each_level_keeps_only_its_own_time_wherever_the_blocks_end():
    lines = [gemm(time="4.00ms"), through_mkl("5.0"), primitive("eltwise", "4", "2.0"), partition("7.5")] * 2
    assert times_of("".join(lines)) == times_of(*lines) == {"DGEMM": 8, "inner_product": 2, "eltwise": 4, "mlp": 1}


def test_the_work_of_a_nested_call_counts_once():
    assert ingest(gemm(8, time="4.00ms") + through_mkl("5.0")).total.flops == 2 * 8**3


def test_a_call_that_does_not_fit_ran_before():
    log = primitive("sum", "4", "3.0") + primitive("matmul", "4x4:4x4", "2.0") + partition("2.5")
    assert times_of(log) == {"sum": 3, "matmul": 2, "mlp": 0.5}


def test_a_call_that_started_earlier_ran_before_though_it_would_fit():
    assert times_of(stamped(primitive("sum", "4", "1.0"), 0) + stamped(partition("2.5"), 5))["mlp"] == 2.5


def test_a_primitive_with_its_own_kernel_encloses_nothing():
    assert times_of(dot(time="1.00ms") + primitive("matmul", "4x4:4x4", "2.0")) == {"DDOT": 1, "matmul": 2}


@pytest.mark.parametrize("before", [dot(time="3.00ms"), gemm(time="3.00ms") + "MKLTRACE_BEGIN next\n"])
def test_neither_another_routine_nor_a_product_before_a_marker_is_inside(before):
    assert times_of(before + through_mkl("5.0"))["inner_product"] == 5
    assert times_of(*before.splitlines(keepends=True), through_mkl("5.0"))["inner_product"] == 5


def test_another_rank_s_calls_are_not_inside():
    assert times_of("[0] " + gemm(time="4.00ms") + "[1] " + through_mkl("5.0"))["inner_product"] == 5


def test_calls_on_two_threads_ran_side_by_side():
    on_threads = (gemm(time="4.00ms", state=STATE.replace("TID:0", f"TID:{thread}")) for thread in (0, 1))
    assert times_of(*on_threads, through_mkl("5.0")) == {"DGEMM": 8, "inner_product": 1}


def test_a_call_that_mkl_rounded_up_still_fits():
    assert times_of(gemm(time="4.10ms") + through_mkl("4.09802")) == {"DGEMM": 4.1, "inner_product": 0}


HEAD = (
    primitive("matmul", "8x4:4x8", "2.0") + primitive("softmax", "8x8", "1.0") + primitive("matmul", "8x8:8x4", "2.0")
)


def header(threads):
    lines = "oneDNN v3.13.4 (commit N/A)", f"cpu,runtime:OpenMP,nthr:{threads}", "cpu,isa:Intel AVX2"
    return "".join(f"onednn_verbose,v1,info,{line}\n" for line in lines)


def attention(time, kernel="sdp_decomp_kernel_t,"):
    return partition(time).replace("mlp", "sdp").replace("kernel_t,", kernel)


@pytest.mark.parametrize("kernel", ["sdp_decomp_kernel_t,", ""])
@pytest.mark.parametrize("first", [header(4), ""], ids=["header", "no header"])
def test_primitives_on_several_threads_add_up_to_their_partition(first, kernel):
    """Eight heads of 5 ms on four threads take 10 ms."""
    log = first + (primitive("sum", "4", "1.0") + HEAD * 8 + attention("10.5", kernel)) * 2
    expected = {"sum": 2, "matmul": 16, "softmax": 4, "sdp": 1}
    assert times_of(log) == times_of(*log.splitlines(keepends=True)) == expected
    assert [diagnostic.code for diagnostic in ingest(log).diagnostics] == ["side-by-side"]


def test_time_stamps_tell_which_of_equal_primitives_ran_inside():
    inside = [stamped(primitive("softmax", "8x8", "1.0"), start) for start in (10, 10, 11, 11)]
    log = header(2), stamped(primitive("softmax", "8x8", "1.0"), 0), *inside, stamped(attention("3.0"), 10)
    assert times_of(*log) == {"softmax": 1 + 2, "sdp": 1}


@pytest.mark.parametrize("log", [header(1) + HEAD * 2 + attention("10.5"), header(2) + HEAD * 2 + partition("5.5")])
def test_primitives_on_one_thread_keep_their_times(log):
    assert (times_of(log)["matmul"], ingest(log).diagnostics) == (8, set())


def test_a_reader_that_cannot_wait_says_that_the_times_overlap():
    lines = (header(2) + HEAD * 2 + attention("5.5")).encode()
    batch = PieceReader(IngestOptions()).read((lines,), is_last=False)
    assert batch.times_ns.tolist() == [2 * MS, MS, 2 * MS] * 2 + [MS // 2]
    assert "more than its wall time" in batch.events[-1][1].text
