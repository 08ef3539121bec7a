import pytest

from mkltrace.model.events import Banner
from mkltrace.routines.table import signature_of
from tests.support import POINTER, STATE, dot, ingest, line, only_call

pytestmark = pytest.mark.usefixtures("loops")

GEMM = {"transa": "N", "transb": "T", "m": 11, "n": 13, "k": 17, "lda": 31, "ldb": 32, "ldc": 33}
FFT = {"precision": "double", "domain": "complex", "direction": "forward", "placement": "in-place"}
EIGEN = {"jobz": "V", "uplo": "U", "n": 24, "lda": 24, "ldz": 24}


@pytest.mark.parametrize(
    ("call", "args"),
    [
        ("DGEMM(n,t,11,13,17,@,@,31,@,32,@,(nil),33)", GEMM),
        ("DGEMM_64(N,T,11,13,17,@,@,31,@,32,@,@,33)", GEMM),
        ("DGEMM(N,T,11,13,17,@,@,31,@,32,@,@,33)".replace("@", "000001D2A3B4C5D6"), GEMM),
        ("DGEMM(N,T,11,13,17,@,@,31,@,32,@,@,33)".replace("@", "FFFFA1D2A3B4C5D6"), GEMM),
        ("ZDOTC(@,9,@,1,@,-2)", {"n": 9, "incx": 1, "incy": -2}),
        ("DGETRI(24,@,24,@,@,2000,0)", {"n": 24, "lda": 24}),
        ("DGETRI(24,@,24,@,@,-1,0)", {"n": 24, "lda": 24, "query": True}),
        ("DGELSD(9,8,1,@,9,@,9,@,@,7,@,900,@,0)", {"m": 9, "n": 8, "nrhs": 1, "lda": 9, "ldb": 9}),
        ("DSYEVR(V,I,U,24,@,24,@,@,2,6,@,5,@,@,24,@,@,9000,@,900,0)", EIGEN | {"range": "I", "il": 2, "iu": 6}),
        ("DSYEVR(V,A,U,24,@,24,@,@,32764,-9,@,5,@,@,24,@,@,9000,@,900,0)", EIGEN | {"range": "A"}),
        ("DLANGE(1,5,6,@,5,@)", {"norm": "1", "m": 5, "n": 6, "lda": 5}),
        ("ILAENV(9,D, ,0,0,0,0)", {"ispec": 9, "name": "D", "opts": " ", "n1": 0, "n2": 0, "n3": 0, "n4": 0}),
        (
            "MKL_DOMATCOPY(r, t, 2, 3, 1,500000, @, 4, @, 5)",
            {"ordering": "R", "trans": "T", "rows": 2, "cols": 3, "lda": 4, "ldb": 5},
        ),
        (
            "DAXPY_BATCH({7,8},@,@,{1,1},@,{1,2},2,{3,4})",
            {"n": (7, 8), "incx": (1, 1), "incy": (1, 2), "group_count": 2, "group_size": (3, 4)},
        ),
        ("SGEMM_BATCH(T,N" + ",@" * 13 + ")", {"transa": "T", "transb": "N"}),
        (
            "MKL_DGEMM_COMPACT(102,111,112,4,5,6,@,0x7,2041823248,0x8,-2025,0x9,0xb5,16,-168,111)",
            {"layout": 102, "transa": 111, "transb": 112, "m": 4, "n": 5, "k": 6},
        ),
        (
            "PDPOTRF(L,16,@,1,1,@,0,nb={4,4},myid={0,1},process_grid={2,2})",
            {"uplo": "L", "n": 16, "ia": 1, "ja": 1, "nb": (4, 4), "process_grid": (2, 2)},
        ),
        ("vdRngGaussian(2,@,64,@,0,000000,1,000000)", {"method": 2, "n": 64}),
        ("vslNewStream(@,VSL_BRNG_MT19937,777)", {"brng": "VSL_BRNG_MT19937"}),
        ("vslSaveStreamF(@,/tmp/my stream,1.bin,-1)", {}),
        ("vslGetNumRegBrngs", {}),
        ("vslRegisterBrng", {}),
        (
            "DTREVC3(R,A,@,5,@,5,@,1,@,5,5,0,-1717986918,@,0)",  # 2019 prints `work` for `lwork`
            {"side": "R", "howmny": "A", "n": 5, "ldt": 5, "ldvl": 1, "ldvr": 5, "mm": 5},
        ),
        ("MKL_GET_FORMAT_COMPACT()", {}),
        (
            "FFT(dcfi8:1:1x12:8:8v3,input_strides:{0,1,8},bScale:0,25,tLim:1,desc:@)",
            FFT | {"lengths": (8, 12), "batch": 3},
        ),
        ("FFT(dcfi/64*5:70:80,tLim:1,desc:@", FFT | {"split": True, "lengths": (64,), "batch": 5}),
        ("DNEWTHING(U,5,@,7)", {"arg1": "U", "arg2": 5, "arg4": 7}),
        ("DGETRF(5,6,@,5,0)", {"arg1": 5, "arg2": 6, "arg4": 5, "arg5": 0}),
        ("DGETRF(5,6,9,@,@,0)", {"arg1": 5, "arg2": 6, "arg3": 9, "arg6": 0}),
        (f"DDOT({10**30},@,1,@,1)", {"n": 10**30, "incx": 1, "incy": 1}),
    ],
)
def test_the_shape_holds_what_defines_the_work(call, args):
    assert only_call(line(call)).shape.args == args


