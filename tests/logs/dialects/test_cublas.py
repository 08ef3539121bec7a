import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import counts, dot, ingest, only_call, report_of

pytestmark = pytest.mark.usefixtures("loops")

POINTER = "POINTER (IN HEX:0x0x5a00)"


def record(name, **arguments):
    arguments = {"handle": POINTER} | arguments
    return [
        f"I! cuBLAS (v12.1) function cublasStatus_t {name}({', '.join(['int'] * len(arguments))}) called:\n",
        *(f"i!  {key}: type=SOME TYPE; val={value}\n" for key, value in arguments.items()),
        "i! Time: 2026-01-01T00:00:07 elapsed from start 0.116667 minutes or 7.000000 seconds\n",
        f"i!Process=9; Thread=1400; GPU=1; Handle={POINTER}\n",
        "i! COMPILED WITH: GNU GCC/G++ / 9.1.0\n",
    ]


def product(name="cublasDgemm_v2", m=5, **more):
    return record(name, transa="CUBLAS_OP_T(1)", transb="CUBLAS_OP_N(0)", m=m, n=7, k=11, alpha=POINTER, **more)


def test_a_record_is_one_untimed_call():
    call = only_call(*product())
    assert call.shape.args == {"transa": "T", "transb": "N", "m": 5, "n": 7, "k": 11}
    assert (call.untimed, call.time_ns) == (1, 0)
    assert (call.context.thread, call.context.device, call.shape.precision) == (1400, "GPU1", "double")


@pytest.mark.parametrize(
    ("lines", "flops"),
    [
        (product(), 770),
        (product("cublasZgemmStridedBatched", batchCount=3), 3 * 4 * 770),
        (product("cublasGemmEx", Atype="CUDA_R_16F(2)"), 770),
        (product("cublasGemmEx", Atype="CUDA_C_32F(4)"), 4 * 770),
        (record("cublasSgetrfBatched", n=1, batchSize=9), 9),
        (record("cublasCreate_v2"), None),
    ],
)
def test_flops(lines, flops):
    assert only_call(*lines).shape.flops == flops


def test_records_of_two_ranks_may_interleave_with_each_other_and_with_mkl():
    pairs = zip(product(m=1), product(m=2))
    profile = ingest(*(f"[0] {first}[1] {second}{dot()}" for first, second in pairs))
    found = {(t.context.rank, t.shape.args["m"]) for t in profile.tallies if t.shape.routine.logged_by == "cublas"}
    assert (found, profile.damaged) == ({(0, 1), (1, 2)}, 0)


def test_a_record_that_lacks_arguments_is_damage_and_a_stray_trailer_is_not():
    profile = ingest(*product()[:4], *product(), *product()[-2:], *product()[:-3])
    assert (counts(profile), profile.damaged) == ({"cublasDgemm_v2": 2}, 1)


def test_the_report_orders_by_work_then_count_and_says_why():
    log = [
        *record("cublasCreate_v2"),
        *record("cublasSetStream_v2") * 3,
        *product("cublasSgemm_v2") * 2,
        *product(m=99),
    ]
    document = report_of(ingest(*log), ["name"])
    assert [row[0] for row in document.tables[0].rows] == [
        "cublasDgemm_v2",
        "cublasSgemm_v2",
        "cublasSetStream_v2",
        "cublasCreate_v2",
    ]
    assert any("logs no durations" in note for note in document.notes)


def test_arguments_that_lost_their_header_are_damage_once():
    profile = ingest(*product()[1:], product()[0][:40] + "\n", *product()[1:], *product())
    assert (profile.total.calls, profile.damaged) == (1, 2)


def test_a_line_that_is_damaged_for_two_libraries_counts_once():
    assert ingest(dot()[:20] + product()[0], dot()[:20] + "\n", dot(), *product()).damaged == 2


def test_julia_s_logger_gives_the_same_call():
    lines = [text.replace("I!", "┌ Debug: ").replace("i!", "│ ") for text in product()]
    assert only_call(*lines).shape == only_call(*product()).shape


def cube(size):
    return record("cublasSgemm_v2", m=size, n=size, k=size, alpha=POINTER, lda=size)


def sizes_in(profile):
    return sorted(tuple(tally.shape.args.values()) for tally in profile.tallies for _ in range(tally.calls))


def test_a_thread_may_print_whole_records_in_the_middle_of_another_s():
    for cut in range(1, len(cube(1))):
        profile = ingest(*cube(1), *cube(1)[:cut], *cube(2), *cube(3), *cube(1)[cut:])
        assert (sizes_in(profile), profile.damaged) == ([(size,) * 4 for size in (1, 1, 2, 3)], 0), cut


@given(st.lists(st.integers(0, 1), max_size=60))
def test_two_threads_lose_no_call_and_invent_no_shape_unannounced(turns):
    threads = [cube(1) * 3, cube(2) * 3]
    log = [threads[turn].pop(0) for turn in turns if threads[turn]] + threads[0] + threads[1]
    profile = ingest("".join(log))
    assert profile.total.calls == 6
    assert sizes_in(profile) == [(1,) * 4] * 3 + [(2,) * 4] * 3 or profile.damaged


def test_records_that_alternate_line_by_line_count_without_a_shape():
    profile = ingest(*(first + second for first, second in zip(cube(1), cube(2))))
    assert (sizes_in(profile), profile.damaged) == ([(), ()], 2)