def test_texts_of_one_pattern_keep_their_own_numbers():
    profile = ingest(
        *(line(f"DGETRI({n},@,{n + 1},@,@,{work},{info})") for n, work, info in [(3, 9, 0), (4, -1, 0), (5, 9, 2)])
    )
    assert [(tally.shape.values, tally.context.info) for tally in profile.tallies] == [
        ((3, 4), None),
        ((4, 5, True), None),
        ((5, 6), 2),
    ]


def test_arguments_that_mkl_cut_keep_the_names_of_the_whole_ones():
    call = (
        f"DGGEVX(N,N,N,N,24,{POINTER},24,{POINTER},24,"
        + f"{POINTER}," * 4
        + f"24,{POINTER},24,0,0,"
        + f"{POINTER}," * 8
    )
    assert only_call(line(call[:199])).shape.args == dict.fromkeys(("balanc", "jobvl", "jobvr", "sense"), "N") | (
        dict.fromkeys(("n", "lda", "ldb", "ldvl", "ldvr"), 24)
    )


def test_a_routine_that_the_table_lacks_is_named_from_mklroot(write, monkeypatch, tmp_path):
    write(
        "include/mkl_lapack.h",
        "/* new */\nvoid DFUTURE( const char* uplo, const MKL_INT* n,\n double* a, MKL_INT* info );",
    )
    monkeypatch.setenv("MKLROOT", str(tmp_path))
    signature_of.cache_clear()
    call = only_call(line("DFUTURE(u,5,@,3)"))
    assert (call.shape.args, call.context.info) == ({"uplo": "U", "n": 5}, 3)


def test_a_sparse_pair_is_one_call_without_its_scalars_or_matrix_number():
    def pair(alpha, matrix):
        matrix = f"A:[fmt:csr,dims:40x40,nnz:8,mat_id:{matrix}]"
        begin = f"MKL_VERBOSE BEGIN mkl_sparse_z_mv(op:N,alpha:{alpha},{matrix},descr:[GEN/L/N],x:{POINTER},beta:0)\n"
        return begin + line("END mkl_sparse_z_mv()")

    (tally,) = ingest(pair("(1.5,-2)", 0), pair("1,5", 7)).tallies
    assert tally.shape.args == {"op": "N", "a_fmt": "csr", "a_dims": "40x40", "a_nnz": 8, "descr": "GEN/L/N"}
    assert (tally.calls, tally.time_ns, tally.shape.routine.section) == (2, 10_000, "Sparse BLAS")


def test_a_plan_of_2018_is_untimed():
    call = only_call(line("FFT: mine | sro16:1:1*4:16:9 | PACK = CCS | THR_LIMIT = 1 |", "0.00s"))
    assert (call.shape.name, call.shape.describe(), call.untimed) == (
        "FFT_COMMIT",
        "single real out-of-place 16 batch=4",
        1,
    )


@pytest.mark.parametrize(
    ("state", "context"),
    [
        ("CNR:OFF Dyn:1 FastMM:1", ("OFF", None, None)),
        ("CNR:AUTO,STRICT Dyn:0 FastMM:0 TID:10 NThr:8,BLAS:2,FFT:1", ("AUTO,STRICT", 10, 2)),
        ("CNR:OFF Dyn:1 FastMM:1 TID:0  NThr:16,FFT:2 WDiv:HOST:+0.000", ("OFF", 0, 16)),
        ("CNROOFF Dyn:1 FastMM:1 TID:3  NThr:1", (None, None, None)),
        ("", (None, None, None)),
    ],
)
def test_the_state_gives_the_context(state, context):
    found = only_call(dot(state=state)).context
    assert (found.cnr, found.thread, found.threads) == context


OLD_GPU = "oneapi::mkl::blas::dgemm(@,ColumnMajor,NonTranspose,Transpose,11,13,17,1,@,31,@,32,0.5,@,33,0,0,0)"
NEW_GPU = (
    "oneapi::mkl::blas::row_major::gemm[half,half,float](@,NonTranspose,Transpose,11,13,17,1,@,31,@,32,0,@,33,a|b)"
)


@pytest.mark.parametrize(
    ("call", "times", "time_ns"),
    [
        (OLD_GPU, "0.00s", None),
        (OLD_GPU, "1.25ms", 1_250_000),
        (NEW_GPU, "mode:standard host:nan device:nan", None),
        (NEW_GPU, "mode:standard host:9.00ms device:2.00ms", 2_000_000),
        (NEW_GPU, "host:9.00ms device:N/A", 9_000_000),
    ],
)
def test_a_gpu_call_takes_the_device_s_time_else_the_host_s(call, times, time_ns):
    tally = only_call(line(call, times, "GPU1"))
    assert (tally.time_ns, tally.untimed, tally.context.device) == (time_ns or 0, time_ns is None, "GPU1")
    assert tally.shape.args.items() >= GEMM.items()
    assert tally.shape.flops == 2 * 11 * 13 * 17


BUILD = "build 20200101 for Intel(R) 64 architecture"


@pytest.mark.parametrize(
    ("text", "banner"),
    [
        (
            f"MKL_VERBOSE Intel(R) MKL 11.2 Beta {BUILD} (Intel(R) AVX) Processor, Win 3.00GHz cdecl sequential",
            Banner("MKL 11.2", "AVX", "sequential", "cdecl"),
        ),
        (
            f"# MKL_VERBOSE oneMKL 2024.0 Update 2 Patch 1 Product {BUILD} (Intel(R) AVX-512) with INT8, "
            "BF16, and (Intel(R) AMX), Lnx 2,00GHz tbb_thread NMICDev:0",
            Banner("oneMKL 2024.2.1", "AVX-512 + AMX", "tbb_thread", None),
        ),
        (
            f"MKL_VERBOSE Intel(R) MKL 2020.0 Product {BUILD} (Intel(R) AVX2), Lnx 2.40GHz lp64\n gnu_thread",
            Banner("MKL 2020.0", "AVX2", "gnu_thread", "lp64"),
        ),
        (
            f"Intel(R) MKL 2020.0 Update 1 Product {BUILD} (Intel(R) SSE4.2)\n, OSX 2.40GHz ilp64 intel_thread",
            Banner("MKL 2020.1", "SSE4.2", "intel_thread", "ilp64"),
        ),
        ("MKL_VERBOSE oneMKL 2026 Update 2 Product build 20260915 for Int", Banner("oneMKL 2026.2")),
    ],
)
def test_banners(text, banner):
    profile = ingest(f"{text}\n", dot())
    assert (profile.banners, profile.damaged, profile.total.calls) == ({banner: 1}, 0, 1)


def test_errors_that_run_together_count_one_by_one():
    message = "Intel MKL ERROR: Parameter 4 was incorrect on entry to DLASCL."
    profile = ingest(message * 3 + dot(state=STATE))
    assert (profile.failures, profile.total.calls) == (
        {("DLASCL", "Parameter 4 was incorrect on entry to DLASCL"): 3},
        1,
    )
